package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func screenRoutines() {
	avx2.screen()
	avx512.screen()
}

// screen writes simd's screenKernel, for s.rows rows by two vectors: one strip with AVX2, and two with AVX-512.
func (s instructionSet) screen() {
	const stepBytes, scoreRowBytes, flagRowBytes = 4 * 16, 4 * 256, 256 / 8
	declare("screen"+s.name, "func(scores *float32, flags *byte, left *float32, leftBytes int, right *float32, stripBytes, depth int)")
	right, stride, second := param("right"), param("leftBytes"), param("stripBytes")
	if s.bytes() < stepBytes {
		MOVQ(U32(s.bytes()), second)
	}
	// An address has one index register, so each base serves three rows.
	bases := []reg.Register{param("left")}
	for len(bases) < s.rows/3 {
		next := GP64()
		LEAQ(Mem{Base: bases[len(bases)-1], Index: stride, Scale: 2}, next)
		ADDQ(stride, next)
		bases = append(bases, next)
	}
	left := func(row, step int) Mem {
		if row%3 == 0 {
			return at(bases[row/3], 4*step)
		}
		return at(bases[row/3], 4*step).Idx(stride, uint8(row%3))
	}
	loadRight := func(step int) [2]reg.VecVirtual {
		return [2]reg.VecVirtual{s.load(at(right, step*stepBytes)), s.load(at(right, step*stepBytes).Idx(second, 1))}
	}
	sums := make([][2]reg.VecVirtual, s.rows)
	for row := range sums {
		for half := range 2 {
			sums[row][half] = s.vector()
			VXORPS(sums[row][half], sums[row][half], sums[row][half])
		}
	}
	depth := param("depth")
	for _, unrolled := range []int{4, 1} {
		inSteps(depth, unrolled, func() {
			for step := range unrolled {
				others := loadRight(step)
				for row, pair := range sums {
					x := s.broadcast(left(row, step))
					VFMADD231PS(others[0], x, pair[0])
					VFMADD231PS(others[1], x, pair[1])
				}
			}
			advance(4*unrolled, bases...)
			advance(unrolled*stepBytes, right)
		})
	}
	scores, flags, weights := param("scores"), param("flags"), loadRight(0)
	for row, pair := range sums {
		for half, sum := range pair {
			VMOVUPS(sum, at(scores, row*scoreRowBytes+half*s.bytes()))
			limit, flag := s.broadcast(left(row, 0)), at(flags, row*flagRowBytes+half*s.lanes/8)
			VFMADD213PS(s.broadcast(left(row, 1)), weights[half], limit)
			if s.lanes == 16 {
				within := K()
				VCMPPS(notGreaterThan, limit, sum, within)
				KMOVW(within, flag)
				continue
			}
			within := GP32()
			VCMPPS(notGreaterThan, limit, sum, limit)
			VMOVMSKPS(limit, within)
			MOVB(within.As8(), flag)
		}
	}
	leave()
}
