package memres_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/memres"
)

// Calls with this context share a budget, and are counted. It needs a GPU.
func ExampleWithResource() {
	counted := memres.Statistics(memres.Limit(memres.Async(), 1<<20))
	ctx := memres.WithResource(accel.WithMode(context.Background(), accel.RequireGPU), counted)

	x, err := data.FromSlice(1000, 8, make([]float32, 8000))
	if err != nil {
		log.Panic(err)
	}
	onDevice, err := data.ToDevice(ctx, x)
	if err != nil {
		log.Panic(err)
	}
	defer onDevice.Close()
	fmt.Println(counted.Bytes().Current, "bytes in use")
}

// It needs a GPU.
func ExamplePool() {
	stream, err := memres.NewStream(0)
	if err != nil {
		log.Panic(err)
	}
	defer stream.Close()

	chunks := memres.Statistics(memres.Default())
	pool := memres.Pool(chunks, 1<<20, 16<<20)
	for range 100 {
		p, err := pool.Allocate(4096, stream)
		if err == nil {
			err = pool.Deallocate(p, 4096, stream)
		}
		if err != nil {
			log.Panic(err)
		}
	}
	if err := pool.Release(); err != nil {
		log.Panic(err)
	}
	fmt.Printf("%+v\n", chunks.Allocations())
}

// capped refuses any single request above a size.
type capped struct {
	memres.Resource // Deallocate goes straight upstream
	largest         int
}

func (c capped) Allocate(bytes int, stream *memres.Stream) (memres.Pointer, error) {
	if bytes > c.largest {
		return 0, &memres.OutOfMemoryError{Device: stream.Device(), Bytes: bytes, Limited: true}
	}
	return c.Resource.Allocate(bytes, stream)
}

// A resource of one's own has two methods, and composes with the others.
func ExampleResource() {
	memres.SetCurrent(memres.Statistics(capped{memres.Async(), 1 << 30}))
	defer memres.SetCurrent(nil)

	stream, err := memres.NewStream(0)
	if err != nil {
		log.Panic(err) // there is no GPU
	}
	defer stream.Close()
	_, err = memres.Current().Allocate(1<<30+1, stream)
	fmt.Println(errors.Is(err, memres.ErrOutOfMemory))
}

func ExampleNewPinned() {
	const rows, cols = 1000, 8
	buffer, err := memres.NewPinned[float32](rows*cols, 0)
	if err != nil {
		log.Panic(err)
	}
	defer buffer.Close()

	for i := range buffer.Slice() {
		buffer.Slice()[i] = float32(i)
	}
	x, err := data.FromSlice(rows, cols, buffer.Slice())
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(x.At(1, 2))
	// Output: 10
}
