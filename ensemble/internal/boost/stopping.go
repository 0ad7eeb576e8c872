package boost

import (
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// Stopping ends a fit whose last Patience scores are none of them better by Tol than the one before them.
type Stopping struct {
	Patience int
	Tol      *float64 // nil means defaultTol, or that share of the first loss if it is less, so that tiny targets are fitted too
}

const defaultTol = 1e-7

// Scores is the negative mean loss before the first iteration and after each, if the fit may stop early.
type Scores struct{ Training, Validation []float64 }

// lossMap turns a back end's sum of the losses of some rows into their mean in the caller's units.
type lossMap struct{ weight, factor, offset float64 }

func (m lossMap) scaled(sum ops.LossSum) float64 { return float64(sum.Value() / m.weight * m.factor) }

func (m lossMap) score(sum ops.LossSum) float64 { return -(m.scaled(sum) + m.offset) }

// record adds the scores of the trees so far, and reports whether to stop.
func (s *Scores) record(t *Targets, stats ops.GradientStats, rule *Stopping) bool {
	if rule.Tol == nil {
		rule.Tol = new(defaultTol * min(t.losses[training].scaled(stats.Training), 1))
	}
	s.Training = append(s.Training, t.losses[training].score(stats.Training))
	watched := s.Training
	if t.losses[validation].weight > 0 {
		s.Validation = append(s.Validation, t.losses[validation].score(stats.Validation))
		watched = s.Validation
	}
	first := len(watched) - rule.Patience
	return first > 0 && slices.Max(watched[first:]) <= watched[first-1]+*rule.Tol
}
