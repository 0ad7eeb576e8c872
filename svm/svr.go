package svm

import (
	"cmp"
	"context"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/centred"
	"github.com/gpuaccel/gpuaccel/internal/estimator/modelfile"
	"github.com/gpuaccel/gpuaccel/internal/estimator/param"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/metrics"
	"github.com/gpuaccel/gpuaccel/svm/internal/smo"
)

// SVR is the settings of support vector regression with a kernel. The zero value is scikit-learn's default. The time of a fit grows
// with the square of the rows, or faster.
type SVR struct {
	_ [0]func()
	// C is the cost of a unit of error beyond Epsilon, and so the inverse strength of the penalty. Zero means 1.
	C float64
	// Epsilon is the error that costs nothing. Nil means 0.1.
	Epsilon *float64
	// Kernel, Degree, Gamma, GammaRule and Coef0 are as in [SVC].
	Kernel    data.Kernel
	Degree    int
	Gamma     float64
	GammaRule data.GammaRule
	Coef0     float64
	// Tol is how far the optimality conditions may be violated, in the units of y. Zero means 1e-3.
	Tol float64
	// MaxIter, NoShrinking and CacheSize are as in [SVC].
	MaxIter     int
	NoShrinking bool
	CacheSize   float64
}

// SVRModel is the result of [SVR.Fit].
type SVRModel struct {
	machines
	settings SVR
}

func (s *SVR) shared() machineSettings {
	return machineSettings{
		KernelSettings: estimator.KernelSettings{Kernel: &s.Kernel, Gamma: &s.Gamma, GammaRule: &s.GammaRule, Degree: &s.Degree, Coef0: &s.Coef0},
		c:              &s.C, tol: &s.Tol, cacheSize: &s.CacheSize, maxIter: &s.MaxIter, noShrinking: &s.NoShrinking,
	}
}

func (m *SVRModel) describe() estimator.Spec {
	s, vectors := &m.settings, modelfile.NewRows(m.vectors)
	return estimator.Spec{
		Task: estimator.Regression, Supports: estimator.Weights, Accepts: query.Sparse,
		Params:  s.shared().params(param.Param{Name: "epsilon", Field: &s.Epsilon, Default: 0.1, Range: param.NotNegative}),
		State:   m.state(vectors),
		Restore: func() error { return m.restore(vectors, s.shared().KernelSettings, 1) },
	}
}

// fit regresses y on the rows of x. It takes [data.WithWeights], which multiply C, and [data.WithProgress].
//
//gen:export Fit
func (m *SVRModel) fit(ctx context.Context, p estimator.Problem, y []float64) error {
	if err := valid.Targets(y, p.Rows); err != nil {
		return err
	}
	if err := centred.CheckTargets(matrix.HostOf(len(y), 1, 1, y)); err != nil {
		return err
	}
	f, err := m.begin(ctx, p, m.settings.shared())
	if err != nil {
		return err
	}
	var rows []int32
	var targets []float64
	for row, target := range y {
		if f.bound(row, 1) > 0 {
			rows, targets = append(rows, int32(row)), append(targets, target)
		}
	}
	if len(rows) == 0 {
		return &data.SettingError{Field: "C", Value: m.settings.C, Want: "large enough that its product with some weight is not zero"}
	}
	// An offset in y changes only the intercept, and would cost the residuals their digits.
	centre := centreOf(matrix.OnHost(matrix.HostOf(len(targets), 1, 1, targets)))[0]
	solutions, err := f.solve(ctx, []int{len(rows)}, func(int) smo.Problem {
		d := newDual(slices.Clone(rows), *m.settings.Epsilon)
		for i, row := range rows {
			bound := f.bound(int(row), 1)
			d.Residual[i], d.Lower[i], d.Upper[i] = targets[i]-centre, -bound, bound
		}
		return smo.Problem{Dual: d}
	})
	if err != nil {
		return err
	}
	solutions[0].Intercept += centre
	return m.keep(ctx, f, solutions, [][]int32{rows}, func(int, int32) int { return 0 })
}

// Predict returns the prediction for each row of x.
func (m *SVRModel) Predict(ctx context.Context, x mat.Matrix) ([]float64, error) {
	const method = "SVR.Predict"
	return query.Matrix(ctx, method, query.OrZero(m).takes(), x, func(input *data.Matrix, rows int) ([]float64, error) {
		return m.predict(ctx, method, input, rows)
	})
}

// Score returns the R² of Predict against y. It takes [data.WithWeights].
func (m *SVRModel) Score(ctx context.Context, x mat.Matrix, y []float64, opts ...data.FitOption) (float64, error) {
	const method = "SVR.Score"
	return query.Matrix(ctx, method, query.OrZero(m).takes(), x, func(input *data.Matrix, rows int) (float64, error) {
		if err := valid.Targets(y, rows); err != nil {
			return 0, err
		}
		predicted, err := m.predict(ctx, method, input, rows)
		if err = cmp.Or(err, centred.CheckTargets(matrix.HostOf(rows, 1, 1, y))); err != nil {
			return 0, err
		}
		return metrics.R2Score(y, predicted, opts...)
	})
}

func (m *SVRModel) predict(ctx context.Context, method string, x *data.Matrix, rows int) ([]float64, error) {
	predicted := hostmemory.Make[float64](rows)
	if err := m.decide(ctx, method, x, func(row int, d *decisions) { predicted[row] = d.values[0] }); err != nil {
		return nil, err
	}
	return predicted, nil
}

// svrOfRow is Predict for one row, on the calling goroutine, with no log and no allocation. It gives the same bits.
//
//gen:export PredictRow
func svrOfRow[T matrix.Float](m *SVRModel, method string, x []T) (predicted float64, err error) {
	err = decideRow(&m.machines, method, x, func(d *decisions) { predicted = d.values[0] })
	return predicted, err
}
