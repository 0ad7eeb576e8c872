package kernels

import "testing"

// EachVariant runs a test with the device's best kernels, and again with the portable ones.
func EachVariant(t *testing.T, test func(*testing.T)) {
	t.Run("best", test)
	portableOnly = true
	defer func() { portableOnly = false }()
	t.Run("portable", test)
}
