package memres

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/gpuaccel/gpuaccel/internal/sys/toggle"
)

var (
	processChoice atomic.Pointer[Resource]
	deviceChoices sync.Map // ordinal to Resource
)

// SetCurrent makes later calls allocate from r on all devices, apart from those given their own
// with [SetCurrentOn]; nil undoes the choice. Memory that is already allocated goes back to the resource
// that made it.
func SetCurrent(r Resource) {
	if r == nil {
		processChoice.Store(nil)
		return
	}
	processChoice.Store(&r)
}

// SetCurrentOn is [SetCurrent] for the one device with this ordinal.
func SetCurrentOn(device int, r Resource) {
	if r == nil {
		deviceChoices.Delete(device)
		return
	}
	deviceChoices.Store(device, r)
}

// WithResource returns a context whose calls allocate from r on every device; nil undoes the choice
// of an outer context.
func WithResource(ctx context.Context, r Resource) context.Context {
	return context.WithValue(ctx, toggle.ResourceKey{}, r)
}

// Current returns the process's resource: the one given to [SetCurrent], or else the one that
// GPUACCEL_MEMORY names, or else an [Async] pool once acceleration is installed, or else [Default].
func Current() Resource {
	if r := processChoice.Load(); r != nil {
		return *r
	}
	if r := namedByEnvironment(); r != nil {
		return r
	}
	if toggle.Installed() {
		return sharedAsync
	}
	return Default()
}

// CurrentFor returns the resource that a call with this context uses on a device: the context's,
// or else the device's, or else [Current].
func CurrentFor(ctx context.Context, device int) Resource {
	if r, ok := ctx.Value(toggle.ResourceKey{}).(Resource); ok {
		return r
	}
	if r, ok := deviceChoices.Load(device); ok {
		return r.(Resource)
	}
	return Current()
}
