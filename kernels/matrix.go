package kernels

import (
	"cmp"
	"math"

	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// RunMatrix is Run for an algorithm that needs sums and products. Its first pass runs as the rows arrive.
func RunMatrix(s *gpu.Session, t *matrix.Storage, algorithm func(ops.Matrix) error) error {
	return shrinking(s, t.Shape(), func(blockRows int) error {
		m := matrixOps{newSource(s, t, blockRows)}
		if err := s.Err(); err != nil {
			return err
		}
		return algorithm(m)
	})
}

type matrixOps struct{ *source }

// shifted is a block as kernels take it with an origin.
func (b block) shifted(origin cuda.Ptr) fields { return fields{b.fields(), origin} }

func (src *source) putOrigin(origin []float64, cols int) cuda.Ptr {
	switch {
	case cols == 0:
		return 0
	case origin == nil:
		return src.s.Zeroed(8 * cols)
	default:
		return gpu.Put(src.s, origin)
	}
}

// explain names the cause of a result that is not finite.
func (src *source) explain() error { return cmp.Or(src.checkValues(), valid.ErrOverflow) }

// tally is float64 sums on the device. Kernels write partial results, in slices, which are added to
// it in a fixed order.
type tally struct {
	s                *gpu.Session
	size             int
	partials, totals cuda.Ptr
}

func newTally(s *gpu.Session, size, mostSlices int) tally {
	return tally{s, size, s.Alloc(8 * size * mostSlices), s.Zeroed(8 * size)}
}

func (t tally) add(slices int) {
	spread(t.s, kernel(&gramImage, "add_slices"), t.size*warpThreads, t.partials, slices, t.size, t.totals)
}

// take returns the sums, and starts them afresh.
func (t tally) take() ([]float64, error) {
	totals := make([]float64, t.size)
	_ = gpu.Get(t.s, totals, t.totals)
	t.s.Fill(t.totals, 0, 8*t.size)
	return totals, t.s.Err()
}

func (t tally) free() { t.s.Free(t.partials, t.totals) }

// columnSlices is how many threads share each column in the kernels that use ColumnShare.
func columnSlices(s *gpu.Session, rows, cols int) int {
	const leastRows, residentThreads = 32, 768
	return max(1, min(rows/leastRows, s.Device().Multiprocessors*residentThreads/cols))
}

func (m matrixOps) Moments(origin []float64, weights *ops.Weights) (ops.Moments, error) {
	step := m.step(0)
	shift, w, peaks := m.putOrigin(origin, m.Cols), m.newWeights(weights), m.s.Zeroed(16*m.Cols)
	sums := newTally(m.s, 2*m.Cols, columnSlices(m.s, step, m.Cols))
	defer sums.free()
	defer m.s.Free(shift, w.values, peaks)
	_ = m.pass(step, func(b block) {
		slices := columnSlices(m.s, b.Rows, m.Cols)
		m.s.Launch(kernel(&gramImage, "column_moments"), parallel.CeilDiv(slices*m.Cols, blockThreads), blockThreads,
			b.shifted(shift), w.of(b), slices, sums.partials, peaks)
		sums.add(slices)
	})
	ordered := make([]uint64, 2*m.Cols)
	_ = gpu.Get(m.s, ordered, peaks)
	totals, err := sums.take()
	if err == nil && !valid.Finite(totals...) {
		err = m.explain()
	}
	found := ops.Moments{Sums: totals[:m.Cols:m.Cols], Squares: totals[m.Cols:]}
	for col := range m.Cols {
		found.Min, found.Max = append(found.Min, -fromOrderedBits(ordered[col])), append(found.Max, fromOrderedBits(ordered[m.Cols+col]))
	}
	return found, err
}

func fromOrderedBits(bits uint64) float64 {
	if bits>>63 == 0 {
		return math.Float64frombits(^bits)
	}
	return math.Float64frombits(bits &^ (1 << 63))
}
