// Package expect is the checks that the tests of several packages share.
package expect

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gpuaccel/gpuaccel/data"
)

// Invalid asserts that err is an error about the input, and names a cause.
func Invalid(t *testing.T, err error, cause string) {
	t.Helper()
	assert.ErrorIs(t, err, data.ErrInvalidInput, cause)
	assert.ErrorContains(t, err, cause)
}

// Allocated returns the bytes that the whole process allocates during work.
func Allocated(work func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}
