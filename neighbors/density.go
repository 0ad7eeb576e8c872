package neighbors

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/backend/dispatch"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/modelfile"
	"github.com/gpuaccel/gpuaccel/internal/estimator/param"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// KernelDensity is the settings of a kernel density estimate: the mean of a kernel around each training row. The zero value is
// scikit-learn's default.
type KernelDensity struct {
	_ [0]func()
	// Bandwidth is the kernel's width, in the units of the rows. Zero means 1, unless BandwidthRule is set.
	Bandwidth float64
	// BandwidthRule, if set, derives the bandwidth from the number of rows and columns.
	BandwidthRule BandwidthRule
	// Kernel is the shape around each row. Empty means [GaussianKernel].
	Kernel DensityKernel
	// Metric is [data.Euclidean], which empty means, or [data.Manhattan]. As in scikit-learn, the normaliser is always the Euclidean one.
	Metric data.Metric
}

// BandwidthRule is a rule of thumb for n rows of d columns. As in scikit-learn it takes no account of their spread, and so suits
// columns of unit variance.
type BandwidthRule string

// The rules.
const (
	// ScottBandwidth is n to the power -1/(d + 4).
	ScottBandwidth BandwidthRule = "scott"
	// SilvermanBandwidth is n (d + 2)/4 to that power.
	SilvermanBandwidth BandwidthRule = "silverman"
)

// KernelDensityModel is the result of [KernelDensity.Fit]. It never changes, holds no device memory, and is safe for concurrent use.
type KernelDensityModel struct {
	fitted
	settings  KernelDensity
	bandwidth float64
	rows      *matrix.Storage // those that have weight
	weights   []float64       // of those, scaled as by ops.Weights; nil if they are equal

	references *backend.DensityReferences
	logVolume  float64 // the logarithm of the integral of the weighted sum
}

// Squares of these, and of the distances that they are compared with, are within float64's range.
var bandwidths = param.Between(1e-138, valid.MaxMagnitude)

func (m *KernelDensityModel) describe() estimator.Spec {
	s, rows := &m.settings, modelfile.NewRows(m.rows)
	return estimator.Spec{
		Task: estimator.DensityEstimation, Supports: estimator.Weights | estimator.Devices | estimator.Streaming,
		Params: param.List{
			{Name: "bandwidth", Field: &s.Bandwidth, Default: 1.0, Unless: func() bool { return s.BandwidthRule != "" }, Range: bandwidths},
			{Name: "bandwidth_rule", Command: "bandwidth", Field: &s.BandwidthRule, Choices: param.Words(ScottBandwidth, SilvermanBandwidth), OmitDefault: true},
			{Name: "kernel", Field: &s.Kernel, Default: GaussianKernel, Choices: param.Words(densityKernels...)},
			{Name: "metric", Field: &s.Metric, Default: data.Euclidean, Choices: param.Words(data.Euclidean, data.Manhattan)},
			param.IgnoredChoice("algorithm", "auto", "kd_tree", "ball_tree"), param.IgnoredNumber("atol"), param.IgnoredNumber("rtol"),
			param.IgnoredFlag("breadth_first"),
			{Name: "leaf_size", Field: new(int), Range: param.Positive, Role: param.Ignored},
			param.OnlyDefault("metric_params", nil),
		},
		State: []estimator.Attribute{
			estimator.Scalar("bandwidth", &m.bandwidth),
			estimator.Stored(append(rows.Arrays("x32", "x64"), modelfile.Bind("sample_weight", &m.weights))...),
			estimator.Derived("n_samples_fit", m.NSamplesFit),
		},
		Resolve: func(context.Context, int) error {
			if s.Bandwidth != 0 && s.BandwidthRule != "" {
				return &data.SettingError{Field: "Bandwidth", Value: s.Bandwidth, Want: "zero when BandwidthRule is set"}
			}
			return nil
		},
		Restore: func() error { return m.restore(rows) },
	}
}

func (m *KernelDensityModel) restore(saved *modelfile.Rows) (err error) {
	if m.rows, err = saved.Restore(); err != nil {
		return err
	}
	shape := m.rows.Shape()
	switch m.cols = shape.Cols; {
	case shape.Sparse:
		return errors.New("the rows must be dense")
	case !bandwidths.Contains(m.bandwidth):
		return errors.New("bandwidth must be " + bandwidths.Describe(false))
	case m.weights != nil:
		if err := estimator.CheckVector("sample_weight", m.weights, shape.Rows, 0); err != nil {
			return err
		}
	}
	weights, err := ops.NewWeights(m.weights, shape.Rows)
	if err != nil {
		return err
	}
	return m.prepare(context.Background(), weights)
}

// fit checks and copies the rows of x. It takes [data.WithWeights] and [data.WithProgress].
//
// The copy is in host memory, whichever back end the model's Placement names. Each query is dispatched separately.
//
//gen:export Fit
func (m *KernelDensityModel) fit(ctx context.Context, p estimator.Problem) error {
	n, d := float64(p.Rows), float64(p.Cols)
	switch m.bandwidth = m.settings.Bandwidth; m.settings.BandwidthRule {
	case ScottBandwidth:
		m.bandwidth = math.Pow(n, -1/(d+4))
	case SilvermanBandwidth:
		m.bandwidth = math.Pow(n*(d+2)/4, -1/(d+4))
	}
	err := estimator.Solve(ctx, p, backend.HostCopy(estimator.Metric(m.settings.Metric)), dispatch.Work{}, func(corpus *backend.Corpus) error {
		m.rows = corpus.Rows
		return nil
	})
	if err == nil {
		err = m.prepare(ctx, p.Weights)
	}
	if err != nil {
		return err
	}
	p.Report("copying", 1, 1)
	return ctx.Err()
}

// prepare leaves out the rows that have no weight, and derives what queries need.
func (m *KernelDensityModel) prepare(ctx context.Context, weights *ops.Weights) (err error) {
	total := float64(m.NSamplesFit())
	if weights != nil {
		kept := hostmemory.Make[int](weights.Positive)[:0]
		m.weights = hostmemory.Make[float64](weights.Positive)[:0]
		for row := range weights.Values {
			if w := weights.At(row); w > 0 {
				kept, m.weights = append(kept, row), append(m.weights, w)
			}
		}
		if total = floats.SumCompensated(m.weights) / floats.Max(m.weights); len(kept) < m.NSamplesFit() {
			rows, err := m.rows.OnHost().Take(ctx, kept)
			if err != nil {
				return err
			}
			m.rows = matrix.OnHost(rows)
		}
	}
	shape := ops.DensityShape(slices.Index(densityKernels, m.settings.Kernel))
	m.logVolume = math.Log(total) + float64(float64(m.cols)*math.Log(m.bandwidth)) + m.settings.Kernel.logIntegral(float64(m.cols))
	m.references, err = backend.NewDensityReferences(ctx, ops.DensityKernel{Shape: shape, Bandwidth: m.bandwidth, Metric: estimator.Metric(m.settings.Metric)}, m.rows, m.weights)
	return err
}

// Bandwidth returns the bandwidth in use, which is the setting or what its rule gave.
func (m *KernelDensityModel) Bandwidth() float64 { return query.OrZero(m).bandwidth }

// NSamplesFit returns the number of training rows that have weight.
func (m *KernelDensityModel) NSamplesFit() int {
	if m == nil || m.rows == nil {
		return 0
	}
	return m.rows.Shape().Rows
}

// scoreSamples returns the logarithm of the density at each row of x. That is -Inf where a compact kernel reaches no training row.
// Under the others it is finite and accurate however far away the row is, unless the logarithm itself overflows.
//
//gen:export ScoreSamples
func (m *KernelDensityModel) scoreSamples(ctx context.Context, method string, takes query.Input, x mat.Matrix) ([]float64, error) {
	return query.Matrix(ctx, method, takes, x, func(input *data.Matrix, rows int) ([]float64, error) {
		return m.logDensities(ctx, method, input, rows)
	})
}

func (m *KernelDensityModel) logDensities(ctx context.Context, method string, input *data.Matrix, rows int) (scores []float64, err error) {
	_, err = backend.Run(ctx, backend.Local(method, input, m.references.Work(rows)), m.references.LogSums(), func(b ops.KernelDensity) (err error) {
		scores, err = b.LogSums()
		return err
	})
	if err != nil {
		return nil, err
	}
	floats.AddConst(-m.logVolume, scores)
	return scores, nil
}

// score returns the total log-likelihood of the rows of x: the sum of ScoreSamples, as in scikit-learn. It takes [data.WithWeights].
//
//gen:export Score
func (m *KernelDensityModel) score(ctx context.Context, method string, takes query.Input, x mat.Matrix, opts ...data.FitOption) (float64, error) {
	return query.Matrix(ctx, method, takes, x, func(input *data.Matrix, rows int) (float64, error) {
		weights, err := estimator.ScoreWeights(rows, opts...)
		if err != nil {
			return 0, err
		}
		scores, err := m.logDensities(ctx, method, input, rows)
		if err != nil {
			return 0, err
		}
		mean, totalWeight := estimator.MeanLogLikelihood(scores, weights)
		return mean * totalWeight, nil
	})
}

// logDensityOfRow is ScoreSamples for one row, on the CPU. Only a model's first query there allocates.
//
//gen:export ScoreSamplesRow
func logDensityOfRow[T matrix.Float](m *KernelDensityModel, method string, x []T) (float64, error) {
	if err := query.Row(method, m.cols, x); err != nil {
		return 0, err
	}
	logSum, err := backend.LogSumOfRow(m.references, x)
	if err != nil {
		return 0, fmt.Errorf("%s: %w", method, err)
	}
	return logSum - m.logVolume, nil
}
