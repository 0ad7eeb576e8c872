package binning

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/stat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/backend/ranks"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/testranks"
)

func matrixOf[T matrix.Float](cols int, values []T) *data.Matrix {
	return matrix.Wrap[data.Matrix](matrix.OnHost(matrix.HostOf(len(values)/cols, cols, cols, values)))
}

func choose(ctx context.Context, p Problem) (features []ops.Binned, err error) {
	p.MaxBins = ops.MissingBin
	_, err = backend.Run(ctx, backend.Call{Method: "Choose", Input: p.Input}, backend.Table(), func(x ops.Table) (err error) {
		features, err = Choose(ctx, x, p)
		return err
	})
	return features, err
}

func mustChoose(ctx context.Context, t *testing.T, x *data.Matrix, p Problem) []ops.Binned {
	p.Input = ranks.Alone(x)
	features, err := choose(ctx, p)
	require.NoError(t, err)
	return features
}

func TestEachCategoryThatHasWeightGetsABin(t *testing.T) {
	x := matrixOf(1, []float64{7, 2, -1, math.NaN(), 4, 9, 2})
	f := mustChoose(gputest.CPU(t), t, x, Problem{Categorical: []bool{true}, Weights: []float32{1, 1, 1, 1, 0, -1, 1}})[0]
	assert.True(t, f.Categorical)
	for code, want := range map[float64]uint8{2: 0, 7: 1, 4: ops.MissingBin, 9: ops.MissingBin, -1: ops.MissingBin, 3: ops.MissingBin} {
		assert.Equal(t, want, f.Bin(code, 0), code)
	}
}

func TestDeclaredCategoriesMustBeCodes(t *testing.T) {
	for _, v := range []float64{0.5, maxCode + 1, math.Inf(1)} {
		_, err := choose(gputest.CPU(t), Problem{Input: ranks.Alone(matrixOf(2, []float64{v, 1, v, v})), Categorical: []bool{false, true}})
		assert.ErrorContains(t, err, fmt.Sprintf(`"x1": it is declared categorical and has the value %v`, v))
	}
}

// mixed returns rows of a number, a few categories and many, whose targets depend on the last.
func mixed(rows, classes int) (values []float32, p Problem) {
	random := rand.New(rand.NewPCG(1, 2))
	p = Problem{Categorical: []bool{false, true, true}, Classes: classes}
	for range rows {
		code := random.IntN(400)
		values = append(values, random.Float32(), float32(random.IntN(5)), float32(code))
		target := float32(code%10) + float32(random.NormFloat64())
		if classes > 0 {
			target = float32((code%10 + random.IntN(2)) * classes / 11)
		}
		p.Targets, p.Weights = append(p.Targets, target), append(p.Weights, max(0, random.Float32()-0.1))
	}
	return values, p
}

func TestBackEndsAndRanksChooseAlike(t *testing.T) {
	for _, c := range []struct{ rows, classes, features int }{{1500, 2, 3}, {1500, 11, 2 + maxEncodedClasses}, {maxSampleRows * 5 / 4, 0, 3}} {
		values, p := mixed(c.rows, c.classes)
		features := mustChoose(gputest.CPU(t), t, matrixOf(3, values), p)
		require.Len(t, features, c.features)
		want := fmt.Sprint(features) // which shows every bit, and takes NaN for equal to itself

		ends, got := []int{0, c.rows / 3, c.rows / 3, c.rows}, make([]string, 3)
		ctx := gputest.CPU(t)
		require.NoError(t, errors.Join(testranks.New(t, len(got)).Run(func(comm data.Communicator) (err error) {
			from, to, own := ends[comm.Rank()], ends[comm.Rank()+1], p
			got[comm.Rank()], err = ranks.Fit(ctx, "Choose", nil, data.FitOptions{Communicator: comm}, func(g *ranks.Group) (string, error) {
				own.Targets, own.Weights = p.Targets[from:to], p.Weights[from:to]
				if own.Input, err = g.Open(matrixOf(3, values[3*from:3*to])); err != nil {
					return "", err
				}
				features, err := choose(ctx, own)
				return fmt.Sprint(features), err
			})
			return err
		})...))
		assert.Equal(t, slices.Repeat([]string{want}, len(got)), got)

		if c.classes > 0 {
			t.Run("gpu", func(t *testing.T) {
				ctx := gputest.GPU(t)
				resident, err := data.ToDevice(ctx, matrixOf(3, values))
				require.NoError(t, err)
				assert.Equal(t, want, fmt.Sprint(mustChoose(ctx, t, resident, p)))
				require.NoError(t, resident.Close())
			})
		}
	}
}

func TestASampleCoversSortedRowsAndSkipsThoseWithoutWeight(t *testing.T) {
	const rows = 3 * maxSampleRows
	values, weights, kept := make([]float32, rows), make([]float32, rows), []float32{}
	for row := range rows {
		if values[row] = -1; row%3 != 1 {
			values[row], weights[row], kept = float32(row), 1, append(kept, float32(row))
		}
	}
	edges := mustChoose(gputest.CPU(t), t, matrixOf(1, values), Problem{Weights: weights})[0].Edges
	assert.Equal(t, mustChoose(gputest.CPU(t), t, matrixOf(1, kept), Problem{})[0].Edges, edges)
	require.Len(t, edges, ops.MissingBin-1)
	for i, edge := range edges {
		assert.InDelta(t, float64(i+1)*rows/ops.MissingBin, edge, 6)
	}
}

func TestEncodingsFollowTheTarget(t *testing.T) {
	values, p := mixed(8000, 0)
	f := mustChoose(gputest.CPU(t), t, matrixOf(3, values), p)[2]
	means := make([]float64, len(f.Lookup))
	for code := range means {
		means[code] = float64(code % 10)
	}
	assert.False(t, f.Categorical)
	assert.Greater(t, stat.Correlation(means, f.Lookup, nil), 0.99)
	assert.EqualValues(t, ops.MissingBin, f.Bin(400, 0))
}

func TestARowsOwnTargetDoesNotReachItsBin(t *testing.T) {
	const rows = 20_000
	random, p := rand.New(rand.NewPCG(3, 4)), Problem{Categorical: []bool{true}, Classes: 2}
	targets := make([]float64, rows)
	for row := range targets {
		targets[row] = float64(random.IntN(2))
		p.Targets = append(p.Targets, float32(targets[row]))
	}
	for _, repeats := range []int{1, 2, 10} {
		codes, bins := make([]float64, rows), make([]float64, rows)
		for row := range codes {
			codes[row] = float64(row / repeats)
		}
		f := mustChoose(gputest.CPU(t), t, matrixOf(1, codes), p)[0]
		for row, code := range codes {
			bins[row] = float64(f.Bin(code, row))
		}
		if repeats == 1 {
			assert.InDelta(t, ops.MissingBin, slices.Min(bins), 0, "an identifier is always missing")
			continue
		}
		// Without cross-fitting these would be 0.7 and 0.3.
		assert.InDelta(t, 0, stat.Correlation(bins, targets, nil), 0.04, repeats)
	}
}

func BenchmarkChoose(b *testing.B) {
	for _, shape := range [][2]int{{1_000_000, 28}, {50_000, 768}} {
		b.Run(fmt.Sprint(shape[1]), func(b *testing.B) {
			random, values := rand.New(rand.NewPCG(1, 2)), make([]float32, shape[0]*shape[1])
			for i := range values {
				values[i] = float32(random.NormFloat64())
			}
			for b.Loop() {
				_, err := choose(b.Context(), Problem{Input: ranks.Alone(matrixOf(shape[1], values))})
				require.NoError(b, err)
			}
		})
	}
}
