//go:build (amd64 || arm64) && !nogpu

package dl

import (
	"runtime"

	"github.com/ebitengine/purego"
)

// Library is a handle from dlopen.
type Library uintptr

// Open loads a library, with dlopen's flags. It stays on one thread, since that is where dlerror keeps the cause of a failure.
func Open(path string, flags int) (Library, error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	handle, err := purego.Dlopen(path, flags)
	return Library(handle), err
}

// Symbol returns an address, or zero where it is missing.
func (l Library) Symbol(name string) uintptr {
	address, _ := purego.Dlsym(uintptr(l), name)
	return address
}

// Close undoes one Open.
func (l Library) Close() error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	return purego.Dlclose(uintptr(l))
}
