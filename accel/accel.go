// Package accel controls whether calls run on the GPU or the CPU, and reports where each ran and why:
// in its [Placement], in the log, and in a [Profile].
//
// Acceleration is off until GPUACCEL_ENABLED is 1 or true, [Install] is called, or a context
// carries a mode from [WithMode]. The back end never changes the answer.
package accel

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/gpuaccel/gpuaccel/internal/sys/logging"
	"github.com/gpuaccel/gpuaccel/internal/sys/toggle"
)

// Mode says where calls may run.
type Mode int

const (
	// Auto runs each call where it is expected to be faster, and on the CPU if the GPU cannot be had.
	Auto Mode = iota + 1
	// RequireGPU runs every call on the GPU. One that cannot fails with an [*UnavailableError].
	RequireGPU
	// CPUOnly never touches the GPU, except to read a matrix that is there.
	CPUOnly
)

func (m Mode) String() string {
	switch m {
	case Auto:
		return "Auto"
	case RequireGPU:
		return "RequireGPU"
	case CPUOnly:
		return "CPUOnly"
	default:
		return fmt.Sprintf("Mode(%d)", int(m))
	}
}

// Install turns on [Auto] for every call whose context has no mode, as GPUACCEL_ENABLED=1 does.
// Device memory then comes from a pool, unless the program chooses a memory resource.
// It does not start the driver, and succeeds on a machine without one.
func Install() { toggle.Set(true) }

// Enabled reports whether [Install] or GPUACCEL_ENABLED has turned acceleration on.
func Enabled() bool { return toggle.Installed() }

// WithMode returns a context whose calls run in this mode, whatever [Enabled] says.
func WithMode(ctx context.Context, mode Mode) context.Context {
	return context.WithValue(ctx, toggle.ModeKey{}, mode)
}

// SetLogger sends the library's records to logger: one at info for each call, and one warning for
// each reason that keeps the GPU out of reach. Nil restores the default, which writes text to
// standard error at the level in GPUACCEL_LOG_LEVEL, or else at warn.
func SetLogger(logger *slog.Logger) { logging.Set(logger) }
