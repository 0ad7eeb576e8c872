package boost

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/ensemble/internal/binning"
	"github.com/gpuaccel/gpuaccel/fallback/boosting"
	"github.com/gpuaccel/gpuaccel/internal/backend/ranks"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// limited is the CPU's operation with other limits. It checks and counts the rounds.
type limited struct {
	ops.Boosting
	t                  require.TestingT
	slots, speculation int
	rounds, moves      int
}

func (l *limited) Start(p *ops.BoostingProblem) (int, error) {
	slots, err := l.Boosting.Start(p)
	l.slots = min(l.slots, slots)
	return l.slots, err
}

func (l *limited) Speculation() int { return l.speculation }

func (l *limited) Splits(r *ops.Round) ([]ops.Split, error) {
	l.rounds, l.moves = l.rounds+1, l.moves+len(r.Moves)
	require.LessOrEqual(l.t, max(len(r.Moves), len(r.Builds)), ops.MaxBuilds)
	written := map[int]bool{}
	for _, b := range r.Builds {
		require.False(l.t, written[b.Slot] || written[b.Parent] || b.Slot == b.Parent || max(b.Slot, b.Parent) >= l.slots, "a round's builds clash: %v", r.Builds)
		written[b.Slot], written[b.Parent] = true, b.Parent != ops.NoSlot
	}
	return l.Boosting.Splits(r)
}

// fit boosts on rows of few values, so that many gains tie if the loss is absolute.
func fit(t *testing.T, p Problem, loss ops.TreeLoss, l *limited) Result {
	random, values, y := rand.New(rand.NewPCG(p.Seed, 0)), make([]float64, p.Rows*p.Cols), make([]float64, p.Rows)
	for i := range values {
		values[i] = float64(random.IntN(16))
		y[i/p.Cols] += math.Sin(values[i]*float64(1+i%p.Cols)/5) + random.Float64()/2
	}
	x, err := data.FromSlice(p.Rows, p.Cols, values)
	require.NoError(t, err)
	p.Targets, err = OfNumbers(t.Context(), ranks.Alone(x), y, nil, loss, 0, Holdout{})
	require.NoError(t, err)
	l.Boosting, err = boosting.Open(t.Context(), matrix.Of(x))
	require.NoError(t, err)
	features, err := binning.Choose(t.Context(), l, binning.Problem{Input: ranks.Alone(x), MaxBins: ops.MissingBin, Targets: p.Values})
	require.NoError(t, err)
	features[0].Monotone = int(p.Seed % 2)
	p.LearningRate, p.Report = 0.3, func(int) {}
	r, err := p.Solve(t.Context(), l, features)
	require.NoError(t, err)
	require.NoError(t, r.Ensemble.Check(p.Cols))
	return r
}

func TestTreesDoNotDependOnSlotsOrSpeculation(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		p := Problem{
			Rows: rapid.IntRange(1, 200).Draw(rt, "rows"), Cols: 3, MaxIter: 2, MinRows: rapid.IntRange(1, 8).Draw(rt, "least rows"),
			MaxLeaves: rapid.SampledFrom([]int{2, 3, 7, 16, 31, Unlimited}).Draw(rt, "leaves"), MaxDepth: rapid.SampledFrom([]int{Unlimited, 1, 4, 6}).Draw(rt, "depth"),
			Columns: Columns{Fraction: rapid.SampledFrom([]float64{1, 0.5}).Draw(rt, "columns")}, Seed: rapid.Uint64().Draw(rt, "seed"),
		}
		loss := rapid.SampledFrom([]ops.TreeLoss{ops.SquaredLoss, ops.AbsoluteLoss}).Draw(rt, "loss")
		cautious := &limited{t: rt, slots: math.MaxInt}
		want := fit(t, p, loss, cautious)
		other := &limited{
			t: rt, slots: rapid.SampledFrom([]int{math.MaxInt, 2, 3, 9}).Draw(rt, "slots"), speculation: rapid.SampledFrom([]int{math.MaxInt, 0, 40}).Draw(rt, "speculation"),
		}
		require.Equal(rt, want, fit(t, p, loss, other))
		splits := 0
		for _, tree := range want.Ensemble.Trees {
			require.LessOrEqual(rt, len(tree.Values), p.MaxLeaves)
			splits += len(tree.Values) - 1
		}
		require.Equal(rt, splits, cautious.moves, "without speculation, no split is made in vain")
	})
}

func TestAnEagerTreeTakesARoundForEachLevel(t *testing.T) {
	p := Problem{Rows: 3000, Cols: 5, MaxIter: 4, MinRows: 20, MaxLeaves: 31, MaxDepth: 8, Columns: Columns{Fraction: 1}}
	eager := &limited{t: t, slots: math.MaxInt, speculation: math.MaxInt}
	r := fit(t, p, ops.SquaredLoss, eager)
	assert.Len(t, r.Ensemble.Trees[3].Values, 31)
	assert.LessOrEqual(t, eager.rounds, p.MaxIter*(1+p.MaxDepth))
}

func TestATreeMayHaveMoreLeavesThanARoundHasRoomFor(t *testing.T) {
	for _, leaves := range []int{2500, Unlimited} {
		p := Problem{Rows: 8000, Cols: 4, MaxIter: 1, MinRows: 1, MaxLeaves: leaves, MaxDepth: Unlimited, Columns: Columns{Fraction: 1}}
		want := fit(t, p, ops.AbsoluteLoss, &limited{t: t, slots: 40})
		assert.Greater(t, len(want.Ensemble.Trees[0].Values), ops.MaxPrefixes)
		assert.Equal(t, want, fit(t, p, ops.AbsoluteLoss, &limited{t: t, slots: math.MaxInt, speculation: math.MaxInt}))
	}
}
