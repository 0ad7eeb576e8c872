package mixture

import (
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
)

// The components come in pairs that share their rows, and are far from the other pairs.
func TestGuessesAndCoresChangeNoAnswer(t *testing.T) {
	const count, cols, components = 1500, 52, 6
	random, values, weights := rand.New(rand.NewPCG(1, 2)), make([]float64, count*cols), make([]float64, count)
	means, factors := make([]float64, components*cols), make([]float64, components*simd.TriangleSize(cols))
	for i := range means {
		means[i] = float64(i/cols/2*5) + random.NormFloat64()/4
	}
	for i := range values {
		values[i], weights[i/cols] = means[i%len(means)]+random.NormFloat64(), random.Float64()
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	rowWeights, err := ops.NewWeights(weights, count)
	require.NoError(t, err)
	for _, g := range []*ops.Gaussians{{Factors: factors}, {Scales: slices.Repeat([]float64{1}, len(means))}} {
		g.Width, g.Means, g.Bias = cols, means, make([]float64, components)
		for i := 0; g.Factors != nil && i < len(means); i++ {
			g.Factor(i/cols).Set(i%cols, i%cols, 1)
		}
		request := ops.MomentRequest{Gaussians: g, Components: components, Centers: means, Full: g.Factors != nil, Weights: rowWeights}
		r := &rows[float64]{ctx: t.Context(), x: simd.Packed(values, cols), sums: &sumMemory{components: components}}
		want, err := r.Moments(request)
		require.NoError(t, err)
		wantLabels, err := r.Memberships(g, ops.MembershipsWanted{Labels: true})
		require.NoError(t, err)

		r.sums.guesses = newGuesses(count, cols, components)
		for row := range r.sums.guesses {
			r.sums.guesses[row] = random.Int32N(components)
		}
		var sums [][]float64
		for _, cores := range []int{2, 1, 7} { // with wrong guesses, and then with right ones
			runtime.GOMAXPROCS(cores)
			got, err := r.Moments(request)
			require.NoError(t, err)
			sums = append(sums, got.Values)
			approx.Slices(t, want.Values, got.Values, approx.Tolerance{Abs: 1e-12, Rel: 1e-12}, "moments")
			assert.Equal(t, guesses(wantLabels.Labels), r.sums.guesses)
		}
		assert.True(t, slices.Equal(sums[1], sums[2]), "the cores change the bits")
		gotLabels, err := r.Memberships(g, ops.MembershipsWanted{Labels: true})
		require.NoError(t, err)
		assert.Equal(t, wantLabels, gotLabels)
	}
}
