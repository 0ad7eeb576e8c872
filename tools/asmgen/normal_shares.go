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

// deviations covers the columns with strips of four vectors, then of one, and then with one under a mask.
func deviations(masks Mem) {
	declare("deviationsAVX2", "func(out *float64, outStride int, sums, squares *float64, "+rowParams+", list *int32, center, roots *float64)")
	inBothPrecisions(func(size int) {
		col, left := GP64(), param("cols")
		XORQ(col, col)
		fromColumn := func(name string, size int) reg.Register {
			p := param(name)
			LEAQ(indexed(p, col, size), p)
			return p
		}
		strip := func(vectors int, xMask, mask reg.Register) {
			sums, squares := loadVectors(fromColumn("sums", 8), vectors), loadVectors(fromColumn("squares", 8), vectors)
			center, centers := fromColumn("center", 8), make([]reg.VecVirtual, vectors)
			for i := range centers {
				centers[i] = loadVector(at(center, 32*i), mask, 0, YMM())
			}
			out, first, list, roots := fromColumn("out", 8), fromColumn("x", size), param("list"), param("roots")
			repeat(param("rows"), func() {
				x, root := GP64(), broadcast64(at(roots, 0))
				MOVLQSX(at(list, 0), x)
				IMULQ(paramAddress("stride"), x)
				ADDQ(first, x)
				for i := range vectors {
					v := widenedUnder(x, xMask, 4*size*i, size)
					VSUBPD(centers[i], v, v)
					VMULPD(root, v, v)
					VMOVUPS(v, at(out, 32*i))
					VFMADD231PD(root, v, sums[i])
					VFMADD231PD(v, v, squares[i])
				}
				advance(4, list)
				advance(8, roots)
				ADDQ(paramAddress("outStride"), out)
			})
			storeVectors(sums, fromColumn("sums", 8))
			storeVectors(squares, fromColumn("squares", 8))
			advance(4*vectors, col)
		}
		for _, vectors := range []int{4, 1} {
			inSteps(left, 4*vectors, func() { strip(vectors, nil, nil) })
		}
		done := newLabel("done")
		TESTQ(left, left)
		JZ(LabelRef(done))
		strip(1, tailMask(masks, left, size), tailMask(masks, left, 8))
		Label(done)
	})
}
