package hostmemory

import (
	"fmt"
	"slices"
	"sync/atomic"
	"unsafe"
)

// Make is make([]T, n). If that does not fit, it panics with an [*Error], for a [Guard] to return.
func Make[T any](n int) []T {
	defer Claim[T](n).Release()
	return make([]T, n)
}

// Clone is slices.Clone, checked as [Make] is.
func Clone[S ~[]T, T any](values S) S {
	defer Claim[T](len(values)).Release()
	return append(values[:0:0], values...)
}

// Repeat is slices.Repeat, checked as [Make] is.
func Repeat[T any](values []T, count int) []T {
	defer Claim[T](len(values) * count).Release()
	return slices.Repeat(values, count)
}

// Concat is slices.Concat, checked as [Make] is.
func Concat[T any](parts ...[]T) []T {
	var n int
	for _, part := range parts {
		n += len(part)
	}
	defer Claim[T](n).Release()
	return slices.Concat(parts...)
}

// Grow is slices.Grow, checked as [Make] is.
func Grow[T any](values []T, n int) []T {
	if n <= cap(values)-len(values) {
		return values
	}
	return append(Make[T](max(len(values)+n, cap(values)+cap(values)/2))[:0], values...)
}

// Append is append, checked as [Make] is.
func Append[T any](values []T, more ...T) []T { return append(Grow(values, len(more)), more...) }

// Resize returns a slice of n elements, in the same memory if that has room. They are then whatever it held.
func Resize[T any](values []T, n int) []T { return Grow(values[:0], n)[:n] }

// Indices returns 0 up to n, checked as [Make] is.
func Indices(n int) []int {
	all := Make[int](n)
	for i := range all {
		all[i] = i
	}
	return all
}

// Claimed is bytes that other requests cannot have.
type Claimed int64

// Claim is the check of [Make], for an array that is made in another way. The caller releases it once the array exists.
func Claim[T any](n int) Claimed {
	var value T
	return claim(n, unsafe.Sizeof(value))
}

func claim(n int, each uintptr) Claimed {
	bytes := float64(n) * float64(each)
	if isOnCredit(bytes) {
		return 0
	}
	if refusal := admit(bytes, true); refusal != nil {
		refusal.What = fmt.Sprintf("an array of %d values", n)
		panic(refusal)
	}
	return Claimed(bytes)
}

// Release ends the claim.
func (c Claimed) Release() {
	if c != 0 {
		claimed.Add(-int64(c))
	}
}

// Growth checks a result that is found in pieces, and then copied into one. Its zero value is ready for concurrent use.
type Growth struct{ bytes atomic.Int64 }

// Add counts a piece, and now and then panics as [Make] does unless a copy of them all would fit.
func (g *Growth) Add(bytes int, what, remedy string) {
	const step = mostCredit / 2
	if total := g.bytes.Add(int64(bytes)); total/step != (total-int64(bytes))/step {
		if refusal := admit(float64(total), false); refusal != nil {
			refusal.What, refusal.Remedy = what, remedy
			panic(refusal)
		}
	}
}
