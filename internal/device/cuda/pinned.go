package cuda

import (
	"runtime"
	"slices"
	"sync"
	"unsafe"
)

// HostRange is Go memory that has been page-locked, so that every device can copy straight from it.
type HostRange struct {
	device *Device
	memory []byte
	pinner runtime.Pinner
	holds  int
	closed bool
}

var hostRanges struct {
	sync.Mutex
	open []*HostRange
}

func address(memory []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(memory))) }

// LockPages page-locks memory, which must be whole pages, and makes it known to HoldPinned.
func (d *Device) LockPages(memory []byte) (*HostRange, error) {
	const portable = 1
	r := &HostRange{device: d, memory: memory}
	r.pinner.Pin(&memory[0])
	if err := d.call(cuMemHostRegister, address(memory), uintptr(len(memory)), portable); err != nil {
		r.pinner.Unpin()
		return nil, err
	}
	hostRanges.Lock()
	defer hostRanges.Unlock()
	hostRanges.open = append(hostRanges.open, r)
	return r, nil
}

// Close unlocks the pages: now, or else when the last hold ends. Closing again does nothing.
func (r *HostRange) Close() error {
	hostRanges.Lock()
	last := !r.closed && r.holds == 0
	r.closed = true
	hostRanges.Unlock()
	if !last {
		return nil
	}
	return r.unlock()
}

func (r *HostRange) unlock() error {
	if err := r.device.callWithRetry(cuMemHostUnregister, address(r.memory)); err != nil {
		return err // it stays listed, so that Go never reuses pages that the driver still knows
	}
	r.pinner.Unpin()
	hostRanges.Lock()
	defer hostRanges.Unlock()
	hostRanges.open = slices.DeleteFunc(hostRanges.open, func(other *HostRange) bool { return other == r })
	return nil
}

func (r *HostRange) covers(memory []byte) bool {
	start, own := address(memory), address(r.memory)
	return len(memory) > 0 && start >= own && start-own+uintptr(len(memory)) <= uintptr(len(r.memory))
}

// HoldPinned reports whether host memory lies in a range that LockPages locked, and if so keeps
// that range locked until release is called, which must be after the copies have finished.
func HoldPinned(memory []byte) (release func(), ok bool) {
	hostRanges.Lock()
	defer hostRanges.Unlock()
	for _, r := range hostRanges.open {
		if !r.closed && r.covers(memory) {
			r.holds++
			return sync.OnceFunc(r.endHold), true
		}
	}
	return nil, false
}

func (r *HostRange) endHold() {
	hostRanges.Lock()
	r.holds--
	last := r.closed && r.holds == 0
	hostRanges.Unlock()
	if last {
		_ = r.unlock() // Close has returned, and a lost device is reported by the next call
	}
}
