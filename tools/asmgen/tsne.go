package main

import (
	"fmt"
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// tsneLanes is ops.SumLanes.
const tsneLanes = 16

func tsneRoutines() {
	attractArcs()
	repelPoints(2)
	repelPoints(3)
	fftStage("forwardStageAVX2", func(a, b, w complexVector) (upper, lower complexVector) {
		d := a.combine(VSUBPS, b)
		return a.combine(VADDPS, b), complexVector{
			computed(VSUBPS, computed(VMULPS, d.re, w.re), computed(VMULPS, d.im, w.im)),
			computed(VADDPS, computed(VMULPS, d.re, w.im), computed(VMULPS, d.im, w.re)),
		}
	})
	fftStage("backwardStageAVX2", func(a, b, w complexVector) (upper, lower complexVector) {
		t := complexVector{
			computed(VADDPS, computed(VMULPS, b.re, w.re), computed(VMULPS, b.im, w.im)),
			computed(VSUBPS, computed(VMULPS, b.im, w.re), computed(VMULPS, b.re, w.im)),
		}
		return a.combine(VADDPS, t), a.combine(VSUBPS, t)
	})
	scaleComplexes()
}

// computed returns a new vector with the result of an instruction, whose operands are in the order of arithmetic.
func computed(instruction func(...Op), left reg.VecVirtual, right Op) reg.VecVirtual {
	result := YMM()
	instruction(right, left, result)
	return result
}

func everyLane(bits uint32) reg.VecVirtual {
	return avx2.broadcast(ConstData(newLabel("constant"), U32(bits)))
}

// attractArcs takes four arcs at a time, with the x and y of each side by side. Plain loads gather their far ends, since
// the gather instruction is slower on many processors.
func attractArcs() {
	declare("attractAVX2", "func(sums, own, positions *float32, arcs *int32, quads int)")
	out, positions, arcs, quads := param("sums"), param("positions"), param("arcs"), param("quads")
	own, one := broadcast64(at(param("own"), 0)), everyLane(math.Float32bits(1))
	sums := []reg.VecVirtual{zeroed(), zeroed(), zeroed(), zeroed()}
	Label("arcs")
	for i, sum := range sums {
		var ends [4]reg.VecVirtual
		for j := range ends {
			to := GP64()
			MOVL(at(arcs, 32*i+8*j), to.As32())
			ends[j] = broadcast64(indexed(positions, to, 8))
		}
		VBLENDPS(U8(0x0c), ends[1], ends[0], ends[0])
		VBLENDPS(U8(0xc0), ends[3], ends[2], ends[2])
		VBLENDPS(U8(0xf0), ends[2], ends[0], ends[0])
		difference, swapped, weights := computed(VSUBPS, own, ends[0]), YMM(), YMM()
		squares := computed(VMULPS, difference, difference)
		VPERMILPS(U8(0xb1), squares, swapped)
		VMOVSHDUP(at(arcs, 32*i), weights)
		strengths := computed(VDIVPS, weights, computed(VADDPS, computed(VADDPS, squares, swapped), one))
		VADDPS(computed(VMULPS, strengths, difference), sum, sum)
		DECQ(quads)
		JZ(LabelRef("done"))
	}
	advance(8*tsneLanes, arcs)
	PREFETCHT0(at(arcs, 1024))
	PREFETCHT0(at(arcs, 1024+64))
	JMP(LabelRef("arcs"))
	Label("done")
	storeVectors(sums, out)
	leave()
}

// repelPoints sums the repulsion and similarity of eight points from count others, tsneLanes apart. The first is number index, and
// a point skips the one whose number is in selves.
func repelPoints(width int) {
	declare(fmt.Sprintf("repel%dAVX2", width), "func(out *[4][8]float32, own *[3][8]float32, selves *[8]int32, others *float32, index int32, count int)")
	out, own, selves, others, count := param("out"), param("own"), param("selves"), param("others"), param("count")
	index, one, step := avx2.broadcast(paramAddress("index")), everyLane(math.Float32bits(1)), everyLane(tsneLanes)
	sums := []reg.VecVirtual{zeroed(), zeroed(), zeroed(), zeroed()}
	repeat(count, func() {
		var differences []reg.VecVirtual
		var square reg.VecVirtual
		for c := range width {
			difference := computed(VSUBPS, avx2.load(at(own, 32*c)), avx2.broadcast(at(others, 4*c)))
			if differences = append(differences, difference); c == 0 {
				square = computed(VMULPS, difference, difference)
			} else {
				VADDPS(computed(VMULPS, difference, difference), square, square)
			}
		}
		if width == 3 {
			VMULPS(everyLane(math.Float32bits(0.5)), square, square)
		}
		closeness, isSelf := computed(VDIVPS, one, computed(VADDPS, square, one)), computed(VPCMPEQD, index, at(selves, 0))
		similarity := computed(VANDNPS, isSelf, closeness)
		if width == 3 {
			root := YMM()
			VSQRTPS(closeness, root)
			VMULPS(root, similarity, similarity)
		}
		VADDPS(similarity, sums[3], sums[3])
		strength := computed(VMULPS, similarity, closeness)
		for c, difference := range differences {
			VADDPS(computed(VMULPS, strength, difference), sums[c], sums[c])
		}
		VPADDD(step, index, index)
		advance(4*width*tsneLanes, others)
	})
	storeVectors(sums, out)
	leave()
}

type complexVector struct{ re, im reg.VecVirtual }

func loadComplexes(from Mem) complexVector {
	return complexVector{avx2.load(from), avx2.load(from.Offset(32))}
}

func (v complexVector) store(to Mem) {
	VMOVUPS(v.re, to)
	VMOVUPS(v.im, to.Offset(32))
}

func (v complexVector) combine(instruction func(...Op), other complexVector) complexVector {
	return complexVector{computed(instruction, v.re, other.re), computed(instruction, v.im, other.im)}
}

// fftStage joins the halves of each group of a line.
func fftStage(name string, butterfly func(a, b, twiddle complexVector) (upper, lower complexVector)) {
	declare(name, "func(line *float32, groups, half int, twiddles *[2]float32)")
	line, groups, half, twiddles := param("line"), param("groups"), param("half"), param("twiddles")
	apart := copyOf(half)
	SHLQ(U8(6), apart)
	repeat(groups, func() {
		twiddle := copyOf(twiddles)
		repeat(copyOf(half), func() {
			first, second := at(line, 0), indexed(line, apart, 1)
			upper, lower := butterfly(loadComplexes(first), loadComplexes(second), complexVector{avx2.broadcast(at(twiddle, 0)), avx2.broadcast(at(twiddle, 4))})
			upper.store(first)
			lower.store(second)
			advance(64, line)
			advance(8, twiddle)
		})
		ADDQ(apart, line)
	})
	leave()
}

func scaleComplexes() {
	declare("scaleAVX2", "func(line *float32, factors *[8]float32, length int)")
	line, factors := param("line"), param("factors")
	repeat(param("length"), func() {
		factor := avx2.load(at(factors, 0))
		loadComplexes(at(line, 0)).combine(VMULPS, complexVector{factor, factor}).store(at(line, 0))
		advance(64, line)
		advance(32, factors)
	})
	leave()
}
