package ivf

import (
	"math"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
	"github.com/gpuaccel/gpuaccel/kernels/internal/launch"
)

// The constants of codes.cuh and scan.cu.
const (
	chunkCodes = 64
	tileSlots  = 32
	panelPairs = 64
)

// level is the layout of some lists: each list's members in order, padded to whole tiles.
type level struct {
	levelParam
	lists      *ops.Lists
	dim        int
	firstTiles []int32
	members    []int32 // of each slot
	maxTiles   int     // of any list
}

func newLevel(file *ops.InvertedFile, lists *ops.Lists, dim, bits int) level {
	l := level{lists: lists, dim: dim, firstTiles: make([]int32, len(lists.Sizes)+1)}
	l.levelParam = levelParam{Codes: codesParam{Chunks: dim / chunkCodes, Bits: bits}, Lists: len(lists.Sizes), IsInnerProduct: launch.Flag(file.Metric == ops.InnerProduct)}
	next := make([]int, l.Lists)
	for list, size := range lists.Sizes {
		tiles := parallel.CeilDiv(int(size), tileSlots)
		next[list], l.firstTiles[list+1], l.maxTiles = tileSlots*int(l.firstTiles[list]), l.firstTiles[list]+int32(tiles), max(l.maxTiles, tiles)
	}
	l.members = slices.Repeat([]int32{-1}, tileSlots*l.tiles())
	for member, list := range lists.Of {
		l.members[next[list]] = int32(member)
		next[list]++
	}
	return l
}

func (l *level) tiles() int { return int(l.firstTiles[l.Lists]) }

func (l *level) arrays() launch.Slab {
	slots := len(l.members)
	return launch.Slab{
		launch.Array(&l.Codes.Bytes, slots*l.dim/8*l.Codes.Bits), launch.Array(&l.Centers, 4*l.dim*l.Lists),
		launch.Array(&l.FirstTiles, 4*len(l.firstTiles)), launch.Array(&l.Members, 4*slots), launch.Array(&l.Terms, 8*slots),
	}
}

// scope is an ops.Scope on the device, with what bounds the scratch memory of a query.
type scope struct {
	*ops.Scope
	weights, allowed cuda.Ptr // the weights go by the slots of the lists' centres
	leastWeight      int      // of any list that has some
	tilesPerWeight   float64  // the most of any list
}

func (sc *scope) measure(x *Index, of *ops.Scope) {
	sc.Scope, sc.leastWeight = of, math.MaxUint32
	for list, weight := range of.Weights {
		if weight > 0 {
			sc.leastWeight = min(sc.leastWeight, int(weight))
			sc.tilesPerWeight = max(sc.tilesPerWeight, float64(x.fine.firstTiles[list+1]-x.fine.firstTiles[list])/float64(weight))
		}
	}
}

func (sc *scope) upload(s *gpu.Session, x *Index) {
	weights := make([]uint32, len(x.groups.members))
	for slot, list := range x.groups.members {
		if list >= 0 {
			weights[slot] = sc.Weights[list]
		}
	}
	s.Upload(sc.weights, gpu.Dense(weights))
	if sc.Allowed != nil {
		s.Upload(sc.allowed, gpu.Dense(sc.Allowed))
	}
}

// bounds returns the most lists and tiles that a query can probe: all but the last list weigh less than the budget together.
func (sc *scope) bounds(l *level, budget int) (probes, tiles int) {
	return min(l.Lists, (budget-1)/sc.leastWeight+1), min(l.tiles(), int(float64(budget)*sc.tilesPerWeight)+1+l.maxTiles)
}
