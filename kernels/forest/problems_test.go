package forest

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/stretchr/testify/require"

	cpu "github.com/gpuaccel/gpuaccel/fallback/forest"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
	"github.com/gpuaccel/gpuaccel/kernels/internal/kerneltest"
)

// recipe describes a random problem.
type recipe struct {
	Seed                              uint64
	Rows, Cols, Trees                 int
	Classes                           int // 0 for regression
	Entropy                           bool
	Features, Depth, MinRows          int
	MinWeight                         int64
	MinDecrease                       float64
	Missing                           float64 // the share of the values in every other column
	Constant                          float64 // the share of the columns that are constant
	Categories, Weighted, NoBootstrap bool
	Shared                            bool // the problem carries the bins, as it does for several devices
}

// binsOf returns how many bins a column has.
func (r recipe) binsOf(col int) int { return [...]int{255, 255, 40, 255, 3, 255, 255, 255}[col%8] }

// draw returns rows whose values are their own bins, with targets that depend on several columns and on noise.
func (r recipe) draw() (matrix.Host, *ops.ForestProblem) {
	random := rand.New(rand.NewPCG(r.Seed, 0))
	p := &ops.ForestProblem{
		Features: make([]ops.Binned, r.Cols), Rows: r.Rows, Seed: r.Seed, Classes: r.Classes, Unit: 1, Draws: r.Rows,
		MaxDepth: r.Depth, MaxFeatures: r.Features, MinSplitRows: 2, MinRows: max(r.MinRows, 1), MinWeight: max(r.MinWeight, 1),
		MinDecrease: r.MinDecrease, SubsetRows: make([]int, r.Cols), Smoothing: 2,
	}
	if r.Depth == 0 {
		p.MaxDepth = math.MaxInt
	}
	constant := make([]bool, r.Cols)
	for col := range p.Features {
		p.Features[col].Col, constant[col] = col, random.Float64() < r.Constant
		for bin := range r.binsOf(col) - 1 {
			p.Features[col].Edges = append(p.Features[col].Edges, float64(bin)+0.5)
		}
		if r.Categories && col%4 != 1 {
			p.SubsetRows[col] = ops.MinSubsetRows + col
		}
	}
	values, signals := make([]float32, r.Rows*r.Cols), make([]float64, r.Rows)
	_ = parallel.Blocks(context.Background(), parallel.Workers(), r.Rows, 1<<14, func(_, start, end int) {
		random := rand.New(rand.NewPCG(r.Seed, uint64(start+1)))
		for row := start; row < end; row++ {
			signals[row] = r.drawRow(random, values[row*r.Cols:][:r.Cols], constant)
		}
	})
	r.setTargets(p, signals)
	r.setWeights(p, random)
	return matrix.HostOf(r.Rows, r.Cols, r.Cols, values), p
}

func (r recipe) drawRow(random *rand.Rand, x []float32, constant []bool) float64 {
	signal, previous := random.NormFloat64(), 1.
	for col := range x {
		u := random.Float64()
		if col < 16 {
			signal, previous = signal+math.Sin(float64(2+col%3*2)*(u-0.5)*previous)*0.8, 2*u
		}
		switch {
		case constant[col]:
		case col%2 == 0 && random.Float64() < r.Missing*2*u:
			x[col] = float32(math.NaN())
		default:
			x[col] = float32(int(u * float64(r.binsOf(col))))
		}
	}
	return signal
}

func (r recipe) setTargets(p *ops.ForestProblem, signals []float64) {
	for _, signal := range signals {
		if r.Classes == 0 {
			p.Targets = append(p.Targets, int64(signal*16)*(1<<27+1)) // with ties, and carries between the halves of a sum
		} else {
			p.Labels = append(p.Labels, int32(min(int(float64(r.Classes)/(1+math.Exp(-signal))), r.Classes-1)))
		}
	}
	switch {
	case r.Classes > 0 && r.Entropy:
		p.Criterion = ops.Entropy
	case r.Classes > 0:
		p.Criterion = ops.Gini
	}
}

func (r recipe) setWeights(p *ops.ForestProblem, random *rand.Rand) {
	if r.NoBootstrap {
		p.Draws = 0
	}
	if !r.Weighted {
		return
	}
	heaviest := int32((1<<31 - 1) / r.Rows)
	if r.Classes == 0 {
		heaviest = max(heaviest>>6, 2) // so that the sums of targets stay under 2^62
	}
	for row := range r.Rows {
		if r.NoBootstrap {
			p.Weights = append(p.Weights, random.Int32N(heaviest)*int32(min(row%9, 1)))
		} else {
			p.Aliases = append(p.Aliases, ops.Alias{Keep: random.Uint32(), Other: random.Int32N(int32(1 + row/8))})
		}
	}
	if r.NoBootstrap {
		p.Weights[0] = 1
	} else {
		p.Draws = 1 + random.IntN(2*r.Rows)
	}
}

const firstTree = 3

// result is what a back end makes of a problem.
type result struct {
	bins  []uint8
	trees []ops.ForestTree
}

func (r recipe) solve(t require.TestingT, f ops.Forest, p ops.ForestProblem) (out result, err error) {
	if err := f.Bin(p.Features, 0); err != nil {
		return out, err
	}
	if out.bins, err = f.Bins(); err != nil {
		return out, err
	}
	if r.Shared {
		p.Bins = slices.Clone(out.bins)
		slices.Reverse(p.Bins[:r.Cols]) // so that they are not the back end's own
		for col, bin := range p.Bins[:r.Cols] {
			p.Bins[col] = bin % uint8(r.binsOf(col))
		}
	}
	reported := 0
	if out.trees, err = f.Grow(&p, firstTree, r.Trees, func(trees int) { reported += trees }); err == nil {
		require.Equal(t, r.Trees, reported)
	}
	return out, err
}

// agree requires that the GPU's bins and trees are the CPU's, and returns them.
func (r recipe) agree(ctx context.Context, t require.TestingT) result {
	host, p := r.draw()
	onCPU, err := cpu.Open(ctx, matrix.OnHost(host))
	require.NoError(t, err)
	want, err := r.solve(t, onCPU, *p)
	require.NoError(t, err)

	var got result
	require.NoError(t, kerneltest.InSession(ctx, func(s *gpu.Session) error {
		return Run(s, matrix.OnHost(host), func(f ops.Forest) (err error) {
			got, err = r.solve(t, f, *p)
			return err
		})
	}))
	require.True(t, slices.Equal(want.bins, got.bins), "the bins differ")
	require.Len(t, got.trees, r.Trees)
	for i, tree := range want.trees {
		for n, node := range tree.Nodes { // the first difference is easier to read than all of them
			if got.trees[i].Nodes[n] != node {
				require.Equal(t, node, got.trees[i].Nodes[n], "node %d of tree %d, with weight %v", n, i, tree.Covers[n])
			}
		}
		require.Equal(t, tree, got.trees[i])
	}
	return got
}
