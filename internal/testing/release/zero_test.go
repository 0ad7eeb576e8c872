package release

import (
	"context"
	"io"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/dataio"
	"github.com/gpuaccel/gpuaccel/memres"
	"github.com/gpuaccel/gpuaccel/mpi"
	"github.com/gpuaccel/gpuaccel/neighbors"
	"github.com/gpuaccel/gpuaccel/plot"
)

// Package estimators tests its models likewise.
func TestNilAndZeroHandlesDoNotPanic(t *testing.T) {
	for _, zero := range []any{
		new(accel.Profile), new(data.Matrix), new(dataio.Table), new(dataio.Labels), new(mpi.World),
		new(memres.Pinned[float32]), new(memres.Stream), new(memres.PoolResource), new(memres.StatisticsResource), new(memres.TrackingResource),
		new(neighbors.Index), new(neighbors.ClassifierIndex), new(neighbors.RegressorIndex), new(neighbors.Neighbors),
	} {
		kind := reflect.TypeOf(zero)
		for method := range kind.Methods() {
			if method.Name == "At" { // which mat.Matrix requires to panic
				continue
			}
			callWithZeros(t, reflect.ValueOf(zero), method)
			if _, byValue := kind.Elem().MethodByName(method.Name); !byValue {
				callWithZeros(t, reflect.Zero(kind), method)
			}
		}
	}
}

func callWithZeros(t *testing.T, receiver reflect.Value, method reflect.Method) {
	bound := receiver.Method(method.Index)
	var in []reflect.Value
	for kind := range bound.Type().Ins() {
		in = append(in, reflect.Zero(kind))
	}
	if bound.Type().IsVariadic() {
		in = in[:len(in)-1]
	}
	assert.NotPanics(t, func() { bound.Call(in) }, "%v.%s, nil %v", receiver.Type(), method.Name, receiver.IsNil())
}

func TestTheLeavesRefuseANilContext(t *testing.T) {
	var none context.Context
	path := filepath.Join(t.TempDir(), "y.csv")
	table, err := dataio.NewTable(dataio.FloatColumn("y", []float64{1}))
	require.NoError(t, err)
	_, err = dataio.Read(none, path, dataio.ReadOptions{})
	assert.ErrorIs(t, err, data.ErrInvalidInput)
	assert.ErrorIs(t, dataio.Write(none, path, table), data.ErrInvalidInput)
	assert.ErrorIs(t, plot.Scatter{}.Encode(none, io.Discard, plot.PNG, mat.NewDense(1, 2, nil), nil), data.ErrInvalidInput)
}
