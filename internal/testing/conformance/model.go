package conformance

import (
	"context"
	"reflect"
	"slices"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
)

func (s *suite) newModel() reflect.Value { return reflect.New(s.model.Type().Elem()) }

func (s *suite) marshal(model reflect.Value) []byte {
	s.Helper()
	encoded, err := call(model, "MarshalBinary")
	require.NoError(s, err)
	return encoded.Bytes()
}

func (s *suite) sameDescription(got, want reflect.Value) {
	s.Helper()
	for _, name := range s.getters() {
		g, _ := call(got, name)
		w, _ := call(want, name)
		assert.Equal(s, w.Interface(), g.Interface(), name)
	}
}

// nothingIsShared checks that calls leave their input alone, and that the caller cannot change a model.
func (s *suite) nothingIsShared() {
	train, test := s.train.clone(), s.test.weighted().clone()
	if s.supports(estimator.Weights) {
		train = train.weighted()
	}
	trainBefore, testBefore := train.clone(), test.clone()
	model := s.fit(train)
	want, file := s.ask(model, train, test), slices.Clone(s.marshal(model))
	s.unchanged(trainBefore, train, "the fit wrote to X, y or the weights")
	s.unchanged(testBefore, test, "a query wrote to X, y or the weights")
	for _, input := range []any{train.rows, train.labels, train.targets, train.multi, train.weights} {
		overwrite(reflect.ValueOf(input))
	}
	for _, name := range s.getters() {
		result, _ := call(model, name)
		overwrite(result)
	}
	s.agree("after its input and results were overwritten", 0, s.ask(model, trainBefore, test), want)
	assert.Equal(s, file, s.marshal(model), "overwriting its input and results changed the model")
}

func (s *suite) unchanged(before, after sample, message string) {
	assert.True(s, sameValues(before.rows, after.rows), message)
	before.rows, before.x = after.rows, after.x // which NaN would make unequal
	assert.Equal(s, before, after, message)
}

// overwrite changes every number and string that a caller could reach through v.
func overwrite(v reflect.Value) {
	if !v.IsValid() || !v.CanInterface() {
		return
	}
	if dense, ok := v.Interface().(*mat.Dense); ok && dense != nil {
		v = reflect.ValueOf(dense.RawMatrix().Data)
	}
	switch kind := v.Kind(); {
	case kind == reflect.Pointer || kind == reflect.Interface:
		overwrite(v.Elem())
	case kind == reflect.Map:
		v.Clear()
	case kind == reflect.Slice:
		for _, element := range v.Seq2() {
			overwrite(element)
		}
	case kind == reflect.Struct:
		for i := range v.NumField() {
			overwrite(v.Field(i))
		}
	case v.CanSet() && kind == reflect.String:
		v.SetString("overwritten")
	case v.CanSet() && v.CanInt():
		v.SetInt(v.Int() + 7)
	case v.CanSet() && v.CanFloat():
		v.SetFloat(-3*v.Float() + 7)
	}
}

func (s *suite) filesAnswerTheSame() {
	file, loaded := s.marshal(s.model), s.newModel()
	for _, damaged := range [][]byte{nil, file[:len(file)-1], append([]byte{0}, file...)} {
		_, err := call(loaded, "UnmarshalBinary", damaged)
		assert.Error(s, err, "a damaged file was loaded")
	}
	given := slices.Clone(file)
	_, err := call(loaded, "UnmarshalBinary", given)
	require.NoError(s, err)
	clear(given)
	s.agree("loaded", 0, s.ask(loaded, s.train, s.test), s.expected())
	s.sameDescription(loaded, s.model)
	assert.Equal(s, file, s.marshal(loaded), "the loaded model makes another file")
	_, err = call(loaded, "UnmarshalBinary", file)
	assert.Error(s, err, "a fitted model was overwritten")
}

func (s *suite) convergenceIsReported() {
	type iterative interface {
		Converged() bool
		NIter() int
	}
	model, iterates := s.model.Interface().(iterative)
	if !iterates || !reflect.ValueOf(s.Settings).FieldByName("MaxIter").IsValid() && model.Converged() {
		s.Skip("the fit has no stopping rule")
	}
	require.NotNil(s, s.Unfinished, "the case needs Unfinished settings")
	assert.True(s, model.Converged(), "it did not converge in %d iterations", model.NIter())
	s.shorten()
	model = s.fit(s.train).Interface().(iterative)
	assert.False(s, model.Converged(), "an unfinished fit reports convergence")
	assert.Positive(s, model.NIter())
}

func (s *suite) progressIsNotIgnored() {
	reports := 0
	_, err := s.tryFit(s.train, data.WithProgress(func(p data.Progress) {
		reports++
		assert.True(s, p.Stage != "" && 0 <= p.Done && p.Done <= p.Total, "it reported %+v", p)
	}))
	if err != nil {
		s.refused("progress", s.Fit, err, data.ErrInvalidInput)
	} else {
		assert.Positive(s, reports, "it neither reported progress nor refused to")
	}
}

func (s *suite) cancellationStops() {
	ctx, cancel := context.WithCancel(s.ctx)
	cancel()
	s.ctx = ctx
	_, err := s.tryFit(s.train)
	s.refused("cancelled", s.Fit, err, context.Canceled)
	for _, name := range s.queries() {
		_, err := apply(ctx, s.model, name, s.test)
		s.refused("cancelled", name, err, context.Canceled)
	}
}
