package estimators_test

import (
	"context"
	"errors"
	"reflect"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
)

func TestANilModelAnswersAsAZeroOne(t *testing.T) {
	ctx := gputest.CPU(t)
	arguments := map[reflect.Type]any{reflect.TypeFor[context.Context](): ctx, reflect.TypeFor[mat.Matrix](): mat.NewDense(1, 1, nil)}
	call := func(method reflect.Value) (results []any) {
		var in []reflect.Value
		for kind := range method.Type().Ins() {
			if given, ok := arguments[kind]; ok {
				in = append(in, reflect.ValueOf(given))
			} else if kind != reflect.TypeFor[[]data.FitOption]() {
				in = append(in, reflect.Zero(kind))
			}
		}
		for _, result := range method.Call(in) {
			results = append(results, result.Interface())
		}
		return results
	}
	for name, fit := range fitters(ctx, t) {
		kind := reflect.TypeOf(must(fit())(t))
		for method := range kind.Methods() {
			ofNil, ofZero := call(reflect.Zero(kind).Method(method.Index)), call(reflect.New(kind.Elem()).Method(method.Index))
			last := len(ofNil) - 1
			err, _ := ofNil[last].(error)
			switch {
			case method.Name == "UnmarshalBinary":
				if err == nil {
					t.Errorf("%s: a nil model was loaded into", name)
				}
			case !reflect.DeepEqual(ofNil, ofZero):
				t.Errorf("%s.%s: nil gives %v, and zero gives %v", name, method.Name, ofNil, ofZero)
			case method.Type.Out(last) == reflect.TypeFor[error]() && !errors.Is(err, data.ErrNotFitted):
				t.Errorf("%s.%s: the error is %v", name, method.Name, err)
			}
		}
	}
}
