package ubjson

import (
	"encoding/binary"
	"math"
)

// Array is big-endian numbers of one type, in the file's own memory.
type Array struct {
	marker byte
	bytes  []byte
}

// sizeOf returns the bytes of a type of number, or zero for any other marker.
func sizeOf(marker byte) int {
	switch marker {
	case 'i', 'U':
		return 1
	case 'I':
		return 2
	case 'l', 'd':
		return 4
	case 'L', 'D':
		return 8
	default:
		return 0
	}
}

// Len returns the number of elements.
func (a Array) Len() int { return len(a.bytes) / sizeOf(a.marker) }

// IsFloat reports whether they are float32 or float64.
func (a Array) IsFloat() bool { return a.marker == 'd' || a.marker == 'D' }

// Int returns an element of an array of integers.
func (a Array) Int(i int) int64 {
	switch a.marker {
	case 'i':
		return int64(int8(a.bytes[i]))
	case 'U':
		return int64(a.bytes[i])
	case 'I':
		return int64(int16(binary.BigEndian.Uint16(a.bytes[2*i:])))
	case 'l':
		return int64(int32(binary.BigEndian.Uint32(a.bytes[4*i:])))
	default:
		return int64(binary.BigEndian.Uint64(a.bytes[8*i:]))
	}
}

// Float returns an element of any array.
func (a Array) Float(i int) float64 {
	switch a.marker {
	case 'd':
		return float64(math.Float32frombits(binary.BigEndian.Uint32(a.bytes[4*i:])))
	case 'D':
		return math.Float64frombits(binary.BigEndian.Uint64(a.bytes[8*i:]))
	default:
		return float64(a.Int(i))
	}
}
