package boost

import (
	"github.com/gpuaccel/gpuaccel/internal/backend/ranks"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// Targets is y and the weights as the back ends take them, in float32, and the way back to the caller's units.
type Targets struct {
	Loss            ops.TreeLoss
	Labels          []int     // of a classifier, in increasing order
	Values, Weights []float32 // as in [ops.BoostingProblem]

	group    *ranks.Group // the ranks that hold the other rows' targets, or nil if all are here
	sample   *ops.Weights
	quantile float64
	weighted bool // Weights does more than hold out rows
	scored   bool // the fit may stop early

	base        []float64 // the model's baseline, for each output
	firstScores []float32 // the back end's
	scoreUnit   float64   // what a step of 1 in the back end's scores is in the model's
	hessianUnit float64   // what a Hessian of 1 in the caller's units is in the back end's
	losses      [sets]lossMap
}

// The sets of rows.
const (
	training = iota
	validation
	sets
)

func newTargets(in ranks.Input, sample *ops.Weights) *Targets {
	t := &Targets{group: in.SideData, sample: sample, scoreUnit: 1, hessianUnit: 1}
	if sample != nil {
		t.hessianUnit = sample.Scale
	}
	return t
}

func (t *Targets) weight(row int) float32 {
	if t.Weights == nil {
		return 1
	}
	return t.Weights[row]
}

// setOf returns the set that a row is in, and its weight there.
func (t *Targets) setOf(row int) (set int, weight float64) {
	if weight = float64(t.weight(row)); weight < 0 {
		return validation, -weight
	}
	return training, weight
}
