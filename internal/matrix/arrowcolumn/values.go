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

// store gives c the elements in spans, and reports whether their type is one that it can hold.
func store[A Array](c *column.Column, array A, spans []span) bool {
	switch a := any(array).(type) {
	case interface{ Float32Values() []float32 }:
		share(c, a.Float32Values(), spans)
	case interface{ Float64Values() []float64 }:
		share(c, a.Float64Values(), spans)
	case interface{ Int8Values() []int8 }:
		integers(c, a.Int8Values(), spans)
	case interface{ Int16Values() []int16 }:
		integers(c, a.Int16Values(), spans)
	case interface{ Int32Values() []int32 }:
		integers(c, a.Int32Values(), spans)
	case interface{ Int64Values() []int64 }:
		integers(c, a.Int64Values(), spans)
	case interface{ Uint8Values() []uint8 }:
		integers(c, a.Uint8Values(), spans)
	case interface{ Uint16Values() []uint16 }:
		integers(c, a.Uint16Values(), spans)
	case interface{ Uint32Values() []uint32 }:
		integers(c, a.Uint32Values(), spans)
	case interface{ Uint64Values() []uint64 }:
		convert[float64](c, a.Uint64Values(), spans)
	case interface{ Value(int) bool }:
		collect(c, spans, func(i int) float64 {
			if a.Value(i) {
				return 1
			}
			return 0
		})
	case interface{ Value(int) string }:
		if c.Kind == column.Vector {
			return false
		}
		collect(c, spans, a.Value)
	case dictionary[A]:
		return storeCoded(c, array, a, spans)
	default:
		return storeByName(c, array, spans)
	}
	return true
}

// storeByName takes the types whose methods all name a type of Arrow's own.
func storeByName(c *column.Column, array any, spans []span) bool {
	switch name := typeName(array); {
	case name == "float16":
		values := reflect.ValueOf(array).MethodByName("Values").Call(nil)[0]
		halves := unsafe.Slice((*uint16)(values.UnsafePointer()), values.Len()*int(values.Type().Elem().Size())/2)
		collect(c, spans, func(i int) float32 { return column.Half(halves[i]) })
	case isDecimal(name):
		decimals := array.(interface{ ValueStr(int) string })
		collect(c, spans, func(i int) float64 {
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

// isDecimal is false of a precision or scale beyond any real one, for which Arrow would format gigabytes.
func isDecimal(name string) bool { return decimalType.MatchString(name) }

var decimalType = regexp.MustCompile(`^decimal\d*\(\d\d?, -?\d\d?\)$`)

func storeCoded[A Array](c *column.Column, array A, coded dictionary[A], spans []span) bool {
	entries := column.Column{Kind: c.Kind}
	if !store(&entries, coded.Dictionary(), []span{{0, coded.Dictionary().Len()}}) {
		return false
	}
	switch {
	case entries.Texts != nil:
		texts, _ := entries.Texts()
		lookUp(c, array, coded, texts, spans)
	case entries.Float32s != nil:
		lookUp(c, array, coded, entries.Float32s, spans)
	case entries.Ints != nil:
		lookUp(c, array, coded, entries.Ints, spans)
	default:
		lookUp(c, array, coded, entries.Float64s, spans)
	}
	return true
}

func lookUp[A Array, T column.Value](c *column.Column, array A, coded dictionary[A], entries []T, spans []span) {
	collect(c, spans, func(i int) (v T) {
		if !array.IsNull(i) {
			v = entries[coded.GetValueIndex(i)]
		}
		return v
	})
}

func share[T float32 | float64](c *column.Column, values []T, spans []span) {
	if len(spans) == 1 {
		column.Store(c, values[spans[0].start:spans[0].end:spans[0].end])
	} else {
		convert[T](c, values, spans)
	}
}

type integer interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32
}

func integers[S integer](c *column.Column, values []S, spans []span) {
	if c.Kind == column.Vector {
		convert[float64](c, values, spans)
	} else {
		convert[int64](c, values, spans)
	}
}

func convert[T float32 | float64 | int64, S integer | uint64 | float32 | float64](c *column.Column, values []S, spans []span) {
	collect(c, spans, func(i int) T { return T(values[i]) })
}

func collect[T column.Value](c *column.Column, spans []span, at func(i int) T) {
	count := 0
	for _, s := range spans {
		if s.end > s.start {
			at(s.end - 1) // a false length panics here, before memory is taken for it
		}
		count += s.end - s.start
	}
	values := make([]T, 0, count)
	for _, s := range spans {
		for i := s.start; i < s.end; i++ {
			values = append(values, at(i))
		}
	}
	column.Store(c, values)
}
