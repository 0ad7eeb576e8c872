package conformance

import (
	"context"
	"reflect"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
)

func (s *suite) newModel() reflect.Value { return reflect.New(s.model.Type().Elem()) }

func (s *suite) marshal(model reflect.Value) []byte {
	s.Helper()
	encoded, err := call(model, "MarshalBinary")
	if err != nil {
		s.Fatal(err)
	}
	return encoded.Bytes()
}

func (s *suite) sameDescription(got, want reflect.Value) {
	s.Helper()
	for _, name := range s.getters() {
		g, _ := call(got, name)
		if w, _ := call(want, name); !reflect.DeepEqual(g.Interface(), w.Interface()) {
			s.Errorf("%s is %.200v, want %.200v", name, g, w)
		}
	}
}

// nothingIsShared checks that calls leave their input alone, and that the caller cannot change a model.
func (s *suite) nothingIsShared() {
	train, test := s.train.clone(), s.test.weighted().clone()
	if !s.NoWeights {
		train = train.weighted()
	}
	trainBefore, testBefore := train.clone(), test.clone()
	model := s.mustFit(train)
	want, file := s.ask(model, train, test), slices.Clone(s.marshal(model))
	if !reflect.DeepEqual(train, trainBefore) || !reflect.DeepEqual(test, testBefore) {
		s.Error("X, y or the weights were written to")
	}
	for _, input := range []any{train.rows, train.labels, train.targets, train.multi, train.weights} {
		spoil(reflect.ValueOf(input))
	}
	for _, name := range s.getters() {
		result, _ := call(model, name)
		spoil(result)
	}
	s.agree("after its input and results were overwritten", 0, s.ask(model, trainBefore, test), want)
	if !slices.Equal(s.marshal(model), file) {
		s.Error("overwriting its input and results changed the model")
	}
}

// spoil overwrites every number that a caller could reach through v.
func spoil(v reflect.Value) {
	if !v.IsValid() || !v.CanInterface() {
		return
	}
	if dense, ok := v.Interface().(*mat.Dense); ok && dense != nil {
		v = reflect.ValueOf(dense.RawMatrix().Data)
	}
	switch kind := v.Kind(); {
	case kind == reflect.Pointer || kind == reflect.Interface:
		spoil(v.Elem())
	case kind == reflect.Map:
		v.Clear()
	case kind == reflect.Slice:
		for _, element := range v.Seq2() {
			spoil(element)
		}
	case kind == reflect.Struct:
		for i := range v.NumField() {
			spoil(v.Field(i))
		}
	case v.CanSet() && v.CanInt():
		v.SetInt(v.Int() + 7)
	case v.CanSet() && v.CanFloat():
		v.SetFloat(-3*v.Float() + 7)
	}
}

func (s *suite) filesAnswerTheSame() {
	file, loaded := s.marshal(s.model), s.newModel()
	for _, damaged := range [][]byte{nil, file[:len(file)-1], append([]byte{0}, file...)} {
		if _, err := call(loaded, "UnmarshalBinary", damaged); err == nil {
			s.Error("a damaged file was loaded")
		}
	}
	given := slices.Clone(file)
	if _, err := call(loaded, "UnmarshalBinary", given); err != nil {
		s.Fatal(err)
	}
	clear(given)
	s.agree("loaded", 0, s.ask(loaded, s.train, s.test), s.expected())
	s.sameDescription(loaded, s.model)
	if !slices.Equal(s.marshal(loaded), file) {
		s.Error("the loaded model makes another file")
	}
	if _, err := call(loaded, "UnmarshalBinary", file); err == nil {
		s.Error("a fitted model was overwritten")
	}
}

func (s *suite) convergenceIsReported() {
	type iterative interface {
		Converged() bool
		NIter() int
	}
	model, iterates := s.model.Interface().(iterative)
	switch {
	case !iterates || !reflect.ValueOf(s.Settings).FieldByName("MaxIter").IsValid() && model.Converged():
		s.Skip("the fit has no stopping rule")
	case s.Unfinished == nil:
		s.Fatal("the entry needs Unfinished settings")
	case !model.Converged():
		s.Errorf("it did not converge in %d iterations", model.NIter())
	}
	s.Settings = s.Unfinished
	if model = s.mustFit(s.train).Interface().(iterative); model.Converged() || model.NIter() < 1 {
		s.Errorf("an unfinished fit reports convergence %v after %d iterations", model.Converged(), model.NIter())
	}
}

func (s *suite) progressIsNotIgnored() {
	reports := 0
	_, err := s.fit(s.train, data.WithProgress(func(p data.Progress) {
		if reports++; p.Stage == "" || p.Done < 0 || p.Done > p.Total {
			s.Errorf("it reported %+v", p)
		}
	}))
	if err != nil {
		s.refused("progress", s.Fit, err, data.ErrInvalidInput)
	} else if reports == 0 {
		s.Error("it neither reported progress nor refused to")
	}
}

func (s *suite) cancellationStops() {
	ctx, cancel := context.WithCancel(s.ctx)
	cancel()
	s.ctx = ctx
	_, err := s.fit(s.train)
	s.refused("cancelled", s.Fit, err, context.Canceled)
	for _, name := range s.queries() {
		_, err := apply(ctx, s.model, name, s.test)
		s.refused("cancelled", name, err, context.Canceled)
	}
}
