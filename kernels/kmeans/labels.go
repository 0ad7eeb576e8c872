package kmeans

import (
	"unsafe"

	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
	"github.com/gpuaccel/gpuaccel/kernels/internal/input"
	"github.com/gpuaccel/gpuaccel/kernels/internal/launch"
)

// hostLabels is host memory for every row's label. Its integers are as narrow as the clusters allow, since
// downloading 32 bits for each short row takes as long as several iterations.
type hostLabels interface {
	bytes() int
	// fetch downloads a block's labels, by way of scratch, as gpu.GetAhead does. It returns those of all the rows.
	fetch(s *gpu.Session, b input.Block, labels, scratch cuda.Ptr, meanwhile func()) ops.Labels
}

// prepareLabels starts making host memory for the labels, unless it has some of the right width.
func (r *rows) prepareLabels(clusters int) {
	switch bytes := ops.LabelBytes(clusters); {
	case r.hostLabels != nil && r.hostLabels.bytes() == bytes:
	case bytes == 1:
		r.hostLabels = hostLabelsOf[uint8](parallel.MakeAhead[uint8](r.Rows))
	case bytes == 2:
		r.hostLabels = hostLabelsOf[uint16](parallel.MakeAhead[uint16](r.Rows))
	default:
		r.hostLabels = hostLabelsOf[int32](parallel.MakeAhead[int32](r.Rows))
	}
}

type hostLabelsOf[T parallel.Label] func() []T

func (hostLabelsOf[T]) bytes() int { return int(unsafe.Sizeof(T(0))) }

func (h hostLabelsOf[T]) fetch(s *gpu.Session, b input.Block, labels, scratch cuda.Ptr, meanwhile func()) ops.Labels {
	if h.bytes() < 4 {
		launchNarrowLabels(s, launch.GridStride(s, parallel.CeilDiv(b.Rows, 4)), narrowLabelsArgs{Labels: labels, Count: b.Rows, Bytes: h.bytes(), Out: scratch})
		labels = scratch
	}
	_ = gpu.GetAhead(s, h()[b.First:][:b.Rows], labels, meanwhile) // a failure sticks to the session
	return ops.LabelsOf[T](h())
}
