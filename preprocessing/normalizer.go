package preprocessing

import (
	"cmp"
	"context"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator/modelfile"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/estimator/setting"
	"github.com/gpuaccel/gpuaccel/internal/estimator/transformer"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/rownorm"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// Normalizer is the settings for scaling each row to a norm of one. A row of zeros stays as it is.
// The zero value is scikit-learn's default.
type Normalizer struct {
	// Norm is how a row is measured. Empty means [L2].
	Norm Norm
}

// Norm is a measure of a row. Its values are scikit-learn's.
type Norm string

const (
	// L1 is the sum of the magnitudes.
	L1 Norm = "l1"
	// L2 is the Euclidean length.
	L2 Norm = "l2"
	// Max is the greatest magnitude.
	Max Norm = "max"
)

var norms = map[Norm]ops.Norm{L1: ops.L1, L2: ops.L2, Max: ops.MaxNorm}

// Fit checks x, and learns only its number of columns, which no weights could change. It takes
// [data.WithWeights], [data.WithProgress] and [data.WithCommunicator], as the other steps of a pipeline do.
func (n Normalizer) Fit(ctx context.Context, x mat.Matrix, opts ...data.FitOption) (*NormalizerModel, error) {
	model, _, err := transformer.Fit(ctx, n, x, opts, false, n.plan)
	return model, err
}

// FitTransform is Fit and then [NormalizerModel.Transform] of x, with one upload.
func (n Normalizer) FitTransform(ctx context.Context, x mat.Matrix, opts ...data.FitOption) (*NormalizerModel, *data.Matrix, error) {
	return transformer.Fit(ctx, n, x, opts, true, n.plan)
}

func (n Normalizer) plan(_ context.Context, p transformer.Problem, m *NormalizerModel) (transformer.Plan, error) {
	plan := m.plan(p, func(x ops.Matrix) error {
		_, err := x.Moments(nil, nil)
		return err
	}, m.normalize)
	m.settings = n
	return plan, m.finish()
}

// NormalizerModel is the result of [Normalizer.Fit]. It never changes, and is safe for concurrent use.
type NormalizerModel struct {
	fitted
	settings Normalizer
	norm     ops.Norm
}

// NewNormalizerModel returns the model that a fit to this many columns would.
func NewNormalizerModel(settings Normalizer, nFeatures int) (*NormalizerModel, error) {
	m := &NormalizerModel{fitted: fitted{cols: nFeatures}, settings: settings}
	if err := m.finish(); err != nil {
		return nil, fmt.Errorf("NewNormalizerModel: %w", err)
	}
	return m, nil
}

// finish checks the attributes, and derives the rest.
func (m *NormalizerModel) finish() error {
	if m.cols < 1 {
		return &data.SettingError{Field: "nFeatures", Value: m.cols, Want: "at least 1"}
	}
	m.settings.Norm = cmp.Or(m.settings.Norm, L2)
	m.norm = norms[m.settings.Norm]
	return setting.OneOf("Norm", m.settings.Norm, L1, L2, Max)
}

// Settings returns the settings of the fit, with their defaults filled in.
func (m *NormalizerModel) Settings() Normalizer { return query.OrZero(m).settings }

// NFeaturesIn returns the number of columns that the model takes.
func (m *NormalizerModel) NFeaturesIn() int { return m.shared().cols }

// Placement returns where the model was fitted, and why.
func (m *NormalizerModel) Placement() accel.Placement { return m.shared().placement }

func (m *NormalizerModel) shared() *fitted { return &query.OrZero(m).fitted }

func (m *NormalizerModel) normalize(x ops.Matrix) (*matrix.Storage, error) {
	return x.Normalize(m.norm)
}

// Transform returns the normalised rows of x, in the precision of x. If x is a device matrix and the call
// runs on the GPU, so is the result, and the caller closes it.
func (m *NormalizerModel) Transform(ctx context.Context, x mat.Matrix) (*data.Matrix, error) {
	return transformer.Transform(ctx, "Normalizer.Transform", x, m.shared().cols, m.shared().cols, 0, m.normalize)
}

// TransformRow is Transform for one row, on the calling goroutine, with no log and no allocation.
// dst is as long as x, and may be x itself.
func (m *NormalizerModel) TransformRow(dst, x []float64) error {
	return normalizeRow(m, "Normalizer.TransformRow", dst, x)
}

// TransformRow32 is TransformRow for float32.
func (m *NormalizerModel) TransformRow32(dst, x []float32) error {
	return normalizeRow(m, "Normalizer.TransformRow32", dst, x)
}

func normalizeRow[T matrix.Float](m *NormalizerModel, method string, dst, x []T) error {
	return transformer.Row(method, dst, x, m.shared().cols, m.shared().cols, func() bool { return rownorm.Apply(m.norm, dst, x) })
}

// contents names what a file holds. The names are permanent.
func (m *NormalizerModel) contents() modelfile.Contents {
	return modelfile.Contents{
		Params: &struct {
			Norm *Norm `json:"norm"`
		}{&m.settings.Norm},
		Attributes: &struct {
			NFeaturesIn *int                 `json:"n_features_in"`
			Placement   *modelfile.Placement `json:"placement"`
		}{&m.cols, (*modelfile.Placement)(&m.placement)},
	}
}

// MarshalBinary returns the model in the format of docs/files.md. Any build on any machine can load it,
// and transforms the same.
func (m *NormalizerModel) MarshalBinary() ([]byte, error) {
	return transformer.Marshal("Normalizer", m, m.shared().cols, (*NormalizerModel).contents)
}

// UnmarshalBinary loads what [NormalizerModel.MarshalBinary] returned into a new, zero model.
// It refuses a fitted one, which others may be using. After an error the model is as it was.
func (m *NormalizerModel) UnmarshalBinary(encoded []byte) error {
	return transformer.Unmarshal("Normalizer", m, m.shared().cols, encoded, (*NormalizerModel).contents, (*NormalizerModel).finish)
}
