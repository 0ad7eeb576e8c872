package ops

import "math"

// OrderedBits maps a float64 to an integer that orders as it does.
func OrderedBits(v float64) uint64 {
	bits := math.Float64bits(v)
	return bits ^ (uint64(int64(bits)>>63) | 1<<63)
}

// FromOrderedBits undoes OrderedBits.
func FromOrderedBits(bits uint64) float64 {
	if bits>>63 == 0 {
		return math.Float64frombits(^bits)
	}
	return math.Float64frombits(bits &^ (1 << 63))
}

// OrderedBits32 is OrderedBits for a float32.
func OrderedBits32(v float32) uint32 {
	bits := math.Float32bits(v)
	return bits ^ (uint32(int32(bits)>>31) | 1<<31)
}

// FromOrderedBits32 undoes OrderedBits32.
func FromOrderedBits32(key uint32) float32 {
	return math.Float32frombits(key ^ (uint32(int32(^key)>>31) | 1<<31))
}
