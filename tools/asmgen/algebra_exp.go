package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// Added to a small number, rounder leaves the nearest integer in the low bits of the sum.
const rounder = 0x1.8p52

func inPlace(name string, apply func(x reg.VecVirtual) reg.VecVirtual) {
	declare(name, "func(values *float64, vectors int)")
	values := param("values")
	repeat(param("vectors"), func() {
		VMOVUPS(apply(avx2.load(at(values, 0))), at(values, 0))
		advance(32, values)
	})
	leave()
}

func polynomial(x reg.VecVirtual, degree int, coefficient func(power int) float64) reg.VecVirtual {
	sum := broadcastValue(coefficient(degree))
	for power := degree - 1; power >= 0; power-- {
		VFMADD213PD(broadcastValue(coefficient(power)), x, sum)
	}
	return sum
}

// logarithms writes 1 + x as 2^n (1 + f), with 1 + f within a factor of sqrt 2 of one. Its logarithm is
// twice the inverse hyperbolic tangent of f / (2 + f).
func logarithms() {
	inPlace("log1pAVX2", func(x reg.VecVirtual) reg.VecVirtual {
		one, n, scale, f, s := broadcastValue(1), YMM(), YMM(), YMM(), YMM()
		VADDPD(one, x, n)
		VPSUBQ(broadcastValue(math.Sqrt2/2), n, n)
		VPSRLQ(U8(52), n, n)
		VPSLLQ(U8(52), n, scale)
		VPSUBQ(scale, one, scale)
		VSUBPD(one, scale, f)
		VFMADD231PD(scale, x, f)
		VADDPD(broadcastValue(2), f, s)
		VDIVPD(s, f, s)
		VMULPD(s, s, f)
		y, round := polynomial(f, 10, func(power int) float64 { return 2 / float64(2*power+1) }), broadcastValue(rounder)
		VMULPD(s, y, y)
		VORPD(round, n, n)
		VSUBPD(round, n, n)
		VFMADD231PD(broadcastValue(math.Ln2), n, y)
		return y
	})
}
