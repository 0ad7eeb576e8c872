package packed

import (
	"math"
	"slices"
	"sort"
	"unsafe"

	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// kernels/inference/keys.cuh is this file's twin.

// Key is a number as an unsigned integer of the same order. The greatest stands for a missing value, which so goes right at
// any threshold. A test that sends it left adds 1 to the key and the threshold, so that it wraps around to zero.
type Key interface{ uint32 | uint64 }

// The keys of values that are not numbers. They are negative so that they widen to either size of key.
const (
	missing int32 = -1
	inNoSet int32 = -2
)

// firstCategory is the key of category 0. Its top bit puts it above the Threshold of any node that tests a set. The bits below,
// over 32, are the category's word, counted from the length that starts a set.
const firstCategory = math.MinInt32 + 32

// Slot is an input of the ensemble as one kind of test reads it. Each row gets a key for each slot.
type Slot struct {
	ops.TreeInput
	Categorical bool
	// Keys has the key of each entry of the Lookup. Numbers are replaced by their ranks, since float32 may not tell them apart.
	Keys   []int32
	ranked []float64
}

func newSlot(in ops.TreeInput, categorical bool) Slot {
	s := Slot{TreeInput: in, Categorical: categorical, Keys: make([]int32, len(in.Lookup))}
	if !categorical {
		s.ranked = slices.DeleteFunc(slices.Sorted(slices.Values(in.Lookup)), math.IsNaN)
	}
	for code, v := range in.Lookup {
		if s.Keys[code] = categoryKey(v); !categorical && !math.IsNaN(v) {
			s.Keys[code] = s.rank(v)
		}
	}
	return s
}

// isPlain reports whether the slot's key is simply that of the value in its column.
func (s *Slot) isPlain() bool {
	return s.Lookup == nil && !s.Categorical && !s.ZeroIsMissing && !s.Float32Code
}

// rank returns how many entries of the Lookup are at most v.
func (s *Slot) rank(v float64) int32 {
	return int32(sort.Search(len(s.ranked), func(i int) bool { return s.ranked[i] > v }))
}

func categoryKey(v float64) int32 {
	switch {
	case v > -1 && v < 32*ops.MaxSetWords:
		return firstCategory + int32(v)
	case math.IsNaN(v):
		return missing
	default:
		return inNoSet
	}
}

// NumberKey returns the key of a number, which a key of 32 bits takes for a float32.
func NumberKey[K Key, T float32 | float64](v T) (key K) {
	if unsafe.Sizeof(key) == 4 {
		key = K(ops.OrderedBits32(float32(v)))
	} else {
		key = K(ops.OrderedBits(float64(v)))
	}
	if v != v { //nolint:gocritic // math.IsNaN would widen a float32
		key = ^K(0)
	}
	return key
}

// KeyOf returns the key of a value in the slot's column.
func KeyOf[K Key](s *Slot, v float64) K {
	switch {
	case s.Lookup != nil:
		if code := int(v); v >= 0 && v < float64(len(s.Keys)) && float64(code) == v {
			return K(s.Keys[code])
		}
		return ^K(0)
	case s.Categorical:
		return K(categoryKey(s.Of(v)))
	default:
		return NumberKey[K](s.Of(v))
	}
}

// thresholdKey returns the greatest key that goes left. For float32 rows it rounds down, which no float32 can notice.
func thresholdKey[K Key](s *Slot, threshold float64) (key K) {
	if s.Lookup != nil {
		return K(s.rank(threshold))
	}
	if threshold == 0 {
		threshold = 0 // and not -0, whose key is less
	}
	if key = NumberKey[K](threshold); unsafe.Sizeof(key) == 4 && float64(float32(threshold)) > threshold {
		key--
	}
	return key
}
