package inference

import (
	"math"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/num/packed"
)

const lanes = packed.Lanes

// cell is the key that a Node.Test reads, for a single row or for a group with a row in each lane. Each slot has two cells, so that
// a step need not ask where missing values go: in the second their key is zero.
type cell[K packed.Key] interface{ [1]K | [lanes]K }

func check[T matrix.Float](x []T) error {
	for col, v := range x {
		if math.Abs(float64(v)) > valid.MaxMagnitude {
			return &data.ValueError{Input: "X", Col: col, Value: float64(v)}
		}
	}
	return nil
}

// fill sets the cells from the rows in x, which are stride apart. Lanes beyond the last row repeat the first.
func fill[K packed.Key, C cell[K], T matrix.Float](l *packed.Layout, cells []C, x []T, stride int) {
	for lane := range len(cells[0]) {
		row := x
		if lane*stride < len(x) {
			row = x[lane*stride:]
		}
		cells[0][lane] = 0
		fillPlain[K](cells[2:], lane, l.PlainCols, row)
		for i := 1 + len(l.PlainCols); i < len(l.Slots); i++ {
			s := &l.Slots[i]
			key := packed.KeyOf[K](s, float64(row[s.Col]))
			if cells[2*i][lane], cells[2*i+1][lane] = key, key+1; s.Categorical && key+1 != 0 {
				cells[2*i+1][lane] = key
			}
		}
	}
}

//go:noinline
func fillPlain[K packed.Key, C cell[K], T matrix.Float](cells []C, lane int, cols []int32, row []T) {
	lane %= len(*new(C))
	for i, col := range cols {
		key, pair := packed.NumberKey[K](row[col]), (*[2]C)(cells[2*i:])
		pair[0][lane], pair[1][lane] = key, key+1
	}
}
