package ivf_test

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/gpuaccel/gpuaccel/fallback/ivf"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/testing/ivftest"
)

func TestEachMetricAndPrecisionFollowsTheSpecification(t *testing.T) {
	for i, metric := range []ops.Metric{ops.Euclidean, ops.Cosine, ops.InnerProduct} {
		for _, bits := range []int{8, 4} {
			p := ivftest.New(ivftest.Shape{Rows: 300, Cols: 70 - 17*i, Queries: 9, Lists: 40, Groups: 3, Metric: metric, Bits: bits, Float32: (i+bits/4)%2 == 0})
			prepared, err := ivf.Prepare(t.Context(), matrix.OnHost(p.Rows), p.File)
			require.NoError(t, err)
			for _, scope := range []*ops.Scope{p.File.NewScope(nil), p.Allow(0.5), p.Allow(0.01)} {
				for _, queries := range []*matrix.Storage{matrix.OnHost(p.Queries), nil} {
					probe := ops.Probe{K: 5, Candidates: 9, Budget: 100, Scope: scope}
					want, _ := p.Answer(queries == nil, probe)
					got, err := prepared.Nearest(t.Context(), queries, probe)
					require.NoError(t, err)
					require.Equal(t, want, got)
				}
			}
		}
	}
}

func TestAnyShapeAndEffortFollowsTheSpecification(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	rapid.Check(t, func(rt *rapid.T) {
		between := func(name string, least, most int) int { return rapid.IntRange(least, most).Draw(rt, name) }
		shape := ivftest.Shape{
			Seed: rapid.Uint64().Draw(rt, "seed"), Rows: 20 * between("rows", 1, 12), Cols: between("cols", 1, 70), Queries: between("queries", 1, 20),
			Lists: 1 + 6*between("lists", 0, 15), Bits: 4 * between("nibbles", 1, 2), Float32: rapid.Bool().Draw(rt, "float32"),
			Metric: rapid.SampledFrom([]ops.Metric{ops.Euclidean, ops.Cosine, ops.InnerProduct}).Draw(rt, "metric"),
		}
		shape.Groups = between("groups", 1, min(shape.Lists, 5))
		p := ivftest.New(shape)
		prepared, err := ivf.Prepare(t.Context(), matrix.OnHost(p.Rows), p.File)
		require.NoError(rt, err)
		for range 2 { // the second search has the first one's scratch memory
			probe := ops.Probe{K: between("k", 1, 40), Budget: between("budget", 1, 3*shape.Rows), Scope: p.File.NewScope(nil)}
			probe.Candidates = probe.K + between("spare", 0, 40)
			if share := rapid.SampledFrom([]float64{1, 1, 0.5, 0.03}).Draw(rt, "share"); share < 1 {
				probe.Scope = p.Allow(share)
			}
			queries := matrix.OnHost(p.Queries)
			if shape.Rows <= 60 && rapid.Bool().Draw(rt, "own") {
				queries = nil
			}
			want, _ := p.Answer(queries == nil, probe)
			got, err := prepared.Nearest(t.Context(), queries, probe)
			require.NoError(rt, err)
			require.Equal(rt, want, got)
		}
	})
}

// crowded has enough queries for each list that the cores share both the lists and the queries.
func crowded(t *testing.T) (ivftest.Problem, *ivf.Prepared, ops.Probe) {
	p := ivftest.New(ivftest.Shape{Rows: 600, Cols: 20, Queries: 300, Lists: 6, Groups: 1, Metric: ops.Euclidean, Bits: 8})
	prepared, err := ivf.Prepare(t.Context(), matrix.OnHost(p.Rows), p.File)
	require.NoError(t, err)
	return p, prepared, ops.Probe{K: 3, Candidates: 7, Budget: 900, Scope: p.File.NewScope(nil)}
}

func TestCoresBatchesAndOtherCallsChangeNoAnswer(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(5))
	p, prepared, probe := crowded(t)
	want, candidates := p.Answer(false, probe)
	for _, bytes := range []int{1, 50 << 10, 64 << 20} {
		ivf.SetScratchBytes(t, bytes)
		var calls sync.WaitGroup
		for range 3 {
			calls.Go(func() {
				got, err := prepared.Nearest(t.Context(), matrix.OnHost(p.Queries), probe)
				assert.NoError(t, err)
				assert.Equal(t, want, got)
			})
		}
		calls.Wait()
	}
	got := ops.Neighbors{K: want.K, Rows: make([]int32, len(want.Rows)), Keys: make([]float64, len(want.Keys))}
	require.NoError(t, ivf.Rerank(t.Context(), p.Rows, ops.Euclidean, p.Queries, -1, candidates, got))
	require.Equal(t, want, got)
}

func TestACancelledCallSaysSoAndSpoilsNoOther(t *testing.T) {
	p, prepared, probe := crowded(t)
	want, err := prepared.Nearest(t.Context(), matrix.OnHost(p.Queries), probe)
	require.NoError(t, err)
	for _, queries := range []*matrix.Storage{matrix.OnHost(p.Queries), nil} {
		for _, checks := range []int64{0, 5, 42, 60} {
			ctx := &endsAfter{Context: t.Context()}
			ctx.checks.Store(checks)
			_, err := prepared.Nearest(ctx, queries, probe)
			require.ErrorIs(t, err, context.Canceled)
			got, err := prepared.Nearest(t.Context(), matrix.OnHost(p.Queries), probe)
			require.NoError(t, err)
			require.Equal(t, want, got)
		}
	}
	_, err = ivf.Prepare(&endsAfter{Context: t.Context()}, matrix.OnHost(p.Rows), p.File)
	require.ErrorIs(t, err, context.Canceled)
}

// endsAfter is a context that is cancelled once it has been checked so many times.
type endsAfter struct {
	context.Context
	checks atomic.Int64
}

func (c *endsAfter) Err() error {
	if c.checks.Add(-1) < 0 {
		return context.Canceled
	}
	return nil
}
