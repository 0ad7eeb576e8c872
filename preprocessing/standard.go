package preprocessing

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator/centred"
	"github.com/gpuaccel/gpuaccel/internal/estimator/modelfile"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/estimator/transformer"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// StandardScaler is the settings for giving each column a mean of zero and a variance of one.
// The zero value is scikit-learn's default.
type StandardScaler struct {
	// NoMean leaves the mean in: scikit-learn's with_mean=False.
	NoMean bool
	// NoStd leaves the variance as it is: scikit-learn's with_std=False.
	NoStd bool
}

// Fit measures the columns of x. It takes [data.WithWeights], [data.WithProgress] and [data.WithCommunicator].
func (s StandardScaler) Fit(ctx context.Context, x mat.Matrix, opts ...data.FitOption) (*StandardScalerModel, error) {
	model, _, err := transformer.Fit(ctx, s, x, opts, false, s.plan)
	return model, err
}

// FitTransform is Fit and then [StandardScalerModel.Transform] of x, with one upload.
func (s StandardScaler) FitTransform(ctx context.Context, x mat.Matrix, opts ...data.FitOption) (*StandardScalerModel, *data.Matrix, error) {
	return transformer.Fit(ctx, s, x, opts, true, s.plan)
}

func (s StandardScaler) plan(_ context.Context, p transformer.Problem, m *StandardScalerModel) (transformer.Plan, error) {
	return m.plan(p, func(x ops.Matrix) error {
		columns, err := centred.ColumnsOf(x, p.Rows, p.Weights)
		if err != nil {
			return err
		}
		m.settings, m.mean, m.samples = s, columns.Values(), p.Weights.Unscale(columns.Weight)
		if !s.NoStd {
			if columns.Underflow != nil {
				return columns.Underflow
			}
			m.variance, m.scale = columns.Variance, make([]float64, p.Cols)
			for col, variance := range m.variance {
				m.scale[col] = cmp.Or(math.Sqrt(variance), 1)
			}
		}
		return m.finish()
	}, m.rescale), nil
}

// StandardScalerModel is the result of [StandardScaler.Fit]. It never changes, holds no device memory, and
// is safe for concurrent use. Its methods return copies.
type StandardScalerModel struct {
	scaling
	settings              StandardScaler
	mean, variance, scale []float64
}

// NewStandardScalerModel returns a model that was fitted elsewhere, from scikit-learn's mean_ and scale_.
// A nil mean is NoMean, and a nil scale is NoStd. Its other attributes are nil or zero.
func NewStandardScalerModel(mean, scale []float64) (*StandardScalerModel, error) {
	m := &StandardScalerModel{settings: StandardScaler{mean == nil, scale == nil}, mean: slices.Clone(mean), scale: slices.Clone(scale)}
	if err := m.finish(); err != nil {
		return nil, fmt.Errorf("NewStandardScalerModel: %w", err)
	}
	return m, nil
}

// finish checks the attributes, and derives the rest.
func (m *StandardScalerModel) finish() error {
	m.cols = cmp.Or(len(m.mean), len(m.scale))
	err := cmp.Or(
		transformer.Optional("mean", m.mean, m.cols, transformer.AnyValue),
		transformer.Optional("variance", m.variance, m.cols, 0),
		transformer.Optional("scale", m.scale, m.cols, math.SmallestNonzeroFloat64),
	)
	switch {
	case m.cols == 0:
		return data.ErrEmpty
	case err != nil:
		return err
	case m.mean == nil && !m.settings.NoMean || (m.scale == nil) != m.settings.NoStd || m.samples < 0:
		return errors.New("its attributes do not fit its settings")
	}
	origin, widths := m.mean, m.scale
	if m.settings.NoMean {
		origin = make([]float64, m.cols)
	}
	if m.settings.NoStd {
		widths = slices.Repeat([]float64{1}, m.cols)
	}
	return m.prepare(origin, widths, 0, 1)
}

// Settings returns the settings of the fit.
func (m *StandardScalerModel) Settings() StandardScaler { return query.OrZero(m).settings }

// NFeaturesIn returns the number of columns that the model takes.
func (m *StandardScalerModel) NFeaturesIn() int { return m.shared().cols }

// Placement returns where the model was fitted, and why.
func (m *StandardScalerModel) Placement() accel.Placement { return m.shared().placement }

// NSamplesSeen returns the number of training rows, or the sum of their weights, over all ranks. It is 0
// for a model from [NewStandardScalerModel].
func (m *StandardScalerModel) NSamplesSeen() float64 { return m.shared().samples }

// Mean returns the mean of each column, even with NoMean.
func (m *StandardScalerModel) Mean() []float64 { return slices.Clone(query.OrZero(m).mean) }

// Var returns the variance of each column, divided by the number of rows. It is nil with NoStd.
func (m *StandardScalerModel) Var() []float64 { return slices.Clone(query.OrZero(m).variance) }

// Scale returns what each column is divided by: its standard deviation, or 1 if it is constant. It is nil with NoStd.
func (m *StandardScalerModel) Scale() []float64 { return slices.Clone(query.OrZero(m).scale) }

func (m *StandardScalerModel) shared() *scaling { return &query.OrZero(m).scaling }

// Transform returns the rescaled rows of x, in the precision of x. If x is a device matrix and the call
// runs on the GPU, so is the result, and the caller closes it.
func (m *StandardScalerModel) Transform(ctx context.Context, x mat.Matrix) (*data.Matrix, error) {
	return m.shared().transform(ctx, "StandardScaler.Transform", x)
}

// InverseTransform undoes the scaling, and is otherwise as Transform.
func (m *StandardScalerModel) InverseTransform(ctx context.Context, x mat.Matrix) (*data.Matrix, error) {
	return m.shared().inverse(ctx, "StandardScaler.InverseTransform", x)
}

// TransformRow is Transform for one row, on the calling goroutine, with no log and no allocation.
// dst is as long as x, and may be x itself.
func (m *StandardScalerModel) TransformRow(dst, x []float64) error {
	return rescaleRow(m.shared(), "StandardScaler.TransformRow", dst, x)
}

// TransformRow32 is TransformRow for float32.
func (m *StandardScalerModel) TransformRow32(dst, x []float32) error {
	return rescaleRow(m.shared(), "StandardScaler.TransformRow32", dst, x)
}

// contents names what a file holds. The names are permanent.
func (m *StandardScalerModel) contents() modelfile.Contents {
	return modelfile.Contents{
		Params: &struct {
			WithMean *inverted `json:"with_mean"`
			WithStd  *inverted `json:"with_std"`
		}{(*inverted)(&m.settings.NoMean), (*inverted)(&m.settings.NoStd)},
		Attributes: m.attributes(),
		Arrays:     []modelfile.Array{modelfile.Bind("mean", &m.mean), modelfile.Bind("var", &m.variance), modelfile.Bind("scale", &m.scale)},
	}
}

// inverted is a flag that a file holds the other way round, as scikit-learn does.
type inverted bool

func (flag inverted) MarshalJSON() ([]byte, error) { return json.Marshal(!bool(flag)) }

func (flag *inverted) UnmarshalJSON(text []byte) error {
	err := json.Unmarshal(text, (*bool)(flag))
	*flag = !*flag
	return err
}

// MarshalBinary returns the model in the format of docs/files.md. Any build on any machine can load it,
// and transforms the same.
func (m *StandardScalerModel) MarshalBinary() ([]byte, error) {
	return transformer.Marshal("StandardScaler", m, m.shared().cols, (*StandardScalerModel).contents)
}

// UnmarshalBinary loads what [StandardScalerModel.MarshalBinary] returned into a new, zero model.
// It refuses a fitted one, which others may be using. After an error the model is as it was.
func (m *StandardScalerModel) UnmarshalBinary(encoded []byte) error {
	return transformer.Unmarshal("StandardScaler", m, m.shared().cols, encoded, (*StandardScalerModel).contents, (*StandardScalerModel).finish)
}
