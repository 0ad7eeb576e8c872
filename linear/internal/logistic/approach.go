package logistic

import (
	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/internal/num/newton"
)

// resumeOrRestart gives up on x if Newton's method takes long from there.
func (f *fit) resumeOrRestart(x, squares []float64) (newton.Result, error) {
	brief := *f
	brief.MaxIter = 30
	result, err := brief.resume(x)
	if err != nil || result.Converged || result.Floored {
		return result, err
	}
	if x, err = f.approach(squares); err != nil {
		return result, err
	}
	return f.resume(x)
}

// approach returns a start near the minimum, for a search that has lost its way. Under a weak penalty a step can
// leave light rows far on the wrong side, where they have a slope and no curvature. So this follows the minimum
// as an added L2 penalty, in the columns' own units, fades away.
func (f *fit) approach(squares []float64) ([]float64, error) {
	x, _ := f.start(nil)
	for added := 1e-2; added > 1e-24; added /= 10 {
		curvature, err := f.curvature(x, max(f.plan().later, diagonal))
		if err != nil {
			return nil, err
		}
		search, penalty := f.search(x, curvature), 0.0
		for first := 0; first < len(x); first += f.width() {
			floats.AddScaled(search.L2[first:][:f.Cols], added, squares)
		}
		search.Tol, search.MaxIter, search.Floor, search.Settle = 0.03, 20, 0, func([]float64) {}
		stage, err := newton.Minimize(f.ctx, search)
		if err != nil {
			return nil, err
		}
		x = stage.X
		for i, v := range x {
			if col := i % f.width(); col < f.Cols {
				penalty += added * squares[col] * v * v / 2
			}
		}
		if objective, err := f.untied(x); err != nil || penalty <= 1e-3*objective {
			return x, err
		}
	}
	return x, nil
}
