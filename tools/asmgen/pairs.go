package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func pairRoutines() {
	pairDistances("pairSquaresAVX2", func(difference, _, sum reg.VecVirtual) { VFMADD231PS(difference, difference, sum) })
	pairDistances("pairLengthsAVX2", func(difference, magnitude, sum reg.VecVirtual) {
		VANDPS(magnitude, difference, difference)
		VADDPS(difference, sum, sum)
	})
}

// pairDistances measures two rows against four at a time, with every pair's sum in the same order.
func pairDistances(name string, add func(difference, magnitude, sum reg.VecVirtual)) {
	declare(name, "func(outA, outB, a, b, rows *float32, rowBytes int, list *int32, quads int)")
	outA, outB, a, b := param("outA"), param("outB"), param("a"), param("b")
	rows, rowBytes, list, quads := param("rows"), param("rowBytes"), param("list"), param("quads")
	magnitude := YMM()
	VPCMPEQD(magnitude, magnitude, magnitude)
	VPSRLD(U8(1), magnitude, magnitude)
	countDown("quads", quads, func() {
		var others [4]reg.GPVirtual
		var sums [2][4]reg.VecVirtual
		for j := range others {
			others[j], sums[0][j], sums[1][j] = GP64(), zeroed(), zeroed()
			MOVLQSX(at(list, 4*j), others[j])
			IMULQ(rowBytes, others[j])
			ADDQ(rows, others[j])
		}
		offset := GP64()
		XORQ(offset, offset)
		Label("columns")
		own := [2]reg.VecVirtual{avx2.load(indexed(a, offset, 1)), avx2.load(indexed(b, offset, 1))}
		for j, row := range others {
			other := avx2.load(indexed(row, offset, 1))
			for i := range own {
				difference := YMM()
				VSUBPS(other, own[i], difference)
				add(difference, magnitude, sums[i][j])
			}
		}
		ADDQ(U8(32), offset)
		CMPQ(offset, rowBytes)
		JL(LabelRef("columns"))
		for i, out := range []reg.GPVirtual{outA, outB} {
			s, high := sums[i], XMM()
			VHADDPS(s[1], s[0], s[0])
			VHADDPS(s[3], s[2], s[2])
			VHADDPS(s[2], s[0], s[0])
			VEXTRACTF128(U8(1), s[0], high)
			VADDPS(s[0].AsX(), high, high)
			VMOVUPS(high, at(out, 0))
			ADDQ(U8(16), out)
		}
		ADDQ(U8(16), list)
	})
	leave()
}
