package gpu

import (
	"sync"

	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
)

// stageBytes is the size of one pinned staging buffer.
const stageBytes = 1 << 20

// maxIdleStages is enough for a few large transfers at once.
const maxIdleStages = 96

// Pinning costs about as much as thirty uploads of the same bytes, so buffers are kept.
// They belong to the driver that pinned them, and so are listed by device.
var staging = struct {
	sync.Mutex
	idle map[*cuda.Device][][]byte
}{idle: map[*cuda.Device][][]byte{}}

func idleStages(device *cuda.Device) int {
	staging.Lock()
	defer staging.Unlock()
	return len(staging.idle[device])
}

func takeStage(device *cuda.Device) ([]byte, error) {
	staging.Lock()
	idle := staging.idle[device]
	if last := len(idle) - 1; last >= 0 {
		staging.idle[device] = idle[:last]
		defer staging.Unlock()
		return idle[last], nil
	}
	staging.Unlock()
	return device.AllocPinned(stageBytes)
}

// returnStage takes back a buffer that no queued copy uses any more.
func returnStage(device *cuda.Device, stage []byte) {
	staging.Lock()
	keep := len(staging.idle[device]) < maxIdleStages
	if keep {
		staging.idle[device] = append(staging.idle[device], stage)
	}
	staging.Unlock()
	if !keep {
		_ = device.FreePinned(stage) // it fails only once the context is lost, which the call reports
	}
}
