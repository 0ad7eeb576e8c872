package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func tileRoutines() {
	for _, set := range []instructionSet{avx2, avx512} {
		for _, term := range []string{"squared", "absolute", "product"} {
			set.laneSums(term)
		}
	}
	inPlace("sqrtAVX2", func(x reg.VecVirtual) reg.VecVirtual {
		VSQRTPD(x, x)
		return x
	})
}

// laneSums writes simd's laneKernel, for as many rows as a vector has lanes by two vectors of rows.
func (s instructionSet) laneSums(term string) {
	const stepBytes, outRowBytes = 8 * 8, 64 * 8
	declare(term+"Lanes"+s.name, "func(out, a, b *float64, stripBytes int, depths *int, lanes int, stack *float64)")
	a, b, depths, stack, lane := param("a"), param("b"), param("depths"), param("stack"), GP64()
	second := param("stripBytes")
	if s.bytes() < stepBytes {
		MOVQ(U32(s.bytes()), second)
	}
	unsigned := s.vector()
	if term == "absolute" {
		VBROADCASTSD(ConstData(newLabel("constant"), U64(math.MaxInt64)), unsigned)
	}
	sums := make([]reg.VecVirtual, s.lanes)
	XORQ(lane, lane)
	Label("lane")
	for i := range sums {
		sums[i] = s.vector()
		VXORPD(sums[i], sums[i], sums[i])
	}
	depth := GP64()
	MOVQ(indexed(depths, lane, 8), depth)
	inSteps(depth, 1, func() {
		right := []reg.VecVirtual{s.load(at(b, 0)), s.load(indexed(b, second, 1))}
		for row := range len(sums) / 2 {
			x := s.vector()
			VBROADCASTSD(at(a, 8*row), x)
			for j, y := range right {
				sum, difference := sums[2*row+j], s.vector()
				switch term {
				case "squared":
					VSUBPD(y, x, difference)
					VFMADD231PD(difference, difference, sum)
				case "absolute":
					VSUBPD(y, x, difference)
					VANDPD(unsigned, difference, difference)
					VADDPD(difference, sum, sum)
				default:
					VFMADD231PD(y, x, sum)
				}
			}
		}
		advance(stepBytes, a, b)
	})

	// Pairwise summation as a binary counter: each trailing one of the lane's number is a partial sum on the stack.
	carries := copyOf(lane)
	Label("carry")
	SHRQ(U8(1), carries)
	JCC(LabelRef("carried"))
	SUBQ(U32(len(sums)*s.bytes()), stack)
	for i, sum := range sums {
		VADDPD(at(stack, i*s.bytes()), sum, sum)
	}
	JMP(LabelRef("carry"))
	Label("carried")
	INCQ(lane)
	CMPQ(lane, paramAddress("lanes"))
	JEQ(LabelRef("done"))
	for i, sum := range sums {
		VMOVUPS(sum, at(stack, i*s.bytes()))
	}
	advance(len(sums)*s.bytes(), stack)
	JMP(LabelRef("lane"))
	Label("done")
	out := param("out")
	for i, sum := range sums {
		VMOVUPS(sum, at(out, i/2*outRowBytes+i%2*s.bytes()))
	}
	leave()
}
