package kernels

import (
	"errors"
	"runtime"

	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// KeptIndex is an index that stays on its device between calls. It is safe for concurrent use, and
// Close lets the calls that are using it finish.
type KeptIndex struct {
	packedIndex
	rows, packed *matrix.Storage // the second only owns the packed index's storage
}

// KeepIndex uploads a host table. It borrows a device table, which must be in use during Run.
// The whole index must fit in device memory.
func KeepIndex(s *gpu.Session, t *matrix.Storage, metric ops.Metric) (*KeptIndex, error) {
	x, err := openIndex(newSource(s, t, t.Shape().Rows), metric)
	if err != nil {
		return nil, err
	}
	k := &KeptIndex{packedIndex: x.packedIndex, rows: matrix.Borrow(s.Device(), x.Shape, x.values)}
	if k.packed, err = matrix.Adopt(s, matrix.Shape{}, x.storage); err != nil {
		return nil, err
	}
	if t.Device() == nil {
		if k.rows, err = matrix.Adopt(s, x.Shape, x.values); err != nil {
			return nil, errors.Join(err, k.packed.Close())
		}
	}
	return k, nil
}

// Device returns where the index is.
func (k *KeptIndex) Device() *cuda.Device { return k.rows.Device() }

// Run calls algorithm with the index, in a session on its device.
func (k *KeptIndex) Run(s *gpu.Session, algorithm func(ops.Index) error) error {
	defer runtime.KeepAlive(k)
	return k.rows.Use(func() error {
		return k.packed.Use(func() error {
			return algorithm(&index{newSource(s, k.rows, k.rows.Shape().Rows), k.packedIndex})
		})
	})
}

// Close frees the index's device memory.
func (k *KeptIndex) Close() error { return errors.Join(k.rows.Close(), k.packed.Close()) }
