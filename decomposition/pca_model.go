package decomposition

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator/modelfile"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/estimator/transformer"
)

// PCAModel is the result of [PCA.Fit]. It never changes, holds no device memory, and is safe for
// concurrent use. Its methods return copies.
type PCAModel struct {
	projection
	settings               PCA
	samples, noiseVariance float64
}

// NewPCAModel returns a model that was fitted elsewhere, from scikit-learn's components_, mean_ and
// explained_variance_. The last may be nil unless the settings whiten. Its other attributes are nil or zero.
func NewPCAModel(settings PCA, components mat.Matrix, mean, explainedVariance []float64) (*PCAModel, error) {
	m := &PCAModel{settings: settings}
	m.mean, m.variance = slices.Clone(mean), slices.Clone(explainedVariance)
	err := m.setComponents(components)
	if err == nil {
		err = m.finish()
	}
	if err != nil {
		return nil, fmt.Errorf("NewPCAModel: %w", err)
	}
	return m, nil
}

// finish checks and completes a model that did not come from a fit.
func (m *PCAModel) finish() error {
	if m.settings.VarianceFraction == 0 {
		m.settings.NComponents = cmp.Or(m.settings.NComponents, m.count)
	}
	err := cmp.Or(m.settings.check(), m.check(), transformer.Vector("mean", m.mean, m.cols, transformer.AnyValue))
	switch {
	case err != nil:
		return err
	case m.settings.NComponents != 0 && m.settings.NComponents != m.count:
		return &data.ShapeError{What: "number of components", Got: m.count, Want: m.settings.NComponents}
	case m.settings.Whiten && m.variance == nil:
		return &data.SettingError{Field: "Whiten", Value: true, Want: "false without the explained variance"}
	case m.samples < 0 || m.noiseVariance < 0:
		return fmt.Errorf("it has %v samples and a noise variance of %v", m.samples, m.noiseVariance)
	}
	m.prepare(m.settings.Whiten)
	return nil
}

// Settings returns the settings of the fit, with their defaults filled in.
func (m *PCAModel) Settings() PCA { return query.OrZero(m).settings }

// Components returns the axes, one in each row, by decreasing singular value. Those of a fit are
// orthonormal, and the entry of greatest magnitude in each is positive.
func (m *PCAModel) Components() *mat.Dense { return m.shared().denseComponents() }

// NComponents returns the number of components.
func (m *PCAModel) NComponents() int { return m.shared().count }

// ExplainedVariance returns the variance of the training rows along each component. With n rows, PCA
// divides by n - 1 and TruncatedSVD by n.
func (m *PCAModel) ExplainedVariance() []float64 { return slices.Clone(m.shared().variance) }

// ExplainedVarianceRatio returns each component's share of the total variance, or zeros if there is none.
func (m *PCAModel) ExplainedVarianceRatio() []float64 { return slices.Clone(m.shared().ratio) }

// SingularValues returns the length of the training rows' coordinates along each component.
func (m *PCAModel) SingularValues() []float64 { return slices.Clone(m.shared().singularValues) }

// NFeaturesIn returns the number of columns that the model takes.
func (m *PCAModel) NFeaturesIn() int { return m.shared().cols }

// Placement returns where the model was fitted, and why.
func (m *PCAModel) Placement() accel.Placement { return m.shared().placement }

// Mean returns the mean of the training rows.
func (m *PCAModel) Mean() []float64 { return slices.Clone(query.OrZero(m).mean) }

// NSamples returns the number of training rows, or the sum of their weights, over all ranks. It is 0 for a
// model from [NewPCAModel].
func (m *PCAModel) NSamples() float64 { return query.OrZero(m).samples }

// NoiseVariance returns the mean variance along the components that were not kept, or zero if all were.
func (m *PCAModel) NoiseVariance() float64 { return query.OrZero(m).noiseVariance }

func (m *PCAModel) shared() *projection { return &query.OrZero(m).projection }

// Transform returns the coordinates of the centred rows of x along the components, in the precision of x.
// If x is a device matrix and the call runs on the GPU, so is the result, and the caller closes it.
func (m *PCAModel) Transform(ctx context.Context, x mat.Matrix) (*data.Matrix, error) {
	return m.shared().transform(ctx, "PCA.Transform", x)
}

// InverseTransform returns the rows whose coordinates are x, and is otherwise as Transform.
func (m *PCAModel) InverseTransform(ctx context.Context, x mat.Matrix) (*data.Matrix, error) {
	return m.shared().inverse(ctx, "PCA.InverseTransform", x)
}

// TransformRow is Transform for one row, on the calling goroutine, with no log and no allocation.
// dst has a place for each component, and does not overlap x.
func (m *PCAModel) TransformRow(dst, x []float64) error {
	return transformRow(m.shared(), "PCA.TransformRow", dst, x)
}

// TransformRow32 is TransformRow for float32.
func (m *PCAModel) TransformRow32(dst, x []float32) error {
	return transformRow(m.shared(), "PCA.TransformRow32", dst, x)
}

// contents names what a file holds. The names are permanent.
func (m *PCAModel) contents() modelfile.Contents {
	return modelfile.Contents{
		Params: &struct {
			NComponents      *int     `json:"n_components"`
			VarianceFraction *float64 `json:"variance_fraction"`
			Whiten           *bool    `json:"whiten"`
		}{&m.settings.NComponents, &m.settings.VarianceFraction, &m.settings.Whiten},
		Attributes: &struct {
			NSamples      *float64             `json:"n_samples"`
			NoiseVariance *float64             `json:"noise_variance"`
			Placement     *modelfile.Placement `json:"placement"`
		}{&m.samples, &m.noiseVariance, (*modelfile.Placement)(&m.placement)},
		Arrays: append(m.arrays(), modelfile.Bind("mean", &m.mean)),
	}
}

// MarshalBinary returns the model in the format of docs/files.md. Any build on any machine can load it,
// and transforms the same.
func (m *PCAModel) MarshalBinary() ([]byte, error) {
	return transformer.Marshal("PCA", m, m.shared().cols, (*PCAModel).contents)
}

// UnmarshalBinary loads what [PCAModel.MarshalBinary] returned into a new, zero model. It refuses a
// fitted one, which others may be using. After an error the model is as it was.
func (m *PCAModel) UnmarshalBinary(encoded []byte) error {
	return transformer.Unmarshal("PCA", m, m.shared().cols, encoded, (*PCAModel).contents, (*PCAModel).finish)
}
