package regress

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/internal/num/lsq"
)

// leaveOneOut in the dual has no 1 - h to cancel: a row's miss is its dual coefficient over its diagonal entry of the inverse.
func (w *wide) leaveOneOut(l2 []float64) ([][]float64, error) {
	whitening, err := w.whitening(l2[0])
	if err != nil {
		return nil, err
	}
	inverse, err := lsq.NewResolvent(w.ctx, whitening, l2, 0)
	if err != nil {
		return nil, err
	}
	diagonals, err := inverse.Diagonals(w.ctx)
	errors := lsq.Columns(len(diagonals), w.Rows)
	for _, y := range w.all.targets {
		duals, solveErr := inverse.Solve(w.ctx, y)
		if err = cmp.Or(err, solveErr); err != nil {
			return nil, err
		}
		for i := range errors {
			for j, row := range w.all.rows {
				diagonal := diagonals[i][j]
				if !w.Uncentred { // the intercept has no penalty, so its direction has no part in the inverse
					diagonal -= w.all.weights[j] / w.all.weight / (w.level + l2[i])
				}
				miss := duals[i][j] / diagonal / w.all.roots[j]
				if errors[i][row] += miss * miss / float64(w.Targets.Cols); !(diagonal >= leastComplement*inverse.Growth[i]*diagonals[i][j]) {
					errors[i][row] = untrusted
				}
			}
		}
	}
	return errors, nil
}

// whitening returns that of the dual equations, as in lsq.NewResolvent.
func (w *wide) whitening(l2 float64) ([][]float64, error) {
	system, err := w.equations()
	if err != nil {
		return nil, err
	}
	system.L2 = l2
	normal, err := system.Factor()
	if err != nil {
		return nil, err
	}
	defer normal.Release()
	if normal.Condition <= pathCondition {
		return normal.Whitening()
	}
	columns, _, err := w.columns(w.all, normal.Condition)
	if err != nil {
		return nil, err
	}
	fill := floats.ScaleTo(make([]float64, len(w.all.roots)), math.Sqrt(w.level/w.all.weight), w.all.roots)
	return lsq.WhiteningByQR(w.ctx, lsq.Transpose(append(columns, fill), len(fill)), l2)
}
