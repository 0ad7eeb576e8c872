package inference

import (
	"sync"
	"unsafe"

	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/packed"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// AnswerRow fills dst with the answer for one row. It allocates only to fail, and in a model's first call.
func AnswerRow[T matrix.Float](m *packed.Model, a ops.Answer, dst []float64, x []T) error {
	if err := scoreRow(m, dst[:len(m.Ensemble.Base)], x); err != nil {
		return err
	}
	return m.Link.Answer(a, dst, len(m.Ensemble.Base))
}

// ClassOfRow returns the likeliest class of one row, and allocates as AnswerRow does.
func ClassOfRow[T matrix.Float](m *packed.Model, x []T) (int, error) {
	var onStack [16]float64
	scores, pooled := borrow(onStack[:], len(m.Ensemble.Base))
	defer giveBack(pooled)
	err := scoreRow(m, scores, x)
	return m.Link.Class(scores), err
}

func scoreRow[T matrix.Float](m *packed.Model, scores []float64, x []T) error {
	if err := ops.CheckTreeRow(x); err != nil {
		return err
	}
	if isFloat32[T]() {
		if nodes := m.Narrow(); nodes != nil {
			sumRow(m, nodes, scores, x)
			return nil
		}
	}
	sumRow(m, m.Wide(), scores, x)
	return nil
}

func isFloat32[T matrix.Float]() bool { return unsafe.Sizeof(T(0)) == 4 }

// sumRow computes one row's scores, with a tree in each lane.
func sumRow[K packed.Key, H packed.Half, T matrix.Float](m *packed.Model, nodes []packed.Node[K, H], scores []float64, x []T) {
	var onStack [128][1]K
	l := m.Layout()
	cells, pooled := borrow(onStack[:], 2*len(l.Slots))
	defer giveBack(pooled)
	fill[K](l, cells, x, 0)
	copy(scores, m.Ensemble.Base)
	var leaves [16 * lanes]uint32
	for first := 0; first < len(l.Trees); first += len(leaves) {
		trees := l.Trees[first:min(first+len(leaves), len(l.Trees))]
		walk(l, nodes, cells, &l.Starts[first/lanes], l.FirstCategorical < len(l.Slots), leaves[:parallel.RoundUp(len(trees), lanes)])
		addLeaves(l, scores, trees, leaves[:len(trees)])
	}
	divide(scores, m.Link.Divisor)
}

// addLeaves adds a leaf of each tree to one row's sums.
func addLeaves(l *packed.Layout, sums []float64, trees []packed.Tree, leaves []uint32) {
	for i := 0; i < len(trees); {
		output := trees[i].Output
		if output == packed.Several {
			addEntries(sums, l.Entries[leaves[i]:])
			i++
			continue
		}
		sum := sums[output]
		for ; i < len(trees) && trees[i].Output == output; i++ {
			sum += l.Values[leaves[i]]
		}
		sums[output] = sum
	}
}

func addEntries(sums []float64, leaf []packed.Entry) {
	for i := range leaf {
		if sums[leaf[i].Output] += leaf[i].Value; leaf[i].IsLast != 0 {
			return
		}
	}
}

func divide(sums []float64, divisor float64) {
	for i := 0; i < len(sums) && divisor != 1; i++ {
		sums[i] /= divisor
	}
}

// spare has scratch memory for what does not fit on the stack.
var spare = sync.Pool{New: func() any { return new([]uint64) }}

// borrow returns n values of scratch memory: those given if they are enough, and otherwise some that must be given back.
// T holds no pointers.
func borrow[T any](onStack []T, n int) (_ []T, pooled *[]uint64) {
	if n <= len(onStack) {
		return onStack[:n], nil
	}
	pooled = spare.Get().(*[]uint64)
	if words := (n*int(unsafe.Sizeof(*new(T))) + 7) / 8; len(*pooled) < words {
		*pooled = make([]uint64, words)
	}
	return unsafe.Slice((*T)(unsafe.Pointer(&(*pooled)[0])), n), pooled
}

func giveBack(pooled *[]uint64) {
	if pooled != nil {
		spare.Put(pooled)
	}
}
