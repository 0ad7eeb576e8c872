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
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// TruncatedSVD is the settings of a truncated singular value decomposition: [PCA] without centring.
// The zero value is scikit-learn's default.
type TruncatedSVD struct {
	// NComponents is how many components to keep. Zero means 2.
	NComponents int
}

// Fit finds the components of x. It takes [data.WithProgress], [data.WithCommunicator] and [data.WithWeights],
// where a weight is the number of times that its row counts.
func (t TruncatedSVD) Fit(ctx context.Context, x mat.Matrix, opts ...data.FitOption) (*TruncatedSVDModel, error) {
	model, _, err := transformer.Fit(ctx, t, x, opts, false, t.plan)
	return model, err
}

// FitTransform is Fit and then [TruncatedSVDModel.Transform] of x, with one upload.
func (t TruncatedSVD) FitTransform(ctx context.Context, x mat.Matrix, opts ...data.FitOption) (*TruncatedSVDModel, *data.Matrix, error) {
	return transformer.Fit(ctx, t, x, opts, true, t.plan)
}

func (t TruncatedSVD) plan(ctx context.Context, problem transformer.Problem, m *TruncatedSVDModel) (transformer.Plan, error) {
	count := cmp.Or(t.NComponents, 2)
	m.settings.NComponents = count
	return m.plan(problem, count, func(x ops.Matrix) error {
		s := &solver{Problem: problem, ctx: ctx, x: x, count: count}
		axes, _, err := s.solve()
		if err == nil {
			err = m.adopt(s, axes, s.weight)
		}
		m.prepare(false)
		return err
	}), checkCount(count, problem)
}

// TruncatedSVDModel is the result of [TruncatedSVD.Fit]. It never changes, holds no device memory, and is
// safe for concurrent use. Its methods return copies.
type TruncatedSVDModel struct {
	projection
	settings TruncatedSVD
}

// NewTruncatedSVDModel returns a model that was fitted elsewhere, from scikit-learn's components_.
// Its other attributes are nil.
func NewTruncatedSVDModel(components mat.Matrix) (*TruncatedSVDModel, error) {
	m := new(TruncatedSVDModel)
	err := m.setComponents(components)
	if m.settings.NComponents = m.count; err == nil {
		err = m.finish()
	}
	if err != nil {
		return nil, fmt.Errorf("NewTruncatedSVDModel: %w", err)
	}
	return m, nil
}

// finish checks and completes a model that did not come from a fit.
func (m *TruncatedSVDModel) finish() error {
	if m.count != m.settings.NComponents {
		return &data.ShapeError{What: "number of components", Got: m.count, Want: m.settings.NComponents}
	}
	m.prepare(false)
	return m.check()
}

// Settings returns the settings of the fit, with their defaults filled in.
func (m *TruncatedSVDModel) Settings() TruncatedSVD { return query.OrZero(m).settings }

// Components returns the axes, one in each row, by decreasing singular value. Those of a fit are
// orthonormal, and the entry of greatest magnitude in each is positive.
func (m *TruncatedSVDModel) Components() *mat.Dense { return m.shared().denseComponents() }

// NComponents returns the number of components.
func (m *TruncatedSVDModel) NComponents() int { return m.shared().count }

// ExplainedVariance returns the variance of the training rows along each component. With n rows, PCA
// divides by n - 1 and TruncatedSVD by n.
func (m *TruncatedSVDModel) ExplainedVariance() []float64 { return slices.Clone(m.shared().variance) }

// ExplainedVarianceRatio returns each component's share of the total variance, or zeros if there is none.
func (m *TruncatedSVDModel) ExplainedVarianceRatio() []float64 { return slices.Clone(m.shared().ratio) }

// SingularValues returns the length of the training rows' coordinates along each component.
func (m *TruncatedSVDModel) SingularValues() []float64 {
	return slices.Clone(m.shared().singularValues)
}

// NFeaturesIn returns the number of columns that the model takes.
func (m *TruncatedSVDModel) NFeaturesIn() int { return m.shared().cols }

// Placement returns where the model was fitted, and why.
func (m *TruncatedSVDModel) Placement() accel.Placement { return m.shared().placement }

func (m *TruncatedSVDModel) shared() *projection { return &query.OrZero(m).projection }

// Transform is as [PCAModel.Transform], without centring.
func (m *TruncatedSVDModel) Transform(ctx context.Context, x mat.Matrix) (*data.Matrix, error) {
	return m.shared().transform(ctx, "TruncatedSVD.Transform", x)
}

// InverseTransform is as [PCAModel.InverseTransform].
func (m *TruncatedSVDModel) InverseTransform(ctx context.Context, x mat.Matrix) (*data.Matrix, error) {
	return m.shared().inverse(ctx, "TruncatedSVD.InverseTransform", x)
}

// TransformRow is as [PCAModel.TransformRow].
func (m *TruncatedSVDModel) TransformRow(dst, x []float64) error {
	return transformRow(m.shared(), "TruncatedSVD.TransformRow", dst, x)
}

// TransformRow32 is TransformRow for float32.
func (m *TruncatedSVDModel) TransformRow32(dst, x []float32) error {
	return transformRow(m.shared(), "TruncatedSVD.TransformRow32", dst, x)
}

// contents names what a file holds. The names are permanent.
func (m *TruncatedSVDModel) contents() modelfile.Contents {
	return modelfile.Contents{
		Params: &struct {
			NComponents *int `json:"n_components"`
		}{&m.settings.NComponents},
		Attributes: &struct {
			Placement *modelfile.Placement `json:"placement"`
		}{(*modelfile.Placement)(&m.placement)},
		Arrays: m.arrays(),
	}
}

// MarshalBinary is as [PCAModel.MarshalBinary].
func (m *TruncatedSVDModel) MarshalBinary() ([]byte, error) {
	return transformer.Marshal("TruncatedSVD", m, m.shared().cols, (*TruncatedSVDModel).contents)
}

// UnmarshalBinary is as [PCAModel.UnmarshalBinary].
func (m *TruncatedSVDModel) UnmarshalBinary(encoded []byte) error {
	return transformer.Unmarshal("TruncatedSVD", m, m.shared().cols, encoded, (*TruncatedSVDModel).contents, (*TruncatedSVDModel).finish)
}
