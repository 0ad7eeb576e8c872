package forest

import (
	"context"
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/standin"
	"github.com/gpuaccel/gpuaccel/kernels/internal/kerneltest"
	"github.com/gpuaccel/gpuaccel/memres"
)

// keepTuning undoes a test's changes to tuning at its end.
func keepTuning(t testing.TB) {
	before := tuning
	t.Cleanup(func() { tuning = before })
}

func TestSmallForestsAreTheCPUs(t *testing.T) {
	keepTuning(t)
	tuning.pieceRows, tuning.rowBytes, tuning.blockPlanes, tuning.batchRows = 300, 1<<20, 12, 2000
	for name, r := range map[string]recipe{
		"two classes": {Classes: 2, Features: 3},
		"regression":  {Features: 9, Depth: 7, MinRows: 2},
		"gini":        {Classes: 11, Features: 3, Depth: 7},
		"entropy":     {Classes: 5, Features: 2, Depth: 7, Entropy: true, Weighted: true, NoBootstrap: true},
	} {
		t.Run(name, func(t *testing.T) {
			r.Rows, r.Cols, r.Trees, r.Missing, r.Categories = 900, 9, 3, 0.1, true
			sets := 0
			for _, tree := range r.agree(gputest.GPU(t), t).trees {
				assert.Greater(t, len(tree.Nodes), 30)
				sets += len(tree.Sets)
			}
			assert.NotZero(t, sets)
		})
	}
}

func TestRandomForestsAgree(t *testing.T) {
	keepTuning(t)
	ctx := gputest.GPU(t)
	gputest.Check(t, 40, func(t *rapid.T) {
		oneOf := func(name string, values ...int) int { return rapid.SampledFrom(values).Draw(t, name) }
		flag := func(name string) bool { return rapid.Bool().Draw(t, name) }
		tuning.pieceRows, tuning.rowBytes = oneOf("piece", 8192, 257, 40), oneOf("row bytes", 1<<20, 64)
		tuning.blockPlanes, tuning.batchRows = oneOf("planes", 48, 1, 20), oneOf("batch", 1<<20, 1)
		r := recipe{
			Seed: rapid.Uint64().Draw(t, "seed"), Rows: oneOf("rows", 700, 150, 33, 1100, 32, 2, 1), Cols: oneOf("cols", 5, 1, 12, 35),
			Trees: oneOf("trees", 1, 3), Classes: oneOf("classes", 0, 2, 3, 40), Entropy: flag("entropy"),
			Depth: oneOf("depth", 0, 6, 1), MinRows: oneOf("min rows", 1, 1, 3, 40), MinWeight: int64(oneOf("min weight", 1, 1, 5, 1<<24)),
			MinDecrease: float64(oneOf("min decrease", 0, 0, 1)), Missing: float64(oneOf("missing", 0, 1, 9)) / 10,
			Constant: float64(oneOf("constant", 0, 8)) / 10, Categories: flag("categories"), Weighted: flag("weighted"),
			NoBootstrap: flag("no bootstrap"), Shared: flag("shared"),
		}
		r.Features = min(oneOf("features", 2, 1, 5, 11), r.Cols)
		r.agree(ctx, t)
	})
}

func TestThousandsOfClassesFitTheLeastSharedMemory(t *testing.T) {
	machine := standin.Ordinary
	machine.Devices = []standin.Device{{Memory: 1 << 30, Capability: 75}}
	gputest.StandIn(t, machine)
	recipe{Rows: 60, Cols: 8, Classes: 4000, Features: 8, Depth: 3, Trees: 1}.agree(gputest.GPU(t), t)
}

// fullSize are the shapes of problem that must be fast.
var fullSize = []struct {
	name string
	recipe
}{
	{"depth16", recipe{Rows: 1e6, Cols: 28, Classes: 2, Features: 5, Depth: 16, Trees: 100}},
	{"deep", recipe{Rows: 1e6, Cols: 28, Classes: 2, Features: 5, Trees: 100}},
	{"entropy", recipe{Rows: 1e6, Cols: 28, Classes: 2, Features: 5, Depth: 16, Trees: 100, Entropy: true}},
	{"table", recipe{Rows: 1e6, Cols: 28, Classes: 2, Features: 5, Depth: 16, Trees: 100, MinRows: 5, Missing: 0.1, Categories: true, Weighted: true}},
	{"regression16", recipe{Rows: 1e6, Cols: 28, Features: 28, Depth: 16, Trees: 100}},
	{"regression", recipe{Rows: 1e6, Cols: 28, Features: 28, Trees: 50}},
	{"classes10", recipe{Rows: 1e6, Cols: 28, Classes: 10, Features: 5, Depth: 16, Trees: 100}},
	{"classes100", recipe{Rows: 2e5, Cols: 768, Classes: 100, Features: 27, Trees: 100}},
	{"classes1000", recipe{Rows: 2e5, Cols: 100, Classes: 1000, Features: 10, Trees: 50}},
	{"wide", recipe{Rows: 2e5, Cols: 768, Classes: 2, Features: 27, Trees: 100}},
	{"tall", recipe{Rows: 1e7, Cols: 28, Classes: 2, Features: 5, Depth: 12, Trees: 10}},
	{"tiny", recipe{Rows: 5000, Cols: 20, Classes: 2, Features: 4, Trees: 1000}},
}

func TestLargeForestsAreTheCPUs(t *testing.T) {
	gputest.RequireReal(t)
	for _, c := range fullSize {
		t.Run(c.name, func(t *testing.T) {
			c.Rows, c.Trees = min(c.Rows, 3e7/c.Cols, 3e5), max(c.Trees/12, 2)
			c.agree(gputest.GPU(t), t)
		})
	}
}

func TestLimitedMemoryGivesTheSameTrees(t *testing.T) {
	r := recipe{Rows: 1500, Cols: 40, Classes: 3, Features: 2, Depth: 3, Trees: 5}
	for limit, streamed := range map[int]bool{500 << 10: false, 350 << 10: true} {
		t.Run(fmt.Sprint(limit), func(t *testing.T) {
			var usage gpu.Usage
			r.agree(gpu.WithUsage(memres.WithResource(gputest.GPU(t), memres.Limit(memres.Default(), limit)), &usage), t)
			assert.Equal(t, streamed, usage.Streamed)
		})
	}
}

// grow grows a recipe's trees on the GPU.
func grow(ctx context.Context, r recipe, host matrix.Host, p *ops.ForestProblem, report func(int)) error {
	return kerneltest.InSession(ctx, func(s *gpu.Session) error {
		return Run(s, matrix.OnHost(host), func(f ops.Forest) error {
			if err := f.Bin(p.Features, 0); err != nil {
				return err
			}
			_, err := f.Grow(p, 0, r.Trees, report)
			return err
		})
	})
}

func TestFailuresNameTheirCause(t *testing.T) {
	keepTuning(t)
	tuning.batchRows = 1
	r := recipe{Rows: 50, Cols: 3, Classes: 2, Features: 2, Trees: 100}
	host, p := r.draw()

	ctx, cancel := context.WithCancel(gputest.GPU(t))
	defer cancel()
	reported := 0
	require.ErrorIs(t, grow(ctx, r, host, p, func(trees int) { reported += trees; cancel() }), context.Canceled)
	assert.Equal(t, 1, reported)

	tight := memres.WithResource(gputest.GPU(t), memres.Limit(memres.Default(), 4<<10))
	require.ErrorIs(t, grow(tight, r, host, p, func(int) {}), memres.ErrOutOfMemory)

	p.Classes = 50_000
	err := grow(gputest.GPU(t), r, host, p, func(int) {})
	require.ErrorIs(t, err, memres.ErrOutOfMemory)
	require.ErrorContains(t, err, "50000 classes")

	var bad *data.ValueError
	require.ErrorAs(t, grow(gputest.GPU(t), r, matrix.HostOf(1, 3, 3, []float64{0, math.Inf(1), 0}), p, func(int) {}), &bad)
	assert.Equal(t, 1, bad.Col)
}
