package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/dataio"
	"github.com/gpuaccel/gpuaccel/estimators"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/schema"
)

// transform takes the input of the last step.
func (m *model) transform(ctx context.Context, x *data.Matrix) (result, error) {
	mapped, err := transformed(ctx, m.last().model.(estimators.Transformer), x)
	if err != nil {
		return result{}, err
	}
	return m.asOutputs(mapped), nil
}

func (m *model) onlyScales() bool {
	return !slices.ContainsFunc(m.steps, func(s fitted) bool { return s.task != estimator.Scaling })
}

// asOutputs names rows that the last step gave.
func (m *model) asOutputs(x *data.Matrix) result {
	switch {
	case m.onlyScales():
		return m.asFeatures(x)
	case matrix.SchemaOf(x).Names() != nil:
		return m.withTerms(x, tabular(x))
	default:
		return resultOf(dataio.VectorColumn(m.last().outputName(), x))
	}
}

// withTerms gives the columns of a vectoriser's wide field their own names, in the formats that have any.
func (m *model) withTerms(x *data.Matrix, r result) result {
	s := matrix.SchemaOf(x)
	if len(s.Fields) == s.Cols() && !m.last().spec().TakesCorpus() {
		return r
	}
	if terms := encodedNames(m.steps); len(terms) == s.Cols() {
		columns := s.Columns(len(terms))
		for i, term := range terms {
			columns[i].Name = term
		}
		r.main, r.sparse = nil, matrix.WithSchema(x, s.With(columns))
	}
	return r
}

// outputNames returns the names that asOutputs gives, or nil if it gives one vector.
func (m *model) outputNames() []string {
	if named, ok := m.last().model.(namesOutputs); ok && m.last().task != estimator.Projection && !m.onlyScales() {
		return named.FeatureNamesOut()
	}
	if m.last().task == estimator.Scaling {
		return m.last().model.FeatureNamesIn()
	}
	return nil
}

func (f fitted) outputName() string {
	if f.task == estimator.Clustering {
		return "distance"
	}
	return strings.ToLower(f.name)
}

// tabular gives each field of a schema a column, with its categories, times and missing values as such.
func tabular(x *data.Matrix) result {
	r := result{sparse: x}
	if !x.IsSparse() {
		r = resultOf(dataio.SchemaColumns(x))
	}
	// The codes of categories would mean nothing in a .npy file, which refuses their text.
	if !slices.ContainsFunc(matrix.SchemaOf(x).All(), func(f schema.Field) bool { return f.Kind.HasCodes() }) {
		r.array = []dataio.Column{dataio.VectorColumn("x", x)}
	}
	return r
}

// asFeatures names rows that have the columns of X.
func (m *model) asFeatures(x *data.Matrix) result {
	_, cols := x.Dims()
	names := m.names().Columns
	switch {
	case m.encodingSteps() > 0 && matrix.SchemaOf(x) != nil:
		return tabular(x)
	case len(names) == cols && !slices.Contains(names, ""):
		return tabular(matrix.WithSchema(x, schema.OfNumbers(names)))
	case len(names) == 1 && names[0] != "":
		return resultOf(dataio.VectorColumn(names[0], x))
	default:
		return resultOf(dataio.VectorColumn("x", x))
	}
}

// inverseTransform takes the output of the last step, and undoes every step.
func (m *model) inverseTransform(ctx context.Context, x *data.Matrix) (_ result, err error) {
	for _, s := range slices.Backward(m.steps) {
		if x, err = s.model.(invertible).InverseTransform(ctx, x); err != nil {
			return result{}, err
		}
	}
	return m.asFeatures(x), nil
}
