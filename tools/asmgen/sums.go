package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func addExactly() {
	declare("addExactlyAVX2", "func(pairs, residuals *float64, x *byte, isFloat32 bool, groups int, weight float64, errors bool) uint32")
	inBothPrecisions(func(size int) {
		const middleTwoSwapped = U8(0b11011000) // the order in which unpacking leaves four pairs
		pairs, residuals, x, weight, left := param("pairs"), param("residuals"), param("x"), YMM(), zeroed()
		VBROADCASTSD(paramAddress("weight"), weight)
		repeat(param("groups"), func() {
			v, term, rounded := widened(at(x, 0), size), YMM(), newLabel("rounded")
			VPERMPD(middleTwoSwapped, v, v)
			VMULPD(weight, v, term)
			CMPB(paramAddress("errors"), U8(0))
			JE(LabelRef(rounded))
			VFMSUB231PD(weight, v, term)
			Label(rounded)
			first, hi, lo := avx2.load(at(pairs, 0)), YMM(), YMM()
			VUNPCKLPD(at(pairs, 32), first, hi)
			VUNPCKHPD(at(pairs, 32), first, lo)
			hi, term = twoSum(hi, term)
			lo, term = twoSum(lo, term)
			VUNPCKLPD(lo, hi, first)
			VUNPCKHPD(lo, hi, hi)
			VMOVUPS(first, at(pairs, 0))
			VMOVUPS(hi, at(pairs, 32))
			VPERMPD(middleTwoSwapped, term, term)
			VMOVUPS(term, at(residuals, 0))
			VORPD(term, left, left)
			advance(64, pairs)
			advance(32, residuals)
			advance(4*size, x)
		})
		const notEqual = U8(4)
		lanes := GP32()
		VCMPPD(notEqual, zeroed(), left, left)
		VMOVMSKPD(left, lanes)
		Store(lanes, ReturnIndex(0))
	})
}

func twoSum(a, b reg.VecVirtual) (sum, lost reg.VecVirtual) {
	sum, lost, fromB := YMM(), YMM(), YMM()
	VADDPD(b, a, sum)
	VSUBPD(a, sum, fromB)
	VSUBPD(fromB, sum, lost)
	VSUBPD(lost, a, lost)
	VSUBPD(fromB, b, fromB)
	VADDPD(fromB, lost, lost)
	return sum, lost
}
