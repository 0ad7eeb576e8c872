package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// thinProducts writes the products of rows with as many float64 vectors as a register has lanes. Strides are in bytes.
func thinProducts() {
	for _, set := range []instructionSet{avx2, avx512} {
		set.thinDots()
		set.thinRows()
	}
}

const thinParams = "x *byte, isFloat32 bool, rows, cols, stride int, origin, vectors *float64, vectorStride int, ahead *byte, aheadStep int"

// shifted reads a register's worth of elements as float64, less the origin.
func (s instructionSet) shifted(from Mem, size int, origin Op) reg.VecVirtual {
	v := s.vector()
	if size == 8 {
		VMOVUPS(from, v)
	} else {
		VCVTPS2PD(from, v)
	}
	VSUBPD(origin, v, v)
	return v
}

func prefetchStep(ahead reg.Register, size int) {
	for line := 0; line < 16*size; line += 64 {
		PREFETCHT1(at(ahead, line))
	}
	ADDQ(paramAddress("aheadStep"), ahead)
}

// vectorRows addresses up to eight vectors from four registers.
type vectorRows struct{ low, high, stride, triple reg.GPVirtual }

func newVectorRows() vectorRows {
	v := vectorRows{param("vectors"), GP64(), param("vectorStride"), GP64()}
	LEAQ(indexed(v.low, v.stride, 4), v.high)
	LEAQ(indexed(v.stride, v.stride, 2), v.triple)
	return v
}

func (v vectorRows) at(j int) Mem {
	base := []reg.GPVirtual{v.low, v.high}[j/4]
	return []Mem{at(base, 0), indexed(base, v.stride, 1), indexed(base, v.stride, 2), indexed(base, v.triple, 1)}[j%4]
}

// thinDots adds to a register of partial sums for each of three rows and each vector. With fewer rows, the last repeats.
func (s instructionSet) thinDots() {
	declare("thinDots"+s.name, "func(partials *float64, "+thinParams+")")
	lanes := s.lanes / 2
	inBothPrecisions(func(size int) {
		rows, sums, partials := []reg.Register{param("x")}, []reg.VecVirtual{}, param("partials")
		for i := 1; i < 3; i++ {
			next := copyOf(rows[i-1])
			ADDQ(paramAddress("stride"), next)
			CMPQ(paramAddress("rows"), U8(i))
			CMOVQLE(rows[i-1], next)
			rows = append(rows, next)
		}
		for i := range 3 * lanes {
			sums = append(sums, s.load(at(partials, i*s.bytes())))
		}
		origin, vectors, ahead := param("origin"), newVectorRows(), param("ahead")
		inSteps(param("cols"), lanes, func() {
			prefetchStep(ahead, size)
			var values []reg.VecVirtual
			for _, row := range rows {
				values = append(values, s.shifted(at(row, 0), size, at(origin, 0)))
			}
			for j := range lanes {
				v := s.load(vectors.at(j))
				for i, value := range values {
					VFMADD231PD(v, value, sums[i*lanes+j])
				}
			}
			advance(lanes*size, rows...)
			advance(s.bytes(), origin, vectors.low, vectors.high)
		})
		for i, sum := range sums {
			VMOVUPS(sum, at(partials, i*s.bytes()))
		}
	})
}

// thinRows adds the rows to each vector, two registers of columns at a time. Each row has eight factors.
func (s instructionSet) thinRows() {
	declare("thinRows"+s.name, "func(factors *float64, "+thinParams+")")
	lanes := s.lanes / 2
	inBothPrecisions(func(size int) {
		top, origin, vectors, ahead := param("x"), param("origin"), newVectorRows(), param("ahead")
		inSteps(param("cols"), 2*lanes, func() {
			var sums []reg.VecVirtual
			for i := range 2 * lanes {
				sums = append(sums, s.load(vectors.at(i/2).Offset(i%2*s.bytes())))
			}
			x, factors, origins := copyOf(top), param("factors"), []reg.VecVirtual{s.load(at(origin, 0)), s.load(at(origin, s.bytes()))}
			repeat(param("rows"), func() {
				prefetchStep(ahead, size)
				left, right := s.shifted(at(x, 0), size, origins[0]), s.shifted(at(x, lanes*size), size, origins[1])
				for j := range lanes {
					factor := s.vector()
					VBROADCASTSD(at(factors, 8*j), factor)
					VFMADD231PD(left, factor, sums[2*j])
					VFMADD231PD(right, factor, sums[2*j+1])
				}
				advance(64, factors)
				ADDQ(paramAddress("stride"), x)
			})
			for i, sum := range sums {
				VMOVUPS(sum, vectors.at(i/2).Offset(i%2*s.bytes()))
			}
			advance(2*lanes*size, top)
			advance(2*s.bytes(), origin, vectors.low, vectors.high)
		})
	})
}
