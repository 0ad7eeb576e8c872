package memres

import (
	"errors"
	"sync"

	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
)

// asyncPools lists the pools of every Async resource, also those that the program has dropped.
var asyncPools = struct {
	sync.Mutex
	on map[*cuda.Device][]cuda.Pool
}{on: map[*cuda.Device][]cuda.Pool{}}

func enlistPool(device *cuda.Device, pool cuda.Pool) {
	asyncPools.Lock()
	defer asyncPools.Unlock()
	asyncPools.on[device] = append(asyncPools.on[device], pool)
}

func poolsOn(device *cuda.Device) []cuda.Pool {
	asyncPools.Lock()
	defer asyncPools.Unlock()
	return asyncPools.on[device]
}

// TrimAsync gives the idle memory of every [Async] pool back to the devices, for other libraries
// and processes. That includes the pool that is used when none was chosen. The pools stay usable.
func TrimAsync() error {
	var err error
	for _, device := range startedDevices() {
		for _, pool := range poolsOn(device) {
			err = errors.Join(err, device.Trim(pool))
		}
	}
	return err
}

func startedDevices() []*cuda.Device {
	driver, err := cuda.Open()
	if err != nil || !driver.Started() {
		return nil
	}
	devices, _ := driver.Devices() // none if it failed
	return devices
}

// reclaimIdle trims the pools of a device that is out of memory, and reports whether they shrank.
// Its own failures go unreported, since the caller has a better error.
func reclaimIdle(s *cuda.Stream) bool {
	device, shrank := s.Device(), false
	pools := poolsOn(device)
	if len(pools) == 0 || s.Synchronize() != nil {
		return false
	}
	for _, pool := range pools {
		before, beforeErr := device.Reserved(pool)
		trimErr := device.Trim(pool)
		after, afterErr := device.Reserved(pool)
		shrank = shrank || errors.Join(beforeErr, trimErr, afterErr) == nil && after < before
	}
	return shrank
}
