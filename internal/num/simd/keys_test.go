package simd

import (
	"math"
	"math/rand/v2"
	"testing"
)

func spreadValues[T Float](random *rand.Rand, n int) []T {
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
		x, other := spreadValues[T](random, n+16)[:n], spreadValues[float64](random, n+16)
		got := [...]float64{ScaledSquaredDistance(x, 0.3, other), AbsoluteDistance(x, other), NegatedProduct(x, other)}
		if want := [...]float64{scaledDistanceGo(x, 0.3, other), absoluteDistanceGo(x, other), 0 - Dot(x, nil, other)}; got != want {
			t.Errorf("%d columns: got %v, want %v", n, got, want)
		}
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
		query, values := (*[16]float64)(spreadValues[float64](random, 16)), spreadValues[float64](random, 32*s.Width)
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
		if s.Leaf(query, values, want[7], &got) != s.leafGo(query, values, want[7], &plain) || got != want || plain != want {
			t.Errorf("%+v: the keys are %v and %v, want %v", s, got, plain, want)
		}

		var bounds, plainBounds, nearest [4]float64
		for j := range nearest {
			nearest[j] = key(func(col int) float64 {
				low, high := &values[8*col+j], &values[8*col+4+j]
				*low, *high = min(*low, *high), max(*low, *high)
				return min(max(query[col], *low), *high)
			})
		}
		if s.Boxes(query, values, nearest[2], &bounds) != s.boxesGo(query, values, nearest[2], &plainBounds) || bounds != nearest || plainBounds != nearest {
			t.Errorf("%+v: the bounds are %v and %v, want %v", s, bounds, plainBounds, nearest)
		}
	}
}
