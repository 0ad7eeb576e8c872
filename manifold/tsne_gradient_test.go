package manifold_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/manifold"
)

// exactDivergence returns KL(P || Q) by its definition, and the repulsive and attractive parts of its gradient.
func exactDivergence(p [][]float64, points []float64) (divergence float64, repulsion, attraction []float64) {
	n, dims := len(p), len(points)/len(p)
	freedom, total := float64(max(dims-1, 1)), 0.0
	repulsion, attraction = make([]float64, len(points)), make([]float64, len(points))
	for i := range n {
		for j := range n {
			if i == j {
				continue
			}
			a, b, square := points[i*dims:][:dims], points[j*dims:][:dims], 0.0
			for d := range dims {
				square += (a[d] - b[d]) * (a[d] - b[d])
			}
			closeness := 1 / (1 + square/freedom)
			similarity := math.Pow(closeness, (freedom+1)/2)
			if total += similarity; p[i][j] > 0 {
				divergence += p[i][j] * math.Log(p[i][j]/similarity)
			}
			for d := range dims {
				force := 2 * (freedom + 1) / freedom * closeness * (a[d] - b[d])
				repulsion[i*dims+d] -= similarity * force
				attraction[i*dims+d] += p[i][j] * force
			}
		}
	}
	floats.Scale(1/total, repulsion)
	return divergence + math.Log(total), repulsion, attraction
}

// clumps returns points in five clumps, as a descent takes them and as n x dims.
func clumps(n, dims int, span float64) (start []float32, points []float64) {
	random, width := rand.New(rand.NewPCG(3, 0)), ops.PointWidth(dims)
	centres, start := make([]float64, 5*dims), make([]float32, n*width)
	for i := range centres {
		centres[i] = span * (random.Float64() - 0.5)
	}
	for i := range n * dims {
		v := float32(centres[i%len(centres)] + min(span/20, 3)*random.NormFloat64())
		start[i/dims*width+i%dims], points = v, append(points, float64(v))
	}
	return start, points
}

func relativeError(want, got []float64) float64 {
	return floats.Distance(want, got, 2) / floats.Norm(want, 2)
}

func TestTSNEOracleHasTheGradientOfItsDivergence(t *testing.T) {
	p := jointProbabilities(gputest.CPU(t), t, manifold.TSNE{Perplexity: 3}, normal(t, 1, 12, 4))
	for dims := 1; dims <= 3; dims++ {
		_, points := clumps(len(p), dims, 5)
		_, gradient, attraction := exactDivergence(p, points)
		floats.Add(gradient, attraction)
		differences := fd.Gradient(nil, func(y []float64) float64 {
			divergence, _, _ := exactDivergence(p, y)
			return divergence
		}, points, &fd.Settings{Formula: fd.Central})
		assert.Less(t, relativeError(differences, gradient), 1e-6, "in %d dimensions", dims)
	}
}

// forces is what a descent measures at its start.
type forces struct {
	repulsion, attraction []float64
	divergence            float64
}

func measureForces(t *testing.T, a ops.Affinities, start []float32, dims int, mesh *ops.Mesh) (f forces) {
	width := ops.PointWidth(dims)
	descent, err := a.Descent(slices.Clone(start), dims)
	require.NoError(t, err)
	totals, err := descent.Totals(mesh)
	require.NoError(t, err)
	gradient := func(step ops.DescentStep) (values []float64) {
		step.Restart = true // and with no learning rate, the points stay
		box, err := descent.Step(step, mesh)
		require.NoError(t, err)
		require.Equal(t, manifold.BoundsOf(start, dims), box)
		scaled, err := descent.Gradient()
		require.NoError(t, err)
		for point := range slices.Chunk(scaled, width) {
			for _, v := range point[:dims] {
				values = append(values, float64(v)/0.8) // the first gain
			}
		}
		return values
	}
	factor := map[int]float64{2: 4, 3: 3}[width]
	return forces{
		gradient(ops.DescentStep{Repulsion: factor}), gradient(ops.DescentStep{Attraction: factor * ops.WeightScale / float64(totals.Weight)}),
		totals.Divergence(len(start) / width),
	}
}

// forceCase is a map to measure the forces on.
type forceCase struct {
	dims                  int
	span, spacing         float64 // of the mesh, if there is one
	repulsion, divergence float64 // the errors allowed
}

func TestTSNEForcesOnSmallMapsAreThoseOfTheDefinition(t *testing.T) {
	checkForces(t, []forceCase{
		{1, 10, 0, 1e-6, 1e-5}, {2, 1e-4, 0, 1e-6, 1e-5}, {2, 100, 0, 1e-6, 1e-5}, {3, 30, 0, 1e-6, 1e-5},
		{2, 1e-12, 0.5, 1e-4, 1e-5}, {2, 55, 0.5, 2e-2, 1e-4}, {1, 300, 0.5, 2e-2, 2e-4},
	})
}

func TestTSNEForcesOnWideMapsAreThoseOfTheDefinition(t *testing.T) {
	gputest.RequireThorough(t)
	cases := []forceCase{{2, 8, 0.5, 1e-4, 1e-5}, {2, 220, 0.5, 2e-2, 1e-4}, {2, 220, 0.2, 1e-3, 1e-5}}
	if gputest.Large(t) {
		cases = append(cases, forceCase{2, 900, 0.5, 1e-2, 1e-4})
	}
	checkForces(t, cases)
}

func checkForces(t *testing.T, cases []forceCase) {
	const n = 203
	x, settings := normal(t, 1, n, 3), manifold.TSNE{Perplexity: 25}
	p, onCPU := jointProbabilities(gputest.CPU(t), t, settings, x), map[int]forces{}
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		require.NoError(t, manifold.WithAffinities(ctx, settings, x, func(a ops.Affinities) error {
			for i, c := range cases {
				name := fmt.Sprintf("%d dimensions, span %g, spacing %g", c.dims, c.span, c.spacing)
				start, points := clumps(n, c.dims, c.span)
				var mesh *ops.Mesh
				if c.spacing > 0 {
					mesh = ops.NewMesh(manifold.BoundsOf(start, c.dims), c.spacing)
				}
				got := measureForces(t, a, start, c.dims, mesh)
				divergence, repulsion, attraction := exactDivergence(p, points)
				assert.Less(t, relativeError(attraction, got.attraction), 1e-6, name)
				assert.Less(t, relativeError(repulsion, got.repulsion), c.repulsion, name)
				approx.Slices(t, []float64{divergence}, []float64{got.divergence}, approx.Tolerance{Abs: c.divergence}, name)
				if want, ok := onCPU[i]; ok {
					assert.Equal(t, want, got, "%s: the back ends' bits", name)
				}
				onCPU[i] = got
			}
			return nil
		}))
	})
}

func TestTSNEReportsTheDivergenceOfItsEmbedding(t *testing.T) {
	x := reference.Dataset(t, "wine_std_X.npy")
	p := jointProbabilities(gputest.CPU(t), t, manifold.TSNE{}, x)
	eachRepulsion(t, func(ctx context.Context, t *testing.T) {
		for dims := 1; dims <= 3; dims++ {
			model := fitTSNE(ctx, t, manifold.TSNE{NComponents: dims, MaxIter: 275}, x)
			want, _, _ := exactDivergence(p, reference.Elements(model.Embedding()))
			approx.Slices(t, []float64{want}, []float64{model.KLDivergence()}, approx.Tolerance{Abs: 1e-4}, "in %d dimensions", dims)
		}
	})
}

// The mesh does worst on a sparse map of tight clumps, and this one is sparser than any that a fit gives it.
func TestTSNEOnAMeshNearsTheDivergenceOfExactSums(t *testing.T) {
	gputest.RequireThorough(t)
	manifold.UseMesh(t)
	rows, _ := blobs(1, 2000, 10, 100, 30)
	divergence := func(angle float64) float64 {
		return fitTSNE(gputest.CPU(t), t, manifold.TSNE{Perplexity: 10, Angle: &angle}, fromRows(t, rows)).KLDivergence()
	}
	assert.Less(t, divergence(0.5), 1.02*divergence(0))
}
