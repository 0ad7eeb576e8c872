package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// These routines take at least one row, and a positive multiple of four columns.

// alongRows maps each vector of x, less the origin, to the same place in out.
func alongRows(size int, visit func(shifted reg.VecVirtual, out, col reg.Register)) {
	x, out, origin, cols, col := param("x"), param("out"), param("origin"), param("cols"), GP64()
	repeat(param("rows"), func() {
		loop := newLabel("loop")
		XORQ(col, col)
		Label(loop)
		v := widened(indexed(x, col, size), size)
		VSUBPD(indexed(origin, col, 8), v, v)
		visit(v, out, col)
		advance(4, col)
		CMPQ(col, cols)
		JL(LabelRef(loop))
		ADDQ(paramAddress("stride"), x)
		ADDQ(paramAddress("outStride"), out)
	})
}

func shiftRows() {
	declare("shiftAVX2", "func(out *float64, outStride int, "+rowParams+", origin *float64)")
	inBothPrecisions(func(size int) {
		alongRows(size, func(v reg.VecVirtual, out, col reg.Register) { VMOVUPS(v, indexed(out, col, 8)) })
	})
}

func rescaleRows() {
	declare("rescaleAVX2", "func(out *byte, outStride int, "+rowParams+", origin, scale, offset *float64, low, high float64) (faults int)")
	inBothPrecisions(func(size int) {
		scale, offset, faults := param("scale"), param("offset"), zeroed()
		low, high := broadcast64(paramAddress("low")), broadcast64(paramAddress("high"))
		// x - x has no bit set, unless x is not finite.
		note := func(subtract func(...Op), v, scratch reg.Register, whole reg.VecVirtual) {
			subtract(v, v, scratch)
			VORPD(whole, faults, faults)
		}
		alongRows(size, func(v reg.VecVirtual, out, col reg.Register) {
			scratch, y := YMM(), avx2.load(indexed(offset, col, 8))
			note(VSUBPD, v, scratch, scratch)
			VFMADD231PD(indexed(scale, col, 8), v, y)
			VMAXPD(y, low, y)
			VMINPD(y, high, y)
			if size == 8 {
				note(VSUBPD, y, scratch, scratch)
				VMOVUPS(y, indexed(out, col, 8))
				return
			}
			VCVTPD2PSY(y, y.AsX())
			note(VSUBPS, y.AsX(), scratch.AsX(), scratch)
			VMOVUPS(y.AsX(), indexed(out, col, 4))
		})
		lanes := GP64()
		VPCMPEQD(zeroed(), faults, faults)
		VMOVMSKPS(faults, lanes.As32())
		XORQ(U32(0xff), lanes)
		Store(lanes, ReturnIndex(0))
	})
}

// downStrips covers the columns with strips of the widest number of vectors, and then of one. A strip's
// sums stay in registers while down visits its rows, and the rows after these are prefetched meanwhile.
func downStrips(size, widest int, strip func(vectors int, down func(visit func(x, factor reg.Register)))) {
	first, cols, stride, ahead := param("x"), param("cols"), param("stride"), param("rows")
	IMULQ(stride, ahead)
	ADDQ(first, ahead)
	for _, vectors := range []int{widest, 1} {
		bytes := 4 * vectors * size
		inSteps(cols, 4*vectors, func() {
			strip(vectors, func(visit func(x, factor reg.Register)) {
				x, factor := copyOf(first), param("factors")
				repeat(param("rows"), func() {
					for line := 0; line < bytes; line += 64 {
						PREFETCHT1(at(ahead, line))
					}
					visit(x, factor)
					advance(bytes, ahead)
					advance(8, factor)
					ADDQ(stride, x)
				})
			})
			advance(bytes, first)
		})
	}
}

func addScaled() {
	declare("addScaledAVX2", "func(sums, x *float64, cols int, factor float64)")
	out, x, cols, factor := param("sums"), param("x"), param("cols"), broadcast64(paramAddress("factor"))
	for _, vectors := range []int{4, 1} {
		inSteps(cols, 4*vectors, func() {
			sums := loadVectors(out, vectors)
			for i, sum := range sums {
				VFMADD231PD(at(x, 32*i), factor, sum)
			}
			storeVectors(sums, out)
			advance(32*vectors, out, x)
		})
	}
	leave()
}

func addRows() {
	declare("addRowsAVX2", "func(sums *float64, "+rowParams+", "+originParams+", factors *float64)")
	inBothPrecisions(func(size int) {
		out, origin := param("sums"), param("origin")
		downStrips(size, 4, func(vectors int, down func(func(x, factor reg.Register))) {
			sums, origins := loadVectors(out, vectors), loadVectors(origin, vectors)
			down(func(x, factor reg.Register) {
				f := broadcast64(at(factor, 0))
				for i, sum := range sums {
					v := widened(at(x, 4*size*i), size)
					VSUBPD(origins[i], v, v)
					VFMADD231PD(f, v, sum)
				}
			})
			storeVectors(sums, out)
			advance(32*vectors, out)
			step := param("originStep")
			if vectors == 1 {
				SHRQ(U8(2), step)
			}
			ADDQ(step, origin)
		})
	})
}

func addMoments() {
	declare("addMomentsAVX2", "func(sums, squares, least, greatest *float64, "+rowParams+", origin, factors *float64)")
	inBothPrecisions(func(size int) {
		origin, outs := param("origin"), []reg.Register{param("sums"), param("squares"), param("least"), param("greatest")}
		downStrips(size, 2, func(vectors int, down func(func(x, factor reg.Register))) {
			var kept [4][]reg.VecVirtual
			for i, out := range outs {
				kept[i] = loadVectors(out, vectors)
			}
			origins := loadVectors(origin, vectors)
			down(func(x, factor reg.Register) {
				var values []reg.VecVirtual
				weight, bits, weightless := broadcast64(at(factor, 0)), GP64(), newLabel("weightless")
				for i := range vectors {
					values = append(values, widened(at(x, 4*size*i), size))
				}
				MOVQ(at(factor, 0), bits)
				ADDQ(bits, bits) // drops the sign
				JZ(LabelRef(weightless))
				for i, v := range values {
					VMINPD(v, kept[2][i], kept[2][i])
					VMAXPD(v, kept[3][i], kept[3][i])
				}
				Label(weightless)
				for i, v := range values {
					weighted := YMM()
					VSUBPD(origins[i], v, v)
					VMULPD(weight, v, weighted)
					VADDPD(weighted, kept[0][i], kept[0][i])
					VFMADD231PD(weighted, v, kept[1][i])
				}
			})
			for i, out := range outs {
				storeVectors(kept[i], out)
			}
			advance(32*vectors, append(outs, origin)...)
		})
	})
}
