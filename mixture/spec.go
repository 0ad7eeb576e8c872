package mixture

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/modelfile"
	"github.com/gpuaccel/gpuaccel/internal/estimator/param"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
)

func (m *GaussianMixtureModel) describe() estimator.Spec {
	s := &m.settings
	return estimator.Spec{
		Task: estimator.Clustering, Supports: estimator.OfRowSums,
		Params: param.List{
			{Name: "n_components", Field: &s.NComponents, Default: 1, Unless: func() bool { return s.MeansInit != nil }, Range: param.Positive},
			{Name: "covariance_type", Field: &s.CovarianceType, Default: Full, Choices: param.Words(Full, Tied, Diag, Spherical)},
			{Name: "tol", Field: &s.Tol, Default: 1e-3, Range: param.NotNegative},
			{Name: "reg_covar", Field: &s.RegCovar, Default: 1e-6, Range: param.NotNegative},
			{Name: "max_iter", Field: &s.MaxIter, Default: 100, Range: param.NotNegative},
			{Name: "n_init", Field: &s.NInit, Default: 1, Range: param.Positive},
			{Name: "init_params", Field: &s.InitParams, Default: KMeans, Choices: param.Words(KMeans, KMeansPlusPlus, Random, RandomFromData)},
			{Name: "weights_init", Field: &s.WeightsInit, Range: param.Fraction, Also: param.OrNull()},
			{Name: "means_init", Field: &s.MeansInit, Role: param.Bulk, Also: param.OrNull()},
			{Name: "precisions_init", Field: &s.PrecisionsInit, Role: param.Bulk, Also: param.OrNull()},
			stacked(&s.PrecisionsInit, func(variances []float64) [][]float64 { return slices.Collect(slices.Chunk(variances, 1)) }),
			stacked(&s.PrecisionsInit, func(matrices [][][]float64) [][]float64 { return slices.Concat(matrices...) }),
			param.RandomState(&s.RandomState),
			param.IgnoredWarmStart(), {Name: "verbose_interval", Field: new(int), Range: param.Positive, Role: param.Ignored},
		},
		State: []estimator.Attribute{
			estimator.Vector("weights", &m.weights), estimator.Matrix("means", &m.means, new(m.components()), &m.cols),
			m.ofEachCovariance("covariances", &m.covariances), m.ofEachCovariance("precisions_cholesky", &m.cholesky),
			estimator.Derived("precisions", func() any { return m.asInPython(m.precisions()) }),
			estimator.Stored(modelfile.Bind("labels", &m.labels), estimator.BindSetting("means_init", &s.MeansInit), estimator.BindSetting("precisions_init", &s.PrecisionsInit)),
			estimator.Derived("labels", m.Labels), estimator.Scalar("converged", &m.converged), estimator.Derived("n_iter", m.NIter),
			estimator.Derived("lower_bound", m.LowerBound), estimator.Vector("lower_bounds", &m.lowerBounds),
		},
		Resolve: func(ctx context.Context, _ int) error { return s.resolve(ctx, m.cols) },
		Restore: m.restore,
	}
}

// stacked lets the command take precisions_init in another of scikit-learn's shapes, which rowsOf makes a matrix.
func stacked[T any](into *mat.Matrix, rowsOf func([]T) [][]float64) param.Param {
	var given []T
	return param.Param{Name: "precisions_init", Field: &given, Range: param.Positive, Role: param.Synonym, Apply: func(map[string]any) (err error) {
		if given == nil {
			return nil
		}
		if *into, err = data.FromRows(rowsOf(given)); err != nil {
			return fmt.Errorf("precisions_init: %w", err)
		}
		return nil
	}}
}

// ofEachCovariance is an attribute of the covariances' shape. A file has it as a matrix, whatever their type.
func (m *GaussianMixtureModel) ofEachCovariance(name string, values *[]float64) estimator.Attribute {
	rows, cols := m.form.shape(m.components(), m.cols)
	a := estimator.Matrix(name, values, &rows, &cols)
	a.Show = func() any { return m.asInPython(*values) }
	return a
}

// asInPython gives an attribute of the covariances' shape the dimensions that it has in scikit-learn.
func (p parameters) asInPython(values []float64) any {
	switch n := p.features(); p.form {
	case Spherical:
		return values
	case Full:
		return slices.Collect(slices.Chunk(slices.Collect(slices.Chunk(values, n)), n))
	default:
		return mat.NewDense(len(values)/n, n, values)
	}
}

// resolve checks and copies the given parts of the start. Whether the precisions are positive definite shows when they are inverted.
func (s *GaussianMixture) resolve(ctx context.Context, cols int) error {
	own := func(name string, given *mat.Matrix, rows, cols int) error {
		values, err := ownValues(ctx, name, *given, rows, cols)
		if err == nil {
			*given = mat.NewDense(len(values)/cols, cols, values)
		}
		return err
	}
	if s.MeansInit != nil {
		if err := own("MeansInit", &s.MeansInit, s.NComponents, cols); err != nil {
			return err
		}
		s.NComponents, _ = s.MeansInit.Dims()
		if err := valid.Check("MeansInit", matrix.HostOf(s.NComponents, cols, cols, valuesOf(s.MeansInit))); err != nil {
			return err
		}
	}
	if s.PrecisionsInit != nil {
		rows, cols := s.CovarianceType.shape(s.NComponents, cols)
		if err := own("PrecisionsInit", &s.PrecisionsInit, rows, cols); err != nil {
			return err
		}
		if err := s.CovarianceType.checkSymmetric("PrecisionsInit", valuesOf(s.PrecisionsInit), cols); err != nil {
			return err
		}
	}
	if s.WeightsInit != nil {
		return checkWeights("WeightsInit", s.WeightsInit, s.NComponents)
	}
	return nil
}

// ownValues returns a copy of a matrix argument's elements, which must be finite. Zero rows stand for any number.
func ownValues(ctx context.Context, name string, given mat.Matrix, rows, cols int) ([]float64, error) {
	values, gotRows, gotCols, err := estimator.HostCopy(ctx, name, given)
	switch {
	case err != nil:
		return nil, err
	case rows != 0 && gotRows != rows:
		return nil, &data.ShapeError{What: "number of rows in " + name, Got: gotRows, Want: rows}
	case gotCols != cols:
		return nil, &data.ShapeError{What: "number of columns in " + name, Got: gotCols, Want: cols}
	}
	if i := slices.IndexFunc(values, func(v float64) bool { return !valid.Finite(v) }); i >= 0 {
		return nil, &data.ValueError{Input: name, Row: i / cols, Col: i % cols, Value: values[i]}
	}
	return values, nil
}

// checkWeights allows the round-off of weights that were fitted in float32.
func checkWeights(name string, weights []float64, components int) error {
	if err := estimator.CheckVector(name, weights, components, 0); err != nil || math.Abs(floats.Sum(weights)-1) <= 1e-6 {
		return err
	}
	return &data.SettingError{Field: "the sum of " + name, Value: floats.Sum(weights), Want: "1"}
}

func (t CovarianceType) checkSymmetric(name string, blocks []float64, n int) error {
	for row := 0; t.isMatrix() && row < len(blocks)/n; row++ {
		a, i := blocks[row/n*n*n:], row%n
		for j := range i {
			if math.Abs(a[i*n+j]-a[j*n+i]) > 1e-5*math.Sqrt(a[i*n+i])*math.Sqrt(a[j*n+j]) {
				return fmt.Errorf("%w: %s is not symmetric, at row %d and column %d", data.ErrInvalidInput, name, row, j)
			}
		}
	}
	return nil
}

// restore checks a mixture that was loaded or given. One that was given has no factors yet.
func (m *GaussianMixtureModel) restore() (err error) {
	s := &m.settings
	if m.form = s.CovarianceType; m.cols == 0 || s.NComponents == 0 || len(m.means)/m.cols != s.NComponents {
		return fmt.Errorf("it lacks the means of %d components", s.NComponents)
	}
	rows, cols := m.form.shape(s.NComponents, m.cols)
	err = cmp.Or(checkWeights("weights", m.weights, s.NComponents), valid.Check("means", matrix.HostOf(s.NComponents, m.cols, m.cols, m.means)),
		estimator.CheckVector("covariances", m.covariances, rows*cols, estimator.Unbounded),
		estimator.CheckOptional("precisions_cholesky", m.cholesky, rows*cols, estimator.Unbounded),
		estimator.CheckVector("lower_bounds", m.lowerBounds, min(len(m.lowerBounds), *s.MaxIter), estimator.Unbounded))
	if err == nil {
		err = m.form.checkSymmetric("covariances", m.covariances, m.cols)
	}
	if err == nil && m.cholesky == nil {
		m.cholesky, err = m.form.invert(context.Background(), nil, m.covariances, m.cols, true)
	}
	if err != nil {
		return named("covariances", err)
	}
	if row := slices.IndexFunc(m.labels, func(label int32) bool { return label < 0 || int(label) >= s.NComponents }); row >= 0 {
		return fmt.Errorf("row %d has label %d, and there are %d components", row, m.labels[row], s.NComponents)
	}
	m.gaussians = m.forPasses(nil)
	for k, bias := range m.gaussians.Bias {
		if m.weights[k] > 0 && !valid.Finite(bias) || math.IsNaN(bias) {
			return errors.New("the diagonal of precisions_cholesky is not positive")
		}
	}
	return nil
}
