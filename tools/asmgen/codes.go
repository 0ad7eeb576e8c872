package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// codeRoutines writes the routines of internal/num/sq.
func codeRoutines() {
	embedColumns()
	hadamard()
	greatestResidual()
	roundResiduals()
	prefetchLines()
	for _, queries := range []int{1, 4} {
		avx2.scoreTile(queries)
	}
	for _, queries := range []int{1, 8} {
		avx512.scoreTile(queries)
	}
}

// repeated returns a register with this word in every lane.
func (s instructionSet) repeated(word uint32) reg.VecVirtual {
	r, v := GP32(), XMM()
	MOVL(U32(word), r)
	VMOVD(r, v)
	return s.broadcast(v)
}

// embedColumns writes sq.embedColumn for four columns at a time.
func embedColumns() {
	first := GLOBL("firstColumns", RODATA|NOPTR)
	for col := range 4 {
		DATA(4*col, U32(col))
	}
	declare("embedColumnsAVX2", "func(dst *float32, x *byte, isFloat32 bool, quads int, factor float64, origin *float64, scale float64)")
	const maxValue, signBit = (127 + 40) << 23, 1 << 31
	word := func(bits uint32) reg.Register { return avx2.repeated(bits).AsX() }
	high, low, sign, golden, four := word(maxValue), word(maxValue|signBit), word(signBit), word(0x9e3779b1), word(4)
	factor, scale, cols := broadcast64(paramAddress("factor")), broadcast64(paramAddress("scale")), XMM()
	VMOVDQU(first, cols)
	dst, x, origin, quads := param("dst"), param("x"), param("origin"), param("quads")
	inBothPrecisions(func(size int) {
		repeat(quads, func() {
			wide, v, hash := widened(at(x, 0), size), XMM(), XMM()
			VMULPD(factor, wide, wide)
			VSUBPD(at(origin, 0), wide, wide)
			VMULPD(scale, wide, wide)
			VCVTPD2PSY(wide, v)
			VMAXPS(low, v, v)
			VMINPS(high, v, v)
			VPMULLD(cols, cols, hash)
			VPMULLD(golden, hash, hash)
			VPAND(sign, hash, hash)
			VPXOR(hash, v, v)
			VMOVUPS(v, at(dst, 0))
			VPADDD(four, cols, cols)
			advance(16, dst)
			advance(4*size, x)
			advance(32, origin)
		})
	})
}

// hadamard writes one stage of the transform: butterflies between each of some runs of an even length and the run after it.
func hadamard() {
	declare("butterfliesAVX2", "func(v *float32, pairs, length int)")
	v, pairs, length := param("v"), param("pairs"), param("length")
	butterfly := func(move func(...Op), vector func() reg.VecVirtual, bytes int) {
		a, b, sum := vector(), vector(), vector()
		move(at(v, 0), a)
		move(indexed(v, length, 4), b)
		VADDPS(b, a, sum)
		VSUBPS(b, a, a)
		move(sum, at(v, 0))
		move(a, indexed(v, length, 4))
		advance(bytes, v)
	}
	repeat(pairs, func() {
		left := copyOf(length)
		inSteps(left, 8, func() { butterfly(VMOVUPS, YMM, 32) })
		inSteps(left, 4, func() { butterfly(VMOVUPS, XMM, 16) })
		inSteps(left, 2, func() { butterfly(func(o ...Op) { VMOVQ(o[0], o[1]) }, XMM, 8) })
		LEAQ(indexed(v, length, 4), v)
	})
	leave()
}

// eachResiduals visits v - center, 32 columns at a time.
func eachResiduals(visit func(residuals [4]reg.VecVirtual)) {
	v, center := param("v"), param("center")
	repeat(param("blocks"), func() {
		var residuals [4]reg.VecVirtual
		for i := range residuals {
			residuals[i] = avx2.load(at(v, 32*i))
			VSUBPS(at(center, 32*i), residuals[i], residuals[i])
		}
		visit(residuals)
		advance(128, v, center)
	})
}

func greatestResidual() {
	declare("greatestResidualAVX2", "func(v, center *float32, blocks int) float32")
	magnitude, greatest := avx2.repeated(1<<31-1), zeroed()
	eachResiduals(func(r [4]reg.VecVirtual) {
		for _, v := range r {
			VPAND(magnitude, v, v)
		}
		VPMAXSD(r[1], r[0], r[0]) // magnitudes are ordered as their bits are
		VPMAXSD(r[3], r[2], r[2])
		VPMAXSD(r[2], r[0], r[0])
		VPMAXSD(r[0], greatest, greatest)
	})
	Store(foldHalves(greatest, VPMAXSD), ReturnIndex(0))
	leave()
}

func roundResiduals() {
	order := GLOBL("packedOrder", RODATA|NOPTR) // undoes the interleaving of halves by two rounds of packing
	for i := range 8 {
		DATA(4*i, U32(i/2+i%2*4))
	}
	declare("roundResidualsAVX2", "func(codes *int8, v, center *float32, blocks int, inverse float32) (sum, squares int32)")
	codes, inverse, places := param("codes"), avx2.broadcast(paramAddress("inverse")), avx2.load(order)
	ones, sum, squares := avx2.repeated(0x00010001), zeroed(), zeroed()
	eachResiduals(func(r [4]reg.VecVirtual) {
		for _, v := range r {
			VMULPS(inverse, v, v)
			VCVTPS2DQ(v, v)
		}
		for _, i := range []int{0, 2} {
			VPACKSSDW(r[i+1], r[i], r[i])
			VPMADDWD(r[i], r[i], r[i+1])
			VPADDD(r[i+1], squares, squares)
		}
		VPADDW(r[2], r[0], r[1])
		VPMADDWD(ones, r[1], r[1])
		VPADDD(r[1], sum, sum)
		VPACKSSWB(r[2], r[0], r[0])
		VPERMD(r[0], places, r[0])
		VMOVDQU(r[0], at(codes, 0))
		advance(32, codes)
	})
	for i, total := range []reg.VecVirtual{sum, squares} {
		r := GP32()
		VMOVD(foldHalves(total, VPADDD), r)
		Store(r, ReturnIndex(i))
	}
	leave()
}

func prefetchLines() {
	declare("prefetchLines", "func(first *byte, lines int)")
	line := param("first")
	repeat(param("lines"), func() {
		PREFETCHT1(at(line, 0))
		advance(64, line)
	})
	RET()
}
