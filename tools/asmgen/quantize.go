package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// As in internal/num/simd/quantize.go.
const quantizedLength, leastNorm = 32700, 1e-30

func constant32(name string, v float32) Mem { return ConstData(name, U32(math.Float32bits(v))) }

// quantize writes simd.Quantize. It finds every row's step before it quantises any, which keeps the
// dependency chains short enough to overlap.
func quantize(masks Mem) {
	declare("quantizeAVX2", "func(pairs *[2]int16, pairStride int, steps, norms *float32, "+rowParams+", list *int32, origin *byte, scale float64)")
	floor, perLength, one := constant32("leastNorm", leastNorm), constant32("perLength", 1.0/quantizedLength), constant32("one", 1)
	inBothPrecisions(func(size int) {
		f := newCentering(masks, size)

		steps := param("steps")
		f.eachRow(true, func(x reg.Register) {
			sums := []reg.VecVirtual{zeroed(), zeroed()}
			f.eachSixteen(x, func(halves [2]reg.VecVirtual) {
				for i, v := range halves {
					VFMADD231PS(v, v, sums[i])
				}
			})
			VADDPS(sums[0], sums[1], sums[0])
			step := foldHalves(sums[0], VADDPS)
			VADDSS(floor, step, step)
			VSQRTSS(step, step, step)
			VMULSS(perLength, step, step)
			VMOVSS(step, at(steps, 0))
			advance(4, steps)
		})

		steps, pairs, norms := param("steps"), param("pairs"), param("norms")
		f.eachRow(false, func(x reg.Register) {
			step, gain, whole, out := XMM(), YMM(), zeroed(), copyOf(pairs)
			VMOVSS(at(steps, 0), step)
			VMOVSS(one, gain.AsX())
			VDIVSS(step, gain.AsX(), gain.AsX())
			VBROADCASTSS(gain.AsX(), gain)
			f.eachSixteen(x, func(halves [2]reg.VecVirtual) {
				for _, v := range halves {
					VMULPS(gain, v, v)
					VCVTPS2DQ(v, v)
				}
				units := halves[0]
				VPACKSSDW(halves[1], units, units)
				VPERMQ(U8(0b11011000), units, units)
				VMOVDQU(units, at(out, 0))
				VPMADDWD(units, units, units)
				VPADDD(units, whole, whole)
				advance(32, out)
			})
			norm := foldHalves(whole, VPADDD)
			VCVTDQ2PS(norm, norm)
			VMULSS(step, norm, norm)
			VMULSS(step, norm, norm)
			VMOVSS(norm, at(norms, 0))
			advance(4, steps, norms)
			ADDQ(paramAddress("pairStride"), pairs)
		})
	})
}

// centering reads listed rows as (x - origin) x scale, in float32.
type centering struct {
	size  int // of an element
	scale reg.VecVirtual
	mask  reg.Register // for the columns after the last whole sixteen
}

func newCentering(masks Mem, size int) centering {
	rest := param("cols")
	ANDQ(U8(15), rest)
	scale := broadcast64(paramAddress("scale"))
	if size == 4 {
		VCVTPD2PSY(scale, scale.AsX())
		VBROADCASTSS(scale.AsX(), scale)
	}
	return centering{size, scale, tailMask(masks, rest, size)}
}

func listedRow(entry Mem) reg.GPVirtual {
	x := GP64()
	MOVLQSX(entry, x)
	IMULQ(paramAddress("stride"), x)
	ADDQ(paramAddress("x"), x)
	return x
}

// eachRow visits the listed rows. The hardware cannot predict a list, so with fetch it prefetches later rows.
func (f centering) eachRow(fetch bool, visit func(x reg.Register)) {
	const rowsAhead, linesAhead = 12, 3
	list, left := param("list"), param("rows")
	repeat(left, func() {
		if fetch {
			last := newLabel("last")
			CMPQ(left, U8(rowsAhead))
			JLE(LabelRef(last))
			later := listedRow(at(list, 4*rowsAhead))
			for line := range linesAhead {
				PREFETCHT0(at(later, 64*line))
			}
			Label(last)
		}
		visit(listedRow(at(list, 0)))
		advance(4, list)
	})
}

// eachSixteen visits a row's columns, with zeros past the last.
func (f centering) eachSixteen(x reg.Register, visit func(halves [2]reg.VecVirtual)) {
	origin, left, done := param("origin"), param("cols"), newLabel("done")
	inSteps(left, 16, func() {
		visit([2]reg.VecVirtual{f.eight(x, origin, nil, 0), f.eight(x, origin, nil, 8*f.size)})
		advance(16*f.size, x, origin)
	})
	JZ(LabelRef(done))
	visit([2]reg.VecVirtual{f.eight(x, origin, f.mask, 0), f.eight(x, origin, f.mask, 8*f.size)})
	Label(done)
}

func (f centering) eight(x, origin, mask reg.Register, offset int) reg.VecVirtual {
	centered := func(offset int, subtract, multiply func(...Op)) reg.VecVirtual {
		v, shift := loadVector(at(x, offset), mask, offset, YMM()), Op(at(origin, offset))
		if mask != nil {
			shift = loadVector(at(origin, offset), mask, offset, YMM())
		}
		subtract(shift, v, v)
		multiply(f.scale, v, v)
		return v
	}
	if f.size == 4 {
		return centered(offset, VSUBPS, VMULPS)
	}
	v, upper := centered(offset, VSUBPD, VMULPD), XMM()
	VCVTPD2PSY(centered(offset+32, VSUBPD, VMULPD), upper)
	VCVTPD2PSY(v, v.AsX())
	VINSERTF128(U8(1), upper, v, v)
	return v
}
