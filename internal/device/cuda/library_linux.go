//go:build (amd64 || arm64) && !nogpu

package cuda

import (
	"fmt"

	"github.com/ebitengine/purego"

	"github.com/gpuaccel/gpuaccel/internal/device/dl"
)

// Supported reports whether this build can load a driver.
const Supported = true

func openLibrary(path string) (lookUp func(symbol string) uintptr, err error) {
	library, err := dl.Open(path, purego.RTLD_NOW|purego.RTLD_LOCAL)
	if err != nil {
		return nil, fmt.Errorf("%w; install the driver, or give the container access to the GPU", err)
	}
	return library.Symbol, nil
}

//go:uintptrescapes
func invoke(address uintptr, args ...uintptr) int32 {
	result, _, _ := purego.SyscallN(address, args...)
	return int32(result)
}
