package estimators

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/matrix/schema"
)

// WithClassNames is [data.WithClassNames]: a classifier remembers the text of each label.
func WithClassNames(names []string) FitOption { return data.WithClassNames(names) }

// composite is a model made of others. The first takes its input, and the last gives its answers.
type composite interface{ ends() (first, last any) }

func (s *steps[T, M]) ends() (first, last any)                      { return s.first, s.last }
func (m *PipelineModel[T, M]) ends() (first, last any)              { return m.shared().ends() }
func (m *SupervisedPipelineModel[Y, T, M]) ends() (first, last any) { return m.shared().ends() }

// endsOf returns the first and last of the library's models within a model. Either is nil where a third party's has
// that place.
func endsOf(model any) (first, last estimator.Model) {
	whole, ok := model.(composite)
	if !ok {
		if own, ok := model.(estimator.Model); ok && estimator.IsOwn(own) {
			return own, own
		}
		return nil, nil
	}
	head, tail := whole.ends()
	first, _ = endsOf(head)
	_, last = endsOf(tail)
	return first, last
}

// inputOf returns what a model takes, which is zero if it does not say.
func inputOf(model any) query.Input {
	if first, _ := endsOf(model); first != nil {
		return estimator.InputOf(first)
	}
	return query.Input{}
}

// namesOf returns the names of a model's input, and of its targets and classes. The caller must not change them.
func namesOf(model any) (names schema.Names) {
	if _, last := endsOf(model); last != nil {
		names = estimator.NamesOf(last)
	}
	input := query.OrZero(inputOf(model).Names)
	names.Columns, names.Schema = input.Columns, input.Schema
	return names
}

// outerNames returns the names for the outermost header of a file, which has no schema.
func (s *steps[T, M]) outerNames() schema.Names {
	names := namesOf(s)
	names.Schema = nil
	return names
}

// addNames gives the steps that were just loaded any names that only the pipeline's own header has.
func (s *steps[T, M]) addNames(names schema.Names) error {
	var firstErr, lastErr error
	first, last := endsOf(s)
	if first != nil {
		firstErr = estimator.AddNames(first, schema.Names{Columns: names.Columns})
	}
	if last != nil {
		lastErr = estimator.AddNames(last, schema.Names{Targets: names.Targets, Classes: names.Classes})
	}
	if err := cmp.Or(firstErr, lastErr); err != nil {
		return fmt.Errorf("%w: %w", ErrDamagedFile, err)
	}
	return nil
}

// FeatureNamesIn returns the names of the fields that the first step was fitted to, or nil if they had none.
func (m *PipelineModel[T, M]) FeatureNamesIn() []string { return slices.Clone(namesOf(m).Columns) }

// FeatureNamesIn returns the names of the fields that the first step was fitted to, or nil if they had none.
func (m *SupervisedPipelineModel[Y, T, M]) FeatureNamesIn() []string {
	return slices.Clone(namesOf(m).Columns)
}

// ClassNames returns the text of each label, from label 0, if the last step was fitted [WithClassNames].
func (m *SupervisedPipelineModel[Y, T, M]) ClassNames() []string {
	return slices.Clone(namesOf(m).Classes)
}

// Schema returns the fields that the first step was fitted to, or nil if it was given only numbers.
func (m *PipelineModel[T, M]) Schema() []data.Field { return estimator.FieldsOf(namesOf(m).Schema) }

// Schema returns the fields that the first step was fitted to, or nil if it was given only numbers.
func (m *SupervisedPipelineModel[Y, T, M]) Schema() []data.Field {
	return estimator.FieldsOf(namesOf(m).Schema)
}
