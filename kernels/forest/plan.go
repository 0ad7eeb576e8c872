package forest

import (
	"fmt"

	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/num/split"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
	"github.com/gpuaccel/gpuaccel/kernels/internal/launch"
	"github.com/gpuaccel/gpuaccel/memres"
)

// tuning changes the time, and never a tree.
var tuning = struct {
	pieceRows   int // the most that a block sums, if global histograms can be afforded
	rowBytes    int // what those may take for each row of a large node, or else a byte for each feature
	blockPlanes int // of histograms, in a block's shared memory
	batchRows   int // over all its trees: enough to fill the device, and few enough for the host to keep pace
	batchVisits int // rows times features in a level, which bounds a launch's time
}{pieceRows: 8192, rowBytes: 64, blockPlanes: 48, batchRows: 25 << 20, batchVisits: 1 << 32}

// These are those of the CUDA sources.
const (
	smallRows, chunkRows   = 32, 256
	maxGroup, subtreeWarps = 8, 4
	valueWord              = 2
	staticSharedBytes      = 5 << 10 // at most
)

// kernels are those of one criterion.
type kernels struct {
	sum        func(*gpu.Session, cuda.Grid, forestSumArgs)
	closeNodes func(*gpu.Session, cuda.Grid, forestCloseArgs)
	subtrees   func(*gpu.Session, cuda.Grid, forestSubtreesArgs)
}

// plan is a problem on the device, and how its nodes are searched.
type plan struct {
	kernels
	s         *gpu.Session
	forest    forestParam
	sample    sampleParam
	block     cuda.Grid // of the kernels that sum histograms, but for its number of blocks
	byClasses bool      // whether leaves list their classes
	uploads   []cuda.Ptr
}

func newPlan(s *gpu.Session, p *ops.ForestProblem) (*plan, error) {
	// No side of a split has 2^31 rows or that much weight, so greater limits need not reach the kernels' 32 bits.
	minRows := min(p.MinRows, 1<<31)
	pl := &plan{s: s, byClasses: p.Classes > 2, forest: forestParam{
		Features: len(p.Features), MaxFeatures: p.MaxFeatures, Classes: p.Classes, MaxDepth: p.MaxDepth,
		MinSplitRows: max(p.MinSplitRows, 2*minRows), MinRows: minRows, MinWeight: int(min(p.MinWeight, 1<<31)),
		MinDecrease: p.MinDecrease, Smoothing: p.Smoothing, FirstValuePlane: 1 + launch.Flag(minRows > 1), ValuePlanes: p.Classes,
	}}
	f, leastTile := &pl.forest, 1
	switch {
	case p.Criterion == ops.SquaredError:
		pl.kernels = kernels{launchForestSumSquaredError, launchForestCloseSquaredError, launchForestSubtreesSquaredError}
		f.ValuePlanes, leastTile = 2, 2
	case p.Criterion == ops.Entropy:
		pl.kernels = kernels{launchForestSumEntropy, launchForestCloseEntropy, launchForestSubtreesEntropy}
	case p.Classes == 2:
		pl.kernels, f.ValuePlanes = kernels{launchForestSumTwoClasses, launchForestCloseTwoClasses, launchForestSubtreesTwoClasses}, 1
	default:
		pl.kernels = kernels{launchForestSumGini, launchForestCloseGini, launchForestSubtreesGini}
	}
	if err := pl.layOut(leastTile); err != nil {
		return nil, err
	}
	pl.upload(p)
	return pl, nil
}

// layOut divides a node's features into even groups, and its planes of values into even tiles, so that they fit in shared memory.
func (pl *plan) layOut(leastTile int) error {
	const planeBytes = 4 * ops.HistogramBins
	f, room := &pl.forest, pl.s.Device().MaxSharedBytes-staticSharedBytes
	group := evenly(f.MaxFeatures, maxGroup)
	for most := max(tuning.blockPlanes/group-f.FirstValuePlane, leastTile); ; most-- {
		if most < leastTile || f.ValuePlanes > 1<<16 {
			return fmt.Errorf("%w: a block's shared memory has no room for %d classes", memres.ErrOutOfMemory, f.Classes)
		}
		f.TilePlanes = evenly(f.ValuePlanes, most)
		// The layout is that of BlockSums.
		planes, tiles := group*((f.FirstValuePlane+f.TilePlanes)*planeBytes+16), parallel.CeilDiv(f.ValuePlanes, f.TilePlanes)
		bytes := planes + 4*(valueWord+f.ValuePlanes) + 4*tiles + 2*f.Classes
		if pl.block = (cuda.Grid{Threads: group * launch.WarpThreads, SharedBytes: bytes}); bytes <= room {
			break
		}
	}
	f.HistogramWords = valueWord + f.ValuePlanes + f.MaxFeatures*(f.FirstValuePlane+f.ValuePlanes)*ops.HistogramBins
	f.PieceRows, f.LargeRows = tuning.pieceRows, max(tuning.pieceRows, 4*f.HistogramWords/max(tuning.rowBytes, f.MaxFeatures))
	return nil
}

// evenly returns the least size of a part that divides n into as few parts as the size most does.
func evenly(n, most int) int { return parallel.CeilDiv(n, parallel.CeilDiv(n, most)) }

func (pl *plan) upload(p *ops.ForestProblem) {
	pl.sample = sampleParam{Seed: p.Seed, Rows: p.Rows, Draws: p.Draws, TreeEntries: p.Rows, Labels: put(pl, p.Labels), Targets: put(pl, p.Targets)}
	if p.Draws > 0 {
		pl.sample.Aliases, pl.sample.TreeEntries = put(pl, p.Aliases), min(p.Rows, p.Draws)
	} else {
		pl.sample.Weights = put(pl, p.Weights)
	}
	if p.Criterion == ops.Entropy {
		pl.forest.XLogX, pl.forest.XLogXCount = put(pl, split.XLogXTable()), len(split.XLogXTable())
	}
	var subsets []subsetsParam
	for feature, rows := range p.SubsetRows {
		if rows == 0 {
			continue
		}
		if subsets == nil {
			subsets = make([]subsetsParam, len(p.Features))
		}
		subsets[feature] = subsetsParam{Rows: rows, Bins: len(p.Features[feature].Edges) + 1}
	}
	pl.forest.Subsets = put(pl, subsets)
}

// put uploads values for as long as the plan lasts. It returns zero if there are none.
func put[T any](pl *plan, values []T) cuda.Ptr {
	if len(values) == 0 {
		return 0
	}
	pl.uploads = append(pl.uploads, gpu.Put(pl.s, values))
	return pl.uploads[len(pl.uploads)-1]
}

func (pl *plan) free() { pl.s.Free(pl.uploads...) }

func (pl *plan) blocks(count uint64) cuda.Grid {
	grid := pl.block
	grid.Blocks = int(count)
	return grid
}
