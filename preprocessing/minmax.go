package preprocessing

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator/centred"
	"github.com/gpuaccel/gpuaccel/internal/estimator/modelfile"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/estimator/transformer"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// MinMaxScaler is the settings for mapping each column onto one range. The zero value is scikit-learn's default.
type MinMaxScaler struct {
	// FeatureRange is where a column's least and greatest values go. Zeros mean 0 and 1.
	FeatureRange [2]float64
	// Clip holds the results of Transform within FeatureRange.
	Clip bool
}

// Fit measures the columns of x. It takes [data.WithProgress], [data.WithCommunicator] and [data.WithWeights],
// and leaves out the rows of no weight.
func (s MinMaxScaler) Fit(ctx context.Context, x mat.Matrix, opts ...data.FitOption) (*MinMaxScalerModel, error) {
	model, _, err := transformer.Fit(ctx, s, x, opts, false, s.plan)
	return model, err
}

// FitTransform is Fit and then [MinMaxScalerModel.Transform] of x, with one upload.
func (s MinMaxScaler) FitTransform(ctx context.Context, x mat.Matrix, opts ...data.FitOption) (*MinMaxScalerModel, *data.Matrix, error) {
	return transformer.Fit(ctx, s, x, opts, true, s.plan)
}

func (s MinMaxScaler) resolve() (MinMaxScaler, error) {
	s.FeatureRange = cmp.Or(s.FeatureRange, [2]float64{0, 1})
	if span := s.FeatureRange[1] - s.FeatureRange[0]; !(span > 0 && span <= math.MaxFloat64) {
		return s, &data.SettingError{Field: "FeatureRange", Value: s.FeatureRange, Want: "finite and increasing"}
	}
	return s, nil
}

func (s MinMaxScaler) plan(_ context.Context, p transformer.Problem, m *MinMaxScalerModel) (_ transformer.Plan, err error) {
	m.settings, err = s.resolve()
	return m.plan(p, func(x ops.Matrix) error {
		moments, err := x.Moments(nil, p.Weights)
		if err != nil {
			return err
		}
		m.least, m.greatest, m.samples = moments.Min, moments.Max, p.Weights.Unscale(centred.Weight(p.Weights, 0, p.Rows))
		return m.finish()
	}, m.rescale), err
}

// MinMaxScalerModel is the result of [MinMaxScaler.Fit]. It never changes, holds no device memory, and is
// safe for concurrent use. Its methods return copies.
type MinMaxScalerModel struct {
	scaling
	settings        MinMaxScaler
	least, greatest []float64
}

// NewMinMaxScalerModel returns a model that was fitted elsewhere, from scikit-learn's data_min_ and data_max_.
func NewMinMaxScalerModel(settings MinMaxScaler, dataMin, dataMax []float64) (*MinMaxScalerModel, error) {
	m := &MinMaxScalerModel{settings: settings, least: slices.Clone(dataMin), greatest: slices.Clone(dataMax)}
	if err := m.finish(); err != nil {
		return nil, fmt.Errorf("NewMinMaxScalerModel: %w", err)
	}
	return m, nil
}

// finish checks the attributes, and derives the rest.
func (m *MinMaxScalerModel) finish() (err error) {
	if m.cols = len(m.least); m.cols == 0 {
		return data.ErrEmpty
	}
	m.settings, err = m.settings.resolve()
	if err = cmp.Or(err,
		transformer.Vector("dataMin", m.least, m.cols, transformer.AnyValue),
		transformer.Vector("dataMax", m.greatest, m.cols, transformer.AnyValue),
		transformer.Vector("samples seen", []float64{m.samples}, 1, 0),
	); err != nil {
		return err
	}
	widths, low, high := m.DataRange(), m.settings.FeatureRange[0], m.settings.FeatureRange[1]
	if err := transformer.Vector("(dataMax - dataMin)", widths, m.cols, 0); err != nil {
		return err
	}
	for col, width := range widths {
		widths[col] = cmp.Or(width, 1)
	}
	if err = m.prepare(m.least, widths, low, high-low); m.settings.Clip {
		m.forward.Low, m.forward.High = low, high
	}
	return err
}

// Settings returns the settings of the fit, with their defaults filled in.
func (m *MinMaxScalerModel) Settings() MinMaxScaler { return query.OrZero(m).settings }

// NFeaturesIn returns the number of columns that the model takes.
func (m *MinMaxScalerModel) NFeaturesIn() int { return m.shared().cols }

// Placement returns where the model was fitted, and why.
func (m *MinMaxScalerModel) Placement() accel.Placement { return m.shared().placement }

// NSamplesSeen returns the number of training rows, or the sum of their weights, over all ranks. It is 0
// for a model from [NewMinMaxScalerModel].
func (m *MinMaxScalerModel) NSamplesSeen() float64 { return m.shared().samples }

// DataMin returns the least value of each column.
func (m *MinMaxScalerModel) DataMin() []float64 { return slices.Clone(query.OrZero(m).least) }

// DataMax returns the greatest value of each column.
func (m *MinMaxScalerModel) DataMax() []float64 { return slices.Clone(query.OrZero(m).greatest) }

// DataRange returns DataMax less DataMin.
func (m *MinMaxScalerModel) DataRange() []float64 {
	m = query.OrZero(m)
	return floats.SubTo(make([]float64, m.cols), m.greatest, m.least)
}

// Scale returns what each column is multiplied by. A constant column counts as having a range of 1.
func (m *MinMaxScalerModel) Scale() []float64 { return slices.Clone(query.OrZero(m).forward.Scale) }

// Min returns what zero maps to in each column, without clipping.
func (m *MinMaxScalerModel) Min() []float64 {
	m = query.OrZero(m)
	images := make([]float64, m.cols)
	for col, least := range m.least {
		images[col] = math.FMA(-least, m.forward.Scale[col], m.forward.Offset[col])
	}
	return images
}

func (m *MinMaxScalerModel) shared() *scaling { return &query.OrZero(m).scaling }

// Transform returns the rescaled rows of x, in the precision of x. If x is a device matrix and the call
// runs on the GPU, so is the result, and the caller closes it.
func (m *MinMaxScalerModel) Transform(ctx context.Context, x mat.Matrix) (*data.Matrix, error) {
	return m.shared().transform(ctx, "MinMaxScaler.Transform", x)
}

// InverseTransform undoes the scaling, and is otherwise as Transform.
func (m *MinMaxScalerModel) InverseTransform(ctx context.Context, x mat.Matrix) (*data.Matrix, error) {
	return m.shared().inverse(ctx, "MinMaxScaler.InverseTransform", x)
}

// TransformRow is Transform for one row, on the calling goroutine, with no log and no allocation.
// dst is as long as x, and may be x itself.
func (m *MinMaxScalerModel) TransformRow(dst, x []float64) error {
	return rescaleRow(m.shared(), "MinMaxScaler.TransformRow", dst, x)
}

// TransformRow32 is TransformRow for float32.
func (m *MinMaxScalerModel) TransformRow32(dst, x []float32) error {
	return rescaleRow(m.shared(), "MinMaxScaler.TransformRow32", dst, x)
}

// contents names what a file holds. The names are permanent.
func (m *MinMaxScalerModel) contents() modelfile.Contents {
	return modelfile.Contents{
		Params: &struct {
			FeatureRange *[2]float64 `json:"feature_range"`
			Clip         *bool       `json:"clip"`
		}{&m.settings.FeatureRange, &m.settings.Clip},
		Attributes: m.attributes(),
		Arrays:     []modelfile.Array{modelfile.Bind("data_min", &m.least), modelfile.Bind("data_max", &m.greatest)},
	}
}

// MarshalBinary returns the model in the format of docs/files.md. Any build on any machine can load it,
// and transforms the same.
func (m *MinMaxScalerModel) MarshalBinary() ([]byte, error) {
	return transformer.Marshal("MinMaxScaler", m, m.shared().cols, (*MinMaxScalerModel).contents)
}

// UnmarshalBinary loads what [MinMaxScalerModel.MarshalBinary] returned into a new, zero model.
// It refuses a fitted one, which others may be using. After an error the model is as it was.
func (m *MinMaxScalerModel) UnmarshalBinary(encoded []byte) error {
	return transformer.Unmarshal("MinMaxScaler", m, m.shared().cols, encoded, (*MinMaxScalerModel).contents, (*MinMaxScalerModel).finish)
}
