package linalg_test

import (
	"context"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/kernels/internal/kerneltest"
	"github.com/gpuaccel/gpuaccel/kernels/internal/launch"
)

func TestOperationsWithSlowFloat64(t *testing.T) {
	gputest.SlowFloat64(t)
	t.Run("agree", TestMatrixOperationsAgreeWithTheCPU)
	t.Run("stream", TestMatrixOperationsStream)
	t.Run("bad value", TestMatrixOperationsNameABadValue)
	t.Run("kept", TestSmallKeptGramsAgree)
	t.Run("kept row products", TestSmallKeptRowProductsAgree)
	t.Run("long targets", TestGramWithLongTargets)
}

// hardColumns has columns of every kind that strains a fixed-point sum. scale is the greatest of their units.
func hardColumns(random *rand.Rand, n, cols int, scale float64) (rows [][]float64, origin []float64) {
	origin = make([]float64, cols)
	for i := range n {
		row := kerneltest.Normals(random, cols)
		row[0], origin[0] = 1.7e9+1e3*row[0], 1.7e9+0.1
		row[1], row[2] = row[1]*scale, row[2]/scale
		row[3], origin[3] = float64(i%701/700), 1.0/701 // a rare category, whose other values all round alike
		row[4], row[5] = 0, math.Exp(8*row[5])
		if i == n/2 {
			row[6] = 1e12
		}
		rows = append(rows, row)
	}
	return rows, origin
}

func TestSmallGramInDigitsIsAccurateOnHardColumns(t *testing.T) {
	const n, cols = 2100, 8
	gputest.SlowFloat64(t)
	ctx, random := gputest.GPU(t), rand.New(rand.NewPCG(2, 1))
	values := kerneltest.Normals(random, n)
	for i, v := range values {
		values[i] = math.Exp(10*v) * float64(min(i%5, 1))
	}
	skewed, _ := ops.NewWeights(values, n)
	for i, scale := range []float64{1e30, 1e120, 1} {
		rows, origin := hardColumns(random, n, cols, scale)
		x, request := reference.InPrecision(t, rows, i == 0), ops.GramRequest{Origin: origin}
		weight := func(int) float64 { return 1 }
		if i > 0 {
			request.Weights, weight = skewed, func(row int) float64 { return skewed.Values[row] * skewed.Scale }
		}
		exact := func(a, b int) float64 { // column cols is ones
			at := func(row, col int) *big.Float {
				if col == cols {
					return big.NewFloat(1)
				}
				return big.NewFloat(x.At(row, col) - origin[col])
			}
			sum, term := new(big.Float).SetPrec(256), new(big.Float).SetPrec(256)
			for row := range n {
				sum.Add(sum, term.Mul(term.Mul(at(row, a), at(row, b)), big.NewFloat(weight(row))))
			}
			rounded, _ := sum.Float64()
			return rounded
		}
		var got []float64
		launched := kerneltest.Launched(ctx, func(ctx context.Context) { got = gram(request).mustRun(ctx, t, x) })
		require.Contains(t, launched, "gram_digits")
		require.Equal(t, got, gram(request).mustRun(ctx, t, x), "the sums repeat")
		got = slices.Concat(got[cols:], got[:cols])
		for a := range cols + 1 {
			for b := range min(a+1, cols) {
				tolerance := approx.Tolerance{Abs: 0x1p-50 * math.Sqrt(exact(a, a)) * math.Sqrt(exact(b, b))}
				approx.Equal(t, exact(a, b), got[a*cols+b], tolerance, "columns %d and %d at scale %g", a, b, scale)
			}
		}
	}
}

func (o operation) mustRun(ctx context.Context, t *testing.T, x *data.Matrix) []float64 {
	result, err := o.onGPU(ctx, x)
	require.NoError(t, err)
	return result
}

func TestSmallTransformInDigitsHasTheCPUsBits(t *testing.T) {
	const n, outputs = 19, 19
	gputest.SlowFloat64(t)
	ctx, random := gputest.GPU(t), rand.New(rand.NewPCG(2, 2))
	for i, cols := range []int{48, 67, 1090, 50} {
		rows, origin := hardColumns(random, n, cols, []float64{1, 1e30, 1e4, 1e-30}[i])
		a := ops.Affine{Origin: origin, Coef: kerneltest.Normals(random, outputs*cols), Bias: kerneltest.Normals(random, outputs)}
		for at := range a.Coef {
			switch output, col := at/cols, at%cols; {
			case output < 2 || i%2 == 0 && col < 3: // leaves the usual columns to decide most results
				a.Coef[at] = 0
			case output == 2:
				a.Coef[at] *= 1e-44 // subnormal results
			}
		}
		// The first output is the midpoint of two float32, but for a term that the chain loses or keeps by its order.
		for _, row := range rows {
			row[8], row[9], row[10] = 1, 0x1p-24, 0x1p-54*float64(random.IntN(9)-4)
		}
		a.Coef[8], a.Coef[9], a.Coef[10], a.Bias[0], a.Bias[1], a.Bias[2] = 1, 1, 1, 0, 0, 0
		x := reference.InPrecision(t, rows, true)
		transform := operation{true, func(m ops.Matrix) (bits []float64, err error) {
			result, err := m.Transform(a)
			for i := 0; err == nil && i < n*outputs; i++ {
				bits = append(bits, float64(math.Float32bits(result.OnHost().Float32s[i])))
			}
			return bits, err
		}}
		launched := kerneltest.Launched(ctx, func(ctx context.Context) { transform.checkAgainstCPU(ctx, t, x, x, fmt.Sprint(cols, " columns")) })
		require.Contains(t, launched, "round_projection")
	}
}

func TestDigitsInShortLaunches(t *testing.T) {
	gputest.SlowFloat64(t)
	defer func(usual time.Duration) { launch.Longest = usual }(launch.Longest)
	launch.Longest = 0
	ctx, random := gputest.GPU(t), rand.New(rand.NewPCG(2, 5))
	wide := 90 // for more tiles than the device has warps
	if gputest.IsReal(t) {
		wide = 1200
	}
	for _, c := range []struct {
		name, kernel string
		n, cols      int
	}{{"gram", "gram_digits", 1100, wide}, {"transform", "round_projection", 1100, 48}} {
		x, o := randomMatrix(t, random, c.n, c.cols, true), operations(ctx, random, c.n, c.cols, 4, true)[c.name]
		launched := kerneltest.Launched(ctx, func(ctx context.Context) { o.checkAgainstCPU(ctx, t, x, x, c.name) })
		require.Greater(t, launched[c.kernel], 1, c.name)
	}
}

// Rows that take several panels, and a matrix with more tiles than the device has warps.
func TestLargeProductsInDigits(t *testing.T) {
	gputest.RequireReal(t)
	gputest.SlowFloat64(t)
	ctx, random := gputest.GPU(t), rand.New(rand.NewPCG(2, 4))
	for _, shape := range [][3]int{{150_001, 70, 40}, {4500, 2700, 5}} {
		n, cols := shape[0], shape[1]
		x, all := randomMatrix(t, random, n, cols, true), operations(ctx, random, n, cols, shape[2], true)
		placed, err := data.ToDevice(ctx, x)
		require.NoError(t, err)
		for _, name := range []string{"gram", "transform", "multinomial", "logistic"} {
			all[name].checkAgainstCPU(ctx, t, x, placed, fmt.Sprint(name, shape))
		}
		require.NoError(t, placed.Close())
	}
}
