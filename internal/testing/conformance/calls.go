package conformance

import (
	"context"
	"reflect"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
)

var (
	contextType = reflect.TypeFor[context.Context]()
	matrixType  = reflect.TypeFor[mat.Matrix]()
	optionsType = reflect.TypeFor[[]data.FitOption]()
)

// call returns a method's first result and its error. A nil argument becomes the zero value of its parameter.
func call(receiver reflect.Value, name string, args ...any) (result reflect.Value, err error) {
	method, values := receiver.MethodByName(name), make([]reflect.Value, len(args))
	for i, arg := range args {
		if values[i] = reflect.ValueOf(arg); arg == nil {
			values[i] = reflect.Zero(method.Type().In(i))
		}
	}
	results := method.Call(values)
	err, _ = results[len(results)-1].Interface().(error)
	return results[0], err
}

// yForm returns the type of a method's y, or nil if it takes none.
func yForm(receiver reflect.Value, name string) reflect.Type {
	if method := receiver.MethodByName(name).Type(); method.IsVariadic() && method.NumIn() == 4 {
		return method.In(2)
	}
	return nil
}

// apply calls a method that takes a context and rows, with whatever else it needs.
func apply(ctx context.Context, receiver reflect.Value, name string, in sample, opts ...any) (reflect.Value, error) {
	args, method := []any{ctx, in.input()}, receiver.MethodByName(name).Type()
	switch form := yForm(receiver, name); {
	case form != nil:
		args = append(args, in.y(form))
	case method.NumIn() == 3 && !method.IsVariadic(): // a count of neighbours, or a radius
		args = append(args, reflect.ValueOf(2).Convert(method.In(2)).Interface())
	}
	if method.IsVariadic() {
		args = append(append(args, data.WithWeights(in.weights), in.target()), opts...)
	}
	return call(receiver, name, args...)
}

func (s *suite) tryFit(in sample, opts ...any) (reflect.Value, error) {
	return apply(s.ctx, reflect.ValueOf(s.Settings), s.Fit, in, opts...)
}

func (s *suite) fit(in sample) reflect.Value {
	s.Helper()
	model, err := s.tryFit(in)
	require.NoError(s, err)
	return model
}

// isQuery reports whether apply can call a model's method with rows like the training ones.
func isQuery(method reflect.Method) bool {
	in := slices.Collect(method.Type.Ins())[1:]
	if len(in) < 2 || in[0] != contextType || in[1] != matrixType || slices.Contains(notQueries, method.Name) {
		return false
	}
	switch rest := in[2:]; len(rest) {
	case 0:
		return true
	case 1:
		return rest[0] == optionsType || rest[0].Kind() == reflect.Int || rest[0].Kind() == reflect.Float64
	default:
		return len(rest) == 2 && rest[1] == optionsType
	}
}

// queries lists the model's queries. Of a pair such as Predict and PredictMulti, it has the one that suits the fit.
func (s *suite) queries() (names []string) {
	multi := strings.HasSuffix(s.Fit, "Multi")
	for method := range s.model.Type().Methods() {
		_, hasMultiForm := s.model.Type().MethodByName(method.Name + "Multi")
		if isQuery(method) && !slices.Contains(s.Lacks, method.Name) && (multi && !hasMultiForm || !multi && !strings.HasSuffix(method.Name, "Multi")) {
			names = append(names, method.Name)
		}
	}
	return names
}

// rowForms lists the methods that answer a query for one row.
func (s *suite) rowForms(query string) []string {
	name := query + "Row"
	return slices.DeleteFunc([]string{name, name + "32"}, func(form string) bool { return !s.model.MethodByName(form).IsValid() })
}

// callRow gives a row form its row, and room for a result of this width if it takes that.
func callRow(model reflect.Value, name string, width int, row ...float64) (reflect.Value, error) {
	method := model.MethodByName(name).Type()
	x := reflect.MakeSlice(method.In(method.NumIn()-1), len(row), len(row))
	for col, v := range row {
		x.Index(col).SetFloat(v)
	}
	if method.NumIn() == 1 {
		return call(model, name, x.Interface())
	}
	dst := reflect.MakeSlice(method.In(0), width, width)
	_, err := call(model, name, dst.Interface(), x.Interface())
	return dst, err
}

// getters lists the model's methods that take nothing and return one value.
func (s *suite) getters() (names []string) {
	for method := range s.model.Type().Methods() {
		if method.Type.NumIn() == 1 && method.Type.NumOut() == 1 {
			names = append(names, method.Name)
		}
	}
	return names
}
