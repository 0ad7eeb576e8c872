package gpu

import (
	"sync"

	"github.com/gpuaccel/gpuaccel/internal/cuda"
)

// stageBytes is the size of one pinned staging buffer.
const stageBytes = 2 << 20

// Pinning costs about as much as thirty uploads of the same bytes, so buffers are kept for good.
// They belong to the driver that pinned them, and so are listed by device.
var staging = struct {
	sync.Mutex
	idle map[*cuda.Device][][]byte
}{idle: map[*cuda.Device][][]byte{}}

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
	defer staging.Unlock()
	staging.idle[device] = append(staging.idle[device], stage)
}
