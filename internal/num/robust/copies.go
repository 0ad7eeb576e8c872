package robust

import (
	"context"
	"hash/maphash"
	"math/bits"
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// FirstEqualRows returns, for each of count rows, the first of them that has the same prepared values. It fills a lock-free
// hash table with linear probing, whose entries are the top half of a hash above one more than a row's index.
func FirstEqualRows(ctx context.Context, h *matrix.Host, metric ops.Metric, count int, rowAt func(i int) int) ([]int32, error) {
	const taskValues = 1 << 16
	cols, seed := h.Cols, maphash.MakeSeed()
	table, slots := make([]atomic.Uint64, 2<<bits.Len(uint(count-1))), make([]int32, count)
	mask := uint32(len(table) - 1)
	err := parallel.Blocks(ctx, parallel.Workers(), count, max(1, taskValues/cols), func(_, start, end int) {
		own, other := hostmemory.Make[float64](cols), hostmemory.Make[float64](cols)
		holdsOwn := func(entry uint64) bool {
			ops.Prepare(other, h, rowAt(int(uint32(entry)-1)), metric)
			return slices.Equal(own, other)
		}
		for i := start; i < end; i++ {
			ops.Prepare(own, h, rowAt(i), metric)
			for col := range own {
				own[col] += 0 // so that -0 hashes as 0 does
			}
			hash := maphash.Bytes(seed, unsafe.Slice((*byte)(unsafe.Pointer(&own[0])), 8*cols))
			entry, slot := hash>>32<<32|uint64(i+1), uint32(hash)&mask
			for {
				held := table[slot].Load()
				if held != 0 && (held>>32 != hash>>32 || !holdsOwn(held)) {
					slot = (slot + 1) & mask
				} else if held != 0 && held < entry || table[slot].CompareAndSwap(held, entry) {
					break
				}
			}
			slots[i] = int32(slot)
		}
	})
	if err != nil {
		return nil, err
	}
	return slots, parallel.Each(ctx, count, func(i int) { slots[i] = int32(table[uint32(slots[i])].Load()) - 1 })
}
