package estimators_test

import (
	"context"
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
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
	for name, fit := range fitters(ctx) {
		kind := reflect.TypeOf(fit(t))
		for method := range kind.Methods() {
			ofNil, ofZero := call(reflect.Zero(kind).Method(method.Index)), call(reflect.New(kind.Elem()).Method(method.Index))
			last := len(ofNil) - 1
			err, _ := ofNil[last].(error)
			if method.Name == "UnmarshalBinary" {
				assert.Error(t, err, "%s: a nil model was loaded into", name)
				continue
			}
			assert.Equal(t, ofZero, ofNil, "%s.%s", name, method.Name)
			if method.Type.Out(last) == reflect.TypeFor[error]() {
				assert.ErrorIs(t, err, data.ErrNotFitted, "%s.%s", name, method.Name)
			}
		}
	}
}
