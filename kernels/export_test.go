package kernels

import (
	"testing"

	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
)

// EachVariant runs a test with the device's best kernels, and again with the portable ones.
func EachVariant(t *testing.T, test func(*testing.T)) {
	if gputest.IsReal(t) { // the stand-in has no others
		t.Run("best", test)
	}
	portableOnly = true
	defer func() { portableOnly = false }()
	t.Run("portable", test)
}
