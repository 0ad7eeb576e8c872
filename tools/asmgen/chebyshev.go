package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

func chebyshevStep() {
	declare("chebyshevAVX2", "func(previous, z, rhs, sums, scales, drives *float32, rows, vectors int, shift float32)")
	previous, z, rhs, sums, scales, shift, place := param("previous"), param("z"), param("rhs"), param("sums"), param("scales"), YMM(), GP64()
	VBROADCASTSS(paramAddress("shift"), shift)
	XORQ(place, place)
	countDown("rows", param("rows"), func() {
		scale, drives := YMM(), param("drives")
		VBROADCASTSS(at(scales, 0), scale)
		countDown("vectors", param("vectors"), func() {
			next, term := YMM(), YMM()
			VMOVUPS(at(drives, 0), next)
			VMULPS(indexed(rhs, place, 1), next, next)
			VSUBPS(indexed(previous, place, 1), next, next)
			VMULPS(indexed(z, place, 1), shift, term)
			VADDPS(term, next, next)
			VMULPS(indexed(sums, place, 1), scale, term)
			VADDPS(term, next, next)
			VMOVUPS(next, indexed(previous, place, 1))
			ADDQ(U8(32), drives)
			ADDQ(U8(32), place)
		})
		ADDQ(U8(4), scales)
	})
	leave()
}
