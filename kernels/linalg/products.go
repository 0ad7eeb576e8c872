package linalg

import (
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
	"github.com/gpuaccel/gpuaccel/kernels/internal/input"
	"github.com/gpuaccel/gpuaccel/kernels/internal/launch"
)

// products adds up A' W B and the column sums of W B, over blocks of rows. W is the diagonal matrix of the weights.
type products interface {
	add(a, b shiftedParam, weights input.WeightsParam)
	// take writes the product of A's column i and B's column j to out[j*stride+i], and B's sums to sums,
	// and starts afresh. Where B is A it may leave out those with i > j. It reports whether all are finite.
	take(out []float64, stride int, sums []float64) (finite bool)
	free()
}

// newGram prepares the products of blocks of at most this shape with themselves.
func newGram(s *gpu.Session, a matrix.Shape) products {
	if a.Cols <= crossHeight {
		return newCross(s, a, a.Cols)
	}
	t := &triangle{cols: a.Cols, patches: patchesFor(parallel.CeilDiv(a.Cols, groupCols))}
	t.onDevice = gpu.Put(s, t.patches)
	t.accumulator = newAccumulator(s, len(t.patches)*patchValues, rowSlices(a.Rows, len(t.patches), s.Device().Multiprocessors))
	return t
}

// rowSlices is the split-K factor: how many slices of the rows, with this many tasks in each, fill the device's
// workers once; or four times, where a slice is so many tasks that whole ones would leave many workers idle.
func rowSlices(rows, tasks, workers int) int {
	const minRows = 512 // so that partial results are small compared with the rows
	if 8*tasks > workers {
		workers *= 4
	}
	return max(1, min(workers/tasks, rows/minRows))
}

const crossHeight, crossWidth, crossWarps = 64, 16, 12 // as in cross.cu

// cross is products in the tiles of cross.cu.
type cross struct {
	accumulator
	aCols, bCols  int
	tiles, across int // in all, and in a row of the result
}

// newCross prepares the products of blocks of at most this shape with others of this many columns,
// which are float64 unless they are the same.
func newCross(s *gpu.Session, a matrix.Shape, bCols int) products {
	c := &cross{aCols: a.Cols, bCols: bCols, across: parallel.CeilDiv(bCols, crossWidth)}
	c.tiles = parallel.CeilDiv(a.Cols, crossHeight) * c.across
	c.accumulator = newAccumulator(s, c.tiles*(crossHeight+1)*crossWidth, rowSlices(a.Rows, c.tiles, crossWarps*s.Device().Multiprocessors))
	return c
}

func (c *cross) add(a, b shiftedParam, weights input.WeightsParam) {
	launcher := launchCrossF64F64
	if b.IsFloat32 != 0 {
		launcher = launchCrossF32F32
	} else if a.IsFloat32 != 0 {
		launcher = launchCrossF32F64
	}
	count := rowSlices(a.Count, c.tiles, crossWarps*c.s.Device().Multiprocessors)
	launcher(c.s, launch.Warps(c.tiles*count, 4),
		crossArgs{A: a, B: b, Weights: weights, Tiling: tilingParam{Tiles: c.tiles, Slices: count, Across: c.across}, Partials: c.partials})
	c.accumulator.add(count)
}

func (c *cross) take(out []float64, stride int, sums []float64) (finite bool) {
	totals, _ := c.accumulator.take()
	finite = true
	for number := range c.tiles {
		tile, top, first := totals[number*(crossHeight+1)*crossWidth:], number/c.across*crossHeight, number%c.across*crossWidth
		cols := min(crossWidth, c.bCols-first)
		for j := range cols {
			row := out[(first+j)*stride:][top:min(top+crossHeight, c.aCols)]
			for i := range row {
				row[i] = tile[i*crossWidth+j]
			}
			finite = finite && valid.Finite(row...)
		}
		if top == 0 {
			copy(sums[first:], tile[crossHeight*crossWidth:][:cols])
		}
	}
	return finite
}

// As in triangle.cu.
const (
	groupCols, patchSlots, patchTiles, patchSteps = 32, 8, 12, 3
	patchValues                                   = (patchTiles*groupCols + patchSlots*patchSteps) * groupCols
)

// patch is struct Patch of triangle.cu: the tiles of the Gram matrix that one block forms.
type patch struct {
	groups, summed [patchSlots]int32
	slots          [patchTiles][2]int32
}

// patchesFor covers the lower triangle in bands of three tiles, so that a patch needs few groups of columns.
func patchesFor(groups int) (patches []patch) {
	const band = 3
	var used []int32
	tiles := patchTiles
	for top := int32(0); int(top) < groups; top += band {
		bottom := min(top+band, int32(groups))
		for b := range bottom {
			for a := max(top, b); a < bottom; a++ {
				if tiles == patchTiles || len(used)+launch.Flag(!slices.Contains(used, a))+launch.Flag(a != b && !slices.Contains(used, b)) > patchSlots {
					patches, used, tiles = append(patches, unusedPatch()), nil, 0
				}
				p := &patches[len(patches)-1]
				for side, group := range [2]int32{a, b} {
					if !slices.Contains(used, group) {
						p.groups[len(used)], used = group, append(used, group)
					}
					p.slots[tiles][side] = int32(slices.Index(used, group))
				}
				if a == b {
					p.summed[p.slots[tiles][0]] = 1
				}
				tiles++
			}
		}
	}
	return patches
}

func unusedPatch() (p patch) {
	for slot := range p.groups {
		p.groups[slot] = -1
	}
	for tile := range p.slots {
		p.slots[tile] = [2]int32{-1, -1}
	}
	return p
}

// triangle is products of A with itself, in the patches of triangle.cu.
type triangle struct {
	accumulator
	cols     int
	patches  []patch
	onDevice cuda.Ptr
}

func (t *triangle) add(a, _ shiftedParam, weights input.WeightsParam) {
	count := rowSlices(a.Count, len(t.patches), t.s.Device().Multiprocessors)
	launchGramTriangle(t.s, cuda.Grid{Blocks: len(t.patches) * count, Threads: patchTiles * launch.WarpThreads},
		gramTriangleArgs{X: a, Weights: weights, Patches: t.onDevice, Count: len(t.patches), Partials: t.partials})
	t.accumulator.add(count)
}

func (t *triangle) take(out []float64, stride int, sums []float64) (finite bool) {
	totals, _ := t.accumulator.take()
	finite = true
	for number, p := range t.patches {
		values := totals[number*patchValues:]
		for tile, slots := range p.slots {
			if slots[0] < 0 {
				break
			}
			top, first := int(p.groups[slots[0]])*groupCols, int(p.groups[slots[1]])*groupCols
			cols := min(groupCols, t.cols-first)
			for i := range min(groupCols, t.cols-top) {
				row := values[(tile*groupCols+i)*groupCols:][:cols]
				copy(out[(top+i)*stride+first:], row)
				finite = finite && valid.Finite(row...)
			}
			for j := 0; top == first && j < cols; j++ {
				sums[first+j] = 0
				for step := range patchSteps {
					sums[first+j] += values[(patchTiles*groupCols+int(slots[0])*patchSteps+step)*groupCols+j]
				}
			}
		}
	}
	return finite
}

func (t *triangle) free() {
	t.accumulator.free()
	t.s.Free(t.onDevice)
}
