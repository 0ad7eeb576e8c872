package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// These are as in internal/num/simd/histogram.go.
const (
	cellBytes, featureBytes = 16, 260 * 16
	groupFeatures           = 8
	countShift              = 44
	planeBytes              = 256 * 8
)

func histogramRoutines() {
	gatherTerms()
	addTerms()
	unpackCells()
	partitionRows()
	greatestScore()
	lossRoutines()
}

func gatherTerms() {
	declare("gatherTermsAVX2", "func(terms *[2]int64, gradients *[2]float32, rows *int, n int, scales *[2]float32)")
	terms, gradients, rows, n := param("terms"), param("gradients"), param("rows"), param("n")
	scales, least, count := XMM(), broadcastBits(1<<32|1<<31), broadcastBits(1<<countShift)
	VMOVQ(at(param("scales"), 0), scales)
	VPSLLDQ(U8(8), count, count)
	countDown("row", n, func() {
		row, v := GP64(), XMM()
		MOVQ(at(rows, 0), row)
		VMOVQ(Mem{Base: gradients, Index: row, Scale: 8}, v)
		VMULPS(scales, v, v)
		VCVTPS2DQ(v, v)
		VPMAXSD(least.AsX(), v, v)
		VPMOVSXDQ(v, v)
		VPADDQ(count.AsX(), v, v)
		VMOVDQU(v, at(terms, 0))
		ADDQ(U8(8), rows)
		ADDQ(U8(cellBytes), terms)
	})
	VZEROUPPER()
	RET()
}

// addTerms has a loop for each number of features.
func addTerms() {
	declare("addTermsAVX2", "func(cells *[260][2]int64, features int, bins *byte, stride int, rows *int, terms *[2]int64, n int, ahead *byte, aheadStride int, aheadRows *int)")
	cells, features, bins, stride, terms := param("cells"), param("features"), param("bins"), param("stride"), param("terms")
	rows, n, ahead, aheadStride, aheadRows := param("rows"), param("n"), param("ahead"), param("aheadStride"), param("aheadRows")
	for count := groupFeatures; count > 0; count-- {
		fewer := fmt.Sprint("under", count)
		CMPQ(features, U8(count))
		JLT(LabelRef(fewer))
		countDown(fmt.Sprint("row", count), n, func() {
			row, next, term := GP64(), GP64(), XMM()
			MOVQ(at(aheadRows, 0), next)
			IMULQ(aheadStride, next)
			PREFETCHT1(Mem{Base: ahead, Index: next, Scale: 1})
			MOVQ(at(rows, 0), row)
			IMULQ(stride, row)
			VMOVDQU(at(terms, 0), term)
			for f := range count {
				bin, sum := GP64(), XMM()
				MOVBLZX(Mem{Base: bins, Index: row, Scale: 1, Disp: f}, bin.As32())
				ADDL(bin.As32(), bin.As32())
				cell := Mem{Base: cells, Index: bin, Scale: cellBytes / 2, Disp: f * featureBytes}
				VPADDQ(cell, term, sum)
				VMOVDQU(sum, cell)
			}
			ADDQ(U8(8), rows)
			ADDQ(U8(8), aheadRows)
			ADDQ(U8(cellBytes), terms)
		})
		RET()
		Label(fewer)
	}
	RET()
}

func unpackCells() {
	declare("unpackCellsAVX2", "func(histogram, parent *int64, cells *[2]int64, fours int, keep int64)")
	histogram, parent, cells, fours := param("histogram"), param("parent"), param("cells"), param("fours")
	keep, low, zero, offset := broadcast64(paramAddress("keep")), broadcastBits(1<<countShift-1), zeroed(), GP64()
	XORQ(offset, offset)
	countDown("four", fours, func() {
		first, second, sums, weights, rows := YMM(), YMM(), YMM(), YMM(), YMM()
		for i, pair := range []reg.VecVirtual{first, second} { // cells 0 and 2, then 1 and 3
			VMOVDQU(at(cells, i*cellBytes), pair.AsX())
			VINSERTI128(U8(1), at(cells, (i+2)*cellBytes), pair, pair)
		}
		VMOVDQU(zero, at(cells, 0))
		VMOVDQU(zero, at(cells, 32))
		VPUNPCKLQDQ(second, first, sums)
		VPUNPCKHQDQ(second, first, weights)
		VPSRLQ(U8(countShift), weights, rows)
		VPAND(low, weights, weights)
		planes := []reg.VecVirtual{rows, weights, sums}
		for i, plane := range planes {
			v, to := YMM(), Mem{Base: histogram, Index: offset, Scale: 1, Disp: i * planeBytes}
			VPAND(to, keep, v)
			VPADDQ(plane, v, v)
			VMOVDQU(v, to)
		}
		TESTQ(parent, parent)
		JZ(LabelRef("next"))
		for i, plane := range planes {
			v, to := YMM(), Mem{Base: parent, Index: offset, Scale: 1, Disp: i * planeBytes}
			VMOVDQU(to, v)
			VPSUBQ(plane, v, v)
			VMOVDQU(v, to)
		}
		Label("next")
		ADDQ(U8(4*cellBytes), cells)
		ADDQ(U8(32), offset)
	})
	VZEROUPPER()
	RET()
}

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
