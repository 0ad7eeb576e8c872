package arrowcolumn

import (
	"math"
	"reflect"
	"regexp"
	"strconv"
	"unsafe"

	"github.com/gpuaccel/gpuaccel/internal/matrix/column"
)

type dictionary[A any] interface {
	Dictionary() A
	GetValueIndex(i int) int
}

// store gives c the elements in ranges, and reports whether their type is one that it can hold.
func store[A Array](c *column.Column, array A, ranges []indexRange) bool {
	switch a := any(array).(type) {
	case interface{ Float32Values() []float32 }:
		share(c, a.Float32Values(), ranges)
	case interface{ Float64Values() []float64 }:
		share(c, a.Float64Values(), ranges)
	case interface{ Int8Values() []int8 }:
		integers(c, a.Int8Values(), ranges)
	case interface{ Int16Values() []int16 }:
		integers(c, a.Int16Values(), ranges)
	case interface{ Int32Values() []int32 }:
		integers(c, a.Int32Values(), ranges)
	case interface{ Int64Values() []int64 }:
		integers(c, a.Int64Values(), ranges)
	case interface{ Uint8Values() []uint8 }:
		integers(c, a.Uint8Values(), ranges)
	case interface{ Uint16Values() []uint16 }:
		integers(c, a.Uint16Values(), ranges)
	case interface{ Uint32Values() []uint32 }:
		integers(c, a.Uint32Values(), ranges)
	case interface{ Uint64Values() []uint64 }:
		convert[float64](c, a.Uint64Values(), ranges)
	case interface{ Value(int) bool }:
		collect(c, ranges, func(i int) float64 {
			if a.Value(i) {
				return 1
			}
			return 0
		})
	case interface{ Value(int) string }:
		if c.Kind == column.Vector {
			return false
		}
		collect(c, ranges, a.Value)
	case dictionary[A]:
		return storeCoded(c, array, a, ranges)
	default:
		return storeByName(c, array, ranges)
	}
	return true
}

// storeByName handles float16 and decimals. Their accessors return Arrow's own types, which no interface here can
// name, so they are recognised by the name of their data type.
func storeByName(c *column.Column, array any, ranges []indexRange) bool {
	switch name := typeName(array); {
	case name == "float16":
		values := reflect.ValueOf(array).MethodByName("Values").Call(nil)[0]
		halves := unsafe.Slice((*uint16)(values.UnsafePointer()), values.Len()*int(values.Type().Elem().Size())/2)
		collect(c, ranges, func(i int) float32 { return column.Float16(halves[i]) })
	case decimalType.MatchString(name):
		decimals := array.(interface{ ValueStr(int) string })
		collect(c, ranges, func(i int) float64 {
			if v, err := strconv.ParseFloat(decimals.ValueStr(i), 64); err == nil {
				return v
			}
			return math.NaN() // a null
		})
	default:
		return false
	}
	return true
}

// decimalType refuses a precision or scale of three digits or more, for which Arrow could format gigabytes of text.
var decimalType = regexp.MustCompile(`^decimal\d*\(\d\d?, -?\d\d?\)$`)

func storeCoded[A Array](c *column.Column, array A, coded dictionary[A], ranges []indexRange) bool {
	entries := column.Column{Kind: c.Kind}
	if !store(&entries, coded.Dictionary(), []indexRange{{0, coded.Dictionary().Len()}}) {
		return false
	}
	switch {
	case entries.Texts != nil:
		texts, _ := entries.Texts()
		lookUp(c, array, coded, texts, ranges)
	case entries.Float32s != nil:
		lookUp(c, array, coded, entries.Float32s, ranges)
	case entries.Ints != nil:
		lookUp(c, array, coded, entries.Ints, ranges)
	default:
		lookUp(c, array, coded, entries.Float64s, ranges)
	}
	return true
}

func lookUp[A Array, T column.Value](c *column.Column, array A, coded dictionary[A], entries []T, ranges []indexRange) {
	collect(c, ranges, func(i int) (v T) {
		if !array.IsNull(i) {
			v = entries[coded.GetValueIndex(i)]
		}
		return v
	})
}

func share[T float32 | float64](c *column.Column, values []T, ranges []indexRange) {
	if len(ranges) == 1 {
		column.Store(c, values[ranges[0].start:ranges[0].end:ranges[0].end])
	} else {
		convert[T](c, values, ranges)
	}
}

type integer interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32
}

func integers[S integer](c *column.Column, values []S, ranges []indexRange) {
	if c.Kind == column.Vector {
		convert[float64](c, values, ranges)
	} else {
		convert[int64](c, values, ranges)
	}
}

func convert[T float32 | float64 | int64, S integer | uint64 | float32 | float64](c *column.Column, values []S, ranges []indexRange) {
	collect(c, ranges, func(i int) T { return T(values[i]) })
}

func collect[T column.Value](c *column.Column, ranges []indexRange, at func(i int) T) {
	count := 0
	for _, s := range ranges {
		if s.end > s.start {
			at(s.end - 1) // a length that the array does not have panics here, before it is allocated
		}
		count += s.end - s.start
	}
	values := make([]T, 0, count)
	for _, s := range ranges {
		for i := s.start; i < s.end; i++ {
			values = append(values, at(i))
		}
	}
	column.Store(c, values)
}
