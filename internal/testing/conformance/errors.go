package conformance

import (
	"fmt"
	"math"
	"reflect"
	"regexp"
	"slices"

	"github.com/stretchr/testify/assert"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
)

var nan = math.NaN()

// refused checks that err is the wanted one, and names its method.
func (s *suite) refused(what, method string, err, want error) bool {
	s.Helper()
	prefix := s.spec.Name + "." + method + ": "
	return assert.ErrorIs(s, err, want, "%s: %s", what, method) && assert.Regexp(s, "^"+regexp.QuoteMeta(prefix), err.Error(), what)
}

func (s *suite) refusedValue(method string, err error, input string, row, col int) {
	s.Helper()
	var bad *data.ValueError
	if s.refused("a bad value in "+input, method, err, data.ErrInvalidInput) && assert.ErrorAs(s, err, &bad) {
		assert.Regexp(s, "^"+input, bad.Input, "the input of %v", err)
		// A lone target may be called column 0, or no column.
		assert.Equal(s, []int{row, col}, []int{bad.Row, max(bad.Col, 0)}, "the row and column of %v", err)
	}
}

func (s *suite) refusedShape(what, method string, err error, got, want int) {
	s.Helper()
	var bad *data.ShapeError
	if s.refused(what, method, err, data.ErrInvalidInput) && assert.ErrorAs(s, err, &bad, what) {
		assert.Equal(s, []int{got, want}, []int{bad.Got, bad.Want}, "%s: the sizes of %v", what, err)
	}
}

// badValues returns what X may not hold. Only a scaler needs a schema to take NaN for a missing value.
func (s *suite) badValues() []float64 {
	if s.forms.Has(query.Missing) || (s.spec.Accepts&^s.Refuses).Has(query.Missing) && s.spec.Task != estimator.Scaling {
		return []float64{math.Inf(1), math.Inf(-1)}
	}
	return []float64{nan, math.Inf(1), math.Inf(-1)}
}

// badInputIsNamed serves fits and queries alike.
func (s *suite) badInputIsNamed(receiver reflect.Value, method string, good sample, takesWeights bool) {
	try := func(change func(*sample)) error {
		in := good.clone()
		change(&in)
		_, err := apply(s.ctx, receiver, method, in)
		return err
	}
	n, form := len(good.ids), yForm(receiver, method)
	for i, v := range s.badValues() {
		if s.quick && i > 0 {
			break
		}
		row, col := []int{n - 1, 0, 3}[i], []int{Cols - 1, 0, 2}[i]
		s.refusedValue(method, try(func(in *sample) { in.rows.Set(row, col, v) }), "X", row, col)
		switch form {
		case reflect.TypeFor[[]float64]():
			s.refusedValue(method, try(func(in *sample) { in.targets[row] = v }), "y", row, 0)
		case matrixType:
			s.refusedValue(method, try(func(in *sample) { in.multi.Set(row, 1, v) }), "y", row, 1)
		}
	}
	for _, empty := range []mat.Matrix{nil, (*mat.Dense)(nil), (*data.Matrix)(nil), new(mat.Dense), new(data.Matrix)} {
		s.refused(fmt.Sprintf("an empty %T", empty), method, try(func(in *sample) { in.x = empty }), data.ErrEmpty)
	}
	_, err := apply(nil, receiver, method, good) //nolint:staticcheck // nil is the bad input
	s.refused("a nil context", method, err, data.ErrInvalidInput)
	if form != nil {
		short := good.pick(count(n - 1)...)
		s.refusedShape("a short y", method, try(func(in *sample) { *in = short.as(in.x) }), n-1, n)
		s.refusedShape("a long y", method, try(func(in *sample) { in.x = short.x }), n, n-1)
		s.refused("no y", method, try(func(in *sample) { in.labels, in.targets, in.multi = nil, nil, nil }), data.ErrInvalidInput)
	}
	if good.targetForm != nil && method == s.Fit {
		if err := try(func(in *sample) { in.targetForm = nil }); s.OptionalTarget {
			assert.NoError(s, err, "no target")
		} else {
			s.refused("no target", method, err, data.ErrInvalidInput)
		}
		s.refusedShape("a short target", method, try(func(in *sample) { in.labels, in.targets = in.labels[1:], in.targets[1:] }), n-1, n)
		s.refused("NaN in the target", method, try(func(in *sample) { in.targetForm, in.targets[2] = reflect.TypeOf(in.targets), nan }), data.ErrInvalidInput)
	}
	if !takesWeights {
		return
	}
	for _, v := range []float64{nan, math.Inf(1), -1} {
		s.refusedValue(method, try(func(in *sample) { *in = in.weighted(); in.weights[2] = v }), "weights", 2, 0)
	}
	s.refusedShape("too few weights", method, try(func(in *sample) { in.weights = []float64{1} }), 1, n)
	s.refused("weights of zero", method, try(func(in *sample) { in.weights = make([]float64, n) }), data.ErrInvalidInput)
	if method == s.Fit { // a row of no weight is still checked
		s.refusedValue(method, try(func(in *sample) { *in = in.weighted(); in.rows.Set(3, 2, s.badValues()[0]) }), "X", 3, 2)
	}
}

func (s *suite) badFitsAreNamed() {
	s.badInputIsNamed(reflect.ValueOf(s.Settings), s.Fit, s.train, s.supports(estimator.Weights))
}

func (s *suite) badQueriesAreNamed() {
	for _, name := range s.queries() {
		s.badInputIsNamed(s.model, name, s.test, s.model.MethodByName(name).Type().IsVariadic())
		for _, cols := range []int{Cols - 1, Cols + 1} {
			_, err := apply(s.ctx, s.model, name, s.test.as(mat.NewDense(len(s.test.ids), cols, nil)))
			s.refusedShape("another width", name, err, cols, Cols)
		}
		for _, form := range s.rowForms(name) {
			width := len(s.expected()[name][0])
			_, err := callRow(s.model, form, width, 1, 2)
			s.refusedShape("a short row", form, err, 2, Cols)
			row := slices.Clone(s.test.rows.RawRowView(0))
			row[2] = s.badValues()[0]
			_, err = callRow(s.model, form, width, row...)
			s.refusedValue(form, err, "X", 0, 2)
		}
	}
}

func (s *suite) unfittedModelsRefuse() {
	for _, model := range []reflect.Value{reflect.Zero(s.model.Type()), s.newModel()} {
		for _, name := range s.queries() {
			_, err := apply(s.ctx, model, name, s.test)
			s.refused("not fitted", name, err, data.ErrNotFitted)
			for _, form := range s.rowForms(name) {
				_, err := callRow(model, form, 1, 1, 2, 3, 4)
				s.refused("not fitted", form, err, data.ErrNotFitted)
			}
		}
		_, err := call(model, "MarshalBinary")
		s.refused("not fitted", "MarshalBinary", err, data.ErrNotFitted)
	}
	for _, name := range s.getters() {
		assert.NotPanics(s, func() { _, _ = call(s.newModel(), name) }, name)
	}
	width, _ := call(s.newModel(), "NFeaturesIn")
	assert.Zero(s, width.Int(), "the columns that a zero model takes")
}
