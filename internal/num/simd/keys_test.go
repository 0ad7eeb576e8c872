package simd

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
)

func variedValues[T Float](random *rand.Rand, n int) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = T(math.Ldexp(random.NormFloat64(), random.IntN(12)))
	}
	return values
}

func checkKeys[T Float](t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for n := range 70 {
		// What lies past the row must not count.
		x, other := variedValues[T](random, n+16)[:n], variedValues[float64](random, n+16)
		got := []float64{ScaledSquaredDistance(x, 0.3, other), AbsoluteDistance(x, other), NegatedProduct(x, other)}
		want := []float64{scaledDistanceGo(x, 0.3, other), absoluteDistanceGo(x, other), 0 - Dot(x, nil, other)}
		approx.Slices(t, want, got, approx.Tolerance{}, "%d columns", n)
	}
}

func TestKeysHaveTheBitsOfTheirDefinitions(t *testing.T) {
	t.Run("float32", checkKeys[float32])
	t.Run("float64", checkKeys[float64])
}

func TestShortKeysHaveTheBitsOfLongOnes(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for i := range 16 {
		s := Short{Width: i/2*2 + 2, Absolute: i%2 == 1, Scale: 0.5}
		query, values := (*[16]float64)(variedValues[float64](random, 16)), variedValues[float64](random, 32*s.Width)
		key := func(value func(col int) float64) float64 {
			row := make([]float64, s.Width)
			for col := range row {
				row[col] = value(col)
			}
			if s.Absolute {
				return absoluteDistanceGo(row, query[:]) / 2
			}
			return squaredDistanceGo(row, query[:]) / 2
		}
		var got, plain, want [32]float64
		for j := range want {
			want[j] = key(func(col int) float64 { return values[(j/4*s.Width+col)*4+j%4] })
		}
		assert.Equal(t, s.leafGo(query, values, want[7], &plain), s.Leaf(query, values, want[7], &got), "%+v: mask of rows", s)
		approx.Slices(t, want[:], got[:], approx.Tolerance{}, "%+v: keys", s)
		approx.Slices(t, want[:], plain[:], approx.Tolerance{}, "%+v: keys in Go", s)

		var bounds, plainBounds, nearest [4]float64
		for j := range nearest {
			nearest[j] = key(func(col int) float64 {
				low, high := &values[8*col+j], &values[8*col+4+j]
				*low, *high = min(*low, *high), max(*low, *high)
				return min(max(query[col], *low), *high)
			})
		}
		assert.Equal(t, s.boxesGo(query, values, nearest[2], &plainBounds), s.Boxes(query, values, nearest[2], &bounds), "%+v: mask of boxes", s)
		approx.Slices(t, nearest[:], bounds[:], approx.Tolerance{}, "%+v: bounds", s)
		approx.Slices(t, nearest[:], plainBounds[:], approx.Tolerance{}, "%+v: bounds in Go", s)
	}
}
