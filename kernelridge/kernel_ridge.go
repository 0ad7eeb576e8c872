package kernelridge

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/backend/dispatch"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/centred"
	"github.com/gpuaccel/gpuaccel/internal/estimator/modelfile"
	"github.com/gpuaccel/gpuaccel/internal/estimator/param"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/num/linalg"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/metrics"
)

// KernelRidge is the settings of ridge regression in the feature space of a kernel, with no intercept. The zero value is
// scikit-learn's default. It solves
//
//	(K + Alpha / weight) dual = y
//
// where K has the kernel's value for each pair of training rows. That takes 16 bytes for each pair, so it refuses more than
// 32,768 rows: for those, fit [Nystroem] and then linear.Ridge.
type KernelRidge struct {
	_ [0]func()

	// Alpha is the strength of the penalty. Nil means 1.
	Alpha *float64
	// Kernel is the similarity of two rows. Empty means data.LinearKernel.
	Kernel data.Kernel
	// Gamma is the kernel's factor. Zero leaves it to GammaRule.
	Gamma float64
	// GammaRule derives Gamma from the training rows. Empty means data.GammaAuto, which is one over the number of columns.
	GammaRule data.GammaRule
	// Degree is that of data.PolynomialKernel. Zero means 3.
	Degree int
	// Coef0 is the constant of data.PolynomialKernel and data.SigmoidKernel. Nil means 1.
	Coef0 *float64
}

func (s *KernelRidge) kernel() estimator.KernelSettings {
	return estimator.KernelSettings{Kernel: &s.Kernel, Gamma: &s.Gamma, GammaRule: &s.GammaRule, Degree: &s.Degree, Coef0: &s.Coef0}
}

// KernelRidgeModel is the result of [KernelRidge.Fit]. It keeps a copy of the training rows.
type KernelRidgeModel struct { //nolint:revive // scikit-learn's name
	expansion
	settings KernelRidge
}

const maxRows = 1 << 15

func (m *KernelRidgeModel) describe() estimator.Spec {
	s, rows := &m.settings, modelfile.NewRows(m.rows)
	return estimator.Spec{
		Task: estimator.Regression, Supports: estimator.Weights, Accepts: query.Sparse,
		Params: slices.Concat(param.List{{Name: "alpha", Field: &s.Alpha, Default: 1.0, Range: param.NotNegative}, param.OnlyDefault("kernel_params", nil)},
			s.kernel().Params(data.LinearKernel, data.GammaAuto, 1)),
		State: []estimator.Attribute{
			estimator.Stored(rows.Arrays("X_fit32", "X_fit64")...),
			estimator.Matrix("dual_coef", &m.weights.Values, new(m.count()), &m.weights.Outputs), estimator.Scalar("gamma", &m.gamma),
		},
		Restore: func() error { return m.restore(rows, "dual_coef", s.kernel()) },
	}
}

// fit regresses y on the rows of x. It takes [data.WithWeights] and [data.WithProgress].
//
//gen:export Fit
func (m *KernelRidgeModel) fit(ctx context.Context, p estimator.Problem, y []float64) error {
	if err := valid.Targets(y, p.Rows); err != nil {
		return err
	}
	return m.fitTargets(ctx, p, matrix.HostOf(len(y), 1, 1, y))
}

// fitMulti is Fit for several targets, one a column of y. They share one factorisation.
//
//gen:export FitMulti
func (m *KernelRidgeModel) fitMulti(ctx context.Context, p estimator.Problem, y mat.Matrix) error {
	targets, err := targetsOf(ctx, y, p.Rows)
	if err != nil {
		return err
	}
	return m.fitTargets(ctx, p, targets)
}

func targetsOf(ctx context.Context, y mat.Matrix, rows int) (matrix.Host, error) {
	targets, err := estimator.OnHost(ctx, "y", y)
	if err == nil && targets.Rows != rows {
		err = &data.ShapeError{What: "number of rows in y", Got: targets.Rows, Want: rows}
	}
	return targets, err
}

func (m *KernelRidgeModel) fitTargets(ctx context.Context, p estimator.Problem, y matrix.Host) error {
	if p.Rows > maxRows {
		return fmt.Errorf("%w: X has %d rows, and an exact fit takes at most %d; use Nystroem and then Ridge", data.ErrInvalidInput, p.Rows, maxRows)
	}
	if err := cmp.Or(centred.CheckTargets(y), m.keep(ctx, p.Input.Own, hostmemory.Indices(p.Rows), m.settings.kernel())); err != nil {
		return err
	}
	system := newSystem(y, p.Weights, *m.settings.Alpha)
	n := float64(p.Rows)
	work := m.references.Work(p.Rows, 0)
	if m.references.AreMostlyZeros() { // the CPU finds the values either way
		work = dispatch.Work{TransferBytes: 8 * n * n}
	}
	work.ProductFlops, work.HostScan, work.Syncs = work.ProductFlops+n*n*(n/3+2*float64(y.Cols)), 4*n*n, work.Syncs+n/32
	return estimator.Solve(ctx, p, m.references.Matrix(), work, func(k linalg.Symmetric) (err error) {
		p.Report("solving", 0, 1)
		m.weights.Outputs = y.Cols
		if m.weights.Values, err = system.solve(ctx, k); err == nil {
			p.Report("solving", 1, 1)
		}
		return err
	})
}

// DualCoef returns the weight of each training row's kernel value, with a column for each target.
func (m *KernelRidgeModel) DualCoef() *mat.Dense {
	m = query.OrZero(m)
	return estimator.DenseCopy(m.weights.Values, m.count())
}

// NTargets returns the number of values that the model predicts for a row.
func (m *KernelRidgeModel) NTargets() int { return query.OrZero(m).weights.Outputs }

// NSamplesFit returns the number of training rows.
func (m *KernelRidgeModel) NSamplesFit() int { return query.OrZero(m).count() }

// Predict returns the prediction for each row of x. The model must have one target.
func (m *KernelRidgeModel) Predict(ctx context.Context, x mat.Matrix) ([]float64, error) {
	const method = "KernelRidge.Predict"
	return query.Matrix(ctx, method, query.OrZero(m).takes(), x, func(input *data.Matrix, _ int) ([]float64, error) {
		if err := m.needOneTarget("PredictMulti"); err != nil {
			return nil, err
		}
		return m.predict(ctx, method, input)
	})
}

// PredictMulti returns the predictions for each row of x, a column for each target.
func (m *KernelRidgeModel) PredictMulti(ctx context.Context, x mat.Matrix) (*mat.Dense, error) {
	const method = "KernelRidge.PredictMulti"
	return query.Matrix(ctx, method, query.OrZero(m).takes(), x, func(input *data.Matrix, rows int) (*mat.Dense, error) {
		predicted, err := m.predict(ctx, method, input)
		if err != nil {
			return nil, err
		}
		return mat.NewDense(rows, m.NTargets(), predicted), nil
	})
}

// Score returns the R² of Predict against y. It takes [data.WithWeights].
func (m *KernelRidgeModel) Score(ctx context.Context, x mat.Matrix, y []float64, opts ...data.FitOption) (float64, error) {
	const method = "KernelRidge.Score"
	return query.Matrix(ctx, method, query.OrZero(m).takes(), x, func(input *data.Matrix, rows int) (float64, error) {
		if err := m.needOneTarget("ScoreMulti"); err != nil {
			return 0, err
		}
		if err := valid.Targets(y, rows); err != nil {
			return 0, err
		}
		return m.score(ctx, method, input, matrix.HostOf(rows, 1, 1, y), opts)
	})
}

// ScoreMulti is Score averaged over the targets, one a column of y.
func (m *KernelRidgeModel) ScoreMulti(ctx context.Context, x, y mat.Matrix, opts ...data.FitOption) (float64, error) {
	const method = "KernelRidge.ScoreMulti"
	return query.Matrix(ctx, method, query.OrZero(m).takes(), x, func(input *data.Matrix, rows int) (float64, error) {
		targets, err := targetsOf(ctx, y, rows)
		if err == nil && targets.Cols != m.NTargets() {
			err = &data.ShapeError{What: "number of columns in y", Got: targets.Cols, Want: m.NTargets()}
		}
		if err != nil {
			return 0, err
		}
		return m.score(ctx, method, input, targets, opts)
	})
}

func (m *KernelRidgeModel) needOneTarget(instead string) error {
	if m.NTargets() > 1 {
		return fmt.Errorf("%w: the model has %d targets; use %s", data.ErrInvalidInput, m.NTargets(), instead)
	}
	return nil
}

func (m *KernelRidgeModel) predict(ctx context.Context, method string, x *data.Matrix) (predicted []float64, err error) {
	_, err = backend.Run(ctx, m.call(method, x), m.sums(), func(k ops.KernelSums) (err error) {
		predicted, err = k.Sums(m.weights)
		return err
	})
	return predicted, err
}

func (m *KernelRidgeModel) score(ctx context.Context, method string, x *data.Matrix, y matrix.Host, opts []data.FitOption) (float64, error) {
	predicted, err := m.predict(ctx, method, x)
	if err = cmp.Or(err, centred.CheckTargets(y)); err != nil {
		return 0, err
	}
	return metrics.R2ScoreMulti(matrix.Wrap[data.Matrix](matrix.OnHost(y)), mat.NewDense(y.Rows, y.Cols, predicted), opts...)
}

// predictOne is Predict for one row, on the calling goroutine, with no log and no allocation. It gives the same bits.
//
//gen:export PredictRow
func predictOne[T matrix.Float](m *KernelRidgeModel, method string, x []T) (float64, error) {
	if err := m.needOneTarget("PredictMultiRow"); err != nil {
		return 0, fmt.Errorf("%s: %w", method, err)
	}
	var out [1]float64
	err := predictInto(m, method, out[:], x)
	return out[0], err
}

// predictInto is PredictRow for any number of targets. dst has a place for each.
//
//gen:export PredictMultiRow
func predictInto[T matrix.Float](m *KernelRidgeModel, method string, dst []float64, x []T) error {
	if err := cmp.Or(query.Row(method, m.NFeaturesIn(), x), query.Dst(method, len(dst), m.NTargets())); err != nil {
		return err
	}
	if err := backend.KernelSumsOfRow(m.references, m.weights, dst, x); err != nil {
		return fmt.Errorf("%s: %w", method, err)
	}
	return nil
}
