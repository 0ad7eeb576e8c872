package preprocessing

import (
	"context"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/estimator/transformer"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/schema"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/preprocessing/internal/categories"
)

// LabelEncoder is the settings for numbering the classes of a target from 0, in sorted order. A missing or unseen label is an
// error.
//
// FitLabels, Encode and Decode work on a slice of text. Fit and Transform take labels of any kind as a column of a matrix, and
// treat each of several columns as a target of its own.
type LabelEncoder struct {
	_ [0]func()
}

// LabelEncoderModel is the result of [LabelEncoder.Fit]. It never changes, holds no device memory, and is
// safe for concurrent use. Its methods return copies.
type LabelEncoderModel struct {
	labelling
	settings LabelEncoder
}

// FitLabels is Fit for one target, given as text.
func (s LabelEncoder) FitLabels(ctx context.Context, labels []string) (*LabelEncoderModel, error) {
	y, err := unnamedColumn("LabelEncoder.FitLabels", labels)
	if err != nil {
		return nil, err
	}
	return s.Fit(ctx, y)
}

func (m *LabelEncoderModel) describe() estimator.Spec { return m.describeLabels(m.finish) }

func (m *LabelEncoderModel) plan(_ context.Context, p estimator.Problem) (transformer.Plan, error) {
	return m.planLabels(p, m.finish), nil
}

func (m *LabelEncoderModel) finish() error {
	fields, err := m.restoreLabels()
	if err != nil {
		return err
	}
	var features []ops.Feature
	for _, g := range m.grouped {
		features = append(features, g.Ordinal(ops.Refused, ops.Refused))
	}
	return m.setFeatures(features, numbersNamedAs(fields))
}

// Encode returns the position of each label in ClassNames, which is the y that a classifier takes.
func (m *LabelEncoderModel) Encode(ctx context.Context, labels []string) ([]int, error) {
	numbers, err := ask(ctx, "LabelEncoder.Encode", m.NFeaturesIn(), labels, m.Transform)
	if err != nil {
		return nil, err
	}
	codes := make([]int, len(labels))
	for row := range codes {
		codes[row] = int(numbers.At(row, 0))
	}
	return codes, nil
}

// Decode undoes Encode.
func (m *LabelEncoderModel) Decode(ctx context.Context, codes []int) ([]string, error) {
	return textsOf(ask(ctx, "LabelEncoder.Decode", m.NFeaturesIn(), codes, m.InverseTransform))
}

// InverseTransform undoes Transform. The result is float64 on the host.
func (m *LabelEncoderModel) InverseTransform(ctx context.Context, x mat.Matrix) (*data.Matrix, error) {
	return query.OrZero(m).invert(ctx, "LabelEncoder.InverseTransform", x, func(g *categories.Grouped, outputs []float64) (int, bool) {
		return int(outputs[0]), isGroup(outputs[0], g)
	})
}

// labelling is what the encoders of labels share.
type labelling struct{ categorical }

func (m *labelling) describeLabels(finish func() error) estimator.Spec {
	return estimator.Spec{
		Task: estimator.Encoding, Supports: estimator.OfRowSums, Accepts: query.Categories,
		State: m.state(estimator.Derived("classes", m.ClassNames)), Restore: finish,
	}
}

func (m *labelling) planLabels(p estimator.Problem, finish func() error) transformer.Plan {
	return m.planPasses(p, 1, func(x ops.Table) error {
		columns, err := m.find(x, p, nil, true)
		if err != nil {
			return err
		}
		if col := slices.IndexFunc(columns, categories.Column.HasMissing); col >= 0 {
			_, err = x.Map([]ops.Feature{{Kind: ops.Product, Width: 1, Factors: []int{col}}}, nil) // whose error names the row
			return err
		}
		return finish()
	})
}

func (m *labelling) restoreLabels() ([]schema.Field, error) {
	m.ofLabels = true
	fields, err := m.restore(categories.Rarity{}.Group)
	if err == nil && slices.ContainsFunc(m.grouped, categories.Grouped.HasMissing) {
		err = fmt.Errorf("%w: a class is a missing value", data.ErrInvalidInput)
	}
	return fields, err
}

// ClassNames returns the distinct labels of the first target in sorted order, as [data.WithClassNames] takes them.
// Categories has those of every target.
func (m *labelling) ClassNames() []string {
	if m.cols == 0 {
		return nil
	}
	return m.Categories()[0]
}

// ask gives a slice to a method of a model of this width, as a matrix.
func ask[T int | string](ctx context.Context, method string, width int, values []T, call func(context.Context, mat.Matrix) (*data.Matrix, error)) (*data.Matrix, error) {
	if err := query.Accepts(width, 1); err != nil {
		return nil, fmt.Errorf("%s: %w", method, err)
	}
	y, err := unnamedColumn(method, values)
	if err != nil {
		return nil, err
	}
	return call(ctx, y)
}

// unnamedColumn returns a matrix that matches a model's only column, whatever that is called.
func unnamedColumn[T int | string](method string, values []T) (_ *data.Matrix, err error) {
	defer hostmemory.Guard().Recover(&err)
	y, err := data.FromColumns(data.Column("y", values))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", method, err)
	}
	return matrix.WithSchema(y, &schema.Schema{Fields: matrix.SchemaOf(y).Fields, Unnamed: true}), nil
}

// textsOf spells the first column of an InverseTransform's result.
func textsOf(y *data.Matrix, failure error) (_ []string, err error) {
	defer hostmemory.Guard().Recover(&err)
	if failure != nil {
		return nil, failure
	}
	rows, _ := y.Dims()
	texts, f := hostmemory.Make[string](rows), &matrix.SchemaOf(y).Fields[0]
	for row := range texts {
		texts[row] = categories.Text(f, y.At(row, 0))
	}
	return texts, nil
}
