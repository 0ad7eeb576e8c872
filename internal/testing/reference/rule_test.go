package reference

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestRulesRefuseWhatTheyShould(t *testing.T) {
	for _, c := range []struct {
		rule      Rule
		got, want []float64
		passes    bool
	}{
		{Rule{Compare: "close", Rtol: 0.1}, []float64{1.05}, []float64{1}, true},
		{Rule{Compare: "close", Rtol: 0.1}, []float64{1.2}, []float64{1}, false},
		{Rule{Compare: "close", Atol: 9, MaxMismatch: 1}, []float64{math.NaN()}, []float64{1}, false},
		{Rule{Compare: "exact"}, nil, nil, false},
		{Rule{Compare: "exact", Skip: []int{1}}, []float64{1, 5}, []float64{1, 2}, true},
		{Rule{Compare: "partition"}, []float64{4, 4, 0, -1}, []float64{0, 0, 1, -1}, true},
		{Rule{Compare: "partition"}, []float64{0, 1}, []float64{0, 0}, false},
		{Rule{Compare: "partition"}, []float64{0, 0}, []float64{0, 1}, false},
		{Rule{Compare: "at_most", Bound: 2}, []float64{3}, []float64{3}, false},
	} {
		err := c.rule.Check(c.got, c.want)
		assert.Equal(t, c.passes, err == nil, "%+v on %v against %v: %v", c.rule, c.got, c.want, err)
	}
}
