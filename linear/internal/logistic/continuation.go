package logistic

import (
	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/internal/num/newton"
)

// resumeOrRestart searches from x, and starts again by continuation if that does not converge soon.
func (f *fit) resumeOrRestart(x, squares []float64) (newton.Result, error) {
	brief := *f
	brief.MaxIter = 30
	result, err := brief.resume(x)
	if err != nil || result.Converged || result.Interrupted {
		return result, err
	}
	if x, err = f.continuation(squares); err != nil {
		return result, err
	}
	return f.resume(x)
}

// continuation returns a start near the minimum, by following the minimum as an added L2 penalty, scaled by
// each column's mean square, falls to nothing. Under a weak penalty, a Newton step can leave rows of little
// weight far on the wrong side, where they add to the gradient but not to the Hessian, and the search stalls.
func (f *fit) continuation(squares []float64) ([]float64, error) {
	x, _ := f.start(nil)
	for added := 1e-2; added > 1e-24; added /= 10 {
		hessian, err := f.hessian(x, max(f.plan().later, diagonal))
		if err != nil {
			return nil, err
		}
		search, penalty := f.search(x, hessian), 0.0
		for first := 0; first < len(x); first += f.width() {
			floats.AddScaled(search.L2[first:][:f.Cols], added, squares)
		}
		search.Tol, search.MaxIter, search.StopBelow, search.Recenter = 0.03, 20, 0, func(out, x []float64) { copy(out, x) }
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
		if objective, err := f.penalizedLoss(x); err != nil || penalty <= 1e-3*objective {
			return x, err
		}
	}
	return x, nil
}
