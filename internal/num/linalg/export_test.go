package linalg

import "context"

// Condition is [EstimateCondition] of the matrix.
func (c *Cholesky) Condition() float64 {
	condition, _ := EstimateCondition(hostFactor{c, context.Background()}, c.upper.Rows)
	return condition
}
