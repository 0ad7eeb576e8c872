package estimators

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/matrix/schema"
)

// Explanation says why a record got one of its raw scores, which is the sum of the bias and the contributions.
// docs/trees.md has each model's outputs and raw scores.
type Explanation struct {
	_ [0]func()
	// ClassName is the class that a classifier's score is for, as in [Prediction].
	ClassName string `json:"class_name,omitzero"`
	// Bias is the mean raw score of the training rows.
	Bias float64 `json:"bias"`
	// Contributions has one for each field of the trees' input, the greatest magnitude first. An isolation forest's
	// begin with the most negative, which did most to make the record an outlier.
	Contributions []Contribution `json:"contributions"`
}

// Contribution is a field's TreeSHAP value. A vector's is the sum of its elements' values.
type Contribution struct {
	_     [0]func()
	Name  string  `json:"name"`
	Value float64 `json:"value"`
}

// explainer is a model of trees.
type explainer interface {
	NFeaturesIn() int
	NContributions() int
	Contributions(context.Context, mat.Matrix) (*mat.Dense, error)
	ContributionsRow(dst, x []float64) error
}

// Explain returns the contributions of a record's values, for a model of trees or a pipeline that ends in one. For other
// models the error matches [errors.ErrUnsupported]. It is otherwise as Predict.
//
// There is an Explanation for each of three or more classes, in the order of their labels, or for each target. Two
// classes have one, of the second. In a pipeline the fields are those that the last step is given.
func (m *RecordModel) Explain(ctx context.Context, record any) ([]Explanation, error) {
	return answer(ctx, m, "Explain", record, m.explainRow, m.explainMatrix)
}

// finalFields returns the fields that a model's final step takes.
func finalFields(model any) []schema.Field {
	cols := widthOf(finalStep(model))
	if takes := inputOf(finalStep(model)).Schema(); takes.Names() != nil {
		return takes.Fields
	}
	if given := finalColumns(model); len(given) == cols {
		return given
	}
	return (*schema.Schema)(nil).Columns(cols)
}

func (m *RecordModel) explainRow(x []float64) ([]Explanation, error) {
	trees, err := withMethod[explainer](m.final, "Contributions")
	if err != nil {
		return nil, err
	}
	values := make([]float64, trees.NContributions())
	if err := trees.ContributionsRow(values, x); err != nil {
		return nil, err
	}
	return m.explanations(values), nil
}

func (m *RecordModel) explainMatrix(ctx context.Context, x *Matrix) ([]Explanation, error) {
	trees, err := withMethod[explainer](m.final, "Contributions")
	if err != nil {
		return nil, err
	}
	values, err := trees.Contributions(ctx, x)
	if err != nil {
		return nil, err
	}
	return m.explanations(values.RawRowView(0)), nil
}

// explanations names a row of Contributions: for each output, a value for each column and then the bias.
func (m *RecordModel) explanations(values []float64) (all []Explanation) {
	strength := math.Abs
	if _, ok := m.final.(estimator.OutlierDetector); ok {
		strength = func(v float64) float64 { return -v }
	}
	for output := range slices.Chunk(values, widthOf(m.final)+1) {
		e := Explanation{Bias: output[len(output)-1], Contributions: make([]Contribution, len(m.explained))}
		for i, f := range m.explained {
			e.Contributions[i].Name = f.Name
			for _, v := range output[:f.Width] {
				e.Contributions[i].Value += v
			}
			output = output[f.Width:]
		}
		slices.SortStableFunc(e.Contributions, func(a, b Contribution) int { return cmp.Compare(strength(b.Value), strength(a.Value)) })
		all = append(all, e)
	}
	if skipped := len(m.classes) - len(all); skipped >= 0 { // the first of two classes has no output
		for i := range all {
			all[i].ClassName = m.classes[skipped+i]
		}
	}
	return all
}
