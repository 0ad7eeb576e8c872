package simd

import "math"

// ShortCols is the most columns of the rows that [Short] takes.
const ShortCols = 16

// Short evaluates the kd-tree's keys, for rows of at most sixteen columns, four rows at a time. A key has
// the bits of SquaredDistance or AbsoluteDistance, times Scale.
type Short struct {
	Width    int // the columns, padded with zeros to an even number
	Absolute bool
	Scale    float64
}

// Leaf writes the keys of 32 rows, and returns a bit for each that is at most limit. Each four rows
// are stored column after column.
func (s Short) Leaf(query *[16]float64, rows []float64, limit float64, keys *[32]float64) uint32 {
	_ = rows[32*s.Width-1]
	switch {
	case !useAVX2:
		return s.leafGo(query, rows, limit, keys)
	case s.Absolute:
		return leafLengthsAVX2(&query[0], &rows[0], s.Width, s.Scale, limit, &keys[0])
	default:
		return leafSquaresAVX2(&query[0], &rows[0], s.Width, s.Scale, limit, &keys[0])
	}
}

// Boxes is Leaf for the nearest points of four boxes. Each column has their four least values and then
// their four greatest. Rounding is monotonic, so no row in a box has a smaller key.
func (s Short) Boxes(query *[16]float64, boxes []float64, limit float64, keys *[4]float64) uint32 {
	_ = boxes[8*s.Width-1]
	switch {
	case !useAVX2:
		return s.boxesGo(query, boxes, limit, keys)
	case s.Absolute:
		return boxLengthsAVX2(&query[0], &boxes[0], s.Width, s.Scale, limit, &keys[0])
	default:
		return boxSquaresAVX2(&query[0], &boxes[0], s.Width, s.Scale, limit, &keys[0])
	}
}

func (s Short) term(difference float64) float64 {
	if s.Absolute {
		return math.Abs(difference)
	}
	return float64(difference * difference)
}

func (s Short) leafGo(query *[16]float64, rows []float64, limit float64, keys *[32]float64) (mask uint32) {
	var terms lanes
	for i := range keys {
		for col, q := range query[:s.Width] {
			terms[col] = s.term(q - rows[(i/4*s.Width+col)*4+i%4])
		}
		if keys[i] = terms.total() * s.Scale; keys[i] <= limit {
			mask |= 1 << i
		}
	}
	return mask
}

func (s Short) boxesGo(query *[16]float64, boxes []float64, limit float64, keys *[4]float64) (mask uint32) {
	var terms lanes
	for i := range keys {
		for col, q := range query[:s.Width] {
			terms[col] = s.term(max(boxes[8*col+i]-q, q-boxes[8*col+4+i], 0))
		}
		if keys[i] = terms.total() * s.Scale; keys[i] <= limit {
			mask |= 1 << i
		}
	}
	return mask
}
