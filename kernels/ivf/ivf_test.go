package ivf_test

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/ivftest"
	"github.com/gpuaccel/gpuaccel/kernels/internal/kerneltest"
	"github.com/gpuaccel/gpuaccel/kernels/ivf"
	"github.com/gpuaccel/gpuaccel/memres"
)

func onDevice(ctx context.Context, t *testing.T, host matrix.Host) *matrix.Storage {
	x, err := data.ToDevice(ctx, matrix.Wrap[data.Matrix](matrix.OnHost(host)))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, x.Close()) })
	return matrix.Of(x)
}

func withIndex(ctx context.Context, rows *matrix.Storage, file *ops.InvertedFile, use func(*gpu.Session, *ivf.Index) error) error {
	return kerneltest.InSession(ctx, func(s *gpu.Session) error {
		x, err := ivf.Keep(s, rows, file)
		if err != nil {
			return err
		}
		return errors.Join(use(s, x), x.Close())
	})
}

func requireCandidates(ctx context.Context, t *testing.T, p ivftest.Problem, probe ops.Probe, want []int32) {
	var got []int32
	require.NoError(t, withIndex(ctx, matrix.OnHost(p.Rows), p.File, func(s *gpu.Session, x *ivf.Index) error {
		return x.FindCandidates(s, matrix.OnHost(p.Queries), probe, func(first int, candidates []int32) {
			assert.Len(t, got, first*probe.Candidates)
			got = append(got, candidates...)
		})
	}))
	for own := range slices.Chunk(got, probe.Candidates) {
		slices.Sort(own)
	}
	require.Equal(t, want, got)
}

// agree checks the results with the rows on the device, and the candidates with the rows on the host.
func agree(ctx context.Context, t *testing.T, p ivftest.Problem, probe ops.Probe) {
	want, candidates := p.Answer(false, probe)
	require.NoError(t, withIndex(ctx, onDevice(ctx, t, p.Rows), p.File, func(s *gpu.Session, x *ivf.Index) error {
		got, err := x.Nearest(s, onDevice(ctx, t, p.Queries), probe)
		assert.Equal(t, want, got)
		return err
	}))
	requireCandidates(ctx, t, p, probe, candidates)
}

func TestEachMetricAndPrecisionFollowsTheSpecificationSmall(t *testing.T) {
	ctx := gputest.GPU(t)
	for i, metric := range []ops.Metric{ops.Euclidean, ops.Cosine, ops.InnerProduct} {
		for _, bits := range []int{8, 4} {
			p := ivftest.New(ivftest.Shape{Rows: 500, Cols: 70 - 17*i, Queries: 9, Lists: 40, Groups: 3, Metric: metric, Bits: bits, Float32: (i+bits/4)%2 == 0})
			agree(ctx, t, p, ops.Probe{K: 5, Candidates: 9, Budget: 300, Scope: p.File.NewScope(nil)})
		}
	}
}

func TestAFilterLeavesRowsOutSmall(t *testing.T) {
	ctx := gputest.GPU(t)
	p := ivftest.New(ivftest.Shape{Rows: 900, Cols: 8, Queries: 5, Lists: 12, Groups: 1, Bits: 8, Float32: true})
	for _, share := range []float64{0.5, 0.02, 0.003, 0} {
		agree(ctx, t, p, ops.Probe{K: 6, Candidates: 8, Budget: 200, Scope: p.Allow(share)})
	}
}

func TestTheGraphLeavesEachRowOutOfItsOwnResultSmall(t *testing.T) {
	ctx := gputest.GPU(t)
	p := ivftest.New(ivftest.Shape{Rows: 150, Cols: 20, Queries: 1, Lists: 5, Groups: 2, Metric: ops.Cosine, Bits: 8})
	probe := ops.Probe{K: 4, Candidates: 7, Budget: 100, Scope: p.File.NewScope(nil)}
	want, _ := p.Answer(true, probe)
	require.NoError(t, withIndex(ctx, onDevice(ctx, t, p.Rows), p.File, func(s *gpu.Session, x *ivf.Index) error {
		got, err := x.Nearest(s, nil, probe)
		assert.Equal(t, want, got)
		return err
	}))
}

func TestRandomProblemsFollowTheSpecification(t *testing.T) {
	ctx := gputest.GPU(t)
	cases, maxRows, maxCols, maxQueries := 5, 1500.0, 100.0, 40.0
	if gputest.Large(t) {
		cases, maxRows, maxCols, maxQueries = 40, 20_000, 800, 300
	}
	random := rand.New(rand.NewPCG(1, 2))
	upTo := func(most float64) int { return int(math.Pow(most, math.Sqrt(random.Float64()))) }
	for range cases {
		shape := ivftest.Shape{
			Seed: random.Uint64(), Rows: upTo(maxRows), Cols: upTo(maxCols), Queries: upTo(maxQueries), Lists: upTo(maxRows / 10), Groups: upTo(5),
			Metric: ops.Metric(random.IntN(3)), Bits: 4 << random.IntN(2), Float32: random.IntN(2) == 0,
		}
		p, candidates := ivftest.New(shape), upTo(ops.MaxCandidates+1)
		probe := ops.Probe{K: 1 + random.IntN(candidates), Candidates: candidates, Budget: upTo(3 * float64(shape.Rows)), Scope: p.File.NewScope(nil)}
		if random.IntN(3) == 0 {
			probe.Scope = p.Allow(random.Float64())
		}
		agree(ctx, t, p, probe)
	}
}

func TestCodesOfFourBitsServeRowsOfFourTimesTheMemory(t *testing.T) {
	ctx := gputest.GPU(t)
	p := ivftest.New(ivftest.Shape{Rows: 1500, Cols: 256, Queries: 20, Lists: 8, Groups: 1, Bits: 4, Float32: true})
	probe := ops.Probe{K: 5, Candidates: 20, Budget: 1000, Scope: p.File.NewScope(nil)}
	_, want := p.Answer(false, probe)
	requireCandidates(memres.WithResource(ctx, memres.Limit(memres.Default(), p.Rows.Bytes()/4)), t, p, probe, want)
}

func TestUnusableValuesAreNamed(t *testing.T) {
	ctx := gputest.GPU(t)
	p := ivftest.New(ivftest.Shape{Rows: 100, Cols: 8, Queries: 5, Lists: 3, Groups: 1, Metric: ops.Cosine, Bits: 8})
	search := func(s *gpu.Session, x *ivf.Index) error {
		_, err := x.Nearest(s, matrix.OnHost(p.Queries), ops.Probe{K: 1, Candidates: 2, Budget: 50, Scope: p.File.NewScope(nil)})
		return err
	}
	p.Queries.Float64s[2*8+5] = math.Inf(1)
	assert.ErrorContains(t, withIndex(ctx, onDevice(ctx, t, p.Rows), p.File, search), (&data.ValueError{Input: "X", Row: 2, Col: 5, Value: math.Inf(1)}).Error())
	p.Rows.Float64s[77*8+1] = math.Inf(-1)
	assert.Equal(t, &data.ValueError{Input: "X", Row: 77, Col: 1, Value: math.Inf(-1)}, withIndex(ctx, matrix.OnHost(p.Rows), p.File, search))
}
