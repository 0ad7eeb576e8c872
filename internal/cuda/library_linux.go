//go:build (amd64 || arm64) && !nogpu

package cuda

import (
	"fmt"

	"github.com/ebitengine/purego"
)

// Supported reports whether this build can load a driver.
const Supported = true

func openLibrary(path string) (lookUp func(symbol string) uintptr, err error) {
	handle, err := purego.Dlopen(path, purego.RTLD_NOW|purego.RTLD_LOCAL)
	if err != nil {
		return nil, fmt.Errorf("%w; install the driver, or give the container access to the GPU", err)
	}
	return func(symbol string) uintptr {
		address, _ := purego.Dlsym(handle, symbol) // zero where it is missing
		return address
	}, nil
}

//go:uintptrescapes
func invoke(address uintptr, args ...uintptr) int32 {
	result, _, _ := purego.SyscallN(address, args...)
	return int32(result)
}
