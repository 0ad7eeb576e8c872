package kernels

import (
	"unsafe"

	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// hostLabels is host memory for every row's label. It is as narrow as the clusters allow, since
// fetching 32 bits for each short row takes as long as several iterations.
type hostLabels interface {
	bytes() int
	// fetch copies a block's labels, by way of scratch, as gpu.GetAhead does. It returns those of all the rows.
	fetch(s *gpu.Session, b block, labels, scratch cuda.Ptr, meanwhile func()) ops.Labels
}

func newHostLabels(rows, clusters int) hostLabels {
	switch ops.LabelBytes(clusters) {
	case 1:
		return hostLabelsOf[uint8](makeAhead[uint8](rows))
	case 2:
		return hostLabelsOf[uint16](makeAhead[uint16](rows))
	default:
		return hostLabelsOf[int32](makeAhead[int32](rows))
	}
}

type hostLabelsOf[T parallel.Label] func() []T

func (hostLabelsOf[T]) bytes() int { return int(unsafe.Sizeof(T(0))) }

func (h hostLabelsOf[T]) fetch(s *gpu.Session, b block, labels, scratch cuda.Ptr, meanwhile func()) ops.Labels {
	if h.bytes() < 4 {
		spread(s, kernel(&distancesImage, "narrow_labels"), parallel.CeilDiv(b.Rows, 4), labels, b.Rows, h.bytes(), scratch)
		labels = scratch
	}
	_ = gpu.GetAhead(s, h()[b.first:][:b.Rows], labels, meanwhile) // a failure sticks to the session
	return ops.LabelsOf[T](h())
}
