package neighbors_test

import (
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/gpuaccel/gpuaccel/data"
)

// must ends the test program on an error, with its place in the stack.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func matrix[T float32 | float64](cols int, values ...T) *data.Matrix {
	return must(data.FromSlice(len(values)/cols, cols, values))
}

func normal(seed uint64, n int) []float32 {
	random, values := rand.New(rand.NewPCG(seed, 0)), make([]float32, n)
	for i := range values {
		values[i] = float32(random.NormFloat64())
	}
	return values
}

func same(t *testing.T, what string, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func closeLater(t *testing.T, c interface{ Close() error }) {
	t.Cleanup(func() {
		if err := c.Close(); err != nil {
			t.Error(err)
		}
	})
}
