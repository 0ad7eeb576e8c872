package estimators

import (
	"reflect"

	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/matrix/schema"
)

// ownSpec returns the descriptor of one of the library's fitted models, and otherwise a zero one.
func ownSpec(model any) estimator.Spec {
	if own, ok := model.(estimator.Model); ok && estimator.IsOwn(own) && own.NFeaturesIn() > 0 {
		return estimator.Describe(own)
	}
	return estimator.Spec{}
}

// widthOf returns the number of columns that a model takes, or zero if it does not say.
func widthOf(model any) int {
	if m, ok := model.(interface{ NFeaturesIn() int }); ok {
		return m.NFeaturesIn()
	}
	return 0
}

// outputOf returns the number of columns that a model's Transform gives, or zero if that is unknown, and their
// schema if they have one.
func outputOf(model any) (cols int, s *schema.Schema) {
	if j := jointOf(model); j != nil {
		if cols, s = outputOf(j.last); s == nil && ownSpec(j.last).Task == estimator.Scaling { // it keeps the names that it is given
			_, s = outputOf(j.first)
		}
		return cols, s
	}
	spec := ownSpec(model)
	if spec.Output != nil {
		s = spec.Output().Schema
	}
	switch {
	case s != nil:
		return s.Cols(), s
	case spec.Task == estimator.Scaling:
		return *spec.Cols, nil
	case spec.Name != "": // it has a column for each of its components or centres
		if m, ok := model.(interface{ NComponents() int }); ok {
			return m.NComponents(), nil
		}
		for _, name := range []string{"NComponents", "NClusters"} {
			if count := reflect.ValueOf(spec.Settings).Elem().FieldByName(name); count.IsValid() {
				return int(count.Int()), nil
			}
		}
	}
	if m, ok := model.(interface{ FeatureNamesOut() []string }); ok {
		cols = len(m.FeatureNamesOut())
	}
	return cols, nil
}

// outputColumns returns a field for each column that a model's Transform gives, under scikit-learn's names, or nil if
// they are unknown. input is the same for the step before, whose names a scaler keeps.
func outputColumns(model any, input []schema.Field) []schema.Field {
	if j := jointOf(model); j != nil {
		return outputColumns(j.last, outputColumns(j.first, input))
	}
	cols, s := outputOf(model)
	spec := ownSpec(model)
	m, isNamed := model.(interface{ FeatureNamesOut() []string })
	switch {
	case cols == 0:
		return nil
	case s != nil && isNamed && spec.Task == estimator.Encoding: // whose wide field has a name for each term
		return renamed(s.Columns(cols), m.FeatureNamesOut())
	case s != nil && len(s.Fields) < cols && spec.Task == estimator.Scaling && len(input) == cols:
		return renamed(s.Columns(cols), (&schema.Schema{Fields: input}).Names())
	case s != nil:
		return s.Columns(cols)
	case spec.Task == estimator.Scaling && len(input) == cols:
		return input
	case spec.Task == estimator.Scaling:
		return s.Columns(cols)
	case isNamed:
		return schema.OfNumbers(m.FeatureNamesOut()).Fields
	default:
		return schema.OfNumbers(estimator.NumberedNames(spec.Name, cols)).Fields
	}
}

func renamed(columns []schema.Field, names []string) []schema.Field {
	for i, name := range names {
		columns[i].Name = name
	}
	return columns
}

// outputFields is outputColumns, but leaves a wide field whole, so that nothing grows with a vectoriser's columns.
func outputFields(model any, input []schema.Field) []schema.Field {
	if cols, s := outputOf(model); s != nil && len(s.Fields) < cols {
		return s.Fields
	}
	return outputColumns(model, input)
}

// FeatureNamesOut returns the name of each column that Transform gives, as scikit-learn names them. It is nil if the
// last step has no Transform, or is a third party's that has no FeatureNamesOut.
func (m *PipelineModel[T, M]) FeatureNamesOut() []string {
	if _, transforms := finalStep(m).(Transformer); !transforms || !m.shared().fitted {
		return nil
	}
	return (&schema.Schema{Fields: outputColumns(m, nil)}).Names()
}

// FeatureNamesOut returns the name of each column that the final regressor or classifier is given, in the order of its
// coefficients. It is nil if the step before that is a third party's that has no FeatureNamesOut.
func (m *SupervisedPipelineModel[Y, T, M]) FeatureNamesOut() []string {
	return (&schema.Schema{Fields: finalColumns(m)}).Names()
}

// finalColumns returns a field for each column that a pipeline's final step is given, or nil if they are unknown.
func finalColumns(model any) (columns []schema.Field) {
	for j := jointOf(model); j != nil; j = jointOf(j.last) {
		if columns = outputColumns(j.first, columns); j.link != nil {
			columns = j.lastTakes.Columns(len(j.link))
		}
	}
	return columns
}
