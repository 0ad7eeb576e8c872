// Package radix is a stable sort of key-value pairs on the device.
package radix

import (
	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
	"github.com/gpuaccel/gpuaccel/kernels/internal/launch"
)

const digits, sortWarps = 256, 8 // as in radix.cu

// Pairs is uint64 keys and their int32 values in device memory, with the scratch to sort them.
// Sort changes where Keys and Values point.
type Pairs struct {
	Keys, Values cuda.Ptr
	// Totals is 256 uint32. After Sort, they count the keys that have each value of the last byte sorted.
	Totals cuda.Ptr

	spareKeys, spareValues, offsets cuda.Ptr
}

// chunking cuts keys into enough chunks to fill a large device, and few enough that their counts stay small.
func chunking(count int) (chunks, chunkKeys int) {
	chunkKeys = parallel.RoundUp(max(512, parallel.CeilDiv(count, maxChunks)), 128)
	return parallel.CeilDiv(count, chunkKeys), chunkKeys
}

const maxChunks = 4096

// maxShortList is few enough keys that comparing every pair takes less than the passes' launches.
const maxShortList = 2048

// Arrays lists the memory for up to capacity pairs, which is a little over 24 bytes each.
func (p *Pairs) Arrays(capacity int) launch.Slab {
	return launch.Slab{
		launch.Array(&p.Keys, 8*capacity), launch.Array(&p.spareKeys, 8*capacity),
		launch.Array(&p.Values, 4*capacity), launch.Array(&p.spareValues, 4*capacity),
		launch.Array(&p.offsets, 4*digits*min(parallel.CeilDiv(capacity, 512), maxChunks)), launch.Array(&p.Totals, 4*digits),
	}
}

// Sort orders the first count pairs, at least one, by the low bytes of their keys. Equal keys keep their order.
func (p *Pairs) Sort(s *gpu.Session, count, bytes int) {
	pass := digitPassParam{Count: count, Offsets: p.offsets, Totals: p.Totals}
	if count <= maxShortList {
		pass.Keys, pass.Shift = p.Keys, 8*(bytes-1)
		launchSortShortList(s, launch.Threads(max(count, digits), sortWarps*launch.WarpThreads),
			sortShortListArgs{Pass: pass, Values: p.Values, KeysOut: p.spareKeys, ValuesOut: p.spareValues})
		p.swap()
		return
	}
	pass.Chunks, pass.ChunkKeys = chunking(count)
	grid := launch.Warps(pass.Chunks, sortWarps)
	for i := range bytes {
		pass.Keys, pass.Shift = p.Keys, 8*i
		launchCountDigits(s, grid, countDigitsArgs{Pass: pass})
		launchScanDigits(s, launch.Warps(digits*sortWarps, sortWarps), scanDigitsArgs{Pass: pass})
		launchScatterByDigit(s, grid, scatterByDigitArgs{Pass: pass, Values: p.Values, KeysOut: p.spareKeys, ValuesOut: p.spareValues})
		p.swap()
	}
}

func (p *Pairs) swap() {
	p.Keys, p.spareKeys, p.Values, p.spareValues = p.spareKeys, p.Keys, p.spareValues, p.Values
}
