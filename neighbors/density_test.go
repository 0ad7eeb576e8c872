package neighbors_test

import (
	"context"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/integrate/quad"
	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/internal/testing/testrows"
	"github.com/gpuaccel/gpuaccel/memres"
	"github.com/gpuaccel/gpuaccel/neighbors"
)

// logKernels has the logarithm of each kernel at u bandwidths.
var logKernels = map[neighbors.DensityKernel]func(u float64) float64{
	neighbors.GaussianKernel:     func(u float64) float64 { return -u * u / 2 },
	neighbors.ExponentialKernel:  func(u float64) float64 { return -u },
	neighbors.TophatKernel:       compact(func(float64) float64 { return 1 }),
	neighbors.EpanechnikovKernel: compact(func(u float64) float64 { return 1 - u*u }),
	neighbors.TriangularKernel:   compact(func(u float64) float64 { return 1 - u }),
	neighbors.CosineKernel:       compact(func(u float64) float64 { return math.Cos(math.Pi / 2 * u) }),
}

func compact(kernel func(float64) float64) func(float64) float64 {
	return func(u float64) float64 {
		if u >= 1 {
			return math.Inf(-1)
		}
		return math.Log(kernel(u))
	}
}

func normalDense(seed uint64, rows, cols int) *mat.Dense {
	random, x := rand.New(rand.NewPCG(seed, 7)), mat.NewDense(rows, cols, nil)
	x.Apply(func(int, int, float64) float64 { return random.NormFloat64() }, x)
	return x
}

// scoresOf fits a density, and holds its batch to the bits of its row method, which runs on the CPU.
func scoresOf(ctx context.Context, t *testing.T, s neighbors.KernelDensity, x, queries *mat.Dense, opts ...data.FitOption) []float64 {
	t.Helper()
	model, err := s.Fit(ctx, x, opts...)
	require.NoError(t, err)
	scores, err := model.ScoreSamples(ctx, queries)
	require.NoError(t, err)
	for i := 0; i < len(scores); i += 1 + len(scores)/50 {
		one, err := model.ScoreSamplesRow(queries.RawRowView(i))
		require.NoError(t, err)
		approx.Equal(t, scores[i], one, approx.Tolerance{}, "row %d alone", i)
	}
	return scores
}

// checkDensity compares some of the scores with a plain log-sum-exp, whose normaliser it takes from the peak of one row's density.
func checkDensity(ctx context.Context, t *testing.T, s neighbors.KernelDensity, x, queries *mat.Dense, weights []float64) {
	t.Helper()
	rows, cols := x.Dims()
	scores, origin := scoresOf(ctx, t, s, x, queries, data.WithWeights(weights)), mat.NewDense(1, cols, nil)
	peak, norm, terms := scoresOf(gputest.CPU(t), t, s, origin, origin)[0], 2.0, make([]float64, rows)
	if s.Metric == data.Manhattan {
		norm = 1
	}
	if weights == nil {
		weights = slices.Repeat([]float64{1}, rows)
	}
	for i := 0; i < len(scores); i += 1 + len(scores)/50 {
		for j := range terms {
			terms[j] = math.Log(weights[j]) + logKernels[s.Kernel](floats.Distance(queries.RawRowView(i), x.RawRowView(j), norm)/s.Bandwidth)
		}
		approx.Equal(t, peak+floats.LogSumExp(terms)-math.Log(floats.Sum(weights)), scores[i], approx.Tolerance{Abs: 1e-10, Rel: 1e-13}, "row %d", i)
	}
}

func eachKernel(t *testing.T, test func(ctx context.Context, t *testing.T, kernel neighbors.DensityKernel)) {
	for kernel := range logKernels {
		t.Run(string(kernel), func(t *testing.T) {
			gputest.EachBackend(t, func(ctx context.Context, t *testing.T) { test(ctx, t, kernel) })
		})
	}
}

func TestKernelDensityReferenceCases(t *testing.T) {
	reference.Run(t, "kernel_density.json", func(ctx context.Context, t *testing.T, c reference.Case) (reference.Results, error) {
		var p struct {
			Bandwidth any
			Kernel    neighbors.DensityKernel
			Metric    data.Metric
		}
		c.Decode(t, &p)
		bandwidth, _ := p.Bandwidth.(float64)
		rule, _ := p.Bandwidth.(string)
		settings := neighbors.KernelDensity{Bandwidth: bandwidth, BandwidthRule: neighbors.BandwidthRule(rule), Kernel: p.Kernel, Metric: p.Metric}
		model, err := settings.Fit(ctx, c.Matrix(t, "X"), data.WithWeights(c.SampleWeight))
		require.NoError(t, err)
		scores, err := model.ScoreSamples(ctx, c.Matrix(t, "X_test"))
		require.NoError(t, err)
		total, err := model.Score(ctx, c.Matrix(t, "X_test"))
		return reference.Results{"score_samples": scores, "score": {total}, "bandwidth": {model.Bandwidth()}}, err
	})
}

func TestSmallDensitiesMatchAPlainSum(t *testing.T) {
	// The narrow bandwidth in two columns takes the CPU's kd-tree.
	for _, c := range []struct {
		rows, cols int
		bandwidth  float64
	}{{1, 1, 1}, {2200, 2, 0.02}, {300, 19, 5.5}} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			x, queries, weights := normalDense(1, c.rows, c.cols), normalDense(2, 12, c.cols), make([]float64, c.rows)
			queries.SetRow(0, x.RawRowView(0))
			queries.Set(1, 0, 1000*c.bandwidth)
			queries.Set(2, 0, -1e100)
			for i := range weights {
				weights[i] = []float64{1e250, 0, 3e249, 1e200}[i%4]
			}
			eachKernel(t, func(ctx context.Context, t *testing.T, kernel neighbors.DensityKernel) {
				checkDensity(ctx, t, neighbors.KernelDensity{Kernel: kernel, Bandwidth: c.bandwidth}, x, queries, nil)
				checkDensity(ctx, t, neighbors.KernelDensity{Kernel: kernel, Bandwidth: 3 * c.bandwidth, Metric: data.Manhattan}, x, queries, weights)
			})
		})
	}
}

func TestLargeDensitiesMatchAPlainSum(t *testing.T) {
	gputest.RequireReal(t)
	wide, long := normalDense(1, 3000, 70), normalDense(2, 100_000, 2)
	eachKernel(t, func(ctx context.Context, t *testing.T, kernel neighbors.DensityKernel) {
		checkDensity(ctx, t, neighbors.KernelDensity{Kernel: kernel, Bandwidth: 11}, wide, normalDense(3, 1001, 70), nil)
		checkDensity(ctx, t, neighbors.KernelDensity{Kernel: kernel, Bandwidth: 0.01}, long, normalDense(4, 5, 2), nil)
	})
}

func TestDensitiesOfHardRows(t *testing.T) {
	for name, c := range map[string]struct {
		bandwidth float64
		change    func(i, col int, v float64) float64
	}{
		"a large offset":      {0.5, func(_, _ int, v float64) float64 { return v + 1e9 }},
		"far groups":          {0.5, func(i, _ int, v float64) float64 { return v + 1e9*float64(i%2) }},
		"mixed units":         {2, func(_, col int, v float64) float64 { return v * math.Pow10(col) }},
		"copies":              {1e-9, func(i, col int, _ float64) float64 { return float64(i%3+col) / 7 }},
		"equal rows":          {0.1, func(int, int, float64) float64 { return 0.3 }},
		"huge":                {1e140, func(_, _ int, v float64) float64 { return v * 1e140 }},
		"tiny":                {1e-130, func(_, _ int, v float64) float64 { return v * 1e-130 }},
		"all in the far tail": {0.03, func(_, _ int, v float64) float64 { return v }},
	} {
		t.Run(name, func(t *testing.T) {
			x, queries := normalDense(1, 70, 6), normalDense(2, 5, 6)
			x.Apply(c.change, x)
			queries.Apply(c.change, queries)
			gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
				checkDensity(ctx, t, neighbors.KernelDensity{Kernel: neighbors.GaussianKernel, Bandwidth: c.bandwidth}, x, queries, nil)
			})
		})
	}
}

func TestALogDensityThatOverflowsIsMinusInfinity(t *testing.T) {
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		scores := scoresOf(ctx, t, neighbors.KernelDensity{Bandwidth: 1e-138}, normalDense(1, 300, 1), mat.NewDense(1, 1, []float64{1e144}))
		assert.Equal(t, []float64{math.Inf(-1)}, scores)
	})
}

// On a grid of tenths many distances are a rounding error from the bandwidth, and the order of a sum decides their side.
func TestACompactKernelHasTheEdgeOfARadiusSearch(t *testing.T) {
	const bandwidth = 0.5
	for _, cols := range []int{2, 5, 18} {
		for _, metric := range []data.Metric{data.Euclidean, data.Manhattan} {
			x := normalDense(1, 150, cols)
			x.Apply(func(_, _ int, v float64) float64 { return math.Round(v*5/float64(cols)) / 10 }, x)
			search, err := neighbors.NearestNeighbors{Metric: metric}.Fit(t.Context(), x)
			require.NoError(t, err)
			within, err := search.RadiusNeighbors(gputest.CPU(t), x, math.Nextafter(bandwidth, 0))
			require.NoError(t, err)
			gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
				s, one := neighbors.KernelDensity{Kernel: neighbors.TophatKernel, Bandwidth: bandwidth, Metric: metric}, mat.NewDense(1, cols, nil)
				peak := scoresOf(ctx, t, s, one, one)[0]
				for i, score := range scoresOf(ctx, t, s, x, x) {
					approx.Equal(t, float64(within.Offsets[i+1]-within.Offsets[i]), 150*math.Exp(score-peak), approx.Tolerance{Abs: 1e-9}, "row %d", i)
				}
			})
		}
	}
}

// The mass within a radius of one row is an integral of its density, which Sample must follow too.
func TestADensityIntegratesToOneAndSampleFollowsIt(t *testing.T) {
	const bandwidth, draws = 0.7, 4000
	for kernel, logKernel := range logKernels {
		for _, cols := range []int{1, 2, 4, 31} {
			model, err := neighbors.KernelDensity{Kernel: kernel, Bandwidth: bandwidth}.Fit(gputest.CPU(t), mat.NewDense(1, cols, nil))
			require.NoError(t, err)
			d, point, end := float64(cols), make([]float64, cols), bandwidth
			if !math.IsInf(logKernel(1), -1) {
				end = 120 * bandwidth
			}
			massWithin := func(radius float64) float64 {
				return quad.Fixed(func(r float64) float64 {
					point[0] = r
					score, _ := model.ScoreSamplesRow(point)
					return math.Exp(score) * 2 * math.Pow(math.Pi, d/2) / math.Gamma(d/2) * math.Pow(r, d-1)
				}, 0, radius, 200, nil, 0)
			}
			approx.Equal(t, 1, massWithin(end), approx.Tolerance{Abs: 1e-10}, "%s in %d columns", kernel, cols)

			sample, err := model.Sample(t.Context(), draws, 5)
			require.NoError(t, err)
			radii := make([]float64, draws)
			for i := range radii {
				radii[i] = floats.Norm(sample.RawRowView(i), 2)
			}
			slices.Sort(radii)
			for _, share := range []float64{0.1, 0.5, 0.9} {
				approx.Equal(t, share, massWithin(radii[int(share*draws)]), approx.Tolerance{Abs: 0.03}, "%s in %d columns", kernel, cols)
			}
		}
	}
}

func TestSampleFollowsTheWeightsAndTheMetric(t *testing.T) {
	s := neighbors.KernelDensity{Kernel: neighbors.TophatKernel, Metric: data.Manhattan}
	model, err := s.Fit(gputest.CPU(t), mat.NewDense(3, 2, []float64{0, 0, 10, 0, 20, 0}), data.WithWeights([]float64{1, 0, 3}))
	require.NoError(t, err)
	sample, err := model.Sample(t.Context(), 4000, 1)
	require.NoError(t, err)
	var counts [3]float64
	corner := 0.0 // of the square, which has a sixteenth of its area
	for i := range 4000 {
		centre, y := math.Round(sample.At(i, 0)/10), sample.At(i, 1)
		require.Less(t, math.Abs(sample.At(i, 0)-10*centre)+math.Abs(y), 1.0)
		if counts[int(centre)]++; y > 0.5 && sample.At(i, 0) > 10*centre {
			corner++
		}
	}
	approx.Slices(t, []float64{1000, 0, 3000}, counts[:], approx.Tolerance{Rel: 0.1})
	approx.Equal(t, 250, corner, approx.Tolerance{Rel: 0.2})

	shorter, err := model.Sample(t.Context(), 300, 1)
	require.NoError(t, err)
	assert.True(t, mat.Equal(sample.Slice(0, 300, 0, 2), shorter))
	_, err = model.Sample(t.Context(), 0, 1)
	require.ErrorContains(t, err, "rows")
	_, err = new(neighbors.KernelDensityModel).Sample(t.Context(), 1, 1)
	assert.ErrorIs(t, err, data.ErrNotFitted)
}

func TestKernelDensityRefusesBadSettings(t *testing.T) {
	for field, s := range map[string]neighbors.KernelDensity{
		"from 1e-138": {Bandwidth: 1e-200}, "zero when BandwidthRule": {Bandwidth: 1, BandwidthRule: neighbors.ScottBandwidth},
		"BandwidthRule": {BandwidthRule: "wide"}, "Kernel": {Kernel: "rbf"}, "Metric": {Metric: data.Cosine},
	} {
		_, err := s.Fit(gputest.CPU(t), normalDense(1, 3, 2))
		assert.ErrorContains(t, err, field)
	}
}

func TestBackEndsAgreeOnTheDensitiesOfHostileRows(t *testing.T) {
	onCPU, onGPU, kernels := gputest.CPU(t), gputest.GPU(t), slices.Sorted(maps.Keys(logKernels))
	rapid.Check(t, func(t *rapid.T) {
		rows := testrows.Hostile(t, 150)
		x := reference.InPrecision(t, rows, rapid.Bool().Draw(t, "float32"))
		s := neighbors.KernelDensity{
			Kernel: rapid.SampledFrom(kernels).Draw(t, "kernel"), Metric: rapid.SampledFrom([]data.Metric{data.Euclidean, data.Manhattan}).Draw(t, "metric"),
			Bandwidth: math.Ldexp(floats.Distance(rows[0], rows[len(rows)/2], 2), rapid.IntRange(-12, 2).Draw(t, "exponent")),
		}
		model, err := s.Fit(onCPU, x)
		require.NoError(t, err)
		queries := reference.InPrecision(t, rows[:min(len(rows), 8)], false)
		want, err := model.ScoreSamples(onCPU, queries)
		require.NoError(t, err)
		got, err := model.ScoreSamples(onGPU, queries)
		require.NoError(t, err)
		approx.Slices(t, want, got, approx.Tolerance{})
	})
}

func TestBothSidesOfADensityAreStreamed(t *testing.T) {
	x, weights := normalDense(1, 700, 16), make([]float64, 700)
	for i := range weights {
		weights[i] = float64(1 + i)
	}
	scarce := memres.WithResource(gputest.GPU(t), memres.Limit(memres.Default(), 100<<10))
	checkDensity(scarce, t, neighbors.KernelDensity{Kernel: neighbors.GaussianKernel, Bandwidth: 0.2}, x, normalDense(2, 600, 16), weights)
}
