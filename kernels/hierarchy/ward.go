// Package hierarchy is the operations of agglomerative clustering on the GPU: ops.WardSearch and ops.MatrixLinkage.
package hierarchy

import (
	"slices"
	"unsafe"

	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/sys/hugepage"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
	"github.com/gpuaccel/gpuaccel/kernels/distance"
	"github.com/gpuaccel/gpuaccel/kernels/internal/launch"
)

// The layout of ward.cuh and ward_search.cu.
const (
	tileClusters  = 128
	packetQueries = launch.WarpThreads
	searchWarps   = 2
	boundsBytes   = 8 * (2*ops.MaxLeadColumns + 2)
	listBytes     = int(unsafe.Sizeof(ops.Candidates{}))
)

type wardSearch struct {
	s    *gpu.Session
	team *parallel.Team
	host *ops.Centroids
	sent []int32 // the sizes that the device has

	c       centroidsParam
	tiles   tilesParam
	packets packetsParam
	lists   cuda.Ptr

	launchPackets int // the most in a launch
	warps         int // enough to fill the device
	parts         cuda.Ptr

	// The clusters that have changed, on their way to the device.
	update       updateCentroidsArgs
	slots, sizes []int32
	offsets      []float64
}

// OpenWard returns the search among c's clusters, for the duration of the session. They must fit in device memory.
func OpenWard(s *gpu.Session, c *ops.Centroids, team *parallel.Team) ops.WardSearch {
	const scratchBytes, updateBytes = 256 << 20, 8 << 20
	n, chunks := len(c.Sizes), distance.Chunks(c.Cols)
	width, tiles := chunks*distance.ChunkCols, parallel.CeilDiv(n, tileClusters)
	w := &wardSearch{s: s, team: team, host: c, sent: hostmemory.Clone(c.Sizes), c: centroidsParam{Cols: c.Cols, Chunks: chunks}, warps: 16 * s.Device().Multiprocessors}
	w.launchPackets = min(parallel.CeilDiv(n, packetQueries), 1+scratchBytes/(8*width*packetQueries))
	updates, queries := min(1+updateBytes/(8*c.Cols), n), w.launchPackets*packetQueries
	w.slots, w.sizes, w.offsets = make([]int32, 0, updates), make([]int32, 0, updates), hugepage.Unzeroed[float64](updates*c.Cols)
	launch.Slab{
		launch.Array(&w.c.Anchors, 8*n*c.Cols), launch.Array(&w.c.Offsets, 8*n*c.Cols), launch.Array(&w.c.Sizes, 4*n),
		launch.Array(&w.c.Origin, 8*c.Cols), launch.Array(&w.c.Leads, 8*ops.MaxLeadColumns),
		launch.Array(&w.tiles.Live, 4*n), launch.Array(&w.tiles.Bounds, boundsBytes*tiles), launch.Array(&w.tiles.Origins, 8*width*tiles),
		launch.Array(&w.tiles.Units, 2*width*tileClusters*tiles), launch.Array(&w.tiles.Terms, 8*tileClusters*tiles),
		launch.Array(&w.packets.Places, 4*n), launch.Array(&w.packets.Centers, 8*width*queries), launch.Array(&w.packets.Margins, 8*queries),
		launch.Array(&w.packets.Limits, 8*queries),
		launch.Array(&w.lists, listBytes*n), launch.Array(&w.parts, listBytes*packetQueries*min(w.warps, w.launchPackets*tiles)),
		launch.Array(&w.update.Slots, 4*updates), launch.Array(&w.update.Sizes, 4*updates), launch.Array(&w.update.Offsets, 8*updates*c.Cols),
	}.Alloc(s)
	if s.Err() != nil {
		return w
	}
	leads := slices.Repeat([]int{c.Cols}, ops.MaxLeadColumns)
	copy(leads, c.Leads)
	s.Fill(w.c.Offsets, 0, 8*n*c.Cols)
	s.Upload(w.c.Anchors, gpu.Dense(c.Anchors))
	s.Upload(w.c.Sizes, gpu.Dense(c.Sizes))
	s.Upload(w.c.Origin, gpu.Dense(c.Origin))
	s.Upload(w.c.Leads, gpu.Dense(leads))
	return w
}

func (w *wardSearch) Nearest(lists []ops.Candidates, live, queries []int32) error {
	s := w.s
	w.sendChanges(live)
	s.Upload(w.tiles.Live, gpu.Dense(live))
	s.Upload(w.packets.Places, gpu.Dense(queries))
	w.tiles.Clusters, w.tiles.Count = len(live), parallel.CeilDiv(len(live), tileClusters)
	launchPackClusterTiles(s, cuda.Grid{Blocks: w.tiles.Count, Threads: launch.QuadThreads * tileClusters}, packClusterTilesArgs{C: w.c, Tiles: w.tiles})

	// A query is quantised anew for each tile, in float64.
	values := float64(packetQueries * w.tiles.Count * w.c.Chunks * distance.ChunkCols)
	step := min(w.launchPackets, launch.Most(s, launch.Cost{Instructions: 24 * values, Float64Products: 4 * values}, 1))
	step = parallel.CeilDiv(parallel.CeilDiv(len(queries), packetQueries), parallel.CeilDiv(len(queries), step*packetQueries)) * packetQueries
	for first := 0; first < len(queries) && s.Err() == nil; first += step {
		packets := w.packets
		packets.Places, packets.Count = packets.Places.Add(4*first), min(step, len(queries)-first)
		w.search(packets, w.lists.Add(listBytes*first))
		if first+step < len(queries) {
			_ = s.Wait() // so that cancelling finds little in the queue
		}
	}
	return gpu.Get(s, lists, w.lists)
}

// search splits the tiles among several warps for each packet, if the packets alone would not fill the device.
func (w *wardSearch) search(packets packetsParam, lists cuda.Ptr) {
	const leastChunks = 32 // for a split, each of which must fill its own lists
	s, count := w.s, parallel.CeilDiv(packets.Count, packetQueries)
	launchPackQueryPackets(s, cuda.Grid{Blocks: count, Threads: launch.QuadThreads * packetQueries}, packQueryPacketsArgs{C: w.c, Tiles: w.tiles, Packets: packets})
	grid, args := launch.Warps(count, searchWarps), searchClustersArgs{C: w.c, Tiles: w.tiles, Packets: packets, Lists: lists}
	if grid.BlocksY = max(1, min(w.warps/count, w.tiles.Count, w.tiles.Count*w.c.Chunks/leastChunks)); grid.BlocksY == 1 {
		launchSearchClusters(s, grid, args)
		return
	}
	args.Lists = w.parts
	launchSearchClusters(s, grid, args)
	launchJoinCandidateLists(s, launch.Threads(packets.Count, 128), joinCandidateListsArgs{Tiles: w.tiles, Packets: packets, Parts: w.parts, Splits: grid.BlocksY, Lists: lists})
}

// sendChanges uploads the clusters that have grown since the last search.
func (w *wardSearch) sendChanges(live []int32) {
	for _, slot := range live {
		if size := w.host.Sizes[slot]; size != w.sent[slot] {
			w.sent[slot], w.slots, w.sizes = size, append(w.slots, slot), append(w.sizes, size)
		}
		if len(w.slots) == cap(w.slots) {
			w.flush()
		}
	}
	if len(w.slots) > 0 {
		w.flush()
	}
}

func (w *wardSearch) flush() {
	s, cols := w.s, w.c.Cols
	_ = w.team.Blocks(s.Context(), len(w.slots), 1+1<<12/cols, func(_, start, end int) {
		for i := start; i < end; i++ {
			_, offset := w.host.Row(w.slots[i])
			copy(w.offsets[i*cols:], offset)
		}
	})
	w.update.C, w.update.Count = w.c, len(w.slots)
	s.Upload(w.update.Slots, gpu.Dense(w.slots))
	s.Upload(w.update.Sizes, gpu.Dense(w.sizes))
	s.Upload(w.update.Offsets, gpu.Dense(w.offsets[:len(w.slots)*cols]))
	launchUpdateCentroids(s, launch.GridStride(s, len(w.slots)*cols), w.update)
	w.slots, w.sizes = w.slots[:0], w.sizes[:0]
}
