package memres

import (
	"math"
	"sync"

	"github.com/gpuaccel/gpuaccel/internal/cuda"
)

// Async returns a resource with its own stream-ordered pool of the driver's on each device. Freed
// memory stays in the pool for later calls, which makes allocation nearly free. On a device without
// such pools it allocates as [Default] does.
func Async() Resource { return &async{pools: map[*cuda.Device]cuda.Pool{}} }

var sharedAsync = Async()

type async struct {
	mutex sync.Mutex
	pools map[*cuda.Device]cuda.Pool
}

func (a *async) pool(device *cuda.Device) (cuda.Pool, error) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if pool, ok := a.pools[device]; ok {
		return pool, nil
	}
	pool, err := device.NewPool()
	if err != nil {
		return 0, err
	}
	a.pools[device] = pool
	// By default a pool gives everything back at each wait, and is slower than no pool.
	return pool, device.SetReleaseThreshold(pool, math.MaxUint64)
}

func (a *async) Allocate(bytes int, stream *Stream) (Pointer, error) {
	return allocate(bytes, stream, func(s *cuda.Stream) (cuda.Ptr, error) {
		if !s.Device().HasPools {
			return s.Device().Alloc(bytes)
		}
		pool, err := a.pool(s.Device())
		if err != nil {
			return 0, err
		}
		return s.AllocAsync(pool, bytes)
	})
}

func (a *async) Deallocate(p Pointer, _ int, stream *Stream) error {
	s, err := stream.open()
	if err != nil {
		return err
	}
	if !s.Device().HasPools {
		return s.Free(cuda.Ptr(p))
	}
	return s.FreeAsync(cuda.Ptr(p))
}
