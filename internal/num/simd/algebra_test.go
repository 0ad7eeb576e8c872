package simd

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
)

func normals[T Float](random *rand.Rand, n int) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = T(random.NormFloat64())
	}
	return values
}

// nanPadded returns a block with NaN between its rows, which shows a read past one.
func nanPadded[T Float](random *rand.Rand, rows, cols int) Block[T] {
	b := Block[T]{slices.Repeat([]T{T(math.NaN())}, rows*(cols+3)), rows, cols, cols + 3}
	for i := range rows {
		copy(b.Row(i), normals[T](random, cols))
	}
	return b
}

func cloned[T Float](b Block[T]) Block[T] {
	b.Values = slices.Clone(b.Values)
	return b
}

// sameBlock demands equal values, and that the NaN between the rows is intact.
func sameBlock[T Float](t *testing.T, what string, got, want Block[T]) {
	t.Helper()
	for i := range got.Rows {
		approx.Slices(t, want.Row(i), got.Row(i), approx.Tolerance{}, "%s of %d columns, row %d", what, got.Cols, i)
		for _, v := range got.Values[i*got.Stride:][got.Cols:got.Stride] {
			require.True(t, math.IsNaN(float64(v)), "%s of %d columns wrote past row %d", what, got.Cols, i)
		}
	}
}

func TestBlockRoutinesMatchTheirTwins(t *testing.T) {
	t.Run("float32", testBlockRoutines[float32])
	t.Run("float64", testBlockRoutines[float64])
}

func testBlockRoutines[T Float](t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for cols := 1; cols < 70; cols++ {
		rows := 1 + random.IntN(9)
		x, vectors, weights := nanPadded[T](random, rows, cols), nanPadded[float64](random, 3, cols), normals[float64](random, rows)
		origin, coef, offset := vectors.Row(0), vectors.Row(1), vectors.Row(2)
		weights[rows/2] = 0
		compare := func(what string, rows, cols int, fast, twin func(Block[float64])) {
			got := nanPadded[float64](random, rows, cols)
			want := cloned(got)
			fast(got)
			twin(want)
			sameBlock(t, what, got, want)
		}
		compare("Shift", rows, cols, func(b Block[float64]) { Shift(b, x, origin) }, func(b Block[float64]) { shiftGo(b, x, origin, 0) })
		compare("AddMoments", 4, cols, func(b Block[float64]) { AddMoments(b, x, origin, weights) },
			func(b Block[float64]) { addMomentsGo(b, x, origin, weights, 0) })
		compare("AddScaled", 1, cols, func(b Block[float64]) { AddScaled(b.Row(0), 0.3, coef) },
			func(b Block[float64]) { addRowsGo(b.Values, Packed(coef, cols), nil, []float64{0.3}, 0) })
		for _, origin := range [][]float64{origin, nil} {
			compare("AddRows", 1, cols, func(b Block[float64]) { AddRows(b.Values, x, origin, weights) },
				func(b Block[float64]) { addRowsGo(b.Values, x, origin, weights, 0) })
			compare("Dots", 1, rows, func(b Block[float64]) { Dots(b.Values, x, origin, coef) }, func(b Block[float64]) {
				for i := range rows {
					b.Values[i] = dotGo(x.Row(i), origin, coef)
				}
			})
			outputs := 4 + random.IntN(20)
			square, bias := normals[float64](random, outputs*cols), normals[float64](random, outputs)
			compare("Affine", 1, outputs, func(b Block[float64]) { Affine(b.Values, x.Row(0), origin, square, bias) }, func(b Block[float64]) {
				for j := range outputs {
					sum := 0.0
					for _, col := range ChainOrder(cols) {
						sum = math.FMA(shifted(x.Row(0), origin, col), square[j*cols+col], sum)
					}
					b.Values[j] = sum + bias[j]
				}
			})
		}
		got, want := cloned(x), cloned(x)
		require.True(t, Rescale(got, x, origin, coef, offset, -1, 2), "finite values")
		require.True(t, rescaleGo(want, x, origin, coef, offset, -1, 2, 0), "finite values")
		sameBlock(t, "Rescale", got, want)
		col := random.IntN(cols)
		coef[col], origin[col] = math.MaxFloat64, 99
		require.False(t, Rescale(got, x, origin, coef, offset, math.Inf(-1), 2), "an overflow in column %d of %d", col, cols)
		x.Row(rows - 1)[col] = T(math.Inf(1))
		require.False(t, Rescale(got, x, origin, coef, offset, -1, 2), "a clamped infinity in column %d of %d", col, cols)
	}
}

func TestChainOrder(t *testing.T) {
	assert.Equal(t, []int{0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15, 16, 20, 17, 21, 18, 19}, ChainOrder(22))
}

func TestAffineAllocatesNothing(t *testing.T) {
	x, coef := make([]float32, 40), make([]float64, 400)
	assert.Zero(t, testing.AllocsPerRun(5, func() {
		var out [10]float64
		Affine(out[:], x, nil, coef, coef[:10])
		Affine(out[:], x, coef, coef, coef[:2])
	}))
}

// inStrips returns the same product as p, whose left factor is a.
func inStrips(a Block[float64], p Product, width int) Product {
	var left, right Strips
	left.reset(len(p.Steps), a.Rows, width)
	right.reset(len(p.Steps), p.Right.Cols, width)
	column := new(Buffer).Block(1, a.Rows)
	for k, step := range p.Steps {
		for i := range a.Rows {
			column.Values[i] = a.Row(i)[step]
		}
		left.Put(k, column)
	}
	right.Put(0, p.Right)
	product := left.Times(&right)
	product.Lower = p.Lower
	return product
}

func TestEveryProductKernelFormsTheSameChains(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	filled := func(rows, cols int) Block[float64] {
		b := new(Buffer).Block(rows, cols)
		copy(b.Values, normals[float64](random, len(b.Values)))
		return b
	}
	for _, kernel := range append(vectorProducts(), plainProduct) {
		for cols := 1; cols < 80; cols++ {
			rows, depth := 1+random.IntN(60), 1+random.IntN(20)
			a, b, before := filled(rows, depth), filled(depth, cols), filled(rows, cols)
			p := Product{Left: a.Values, Stride: a.Stride, Steps: random.Perm(depth), Right: b, Lower: cols%2 == 0, Ahead: a.Bytes()}
			c, run := cloned(before), p
			if cols%3 == 0 {
				run = inStrips(a, p, kernel.lanes)
			}
			kernel.add(run, c)
			for at, got := range c.Values {
				i, j, sum := at/c.Stride, at%c.Stride, 0.0
				if inside := i < rows && j < cols && (!p.Lower || j <= i); !inside && j < padded(cols, Pad) {
					continue
				}
				for k := 0; k < depth && j < cols; k++ {
					sum = math.FMA(a.Row(i)[p.Steps[k]], b.Row(k)[j], sum)
				}
				if want := before.Values[at] + sum; got != want {
					t.Fatalf("%s, %d x %d x %d: (%d, %d) is %v, want %v", kernel.name, rows, cols, depth, i, j, got, want)
				}
			}
		}
	}
}

func TestExpAndLog1p(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	compare := func(name string, fast func([]float64), exact func(float64) float64, sign float64) {
		inputs := []float64{0, sign * 707, sign * 1e5, sign * 1e299}
		for range 20001 {
			inputs = append(inputs, sign*math.Min(700, math.Exp2(10-70*random.Float64()*random.Float64())))
		}
		got, want := slices.Clone(inputs), make([]float64, len(inputs))
		fast(got)
		for i, x := range inputs {
			want[i] = exact(x)
		}
		approx.Slices(t, want, got, approx.Tolerance{Rel: 8e-16}, name)
		got[1] = math.NaN()
		fast(got[1:5])
		assert.True(t, math.IsNaN(got[1]), "%s(NaN) is %v", name, got[1])
	}
	compare("Exp", Exp, math.Exp, -1)
	compare("Log1p", Log1p, math.Log1p, 1)
}

func TestOrthogonalRoutinesMatchTheirTwins(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	for n := 4; n < 30; n += 4 {
		a, in, p, twinP := nanPadded[float64](random, n, n), nanPadded[float64](random, 3, n), make([]float64, n), make([]float64, n)
		twin := cloned(a)
		Reduce(a, n/12*4, n, in.Row(0), in.Row(1), in.Row(2), p)
		reduceGo(twin, n/12*4, n, in.Row(0), in.Row(1), in.Row(2), twinP)
		tol := approx.Tolerance{Abs: 1e-13}
		approx.Slices(t, twinP, p, tol, "the product of Reduce, for %d rows", n)
		for i := range n {
			approx.Slices(t, twin.Row(i), a.Row(i), tol, "Reduce, row %d of %d", i, n)
		}
		strip, rotations := make(Strip, n), make([][2]float64, n-2)
		for i := range strip {
			strip[i] = [StripWidth]float64(normals[float64](random, StripWidth))
			rotations[i%(n-2)] = [2]float64(normals[float64](random, 2))
		}
		twinStrip := slices.Clone(strip)
		strip.Rotate(rotations)
		strip.Reflect(p[1:])
		twinStrip.rotateGo(rotations)
		twinStrip.reflectGo(p[1:])
		for i := range strip {
			approx.Slices(t, twinStrip[i][:], strip[i][:], approx.Tolerance{}, "Rotate and Reflect, row %d of %d", i, n)
		}
	}
}
