package boosting_test

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/num/split"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// script is a random problem, and a sequence of calls that uses every part of ops.Boosting.
type script struct {
	seed                          uint64
	rows, cols, trees, depth      int
	loss                          ops.TreeLoss
	weighted, float64, histograms bool
}

func edges(count int, first, step float64) (list []float64) {
	for i := range count {
		list = append(list, first+float64(i)*step)
	}
	return list
}

// feature returns one of five kinds of feature, and how to draw its values.
func feature(random *rand.Rand, col int) (f ops.Binned, draw func() float64) {
	f.Col = col
	orMissing := func(draw func() float64) func() float64 {
		return func() float64 { return []float64{math.NaN(), draw()}[min(random.IntN(8), 1)] }
	}
	switch col % 5 {
	case 0:
		f.Edges, draw = edges(ops.MissingBin-1, -2.5, 0.02), random.NormFloat64
	case 1: // values on the edges, which float32 rounds to either side
		f.Edges, f.Monotone = edges(3, 0, 0.1), 1-2*random.IntN(2)
		draw = orMissing(func() float64 { return float64(random.IntN(4)) * 0.1 })
	case 2: // common and rare categories, and codes that are none
		count := 2 + random.IntN(ops.MissingBin-1)
		f.Categorical, f.Lookup, f.Edges = true, edges(count, 0, 1), edges(count-1, 0.5, 1)
		draw = orMissing(func() float64 { return math.Floor(math.Pow(float64(count+2), random.Float64())) - 2 })
	case 3:
		f.Lookup, f.Edges, f.Folds = edges(300, 0, 1), edges(100, 0, 3), [][]float64{edges(300, 0, 1), edges(300, 300, -1), edges(300, 50, 0.5)}
		draw = func() float64 { return float64(random.IntN(620)) / 2 }
	default:
		f.Edges, draw = edges(40, 0.1, 0.1), orMissing(random.ExpFloat64)
	}
	return f, draw
}

func (s script) problem(t *testing.T) (*data.Matrix, *ops.BoostingProblem) {
	random, values := rand.New(rand.NewPCG(s.seed, 1)), make([]float64, s.rows*s.cols)
	p := &ops.BoostingProblem{FirstRow: 77, Loss: s.loss, Quantile: 0.3, Base: []float32{0.25}, Scored: true, Slots: max(ops.MinSlots, 1<<s.depth/2)}
	signal := make([]float64, s.rows)
	for col := range s.cols {
		f, draw := feature(random, col)
		p.Features = append(p.Features, f)
		for row := range s.rows {
			values[row*s.cols+col] = draw()
			signal[row] += math.Sin(float64(f.Bin(values[row*s.cols+col], row))) / float64(1+col/5)
		}
	}
	for _, y := range signal {
		switch y += random.NormFloat64(); s.loss {
		case ops.PoissonLoss, ops.GammaLoss:
			y = math.Exp(y / 2)
		case ops.BinomialLoss:
			y = min(max(math.Floor(y), 0), 1)
		case ops.MultinomialLoss:
			y, p.Base = min(max(math.Floor(y), 0), 2), []float32{0.25, 0, -1}
		}
		if p.Targets = append(p.Targets, float32(y)); s.weighted {
			p.Weights = append(p.Weights, random.Float32()*[]float32{0, -1, 1, 1, 1, 1}[random.IntN(6)])
		}
	}
	x, err := data.FromSlice(s.rows, s.cols, values)
	if !s.float64 {
		narrow := make([]float32, len(values))
		for i, v := range values {
			narrow[i] = float32(v)
		}
		x, err = data.FromSlice(s.rows, s.cols, narrow)
	}
	require.NoError(t, err)
	return x, p
}

// player carries out a script on one back end, and keeps its answers.
type player struct {
	script
	b        ops.Boosting
	random   *rand.Rand
	searcher *split.Searcher
	answers  []any
	err      error
}

func keep[T any](p *player, answer T, err error) T {
	if p.answers = append(p.answers, answer); p.err == nil {
		p.err = err
	}
	return answer
}

func (s script) play(b ops.Boosting, problem *ops.BoostingProblem) ([]any, error) {
	p := &player{script: s, b: b, random: rand.New(rand.NewPCG(s.seed, 2)), searcher: split.NewSearcher(problem.Features)}
	_, p.err = b.Start(problem)
	for tree := 0; tree <= s.trees && p.err == nil; tree++ {
		stats, err := b.Gradients()
		keep(p, ops.GradientStats{Gradient: slices.Clone(stats.Gradient), Hessian: slices.Clone(stats.Hessian), Training: stats.Training, Validation: stats.Validation}, err)
		for k := 0; k < len(problem.Base) && tree < s.trees && p.err == nil; k++ {
			p.growTree(&ops.Round{
				Output: k, GradientScale: ops.ScaleFor(stats.Gradient[k]), HessianScale: ops.ScaleFor(stats.Hessian[k]),
				Rule: ops.SplitRule{MinRows: 1 + p.random.Int64N(5), MinWeight: 1 << 20, L2: float64(tree << 22), Smoothing: 1e7, MinSupport: 4},
			})
		}
	}
	return p.answers, p.err
}

func (p *player) splits(r *ops.Round) []ops.Split {
	if !p.histograms {
		splits, err := p.b.Splits(r)
		return keep(p, append([]ops.Split{}, splits...), err)
	}
	sums, err := p.b.Histograms(r)
	if keep(p, append([]int64{}, sums...), err); err != nil {
		return nil
	}
	splits, err := p.searcher.Splits(context.Background(), r, sums)
	return keep(p, append([]ops.Split{}, splits...), err)
}

// search sometimes bounds the values, or allows only some features.
func (p *player) search(slot int) ops.Search {
	search := ops.Search{Slot: slot, Bounds: ops.Unbounded}
	switch p.random.IntN(4) {
	case 0:
		search.Bounds = ops.Bounds{Lower: -0.1, Upper: 0.2}
	case 1:
		for range (p.cols + 63) / 64 {
			search.Features = append(search.Features, p.random.Uint64())
		}
	}
	return search
}

// growTree splits a level in each round. It builds one child of each split, or both.
func (p *player) growTree(r *ops.Round) {
	r.Builds, r.Searches = []ops.Build{{Parent: ops.NoSlot}}, []ops.Search{{Bounds: ops.Unbounded}}
	leaves, nodes, slots := []int{0}, 1, 1
	for depth := 1; len(r.Moves)+len(r.Builds) > 0 && p.err == nil; depth++ {
		splits, searches, parents := p.splits(r), r.Searches, leaves
		r.Moves, r.Builds, r.Searches, leaves = nil, nil, nil, nil
		for i, found := range splits {
			if found.Feature == ops.NoFeature {
				continue
			}
			r.Moves = append(r.Moves, ops.Move{Node: parents[i], Feature: found.Feature, Left: found.Left, Child: nodes})
			if side, old := p.random.IntN(2), searches[i].Slot; depth < p.depth {
				if p.random.IntN(4) == 0 {
					r.Builds = append(r.Builds, ops.Build{Node: nodes + side, Slot: slots, Parent: ops.NoSlot}, ops.Build{Node: nodes + 1 - side, Slot: old, Parent: ops.NoSlot})
				} else {
					r.Builds = append(r.Builds, ops.Build{Node: nodes + side, Slot: slots, Parent: old})
				}
				r.Searches, leaves = append(r.Searches, p.search(slots), p.search(old)), append(leaves, nodes+side, nodes+1-side)
				slots++
			}
			nodes += 2
		}
	}
	values, groups := make([]float32, nodes), make([]int32, nodes)
	for i := range values {
		values[i], groups[i] = float32(p.random.NormFloat64()), int32(i%3-1)
	}
	if p.err == nil && r.Output == 0 && p.loss <= ops.QuantileLoss {
		for _, q := range []ops.ResidualQuery{{Prefixes: []uint32{0, 0}, Shift: 24}, {Prefixes: []uint32{0xbf, 0x40}, Shift: 16}} {
			q.Groups, q.WeightScale = groups, 1<<20
			sums, err := p.b.Residuals(&q)
			keep(p, slices.Clone(sums), err)
		}
	}
	if p.err == nil {
		p.err = p.b.Update(r.Output, values)
	}
}
