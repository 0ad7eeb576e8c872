package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// productTile writes the float64 GEMM micro-kernel. It keeps as many rows of accumulators in registers as a
// vector has lanes.
func (s instructionSet) productTile(vectors int) {
	declare(fmt.Sprintf("productTile%d%s", vectors, s.name),
		"func(c *float64, cStride int, a *float64, aStride int, steps *int, depth int, b *float64, bStride, bStrip int, ahead *byte, lines int)")
	ahead := param("ahead")
	inSteps(param("lines"), 1, func() {
		PREFETCHT1(at(ahead, 0))
		advance(64, ahead)
	})
	line := param("c")
	for range s.lanes / 2 {
		for offset := 0; offset < vectors*s.bytes(); offset += 64 {
			PREFETCHT0(at(line, offset))
		}
		ADDQ(paramAddress("cStride"), line)
	}
	rows, sums := []reg.GPVirtual{param("a")}, make([][]reg.VecVirtual, s.lanes/2)
	for i := range sums {
		if i > 0 {
			rows = append(rows, copyOf(rows[i-1]))
			ADDQ(paramAddress("aStride"), rows[i])
		}
		for range vectors {
			sum := s.vector()
			VXORPD(sum, sum, sum)
			sums[i] = append(sums[i], sum)
		}
	}
	steps, b, bStrip, depth := param("steps"), param("b"), param("bStrip"), param("depth")
	addStep := func(offset int, left func(row int) Mem) {
		right := []reg.VecVirtual{s.load(at(b, offset))}
		for j := 1; j < vectors; j++ {
			right = append(right, s.load(indexed(b, bStrip, j).Offset(offset)))
		}
		for i := range sums {
			x := s.vector()
			VBROADCASTSD(left(i), x)
			for j, sum := range sums[i] {
				VFMADD231PD(right[j], x, sum)
			}
		}
	}
	TESTQ(steps, steps)
	JZ(LabelRef("strips"))
	repeat(depth, func() {
		step := GP64()
		MOVQ(at(steps, 0), step)
		addStep(0, func(row int) Mem { return indexed(rows[row], step, 8) })
		ADDQ(paramAddress("bStride"), b)
		advance(8, steps)
	})
	JMP(LabelRef("summed"))
	Label("strips")
	for _, unrolled := range []int{4, 1} {
		inSteps(depth, unrolled, func() {
			for k := range unrolled {
				addStep(k*s.bytes(), func(row int) Mem { return at(rows[0], k*s.bytes()+8*row) })
			}
			advance(unrolled*s.bytes(), rows[0], b)
		})
	}
	Label("summed")
	c, cStride := param("c"), param("cStride")
	for _, row := range sums {
		for j, sum := range row {
			VADDPD(at(c, j*s.bytes()), sum, sum)
			VMOVUPS(sum, at(c, j*s.bytes()))
		}
		ADDQ(cStride, c)
	}
	leave()
}

func toStrips() {
	declare("toStripsAVX2", "func(to *float64, toStride int, from *float64, fromStride, rows, strips, vectors int)")
	strip, top, fromStride := param("to"), param("from"), param("fromStride")
	copyStrips := func(vectors int) {
		repeat(param("strips"), func() {
			to, from := copyOf(strip), copyOf(top)
			repeat(param("rows"), func() {
				for j := range vectors {
					VMOVUPS(avx2.load(at(from, 32*j)), at(to, 32*j))
				}
				advance(32*vectors, to)
				ADDQ(fromStride, from)
			})
			advance(32*vectors, top)
			ADDQ(paramAddress("toStride"), strip)
		})
		leave()
	}
	CMPQ(paramAddress("vectors"), U8(1))
	JNE(LabelRef("two"))
	copyStrips(1)
	Label("two")
	copyStrips(2)
}

// originParams is an origin, and the bytes by which it advances for sixteen columns: none, if it is zeros.
const originParams = "origin *float64, originStep int"

func dots(masks Mem) {
	declare("dotsAVX2", "func(out *float64, "+rowParams+", "+originParams+", coef *float64)")
	inBothPrecisions(func(size int) {
		out, row, originStep, rest := param("out"), param("x"), param("originStep"), param("cols")
		ANDQ(U8(15), rest)
		xMask, mask := tailMask(masks, rest, size), tailMask(masks, rest, 8)
		repeat(param("rows"), func() {
			x, origin, coef, left, done := copyOf(row), param("origin"), param("coef"), param("cols"), newLabel("done")
			sums := []reg.VecVirtual{zeroed(), zeroed(), zeroed(), zeroed()}
			inSteps(left, 16, func() {
				for i, sum := range sums {
					v := widened(at(x, 4*size*i), size)
					VSUBPD(at(origin, 32*i), v, v)
					VFMADD231PD(at(coef, 32*i), v, sum)
				}
				advance(16*size, x)
				advance(128, coef)
				ADDQ(originStep, origin)
			})
			for i, sum := range sums {
				CMPQ(left, U8(4*i))
				JLE(LabelRef(done))
				v := widenedUnder(x, xMask, 4*size*i, size)
				VSUBPD(loadVector(at(origin, 32*i), mask, 32*i, YMM()), v, v)
				VFMADD231PD(loadVector(at(coef, 32*i), mask, 32*i, YMM()), v, sum)
			}
			Label(done)
			total := sumPairs(sums[0], sums[1])
			VHADDPD(sumPairs(sums[2], sums[3]), total, total)
			VHADDPD(total, total, total)
			VMOVSD(total, at(out, 0))
			advance(8, out)
			ADDQ(paramAddress("stride"), row)
		})
	})
}

// chains advances eight outputs together, which hides the latency of each one's chain of fused multiply-adds.
func chains() {
	declare("chainsAVX2", "func(sums *[8]float64, x *byte, isFloat32 bool, groups int, "+originParams+", coef *[8]*float64)")
	inBothPrecisions(func(size int) {
		x, origin, table := param("x"), param("origin"), param("coef")
		var rows []reg.Register
		var sums []reg.VecVirtual
		for j := range 8 {
			rows, sums = append(rows, GP64()), append(sums, zeroed())
			MOVQ(at(table, 8*j), rows[j])
		}
		repeat(param("groups"), func() {
			for step := range 16 {
				col, v := step&3<<2|step>>2, XMM()
				if size == 4 {
					VMOVSS(at(x, 4*col), v)
					VCVTSS2SD(v, v, v)
				} else {
					VMOVSD(at(x, 8*col), v)
				}
				VSUBSD(at(origin, 8*col), v, v)
				for j, sum := range sums {
					VFMADD231SD(at(rows[j], 8*col), v, sum.AsX())
				}
			}
			advance(16*size, x)
			advance(128, rows...)
			ADDQ(paramAddress("originStep"), origin)
		})
		out := param("sums")
		for j, sum := range sums {
			VMOVSD(sum.AsX(), at(out, 8*j))
		}
	})
}
