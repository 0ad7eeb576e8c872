package main

import (
	"fmt"
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// losses writes the routines that follow fallback/boosting/loss.go operation by operation, on eight rows at a time.
// It holds the constants that they have asked for.
type losses map[uint32]Mem

type vector = reg.VecVirtual

func lossRoutines() {
	l := losses{}
	l.binomial()
	l.softmax()
	l.multinomial()
	l.weigh()
	l.sumLosses()
}

func (l losses) bits(word uint32) Mem {
	if _, ok := l[word]; !ok {
		l[word] = GLOBL(fmt.Sprintf("eight%08x", word), RODATA|NOPTR)
		for offset := 0; offset < 32; offset += 8 {
			DATA(offset, U64(uint64(word)<<32|uint64(word)))
		}
	}
	return l[word]
}

func (l losses) number(v float32) Mem { return l.bits(math.Float32bits(v)) }

// apply returns `a instruction b` in a new register.
func apply(a vector, instruction func(...Op), b Op) vector {
	result := YMM()
	instruction(b, a, result)
	return result
}

func eight(from Mem) vector {
	v := YMM()
	VMOVUPS(from, v)
	return v
}

func compared(a vector, predicate U8, b Op) vector {
	mask := YMM()
	VCMPPS(predicate, b, a, mask)
	return mask
}

// eachEight visits the byte offset of every eight of the routine's n values, and ends the routine.
func eachEight(body func(of func(base reg.Register) Mem), finish ...func()) {
	n, offset := param("n"), GP64()
	SHRQ(U8(3), n)
	XORQ(offset, offset)
	countDown("eight", n, func() {
		body(func(base reg.Register) Mem { return Mem{Base: base, Index: offset, Scale: 1} })
		ADDQ(U8(32), offset)
	})
	for _, f := range finish {
		f()
	}
	VZEROUPPER()
	RET()
}

func (l losses) polynomial(x vector, coefficients ...float32) vector {
	p := eight(l.number(coefficients[0]))
	for _, c := range coefficients[1:] {
		p = apply(apply(p, VMULPS, x), VADDPS, l.number(c))
	}
	return p
}

func (l losses) exp(x vector) vector {
	x = apply(apply(x, VMAXPS, l.number(-80)), VMINPS, l.number(80))
	shifted := apply(apply(x, VMULPS, l.number(math.Log2E)), VADDPS, l.number(0x1.8p23))
	k := apply(shifted, VSUBPS, l.number(0x1.8p23))
	r := apply(apply(x, VSUBPS, apply(k, VMULPS, l.number(0.693359375))), VSUBPS, apply(k, VMULPS, l.number(-2.12194440e-4)))
	VPSLLD(U8(23), shifted, shifted)
	return apply(l.polynomial(r, 1./5040, 1./720, 1./120, 1./24, 1./6, 0.5, 1, 1), VPADDD, shifted)
}

func (l losses) log(x vector) vector {
	k, exponent := apply(x, VPSUBD, l.bits(0x3f3504f3)), YMM()
	VPSRLD(U8(23), k, k)
	VPSLLD(U8(23), k, exponent)
	m := apply(x, VPSUBD, exponent)
	s := apply(apply(m, VSUBPS, l.number(1)), VDIVPS, apply(m, VADDPS, l.number(1)))
	VCVTDQ2PS(k, k)
	p := l.polynomial(apply(s, VMULPS, s), 2./9, 2./7, 2./5, 2./3, 2)
	return apply(apply(p, VMULPS, s), VADDPS, apply(k, VMULPS, l.number(math.Ln2)))
}

func (l losses) binomial() {
	declare("binomialAVX2", "func(gradients, hessians, losses, targets, scores *float32, n int)")
	gradients, hessians, values, targets, scores := param("gradients"), param("hessians"), param("losses"), param("targets"), param("scores")
	zero, sign := zeroed(), l.bits(1<<31)
	eachEight(func(of func(reg.Register) Mem) {
		flip := apply(compared(zero, equal, of(targets)), VANDPS, sign)
		margin := apply(flip, VXORPS, of(scores))
		odds := l.exp(apply(margin, VORPS, sign))
		total := apply(odds, VADDPS, l.number(1))
		greater := apply(eight(l.number(1)), VDIVPS, total)
		lesser, gradient := apply(odds, VMULPS, greater), YMM()
		VBLENDVPS(compared(margin, lessThan, zero), greater, lesser, gradient)
		VMOVUPS(apply(gradient, VXORPS, flip), of(gradients))
		VMOVUPS(apply(lesser, VMULPS, greater), of(hessians))
		TESTQ(values, values)
		JZ(LabelRef("next"))
		VMOVUPS(apply(l.log(total), VADDPS, apply(apply(margin, VXORPS, sign), VMAXPS, zero)), of(values))
		Label("next")
	})
}

func (l losses) softmax() {
	declare("softmaxAVX2", "func(greatest, total, scores *float32, stride, classes, n int)")
	greatests, totals, scores, stride, classes := param("greatest"), param("total"), param("scores"), param("stride"), param("classes")
	eachEight(func(of func(reg.Register) Mem) {
		eachClass := func(label string, visit func(score vector)) {
			left, next := GP64(), GP64()
			MOVQ(classes, left)
			LEAQ(of(scores), next)
			countDown(label, left, func() {
				visit(eight(at(next, 0)))
				LEAQ(Mem{Base: next, Index: stride, Scale: 4}, next)
			})
		}
		greatest, total := eight(of(scores)), zeroed()
		eachClass("greater", func(score vector) { VMAXPS(score, greatest, greatest) })
		eachClass("add", func(score vector) { VADDPS(l.exp(apply(score, VSUBPS, greatest)), total, total) })
		VMOVUPS(greatest, of(greatests))
		VMOVUPS(total, of(totals))
	})
}

func (l losses) multinomial() {
	declare("multinomialAVX2", "func(gradients, hessians, targets, scores, greatest, total *float32, class float32, n int)")
	gradients, hessians, targets, scores := param("gradients"), param("hessians"), param("targets"), param("scores")
	greatest, total, class := param("greatest"), param("total"), YMM()
	VBROADCASTSS(paramAddress("class"), class)
	eachEight(func(of func(reg.Register) Mem) {
		p := apply(l.exp(apply(eight(of(scores)), VSUBPS, of(greatest))), VDIVPS, of(total))
		rest, gradient := apply(eight(l.number(1)), VSUBPS, p), YMM()
		VBLENDVPS(compared(class, equal, of(targets)), rest, apply(p, VXORPS, l.bits(1<<31)), gradient)
		VMOVUPS(gradient, of(gradients))
		VMOVUPS(apply(p, VMULPS, rest), of(hessians))
	})
}

func (l losses) weigh() {
	declare("weighAVX2", "func(pairs *[2]float32, gradients, hessians, weights *float32, n int, greatest *[2][8]float32)")
	pairs, weights, out := param("pairs"), param("weights"), param("greatest")
	planes, greatest, zero := []reg.Register{param("gradients"), param("hessians")}, []vector{zeroed(), zeroed()}, zeroed()
	eachEight(func(of func(reg.Register) Mem) {
		weight := eight(of(weights))
		training, both := compared(zero, lessThan, weight), [2]vector{}
		for i, plane := range planes {
			both[i] = apply(apply(weight, VMULPS, of(plane)), VANDPS, training)
			VMAXPS(apply(both[i], VANDPS, l.bits(1<<31-1)), greatest[i], greatest[i])
		}
		low, high := apply(both[0], VUNPCKLPS, both[1]), apply(both[0], VUNPCKHPS, both[1])
		for i, halves := range []U8{0x20, 0x31} {
			v := YMM()
			VPERM2F128(halves, high, low, v)
			VMOVUPS(v, at(pairs, 32*i))
		}
		ADDQ(U8(64), pairs)
	}, func() {
		for i, v := range greatest {
			VMOVUPS(v, at(out, 32*i))
		}
	})
}

func (l losses) sumLosses() {
	declare("sumLossesAVX2", "func(limbs *[3][4]int64, losses, weights *float32, sign float32, n int)")
	out, values, weights, sign, zero := param("limbs"), param("losses"), param("weights"), YMM(), zeroed()
	VBROADCASTSS(paramAddress("sign"), sign)
	limbs := []vector{zeroed(), zeroed(), zeroed()}
	eachEight(func(of func(reg.Register) Mem) {
		weight := apply(sign, VMULPS, of(weights))
		term := apply(apply(weight, VMULPS, of(values)), VANDPS, compared(zero, lessThan, weight))
		rest := apply(apply(apply(term, VMAXPS, l.number(-0x1p22)), VMINPS, l.number(0x1p22)), VMULPS, l.number(0x1p8))
		for _, limb := range limbs {
			whole, wide := YMM(), YMM()
			VCVTTPS2DQ(rest, whole)
			VEXTRACTI128(U8(1), whole, wide.AsX())
			for _, half := range []vector{wide, whole} {
				VPMOVSXDQ(half.AsX(), wide)
				VPADDQ(wide, limb, limb)
			}
			VCVTDQ2PS(whole, whole)
			rest = apply(apply(rest, VSUBPS, whole), VMULPS, l.number(0x1p30))
		}
	}, func() {
		for i, limb := range limbs {
			VMOVDQU(limb, at(out, 32*i))
		}
	})
}
