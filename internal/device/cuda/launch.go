package cuda

import (
	"fmt"
	"runtime"
	"sync"
	"unsafe"
)

// Kernel names a function in an embedded fatbin. The image is loaded on first use.
type Kernel struct {
	Image       *string
	Name        string
	SharedBytes int // of dynamic shared memory
}

type codeCache struct {
	sync.Mutex
	modules   map[*string]uintptr
	functions map[Kernel]uintptr
	absent    sync.Map // of Kernel
}

// Lacks reports whether the code that the driver takes from a kernel's image is without it. One that is written for a
// single architecture is missing there too when CUDA_FORCE_PTX_JIT is set. Other failures are left for a launch to meet.
func (d *Device) Lacks(k Kernel) bool {
	if _, known := d.code.absent.Load(k); known {
		return true
	}
	if _, err := d.function(k); !hasCode(err, codeNotFound) && !hasCode(err, codeNoBinaryForGPU) {
		return false
	}
	d.code.absent.Store(k, true)
	return true
}

func (d *Device) function(k Kernel) (uintptr, error) {
	c := &d.code
	c.Lock()
	defer c.Unlock()
	if function, ok := c.functions[k]; ok {
		return function, nil
	}
	if c.modules == nil {
		c.modules, c.functions = map[*string]uintptr{}, map[Kernel]uintptr{}
	}
	module, ok := c.modules[k.Image]
	if !ok {
		// Embedded strings have no alignment, and the driver reads the header as words.
		image := []byte(*k.Image)
		if err := d.call(cuModuleLoadData, uintptr(unsafe.Pointer(&module)), uintptr(unsafe.Pointer(&image[0]))); err != nil {
			if hasCode(err, codeNewerPTX) {
				err = fmt.Errorf("%w: %s must compile the kernels from PTX, which takes driver 575 or later: %w", ErrDriverTooOld, d.Name, err)
			}
			return 0, err
		}
		c.modules[k.Image] = module
	}
	var function uintptr
	name := append([]byte(k.Name), 0)
	if err := d.call(cuModuleGetFunction, uintptr(unsafe.Pointer(&function)), module, uintptr(unsafe.Pointer(&name[0]))); err != nil {
		return 0, err
	}
	if k.SharedBytes > 0 {
		const maxDynamicShared = 8
		if err := d.call(cuFuncSetAttribute, function, maxDynamicShared, uintptr(k.SharedBytes)); err != nil {
			return 0, err
		}
	}
	c.functions[k] = function
	return function, nil
}

// Launch queues a kernel on a one-dimensional grid. Every parameter of our kernels is made of
// 8-byte words, so params is their layout in memory.
func (s *Stream) Launch(k Kernel, blocks, threads int, params []uint64) error {
	function, err := s.device.function(k)
	if err == nil {
		const end, bufferPointer, bufferSize = 0, 1, 2
		size := new(8 * len(params))
		var pinner runtime.Pinner
		defer pinner.Unpin()
		pinner.Pin(&params[0])
		pinner.Pin(size)
		extra := [...]uintptr{bufferPointer, uintptr(unsafe.Pointer(&params[0])), bufferSize, uintptr(unsafe.Pointer(size)), end}
		err = s.device.call(cuLaunchKernel, function, uintptr(blocks), 1, 1, uintptr(threads), 1, 1,
			uintptr(k.SharedBytes), s.handle, 0, uintptr(unsafe.Pointer(&extra)))
	}
	if err != nil {
		return fmt.Errorf("kernel %s: %w", k.Name, err)
	}
	return nil
}
