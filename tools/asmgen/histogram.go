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
	addRareTerms()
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

// addRareTerms compares a row with the usual bins, and visits the set bits of the differences.
func addRareTerms() {
	declare("addRareTermsAVX2", "func(cells *[260][2]int64, features uint64, bins *byte, stride int, rows *int, terms *[2]int64, n int, usual *[64]byte)")
	const rowsAhead = 8
	cells, features, bins, stride, terms := param("cells"), param("features"), param("bins"), param("stride"), param("terms")
	rows, n, usual := param("rows"), param("n"), loadVectors(param("usual"), 2)
	countDown("row", n, func() {
		row, term, same := GP64(), XMM(), []reg.GPVirtual{GP64(), GP64()}
		CMPQ(n, U8(rowsAhead))
		JLE(LabelRef("compare"))
		MOVQ(at(rows, 8*rowsAhead), row)
		IMULQ(stride, row)
		PREFETCHT0(Mem{Base: bins, Index: row, Scale: 1})
		Label("compare")
		MOVQ(at(rows, 0), row)
		IMULQ(stride, row)
		ADDQ(bins, row)
		VMOVDQU(at(terms, 0), term)
		for half, mask := range same {
			VPMOVMSKB(apply(usual[half], VPCMPEQB, at(row, 32*half)), mask.As32())
		}
		rare := same[1]
		SHLQ(U8(32), rare)
		ORQ(same[0], rare)
		NOTQ(rare)
		ANDQ(features, rare)
		JZ(LabelRef("next"))
		Label("feature")
		f, bin, sum, lower := GP64(), GP64(), XMM(), GP64()
		TZCNTQ(rare, f)
		MOVBLZX(Mem{Base: row, Index: f, Scale: 1}, bin.As32())
		IMUL3Q(U32(featureBytes/8), f, f)
		LEAQ(Mem{Base: f, Index: bin, Scale: cellBytes / 8}, f)
		VPADDQ(Mem{Base: cells, Index: f, Scale: 8}, term, sum)
		VMOVDQU(sum, Mem{Base: cells, Index: f, Scale: 8})
		LEAQ(at(rare, -1), lower)
		ANDQ(lower, rare)
		JNZ(LabelRef("feature"))
		Label("next")
		ADDQ(U8(8), rows)
		ADDQ(U8(cellBytes), terms)
	})
	VZEROUPPER()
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
