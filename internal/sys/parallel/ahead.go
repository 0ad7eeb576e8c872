package parallel

import (
	"context"
	"sync"
	"unsafe"
)

// MakeAhead starts making host memory for n results, and returns a function that waits for it. The page faults
// of touching new memory can take as long as a whole call, so they go on while the device works.
func MakeAhead[T any](n int) func() []T {
	var zero T
	pageValues := max(4096/int(unsafe.Sizeof(zero)), 1)
	taskValues := 256 * pageValues
	get := sync.OnceValue(func() []T {
		values := make([]T, n)
		_ = Blocks(context.Background(), min(Workers(), 4), n, taskValues, func(_, start, end int) {
			for i := start; i < end; i += pageValues {
				values[i] = zero
			}
		})
		return values
	})
	if n > taskValues/4 {
		go get()
	}
	return get
}
