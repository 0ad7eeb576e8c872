package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func columnMaxima() {
	declare("columnMaximaAVX2", "func(greatest *float64, x *byte, rows, cols, stride int)")
	out, top, cols, stride := param("greatest"), param("x"), param("cols"), param("stride")
	for _, vectors := range []int{6, 1} {
		inSteps(cols, 4*vectors, func() {
			x, greatest := copyOf(top), loadVectors(top, vectors)
			repeat(param("rows"), func() {
				for i, most := range greatest {
					VMAXPD(at(x, 32*i), most, most)
				}
				ADDQ(stride, x)
			})
			storeVectors(greatest, out)
			advance(32*vectors, out, top)
		})
	}
	leave()
}

func scaleAbove() {
	declare("scaleAboveAVX2", "func(out, x, least, factors *float64, n int)")
	const greaterOrEqual = U8(0x1d)
	out, x, least, factors := param("out"), param("x"), param("least"), param("factors")
	inSteps(param("n"), 4, func() {
		v, kept := avx2.load(at(x, 0)), YMM()
		VCMPPD(greaterOrEqual, at(least, 0), v, kept)
		VANDPD(kept, v, v) // before the product, which would be slow if it were subnormal
		VMULPD(at(factors, 0), v, v)
		VMOVUPS(v, at(out, 0))
		advance(32, out, x, least, factors)
	})
	leave()
}

func countNonzero() {
	declare("countNonzeroAVX2", "func(x *float64, n int) (count int)")
	const notEqual = U8(4)
	x, zero, counts, count := param("x"), zeroed(), zeroed(), GP64()
	inSteps(param("n"), 4, func() {
		minusOne := YMM()
		VCMPPD(notEqual, at(x, 0), zero, minusOne)
		VPSUBQ(minusOne, counts, counts)
		advance(32, x)
	})
	upper := XMM()
	VEXTRACTI128(U8(1), counts, upper)
	VPADDQ(counts.AsX(), upper, upper)
	VPUNPCKHQDQ(upper, upper, counts.AsX())
	VPADDQ(counts.AsX(), upper, upper)
	VMOVQ(upper, count)
	Store(count, ReturnIndex(0))
	leave()
}

// gatherRows prefetches the columns after these, in each row.
func gatherRows(masks Mem) {
	declare("gatherRowsAVX2", "func(out *float64, outStride int, "+rowParams+", list *int32)")
	inBothPrecisions(func(size int) {
		top, first, list, ahead := param("out"), param("x"), param("list"), param("cols")
		repeat(param("rows"), func() {
			x, out, left := rowAt(at(list, 0), first), copyOf(top), param("cols")
			copyVectors := func(vectors int, mask reg.Register) {
				for line := 0; line < 4*size*vectors; line += 64 {
					PREFETCHT1(indexed(x, ahead, size).Offset(line))
				}
				for i := range vectors {
					VMOVUPS(widenedVector(x, mask, i, size), at(out, 32*i))
				}
				advance(4*size*vectors, x)
				advance(32*vectors, out)
			}
			inColumnStrips(left, func(vectors int) { copyVectors(vectors, nil) }, func() { copyVectors(1, tailMask(masks, left, size)) })
			advance(4, list)
			ADDQ(paramAddress("outStride"), top)
		})
	})
}

// columnStrip is some vectors of columns, whose sums stay in registers while the listed rows pass.
type columnStrip struct {
	col     reg.Register
	centers []reg.VecVirtual
	mask    reg.Register // for the elements of x, or nil
}

func (c columnStrip) of(name string, size int) reg.Register {
	p := param(name)
	LEAQ(indexed(p, c.col, size), p)
	return p
}

// eachRow visits the strip's part of each listed row.
func (c columnStrip) eachRow(size int, visit func(x reg.Register, weight reg.VecVirtual)) {
	first, list, weights := c.of("x", size), param("list"), param("weights")
	repeat(param("rows"), func() {
		visit(rowAt(at(list, 0), first), broadcast64(at(weights, 0)))
		advance(4, list)
		advance(8, weights)
	})
}

func eachColumnStrip(masks Mem, size int, visit func(columnStrip)) {
	col, left := GP64(), param("cols")
	XORQ(col, col)
	strip := func(vectors int, xMask, mask reg.Register) {
		c := columnStrip{col: col, mask: xMask}
		center := c.of("center", 8)
		for i := range vectors {
			c.centers = append(c.centers, loadVector(at(center, 32*i), mask, 0, YMM()))
		}
		visit(c)
		advance(4*vectors, col)
	}
	inColumnStrips(left, func(vectors int) { strip(vectors, nil, nil) }, func() { strip(1, tailMask(masks, left, size), tailMask(masks, left, 8)) })
}

func addDeviations(masks Mem) {
	declare("addDeviationsAVX2", "func(sums, squares, x *float64, rows, cols, stride int, list *int32, center, weights *float64)")
	eachColumnStrip(masks, 8, func(c columnStrip) {
		sums, squares := loadVectors(c.of("sums", 8), len(c.centers)), loadVectors(c.of("squares", 8), len(c.centers))
		c.eachRow(8, func(x reg.Register, weight reg.VecVirtual) {
			for i, center := range c.centers {
				negated, weighted := YMM(), YMM()
				VSUBPD(at(x, 32*i), center, negated)
				VMULPD(weight, negated, weighted)
				VSUBPD(weighted, sums[i], sums[i])
				VFMADD231PD(weighted, negated, squares[i])
			}
		})
		storeVectors(sums, c.of("sums", 8))
		storeVectors(squares, c.of("squares", 8))
	})
	leave()
}

func deviations(masks Mem) {
	declare("deviationsAVX2", "func(out *float64, outStride int, sums *float64, "+rowParams+", list *int32, center, weights *float64)")
	inBothPrecisions(func(size int) {
		eachColumnStrip(masks, size, func(c columnStrip) {
			sums, out := loadVectors(c.of("sums", 8), len(c.centers)), c.of("out", 8)
			c.eachRow(size, func(x reg.Register, root reg.VecVirtual) {
				for i, center := range c.centers {
					v := widenedVector(x, c.mask, i, size)
					VSUBPD(center, v, v)
					VMULPD(root, v, v)
					VMOVUPS(v, at(out, 32*i))
					VFMADD231PD(root, v, sums[i])
				}
				ADDQ(paramAddress("outStride"), out)
			})
			storeVectors(sums, c.of("sums", 8))
		})
	})
}
