package kernels

import (
	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// beside is host data with an entry for each row of a source, such as weights or targets. It goes to
// the device once if the source is whole, and otherwise with each block.
type beside struct {
	s           *gpu.Session
	host        gpu.Source
	values      cuda.Ptr // zero if there is no data
	whole       bool
	first, rows int // that values holds
}

func (src *source) newBeside(host gpu.Source) *beside {
	d := &beside{s: src.s, host: host, whole: src.whole()}
	if host.Size() > 0 {
		d.values = src.s.Alloc(src.blockRows * host.RowBytes)
	}
	return d
}

func (d *beside) of(b block) cuda.Ptr { return d.behind(b, func() {}) }

// behind is of, with any upload hidden behind the work that busy queues.
func (d *beside) behind(b block, busy func()) cuda.Ptr {
	if d.values == 0 || b.first >= d.first && b.first+b.Rows <= d.first+d.rows {
		busy()
	} else {
		if d.first, d.rows = b.first, b.Rows; d.whole {
			d.first, d.rows = 0, d.host.Rows
		}
		_ = d.s.Feed([]gpu.Part{{}, {To: d.values, From: d.host.Slice(d.first, d.rows)}}, func(part int) {
			if part == 0 {
				busy()
			}
		})
	}
	return d.values.Add((b.first - d.first) * d.host.RowBytes)
}

// newTargets is newBeside for a matrix, which kernels take in float64.
func (src *source) newTargets(y matrix.Host) *beside {
	if y.Float32 && y.Cols > 0 {
		wide := make([]float64, y.Rows*y.Cols)
		for i := range wide {
			wide[i] = y.At(i/y.Cols, i%y.Cols)
		}
		y = matrix.HostOf(y.Rows, y.Cols, y.Cols, wide)
	}
	return src.newBeside(y.Source())
}

type blockWeights struct {
	*beside
	host *ops.Weights
}

func (src *source) newWeights(host *ops.Weights) *blockWeights {
	if host == nil {
		return &blockWeights{beside: src.newBeside(gpu.Source{})}
	}
	return &blockWeights{src.newBeside(gpu.Dense(host.Values)), host}
}

func (w *blockWeights) of(b block) fields {
	if w.host == nil {
		return unweighted
	}
	return fields{w.beside.of(b), w.host.Scale}
}

var unweighted = fields{cuda.Ptr(0), 1.0}
