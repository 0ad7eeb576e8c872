package simd

import "math"

//go:generate go run -C ../../../tools ./asmgen -group pairs -out ../internal/num/simd/pairs_amd64.s -stubs ../internal/num/simd/pairs_stubs_amd64.go -pkg simd

// Pairs is float32 rows for the approximate distances of NN-descent. On one processor, a distance has the same
// bits in either direction.
type Pairs struct {
	Values   []float32
	Width    int  // a multiple of eight
	Absolute bool // Manhattan distances, and otherwise squared ones
}

// Row returns one of the rows.
func (p Pairs) Row(i int32) []float32 { return p.Values[int(i)*p.Width:][:p.Width] }

// Measure writes the distances from rows a and b to those listed, whose number is a positive multiple of four.
func (p Pairs) Measure(toA, toB []float32, a, b int32, list []int32) {
	toA, toB = toA[:len(list)], toB[:len(list)]
	switch {
	case !useAVX2:
		p.measureGo(toA, a, list)
		p.measureGo(toB, b, list)
	case p.Absolute:
		pairLengthsAVX2(&toA[0], &toB[0], &p.Row(a)[0], &p.Row(b)[0], &p.Values[0], 4*p.Width, &list[0], len(list)/4)
	default:
		pairSquaresAVX2(&toA[0], &toB[0], &p.Row(a)[0], &p.Row(b)[0], &p.Values[0], 4*p.Width, &list[0], len(list)/4)
	}
}

func (p Pairs) measureGo(out []float32, from int32, list []int32) {
	own := p.Row(from)
	for j, row := range list {
		var s0, s1, s2, s3 float32
		for col, other := 0, p.Row(row); col < len(own); col += 4 {
			x, y := (*[4]float32)(own[col:]), (*[4]float32)(other[col:])
			d0, d1, d2, d3 := x[0]-y[0], x[1]-y[1], x[2]-y[2], x[3]-y[3]
			if p.Absolute {
				s0, s1, s2, s3 = s0+abs32(d0), s1+abs32(d1), s2+abs32(d2), s3+abs32(d3)
			} else {
				s0, s1, s2, s3 = s0+d0*d0, s1+d1*d1, s2+d2*d2, s3+d3*d3
			}
		}
		out[j] = (s0 + s1) + (s2 + s3)
	}
}

func abs32(v float32) float32 { return math.Float32frombits(math.Float32bits(v) &^ (1 << 31)) }
