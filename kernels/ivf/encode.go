package ivf

import (
	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/kernels/internal/input"
	"github.com/gpuaccel/gpuaccel/kernels/internal/launch"
)

// fillCenters uploads a level's layout, and embeds its centres.
func (x *Index) fillCenters(s *gpu.Session, l *level, unusable cuda.Ptr) {
	s.Upload(l.FirstTiles, gpu.Dense(l.firstTiles))
	s.Upload(l.Members, gpu.Dense(l.members))
	centers := input.Block{Shape: matrix.Shape{Rows: l.Lists, Cols: len(x.file.Origin)}, Values: gpu.Put(s, l.lists.Centers)}
	defer s.Free(centers.Values)
	embed(s, whole(centers), x.embedding(), l.Centers, unusable)
}

// fillRows quantises the rows, in blocks as large as the device has room for.
func (x *Index) fillRows(src *input.Source, unusable cuda.Ptr) {
	const maxBytes = 192 << 20
	s, rowBytes := src.Session, 4*x.dim+8
	if src.Host != nil {
		rowBytes += 2 * src.RowBytes() // one block is uploaded while another is read
	}
	encode, slots := encoder(s, &x.fine)
	defer s.Free(slots)
	var embedded, factors, ring cuda.Ptr
	step, scratch := allocBatch(s, min(src.Rows, maxBytes/rowBytes), func(rows int) launch.Slab {
		return launch.Slab{launch.Array(&embedded, 4*x.dim*rows), launch.Array(&factors, 8*rows), launch.Array(&ring, (rowBytes-4*x.dim-8)*rows)}
	})
	defer s.Free(scratch)
	var blocks []input.Block
	var parts []gpu.Part
	for first := 0; first < src.Rows; first += step {
		b, part := src.All().Slice(first, min(step, src.Rows-first)), gpu.Part{}
		if src.Host != nil {
			b.Values = ring.Add(len(blocks) % 2 * step * src.RowBytes())
			part = gpu.Part{To: b.Values, From: src.Host.Source().Slice(first, b.Rows)}
		}
		blocks, parts = append(blocks, b), append(parts, part)
	}
	_ = s.Feed(parts, func(i int) {
		b, e := blocks[i], x.embedding()
		if x.file.Metric == ops.Cosine {
			if e.Factors = factors; x.rowFactors != 0 {
				e.Factors = x.rowFactors.Add(8 * b.First)
			}
		}
		embed(s, whole(b), e, embedded, unusable)
		encode(embedded, b.First, b.Rows)
	})
}

// allocBatch places the arrays for as many items as there is room for, from those wanted down to one.
func allocBatch(s *gpu.Session, wanted int, arrays func(items int) launch.Slab) (items int, storage cuda.Ptr) {
	for items = wanted; items > 1 && s.Err() == nil; items = (items + 1) / 2 {
		if storage = s.AllocSpare(arrays(items).Bytes()); storage != 0 {
			return items, arrays(items).Place(storage)
		}
	}
	return 1, arrays(1).Alloc(s)
}

// encoder returns a function that quantises ranges of a level's members, and the memory to free afterwards.
func encoder(s *gpu.Session, l *level) (encode func(embedded cuda.Ptr, first, count int), storage cuda.Ptr) {
	var lists, slots cuda.Ptr
	storage = launch.Slab{launch.Array(&lists, 4*len(l.lists.Of)), launch.Array(&slots, 4*len(l.lists.Of))}.Alloc(s)
	s.Upload(lists, gpu.Dense(l.lists.Of))
	launchIvfFindSlots(s, launch.GridStride(s, len(l.members)), ivfFindSlotsArgs{Level: l.levelParam, Slots: slots})
	return func(embedded cuda.Ptr, first, count int) {
		launchIvfEncode(s, launch.Warps(count, 8),
			ivfEncodeArgs{Level: l.levelParam, Embedded: embedded, Count: count, Lists: lists.Add(4 * first), Slots: slots.Add(4 * first)})
	}, storage
}

func (x *Index) embedding() embeddingParam {
	return embeddingParam{Origin: x.origin, Scale: x.file.Scale, Limit: valid.MaxMagnitude, Dim: x.dim}
}

func whole(b input.Block) pickedParam { return pickedParam{Rows: b.Param(), Count: b.Rows} }

// embed writes rows in the form that is quantised. If e has Factors, it first fills them with the rows' inverse norms.
func embed(s *gpu.Session, rows pickedParam, e embeddingParam, out, unusable cuda.Ptr) {
	if e.Factors != 0 {
		launchIvfInverseNorms(s, launch.GridStride(s, launch.QuadThreads*rows.Count), ivfInverseNormsArgs{X: rows, Factors: e.Factors})
	}
	grid := launch.Warps(rows.Count, min(rows.Count, 8))
	grid.BlocksY = spread(s, grid.Blocks, e.Dim/64)
	launchIvfEmbed(s, grid, ivfEmbedArgs{X: rows, E: e, Out: out, Unusable: unusable})
}

// spread returns how many blocks should share each task, up to a limit, so that few tasks still fill the device.
func spread(s *gpu.Session, tasks, limit int) int {
	return max(1, min(limit, 8*s.Device().Multiprocessors/tasks))
}
