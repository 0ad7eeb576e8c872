package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// reduceStep writes simd.Reduce. It takes two rows at a time, up to and then through their 4 x 4 block on the diagonal.
func reduceStep() {
	declare("reduceAVX2", "func(a *float64, stride, first, pairs int, v, w, u, p *float64)")
	rows := []reg.GPVirtual{param("a"), GP64()}
	stride, v, w, u, p, row, col, diagonal := param("stride"), param("v"), param("w"), param("u"), param("p"), param("first"), GP64(), GP64()
	repeat(param("pairs"), func() {
		LEAQ(indexed(rows[0], stride, 1), rows[1])
		var ownV, ownW, ownU, sums [2]reg.VecVirtual
		for i := range 2 {
			own := func(vector reg.Register) reg.VecVirtual { return broadcast64(indexed(vector, row, 8).Offset(8 * i)) }
			ownV[i], ownW[i], ownU[i], sums[i] = own(v), own(w), own(u), zeroed()
		}
		step := func(mirrored bool) {
			var values [2]reg.VecVirtual
			vs, ws, us := avx2.load(indexed(v, col, 8)), avx2.load(indexed(w, col, 8)), avx2.load(indexed(u, col, 8))
			for i := range values {
				values[i] = avx2.load(indexed(rows[i], col, 8))
				VFNMADD231PD(ownV[i], ws, values[i])
				VFNMADD231PD(ownW[i], vs, values[i])
				VMOVUPS(values[i], indexed(rows[i], col, 8))
				VFMADD231PD(us, values[i], sums[i])
			}
			if mirrored {
				VFMADD213PD(indexed(p, col, 8), ownU[0], values[0])
				VFMADD231PD(ownU[1], values[1], values[0])
				VMOVUPS(values[0], indexed(p, col, 8))
			}
		}
		XORQ(col, col)
		MOVQ(row, diagonal)
		ANDQ(I8(-4), diagonal)
		inSteps(diagonal, 4, func() {
			step(true)
			advance(4, col)
		})
		step(false)
		VMOVUPS(sumPairs(sums[0], sums[1]), indexed(p, row, 8))
		LEAQ(indexed(rows[1], stride, 1), rows[0])
		advance(2, row)
	})
	leave()
}

// rotateStrip carries the row that each rotation shares with the next in registers.
func rotateStrip() {
	declare("rotateAVX2", "func(strip *[16]float64, rotations *[2]float64, count int)")
	strip, rotation := param("strip"), param("rotations")
	carried := loadVectors(strip, 4)
	repeat(param("count"), func() {
		cos, sin := broadcast64(at(rotation, 0)), broadcast64(at(rotation, 8))
		for i, upper := range carried {
			lower, finished := avx2.load(at(strip, 128+32*i)), YMM()
			VMULPD(sin, lower, finished)
			VMULPD(cos, lower, lower)
			VFMADD231PD(cos, upper, finished)
			VFNMADD213PD(lower, sin, upper)
			VMOVUPS(finished, at(strip, 32*i))
		}
		advance(128, strip)
		advance(16, rotation)
	})
	storeVectors(carried, strip)
	leave()
}

func reflectStrip() {
	declare("reflectAVX2", "func(strip *[16]float64, u *float64, rows int)")
	sums := []reg.VecVirtual{zeroed(), zeroed(), zeroed(), zeroed()}
	down := func(visit func(place Mem, factor, sum reg.VecVirtual)) {
		strip, u := param("strip"), param("u")
		repeat(param("rows"), func() {
			factor := broadcast64(at(u, 0))
			for i, sum := range sums {
				visit(at(strip, 32*i), factor, sum)
			}
			advance(128, strip)
			advance(8, u)
		})
	}
	down(func(place Mem, factor, sum reg.VecVirtual) { VFMADD231PD(place, factor, sum) })
	down(func(place Mem, factor, sum reg.VecVirtual) {
		v := avx2.load(place)
		VFNMADD231PD(factor, sum, v)
		VMOVUPS(v, place)
	})
	leave()
}
