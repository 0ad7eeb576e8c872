package smo

import (
	"github.com/gpuaccel/gpuaccel/fallback/kernelsum"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hugepage"
)

// newBlock returns memory for the kernel values of a working set.
func (l *lane) newBlock(slots int) simd.Block[float64] {
	stride := slots + 8 // with a power of two, a column would fall in one set of the processor's cache
	if len(l.block) < slots*stride {
		l.block = hugepage.Unzeroed[float64](slots * stride)
	}
	return simd.Block[float64]{Values: l.block, Rows: slots, Cols: slots, Stride: stride}
}

// fillBlock finds the kernel values of the slots that a round has renewed. The others keep theirs from the round before.
func (l *lane) fillBlock(block simd.Block[float64], rows, slots []int32, round int) error {
	from, to := renewedSlots(round)
	isRenewed := func(k int) bool { return from <= k%ops.BucketSlots && k%ops.BucketSlots < to }
	variables, listed := make([]int32, len(slots)), make([]int32, len(slots))
	for k, i := range slots {
		variables[k] = max(i, 0) // an empty slot cannot move, so any values will do
		listed[k] = rows[variables[k]]
	}
	var missing []int32
	var wanted [][]float64
	for k, variable := range variables {
		switch line, row := l.cache.line(variable), block.Row(k); {
		case !isRenewed(k):
		case slots[k] == empty:
			clear(row)
		case line == nil:
			missing, wanted = append(missing, listed[k]), append(wanted, row)
		default:
			for j, other := range variables {
				row[j] = line[other]
			}
		}
	}
	if len(missing) > 0 {
		set, err := kernelsum.Pack(l.ctx, l.plan, l.rows, listed)
		if err == nil {
			err = set.Values(l.ctx, l.workers(), wanted, l.rows, missing)
		}
		if err != nil {
			return err
		}
	}
	for first := from; round > 0 && first < len(slots); first += ops.BucketSlots {
		a, b, c, d := block.Row(first), block.Row(first+1), block.Row(first+2), block.Row(first+3)
		for k := range a {
			if !isRenewed(k) {
				out := (*[ops.BucketSlots / 2]float64)(block.Values[k*block.Stride+first:])
				out[0], out[1], out[2], out[3] = a[k], b[k], c[k], d[k]
			}
		}
	}
	return nil
}
