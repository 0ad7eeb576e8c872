package boosting

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/split"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// naive is the definition of the operation, a row at a time.
type naive struct {
	ops.BoostingProblem
	x      matrix.Host
	scores []float32
	nodes  []int
}

func newNaive(random *rand.Rand, rows, cols int, loss ops.TreeLoss, weighted bool) *naive {
	n, values := &naive{BoostingProblem: ops.BoostingProblem{Loss: loss, Quantile: 0.3, Base: []float32{0.5}, Scored: true}}, make([]float32, rows*cols)
	if loss == ops.MultinomialLoss {
		n.Base = []float32{0.5, 0, -1}
	}
	for col := range cols {
		edges := make([]float64, []int{254, 5, 0, 251}[col%4])
		for i := range edges {
			edges[i] = float64(i) / float64(len(edges))
		}
		n.Features = append(n.Features, ops.Binned{TreeInput: ops.TreeInput{Col: col}, Edges: edges})
	}
	for i := range values {
		if values[i] = random.Float32(); random.IntN(9) == 0 {
			values[i] = float32(math.NaN())
		}
		if col := i % cols; col >= panelFeatures && random.IntN(12) > 0 { // later panels are sparse
			values[i] = []float32{0, 0.5, float32(math.NaN())}[col%3]
		}
	}
	for range rows {
		if n.Targets = append(n.Targets, float32(random.IntN(max(2, len(n.Base))))); weighted {
			n.Weights = append(n.Weights, random.Float32()*[]float32{0, -1, 1, 1}[random.IntN(4)])
		}
	}
	for _, base := range n.Base {
		n.scores = append(n.scores, slices.Repeat([]float32{base}, rows)...)
	}
	n.x, n.nodes = matrix.HostOf(rows, cols, cols, values), make([]int, rows)
	return n
}

func (n *naive) bin(row, f int) uint8 { return n.Features[f].Bin(n.x.At(row, f), row) }

func (n *naive) weighted(row, output int) (gradient, hessian, loss, weight float32) {
	if weight = 1; n.Weights != nil {
		weight = n.Weights[row]
	}
	if rows, class := n.x.Rows, int(n.Targets[row]); n.Loss == ops.MultinomialLoss {
		greatest, total := softmax(n.scores[row:], rows, len(n.Base))
		gradient, hessian = multinomial(n.scores[output*rows+row], greatest, total, class == output)
		loss = multinomialLoss(n.scores[class*rows+row], greatest, total)
	} else {
		gradient, hessian, loss = derivatives(n.Loss, n.Quantile, n.Targets[row], n.scores[row], true)
	}
	return float32(gradient * weight), float32(hessian * weight), float32(loss * max(weight, -weight)), weight
}

func (n *naive) stats() ops.GradientStats {
	stats := ops.GradientStats{Gradient: make([]float32, len(n.Base)), Hessian: make([]float32, len(n.Base))}
	for row := range n.nodes {
		if _, _, loss, weight := n.weighted(row, 0); weight < 0 {
			stats.Validation.Add(loss)
		} else if weight > 0 {
			stats.Training.Add(loss)
			for k := range n.Base {
				gradient, hessian, _, _ := n.weighted(row, k)
				stats.Gradient[k], stats.Hessian[k] = max(stats.Gradient[k], gradient, -gradient), max(stats.Hessian[k], hessian)
			}
		}
	}
	return stats
}

func (n *naive) histograms(r *ops.Round) []int64 {
	sums := make([]int64, len(r.Builds)*len(n.Features)*split.FeatureSize)
	for row := range n.nodes {
		for _, m := range r.Moves {
			if n.nodes[row] == m.Node {
				if n.nodes[row] = m.Child; !m.Left.Has(n.bin(row, m.Feature)) {
					n.nodes[row]++
				}
			}
		}
		build := slices.IndexFunc(r.Builds, func(b ops.Build) bool { return b.Node == n.nodes[row] })
		if gradient, hessian, _, weight := n.weighted(row, r.Output); weight > 0 && build >= 0 {
			g, h := ops.Quantize(gradient, hessian, r.GradientScale, r.HessianScale)
			for f := range n.Features {
				for plane, v := range []int32{1, h, g} {
					sums[(build*len(n.Features)+f)*split.FeatureSize+plane*ops.HistogramBins+int(n.bin(row, f))] += int64(v)
				}
			}
		}
	}
	return sums
}

// compare grows two trees with random splits, one of which sends every row the same way.
func compare(t *testing.T, rows, cols int, loss ops.TreeLoss, weighted bool) {
	random := rand.New(rand.NewPCG(uint64(rows), uint64(loss)))
	n := newNaive(random, rows, cols, loss, weighted)
	b, err := Open(t.Context(), matrix.OnHost(n.x))
	require.NoError(t, err)
	_, err = b.Start(&n.BoostingProblem)
	require.NoError(t, err)
	for panel, frequent := range b.(*booster).frequent {
		require.Equal(t, panel > 0, frequent != nil)
	}
	for tree := range 2 {
		stats, err := b.Gradients()
		require.NoError(t, err)
		require.Equal(t, n.stats(), stats)
		k := (tree + 1) % len(n.Base)
		r, nodes := &ops.Round{Output: k, GradientScale: ops.ScaleFor(stats.Gradient[k]), HessianScale: ops.ScaleFor(stats.Hessian[k])}, 1
		for _, leaves := range [][]int{nil, {0}, {2, 1}, {6}} {
			if r.Moves, r.Builds = nil, nil; leaves == nil {
				r.Builds = []ops.Build{{}}
			}
			for _, leaf := range leaves {
				left := ops.BinSet{random.Uint64(), random.Uint64(), random.Uint64(), random.Uint64()}
				if leaf == 6 {
					left = ops.BinSet{}
				}
				r.Moves = append(r.Moves, ops.Move{Node: leaf, Feature: random.IntN(cols), Left: left, Child: nodes})
				r.Builds, nodes = append(r.Builds, ops.Build{Node: nodes + leaf%2}), nodes+2
			}
			got, err := b.Histograms(r)
			require.NoError(t, err)
			require.True(t, slices.Equal(n.histograms(r), got), "tree %d, leaves %v", tree, leaves)
		}
		values := []float32{9, 9, 9, -0.3, 100, 0.01, 9, 9, -7.7}
		require.NoError(t, b.Update(k, values))
		for row, node := range n.nodes {
			n.scores[k*rows+row] += values[node]
		}
		clear(n.nodes)
	}
}

func TestEachLossGivesTheSumsOfItsDefinition(t *testing.T) {
	for loss := range ops.MultinomialLoss + 1 {
		t.Run(fmt.Sprint(loss), func(t *testing.T) {
			compare(t, 1037, 3, loss, true)
			compare(t, 7, 1, loss, false)
		})
	}
}

func TestTilesPanelsAndCoresChangeNoSum(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for _, cores := range []int{1, 5} {
		runtime.GOMAXPROCS(cores)
		compare(t, 4500, 2*panelFeatures+21, ops.BinomialLoss, false)
		compare(t, 40_003, 2, ops.MultinomialLoss, true)
	}
}

func TestMoreRowsThanACellHolds(t *testing.T) {
	const rows = 1<<20 + 5
	b, err := Open(t.Context(), matrix.OnHost(matrix.HostOf(rows, 1, 1, make([]float32, rows))))
	require.NoError(t, err)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	_, err = b.Start(&ops.BoostingProblem{Features: []ops.Binned{{}}, Base: []float32{1}, Targets: make([]float32, rows)})
	require.NoError(t, err)
	_, err = b.Gradients()
	require.NoError(t, err)
	splits, err := b.Splits(&ops.Round{GradientScale: 1 << 24, HessianScale: 1 << 24, Rule: ops.SplitRule{MinRows: 1, MinWeight: 1},
		Builds: []ops.Build{{Parent: ops.NoSlot}}, Searches: []ops.Search{{Bounds: ops.Unbounded}}})
	require.NoError(t, err)
	assert.Equal(t, []ops.Split{{Feature: ops.NoFeature, Total: ops.Totals{Rows: rows, Weight: rows << 24, Sum: -rows << 24}}}, splits)
}

// The sums above keep only a gradient's leading bits.
func TestVectorsGiveTheBitsOfTheDefinition(t *testing.T) {
	random, s := rand.New(rand.NewPCG(5, 6)), new(block)
	targets, scores := make([]float32, gradientRows), make([]float32, 2*gradientRows)
	for scale := 0.0; scale < 300; scale = 2*scale + 0.01 {
		for i := range scores {
			targets[i/2], scores[i] = float32(random.IntN(2)), float32(scale*random.NormFloat64())
		}
		s.oneOutput(&ops.BoostingProblem{Loss: ops.BinomialLoss, Scored: true}, targets, scores)
		for i, target := range targets {
			gradient, hessian, loss := binomial(target, scores[i], true)
			require.Equal(t, [3]float32{gradient, hessian, loss}, [3]float32{s.gradients[i], s.hessians[i], s.losses[i]})
		}
		s.softmax(targets, scores, gradientRows, 2, false)
		s.oneClass(targets, scores[gradientRows:], 1)
		for i, target := range targets {
			greatest, total := softmax(scores[i:], gradientRows, 2)
			gradient, hessian := multinomial(scores[gradientRows+i], greatest, total, target == 1)
			require.Equal(t, [2]float32{gradient, hessian}, [2]float32{s.gradients[i], s.hessians[i]})
		}
	}
}
