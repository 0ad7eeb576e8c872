package estimators_test

import (
	"context"
	"math"
	"reflect"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/catalog"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
)

// largeModel fits an estimator with as many centres, components, classes or targets as x has columns, where it has any.
func largeModel(ctx context.Context, t *testing.T, spec estimator.Spec, x *mat.Dense) reflect.Value {
	rows, cols := x.Dims()
	settings := reflect.New(reflect.TypeOf(spec.Settings).Elem()).Elem()
	for name, value := range map[string]int{"NClusters": cols, "NComponents": cols, "MaxIter": 1, "NEstimators": 20} {
		if field := settings.FieldByName(name); field.IsValid() && field.CanInt() && spec.Task != estimator.Embedding {
			field.SetInt(int64(value))
		}
	}
	method, classes := settings.MethodByName("Fit"), make([]int, rows)
	if multi := settings.MethodByName("FitMulti"); multi.IsValid() {
		method = multi
	}
	for row := range classes {
		classes[row] = row % cols
	}
	args := []reflect.Value{reflect.ValueOf(ctx), reflect.ValueOf(countsIfNeeded(spec.Settings, x))}
	for _, y := range []any{x, classes, mat.Col(nil, 0, x)} {
		if reflect.TypeOf(y).AssignableTo(method.Type().In(2)) {
			args = append(args, reflect.ValueOf(y))
		}
	}
	results := method.Call(append(args, reflect.ValueOf(data.WithTarget(mat.Col(nil, 0, x)))))
	require.Nil(t, results[1].Interface())
	return results[0]
}

// leastAllocated returns the fewest bytes that a call allocates in several tries, since pools are emptied at random.
func leastAllocated(call func()) uint64 {
	least := uint64(math.MaxUint64)
	var before, after runtime.MemStats
	for range 10 {
		runtime.ReadMemStats(&before)
		call()
		runtime.ReadMemStats(&after)
		least = min(least, after.TotalAlloc-before.TotalAlloc)
	}
	return least
}

func TestAQueryOfOneRowCopiesNoModel(t *testing.T) {
	const rows, cols = 200, 80 // so that a model holds 50 KB or more
	values, _, _ := threeGroups(t, rows, cols)
	ctx, x := gputest.CPU(t), mat.DenseCopyOf(values)
	queryType := reflect.TypeFor[func(context.Context, mat.Matrix)]()
	for _, zero := range catalog.Models() {
		spec := estimator.Describe(zero)
		t.Run(spec.Name, func(t *testing.T) {
			if spec.TakesCorpus() {
				t.Skip("TestOneDocumentCostsNoMoreInALargeModel has the vectorisers")
			}
			for method, query := range largeModel(ctx, t, spec, x).Methods() {
				if in := query.Type(); in.NumIn() != 2 || in.In(0) != queryType.In(0) || in.In(1) != queryType.In(1) {
					continue
				}
				ask := func(x mat.Matrix) (any, error) {
					results := query.Call([]reflect.Value{reflect.ValueOf(ctx), reflect.ValueOf(x)})
					err, _ := results[len(results)-1].Interface().(error)
					return results[0].Interface(), err
				}
				all, err := ask(x)
				if err != nil { // such as Predict with several targets
					require.ErrorIs(t, err, data.ErrInvalidInput, method.Name)
					continue
				}
				var one any
				limit := uint64(10 << 10)
				if all, ok := all.(mat.Matrix); ok && (spec.Task == estimator.Encoding || method.Name == "Contributions") { // whose result may itself be larger
					_, outputs := all.Dims()
					limit += uint64(8 * outputs)
				}
				assert.Less(t, leastAllocated(func() { one, err = ask(x.Slice(0, 1, 0, cols)) }), limit, "bytes allocated by %s", method.Name)
				require.NoError(t, err, method.Name)
				if all, ok := all.(mat.Matrix); ok {
					approx.Slices(t, mat.Row(nil, 0, all), mat.Row(nil, 0, one.(mat.Matrix)), approx.Tolerance{}, method.Name)
				}
			}
		})
	}
}
