// Package fallback is the CPU back end: the twin of each heavy operation in package kernels.
//
// It is there for the library's estimators. Its signatures are in internal types, so programs cannot use
// it, and it is outside the promise of docs/compatibility.md.
package fallback

import (
	"context"
	"math"
	"sync"
	"unsafe"

	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// Open checks the values of a table that is in use, and returns its rows for the duration of ctx.
func Open(ctx context.Context, t *matrix.Storage) (ops.KMeans, error) {
	host, err := t.HostInUse(ctx)
	if err != nil {
		return nil, err
	}
	if host.Float32 {
		return open(ctx, host, host.Float32s, simd.Filters()[0])
	}
	return open(ctx, host, host.Float64s, simd.Filters()[0])
}

// rows is a matrix in the caller's memory, which is never copied whole.
type rows[T matrix.Float] struct {
	matrix.Host
	ctx        context.Context
	values     []T
	workers    int
	magnitudes valid.Magnitudes
	kernel     *simd.Filter
	frame      func() ops.Centering

	// Made on first use, and shared by the partitions and seedings that follow one another.
	filter  *filter[T]
	labels  []int32
	nearest []float64
	flags   []uint16
	limbs   []int64
	caches  []sumCache
	subset  *rows[T]
}

func open[T matrix.Float](ctx context.Context, host matrix.Host, values []T, kernel *simd.Filter) (*rows[T], error) {
	r := &rows[T]{Host: host, ctx: ctx, values: values, workers: parallel.Workers(), kernel: kernel}
	r.frame = sync.OnceValue(func() ops.Centering {
		return ops.NewCentering(host.Gather(ops.CenteringSample(host.Rows)), host.Cols, host.Float32)
	})
	return r, r.measure()
}

func (r *rows[T]) row(i int) []T { return r.values[i*r.Stride:][:r.Cols] }

// taskElements is enough work to be worth a goroutine, and little enough to notice cancellation.
const taskElements = 1 << 16

// each visits the rows in parallel, in blocks that suit this many operations for each element.
func (r *rows[T]) each(operations int, visit func(worker, start, end int)) error {
	return parallel.Blocks(r.ctx, r.workers, r.Rows, max(1, taskElements/r.Cols/operations), visit)
}

func (r *rows[T]) Magnitudes() (valid.Magnitudes, error) { return r.magnitudes, nil }

func (r *rows[T]) Gather(rows []int) ([]float64, error) { return r.Host.Gather(rows), nil }

func (r *rows[T]) Subset(list []int, use func(ops.KMeans) error) error {
	if r.subset == nil || r.subset.Rows != len(list) {
		values := make([]T, len(list)*r.Cols)
		r.subset = &rows[T]{
			Host: matrix.HostOf(len(list), r.Cols, r.Cols, values), values: values,
			ctx: r.ctx, workers: r.workers, magnitudes: r.magnitudes, kernel: r.kernel, frame: r.frame,
		}
	}
	for i, row := range list {
		copy(r.subset.row(i), r.row(row))
	}
	return use(r.subset)
}

// measure finds the range of magnitudes, and with it any value that is not usable.
func (r *rows[T]) measure() error {
	found := make([]extremes, r.workers)
	for i := range found {
		found[i].leastLessOne = math.MaxUint64
	}
	err := r.each(1, func(worker, start, end int) {
		e := found[worker]
		for i := start; i < end; i++ {
			if first := unsafe.Pointer(&r.row(i)[0]); r.Float32 {
				e = widen(e, unsafe.Slice((*uint32)(first), r.Cols))
			} else {
				e = widen(e, unsafe.Slice((*uint64)(first), r.Cols))
			}
		}
		found[worker] = e
	})
	if err != nil {
		return err
	}
	all := found[0]
	for _, e := range found {
		all = extremes{min(all.leastLessOne, e.leastLessOne), max(all.greatest, e.greatest)}
	}
	value := func(doubled uint64) float64 {
		if r.Float32 {
			return float64(math.Float32frombits(uint32(doubled) >> 1))
		}
		return math.Float64frombits(doubled >> 1)
	}
	r.magnitudes = valid.Magnitudes{Least: value(all.leastLessOne + 1), Greatest: value(all.greatest)}
	if !valid.Usable(r.magnitudes.Greatest) {
		return valid.Check("X", r.Host)
	}
	return nil
}

// extremes compares floats by their bits with the sign shifted out, which orders magnitudes with
// NaN last. Subtracting one sends zero to the far end, out of the minimum's way.
type extremes struct{ leastLessOne, greatest uint64 }

func widen[Bits uint32 | uint64](e extremes, row []Bits) extremes {
	least, greatest := Bits(e.leastLessOne), Bits(e.greatest)
	for _, b := range row {
		least, greatest = min(least, b<<1-1), max(greatest, b<<1)
	}
	return extremes{uint64(least), uint64(greatest)}
}
