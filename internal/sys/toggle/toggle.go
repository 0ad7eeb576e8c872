// Package toggle holds the process-wide switch that turns acceleration on.
package toggle

import (
	"os"
	"strings"
	"sync/atomic"
)

// Variable turns acceleration on when it is 1 or true.
const Variable = "GPUACCEL_ENABLED"

// ModeKey is the context key under which package accel leaves an accel.Mode for the dispatcher.
type ModeKey struct{}

// ResourceKey is the context key under which package memres leaves a memres.Resource.
type ResourceKey struct{}

var installed atomic.Bool

// Set turns acceleration on from the program, as accel.Install does. Set(false) leaves it to [Variable].
func Set(on bool) { installed.Store(on) }

// Installed reports whether the program or its environment has turned acceleration on.
func Installed() bool {
	if installed.Load() {
		return true
	}
	value := strings.TrimSpace(os.Getenv(Variable))
	return value == "1" || strings.EqualFold(value, "true")
}
