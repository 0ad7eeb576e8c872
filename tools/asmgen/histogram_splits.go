package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// partitionRows writes each row to both sides, and advances one of them. It needs no vectors, only no bounds checks.
func partitionRows() {
	declare("partitionAMD64", "func(left, right, rows *uint16, n int, column *byte, goesLeft *[256]byte) int")
	left, right, rows, n, column, goesLeft := param("left"), param("right"), param("rows"), param("n"), param("column"), param("goesLeft")
	lefts := GP64()
	XORQ(lefts, lefts)
	countDown("row", n, func() {
		row, side := GP64(), GP64()
		MOVWLZX(at(rows, 0), row.As32())
		MOVBLZX(Mem{Base: column, Index: row, Scale: 1}, side.As32())
		MOVBLZX(Mem{Base: goesLeft, Index: side, Scale: 1}, side.As32())
		MOVW(row.As16(), Mem{Base: left, Index: lefts, Scale: 2})
		MOVW(row.As16(), at(right, 0))
		ADDQ(side, lefts)
		XORL(U8(1), side.As32())
		LEAQ(Mem{Base: right, Index: side, Scale: 2}, right)
		ADDQ(U8(2), rows)
	})
	Store(lefts, ReturnIndex(0))
	RET()
}

func greatestScore() {
	declare("greatestScoreAVX2", "func(weights, sums *int64, fours int, left *[2]int64, weight, sum, l2 float64) float64")
	const magic = 0x4338000000000000 // 1.5 x 2^52: a small integer added to its bits is added to its value
	planes, fours, left := []reg.Register{param("weights"), param("sums")}, param("fours"), param("left")
	weight, sum, l2 := broadcast64(paramAddress("weight")), broadcast64(paramAddress("sum")), broadcast64(paramAddress("l2"))
	offset, best, zero := broadcastBits(magic), zeroed(), zeroed()
	carries := []reg.VecVirtual{broadcast64(at(left, 0)), broadcast64(at(left, 8))}
	for _, carry := range carries {
		VPADDQ(offset, carry, carry)
	}
	countDown("four", fours, func() {
		prefixes := []reg.VecVirtual{YMM(), YMM()}
		for i, v := range prefixes {
			shifted := YMM()
			VMOVDQU(at(planes[i], 0), v)
			VPSLLDQ(U8(8), v, shifted)
			VPADDQ(shifted, v, v)
			VPERMQ(U8(0x55), v, shifted)
			VPBLENDD(U8(0x0f), zero, shifted, shifted)
			VPADDQ(shifted, v, v)
			VPERMQ(U8(0xff), v, shifted)
			VPADDQ(carries[i], v, v)
			VPADDQ(shifted, carries[i], carries[i])
			VSUBPD(offset, v, v)
			ADDQ(U8(32), planes[i])
		}
		w, s, otherW, otherS := prefixes[0], prefixes[1], YMM(), YMM()
		VSUBPD(w, weight, otherW)
		VSUBPD(s, sum, otherS)
		VADDPD(l2, w, w)
		VADDPD(l2, otherW, otherW)
		VMULPD(s, s, s)
		VMULPD(otherS, otherS, otherS)
		VMULPD(otherW, s, s)
		VFMADD231PD(w, otherS, s)
		VMULPD(otherW, w, w)
		VDIVPD(w, s, s)
		VMAXPD(s, best, best)
	})
	for i, carry := range carries {
		VPSUBQ(offset, carry, carry)
		VMOVQ(carry.AsX(), at(left, 8*i))
	}
	other := YMM()
	for _, order := range []U8{0x4e, 0xb1} {
		VPERMPD(order, best, other)
		VMAXPD(other, best, best)
	}
	VZEROUPPER()
	Store(best.AsX(), ReturnIndex(0))
	RET()
}
