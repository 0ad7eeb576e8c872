// Package hugepage allocates large arrays on transparent huge pages, as NumPy does. Many Linux hosts give those only
// on request, and faulting in ordinary pages takes several times as long as filling them.
package hugepage

import "unsafe"

const leastBytes = 4 << 20

// Make is make([]T, n), for an array that is about to be written in full.
func Make[T any](n int) []T {
	values := make([]T, n)
	if size := n * int(unsafe.Sizeof(*new(T))); size >= leastBytes {
		advise(unsafe.Slice((*byte)(unsafe.Pointer(&values[0])), size))
	}
	return values
}
