package tsne

import (
	"math"

	"github.com/gpuaccel/gpuaccel/internal/ops"
)

//go:generate go run -C ../../tools ./asmgen -group tsne -out ../fallback/tsne/vectors_amd64.s -stubs ../fallback/tsne/vectors_stubs_amd64.go -pkg tsne

// vectorLanes is the float32 in a vector register.
const vectorLanes = 8

// laneSums is the running sums of ops.Descent, for two quantities at once.
type laneSums [ops.SumLanes][2]float32

func (s *laneSums) add(term int, a, b float32) {
	lane := &s[uint(term)%ops.SumLanes]
	lane[0], lane[1] = lane[0]+a, lane[1]+b
}

// totals adds the lanes pairwise.
func (s *laneSums) totals() (a, b float32) {
	quarter := func(q *[4][2]float32, c int) float32 { return (q[0][c] + q[1][c]) + (q[2][c] + q[3][c]) }
	q0, q1, q2, q3 := (*[4][2]float32)(s[0:]), (*[4][2]float32)(s[4:]), (*[4][2]float32)(s[8:]), (*[4][2]float32)(s[12:])
	return (quarter(q0, 0) + quarter(q1, 0)) + (quarter(q2, 0) + quarter(q3, 0)), (quarter(q0, 1) + quarter(q1, 1)) + (quarter(q2, 1) + quarter(q3, 1))
}

// pair returns the difference of two vertices' points, and one over their closeness.
func (d *descent) pair(v, other int) (x, y, z, inverseCloseness float32) {
	p, q := d.positions[v*d.width:], d.positions[other*d.width:]
	x, y = p[0]-q[0], p[1]-q[1]
	square := float32(x*x) + float32(y*y)
	if d.width == 3 {
		z = p[2] - q[2]
		square = float32((square + float32(z*z)) * 0.5)
	}
	return x, y, z, 1 + square
}

func (d *descent) similarity(closeness float32) float32 {
	if d.width == 3 {
		return float32(closeness * sqrt(closeness))
	}
	return closeness
}

// attract finds the attraction of a range of vertices.
func (d *descent) attract(start, end int) {
	for v := start; v < end; v++ {
		var plane, depth laneSums
		arcs, force, done := d.Arcs(v), d.attraction[v*d.width:], 0
		if useAssembly && d.width == 2 && len(arcs) >= 4 {
			done = len(arcs) &^ 3
			attractAVX2(&plane[0][0], &d.positions[2*v], &d.positions[0], &arcs[0].To, done/4)
		}
		for j := done; j < len(arcs); j++ {
			x, y, z, inverseCloseness := d.pair(v, int(arcs[j].To))
			strength := arcs[j].Weight / inverseCloseness
			plane.add(j, float32(strength*x), float32(strength*y))
			depth.add(j, float32(strength*z), 0)
		}
		if force[0], force[1] = plane.totals(); d.width == 3 {
			force[2], _ = depth.totals()
		}
	}
}

// repelExactly finds the repulsion of a range of vertices, and returns their total similarity.
func (d *descent) repelExactly(start, end int) (total int64) {
	for first := start; first < end; first += vectorLanes {
		var sums [vectorLanes][2]laneSums // x and y, then z and the similarity
		group := sums[:min(vectorLanes, end-first)]
		if useAssembly {
			d.sumPairsAVX2(first, group)
		} else {
			d.sumPairs(first, group)
		}
		for i := range group {
			x, y := group[i][0].totals()
			z, similarity := group[i][1].totals()
			copy(d.repulsion[(first+i)*d.width:][:d.width], []float32{x, y, z})
			total += int64(similarity * d.similarityScale)
		}
	}
	return total
}

func (d *descent) sumPairs(first int, sums [][2]laneSums) {
	for i := range sums {
		for other := range d.vertices {
			if other != first+i {
				x, y, z, inverseCloseness := d.pair(first+i, other)
				closeness := 1 / inverseCloseness
				similarity := d.similarity(closeness)
				strength := similarity * closeness
				sums[i][0].add(other, float32(strength*x), float32(strength*y))
				sums[i][1].add(other, float32(strength*z), similarity)
			}
		}
	}
}

// sumPairsAVX2 is sumPairs with a vertex in each lane of a vector, and one of ops.SumLanes at a time.
func (d *descent) sumPairsAVX2(first int, sums [][2]laneSums) {
	var own [3][vectorLanes]float32
	var selves [vectorLanes]int32
	for i := range sums {
		selves[i] = int32(first + i)
		for c := range d.width {
			own[c][i] = d.positions[(first+i)*d.width+c]
		}
	}
	for lane := range min(ops.SumLanes, d.vertices) {
		var out [4][vectorLanes]float32
		if count := (d.vertices - lane + ops.SumLanes - 1) / ops.SumLanes; d.width == 3 {
			repel3AVX2(&out, &own, &selves, &d.positions[3*lane], int32(lane), count)
		} else {
			repel2AVX2(&out, &own, &selves, &d.positions[2*lane], int32(lane), count)
		}
		for i := range sums {
			sums[i][0][lane], sums[i][1][lane] = [2]float32{out[0][i], out[1][i]}, [2]float32{out[2][i], out[3][i]}
		}
	}
}

// measure returns the Weight and Cost of ops.KLTotals for a range of vertices.
func (d *descent) measure(start, end int) (weights, costs int64) {
	for v := start; v < end; v++ {
		var sums laneSums
		for j, arc := range d.Arcs(v) {
			if arc.Weight > 0 {
				_, _, _, inverseCloseness := d.pair(v, int(arc.To))
				sums.add(j, arc.Weight, float32(arc.Weight*logarithm(arc.Weight/d.similarity(1/inverseCloseness))))
			}
		}
		weight, cost := sums.totals()
		weights, costs = weights+int64(weight*ops.WeightScale), costs+int64(cost*ops.WeightScale)
	}
	return weights, costs
}

// logarithm is that of a normal, positive number, from operations that round alike everywhere. It takes out a power of two to leave a
// fraction between the roots of a half and of two, and sums the series of 2 artanh((fraction - 1) / (fraction + 1)).
func logarithm(x float32) float32 {
	const rootOfHalf = 0x3f3504f3
	exponent := int32(math.Float32bits(x)-rootOfHalf) >> 23
	fraction := math.Float32frombits(math.Float32bits(x) - uint32(exponent)<<23)
	s := (fraction - 1) / (fraction + 1)
	z := s * s
	series := float32((float32((float32(z*(2.0/7))+2.0/5)*z)+2.0/3)*z) + 2
	return float32(series*s) + float32(float32(exponent)*math.Ln2)
}
