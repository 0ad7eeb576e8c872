package preprocessing

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/modelfile"
	"github.com/gpuaccel/gpuaccel/internal/estimator/param"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/estimator/transformer"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// MinMaxScaler is the settings for mapping each column onto one range. The zero value is scikit-learn's default.
//
// Rows of no weight are left out of the fit.
type MinMaxScaler struct {
	// FeatureRange is where a column's least and greatest values go. Zeros mean 0 and 1.
	FeatureRange [2]float64
	// Clip holds the results of Transform within FeatureRange.
	Clip bool
}

// MinMaxScalerModel is the result of [MinMaxScaler.Fit]. It never changes, holds no device memory, and is
// safe for concurrent use. Its methods return copies.
type MinMaxScalerModel struct {
	scaling
	ranges   // whose weights are nil in a model that was fitted elsewhere, or before there was a PartialFit
	settings MinMaxScaler
	noise    []int // the columns whose range is only rounding, which depends on the precision of the fit
}

// NewMinMaxScalerModel returns a model that was fitted elsewhere, from scikit-learn's data_min_ and data_max_.
func NewMinMaxScalerModel(settings MinMaxScaler, dataMin, dataMax []float64) (*MinMaxScalerModel, error) {
	m := &MinMaxScalerModel{settings: settings, ranges: ranges{least: slices.Clone(dataMin), greatest: slices.Clone(dataMax)}}
	m.findNoise(false)
	return estimator.New(m, nil)
}

func (m *MinMaxScalerModel) describe() estimator.Spec {
	return estimator.Spec{
		Task: estimator.Scaling, Supports: estimator.OfRowSums, Accepts: query.Missing,
		Params: param.List{
			{Name: "feature_range", Field: &m.settings.FeatureRange, Default: [2]float64{0, 1}},
			{Name: "clip", Field: &m.settings.Clip},
			param.IgnoredFlag("copy"),
		},
		State: []estimator.Attribute{
			estimator.Vector("data_min", &m.least), estimator.Vector("data_max", &m.greatest),
			estimator.Derived("data_range", m.DataRange), estimator.Derived("min", m.Min), estimator.Derived("scale", m.Scale),
			estimator.Scalar("n_samples_seen", &m.samples), estimator.Stored(modelfile.BindInts("noise_features", &m.noise), modelfile.Bind("column_weights", &m.weights)),
		},
		Restore: m.finish,
	}
}

func (m *MinMaxScalerModel) plan(ctx context.Context, p estimator.Problem) (transformer.Plan, error) {
	return m.planAfter(ctx, nil, p)
}

func (m *MinMaxScalerModel) planAfter(_ context.Context, previous *MinMaxScalerModel, p estimator.Problem) (_ transformer.Plan, err error) {
	var earlier ranges
	if previous != nil {
		if earlier, err = previous.rangesSoFar(); err != nil {
			return transformer.Plan{}, err
		}
	}
	return m.planScaling(p, previous.NSamplesSeen(), func(x scalerFit) (err error) {
		if m.ranges, err = x.extremes(); err != nil {
			return err
		}
		if previous != nil {
			m.ranges = earlier.plus(m.ranges)
		}
		m.findNoise(p.Float32)
		return m.finish()
	}), nil
}

func (m *MinMaxScalerModel) findNoise(isFloat32 bool) {
	m.noise = nil
	for col := range min(len(m.least), len(m.greatest)) {
		if m.least[col] < m.greatest[col] && m.isConstant(col, isFloat32) {
			m.noise = append(m.noise, col)
		}
	}
}

func (m *MinMaxScalerModel) finish() error {
	if m.cols = len(m.least); m.cols == 0 {
		return data.ErrEmpty
	}
	if err := cmp.Or(
		estimator.CheckVector("dataMin", m.least, m.cols, estimator.Unbounded),
		estimator.CheckVector("dataMax", m.greatest, m.cols, estimator.Unbounded),
		estimator.CheckOptional("column_weights", m.weights, m.cols, 0),
		checkColumnList("noise_features", m.noise, m.cols),
	); err != nil {
		return err
	}
	widths, low, high := m.DataRange(), m.settings.FeatureRange[0], m.settings.FeatureRange[1]
	if err := estimator.CheckVector("(dataMax - dataMin)", widths, m.cols, 0); err != nil {
		return err
	}
	for col, width := range widths {
		widths[col] = cmp.Or(width, 1)
	}
	for _, col := range m.noise {
		widths[col] = 1
	}
	err := m.prepare(m.least, widths, low, high-low)
	if m.settings.Clip {
		m.forward.Low, m.forward.High = low, high
	}
	return err
}

// checkColumnList checks that a stored attribute lists columns in increasing order.
func checkColumnList(name string, list []int, cols int) error {
	for i, col := range list {
		if col < 0 || col >= cols || i > 0 && col <= list[i-1] {
			return fmt.Errorf("%s is not an increasing list of its %d columns", name, cols)
		}
	}
	return nil
}

// DataMin returns the least value of each column.
func (m *MinMaxScalerModel) DataMin() []float64 { return slices.Clone(query.OrZero(m).least) }

// DataMax returns the greatest value of each column.
func (m *MinMaxScalerModel) DataMax() []float64 { return slices.Clone(query.OrZero(m).greatest) }

// DataRange returns DataMax minus DataMin.
func (m *MinMaxScalerModel) DataRange() []float64 {
	m = query.OrZero(m)
	return floats.SubTo(hostmemory.Make[float64](m.cols), m.greatest, m.least)
}

// Scale returns what each column is multiplied by. A column that is constant up to rounding counts as having a range of 1.
func (m *MinMaxScalerModel) Scale() []float64 { return slices.Clone(query.OrZero(m).forward.Scale) }

// Min returns what zero maps to in each column, without clipping.
func (m *MinMaxScalerModel) Min() []float64 {
	m = query.OrZero(m)
	images := hostmemory.Make[float64](m.cols)
	for col, least := range m.least {
		images[col] = math.FMA(-least, m.forward.Scale[col], m.forward.Offset[col])
	}
	return images
}
