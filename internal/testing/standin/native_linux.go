//go:build (amd64 || arm64) && !nogpu

package standin

import (
	"os"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"

	"github.com/gpuaccel/gpuaccel/internal/device/dl"
)

func lockFolder(dir string) (unlock func(), err error) {
	folder, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	return func() { _ = folder.Close() }, unix.Flock(int(folder.Fd()), unix.LOCK_EX)
}

func (d *Driver) bind() error {
	library, err := dl.Open(d.path, purego.RTLD_NOW|purego.RTLD_LOCAL)
	if err != nil {
		return err
	}
	handle := uintptr(library)
	purego.RegisterLibFunc(&d.reset, handle, "standin_reset")
	purego.RegisterLibFunc(&d.addDevice, handle, "standin_add_device")
	purego.RegisterLibFunc(&d.fail, handle, "standin_fail")
	purego.RegisterLibFunc(&d.counts, handle, "standin_counts")
	purego.RegisterLibFunc(&d.complaints, handle, "standin_complaints")
	return nil
}
