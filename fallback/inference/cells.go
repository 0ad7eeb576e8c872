package inference

import (
	"unsafe"

	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/packed"
)

const lanes = packed.Lanes

// cell is the key that a Node.Test reads, for a single row or for a group with a row in each lane. Each slot has two cells, so that
// a step need not ask where missing values go: in the second their key is zero.
type cell[K packed.Key] interface{ [1]K | [lanes]K }

// fill sets the cells from the rows in x, which are stride apart: one row, or one for each lane.
func fill[K packed.Key, C cell[K], T matrix.Float](l *packed.Layout, cells []C, x []T, stride int) {
	var zero C
	cells[0] = zero
	fillPlain[K](cells[2:], l.PlainCols, x, stride)
	for i := 1 + len(l.PlainCols); i < len(l.Slots); i++ {
		s := &l.Slots[i]
		for lane := range len(zero) {
			key := packed.KeyOf[K](s, float64(x[lane*stride+s.Col]))
			if cells[2*i][lane], cells[2*i+1][lane] = key, key+1; s.Categorical && key+1 != 0 {
				cells[2*i+1][lane] = key
			}
		}
	}
}

// fillPlain is most of the work on wide rows. It is apart so that its variables stay in registers.
//
//go:noinline
func fillPlain[K packed.Key, C cell[K], T matrix.Float](cells []C, cols []int32, x []T, stride int) {
	pairs := unsafe.Slice((*[2]C)(unsafe.Pointer(unsafe.SliceData(cells))), len(cols))
	for i, col := range cols {
		pair := &pairs[i]
		for lane, at := 0, int(col); lane < len(pair[0]); lane, at = lane+1, at+stride {
			key := packed.NumberKey[K](x[at])
			pair[0][lane], pair[1][lane] = key, key+1
		}
	}
}
