package hugepage

import (
	"runtime"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"
)

func TestUnzeroedMemoryIsAlignedAndOutlivesACollection(t *testing.T) {
	for _, n := range []int{3, leastBytes/8 + 3} {
		values := Unzeroed[int](n)
		require.Len(t, values, n)
		require.Zero(t, uintptr(unsafe.Pointer(&values[0]))%unsafe.Alignof(values[0]))
		for i := range values {
			values[i] = i
		}
		runtime.GC()
		clear(Unzeroed[int](n))
		require.Equal(t, []int{1, n - 1}, []int{values[1], values[n-1]})
	}
}
