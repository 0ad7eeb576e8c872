package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// instructionSet shapes the filter's tile so that its 2 x rows scores fill three quarters of the registers.
type instructionSet struct {
	name        string
	lanes, rows int
	vector      func() reg.VecVirtual
}

var (
	avx2   = instructionSet{"AVX2", 8, 6, YMM}
	avx512 = instructionSet{"AVX512", 16, 12, ZMM}
)

// Predicates of VCMPPS.
const equal, lessThan, notGreaterThan = U8(0), U8(0x11), U8(0x1a)

const tileParams = "rows *[2]int16, stride, pairs int, steps *float32, panels *uint32, count int"

func (s instructionSet) bytes() int { return 4 * s.lanes }

func (s instructionSet) load(from Mem) reg.VecVirtual { return loadVector(from, nil, 0, s.vector()) }

func (s instructionSet) broadcast(from Op) reg.VecVirtual {
	v := s.vector()
	VBROADCASTSS(from, v)
	return v
}

// overPanels writes the GEMM main loop: it scores the tile against each panel, and hands the epilogue the two
// registers of each row.
func (s instructionSet) overPanels(epilogue func(scores [][2]reg.VecVirtual)) {
	panel, count, stride := param("panels"), param("count"), param("stride")
	SHLQ(U8(2), stride)
	countDown("panel", count, func() {
		// An address has one index register, so each base serves three rows.
		bases := []reg.Register{param("rows")}
		for len(bases) < s.rows/3 {
			next := GP64()
			LEAQ(Mem{Base: bases[len(bases)-1], Index: stride, Scale: 2}, next)
			ADDQ(stride, next)
			bases = append(bases, next)
		}
		scores, header := make([][2]reg.VecVirtual, s.rows), copyOf(panel)
		for row := range scores {
			for half := range 2 {
				scores[row][half] = s.vector()
				VXORPS(scores[row][half], scores[row][half], scores[row][half])
			}
		}
		advance(4*s.bytes(), panel)
		pairs := param("pairs")
		for _, unrolled := range []int{4, 1} {
			inSteps(pairs, unrolled, func() {
				for pair := range unrolled {
					s.addPair(scores, at(panel, 2*pair*s.bytes()), func(row int) Mem {
						if row%3 == 0 {
							return at(bases[row/3], 4*pair)
						}
						return at(bases[row/3], 4*pair).Idx(stride, uint8(row%3))
					})
				}
				advance(4*unrolled, bases...)
				advance(2*unrolled*s.bytes(), panel)
			})
		}
		steps := param("steps")
		for row, pair := range scores {
			step := s.broadcast(at(steps, 4*row))
			for half, score := range pair {
				VCVTDQ2PS(score, score)
				VMULPS(at(header, (2+half)*s.bytes()), score, score)
				VFMADD213PS(at(header, half*s.bytes()), step, score)
			}
		}
		epilogue(scores)
	})
	leave()
}

// addPair adds the products of two columns to each sum.
func (s instructionSet) addPair(sums [][2]reg.VecVirtual, panel Mem, rowAt func(row int) Mem) {
	centers := [2]reg.VecVirtual{s.load(panel), s.load(panel.Offset(s.bytes()))}
	for line := range s.lanes / 8 {
		PREFETCHT0(panel.Offset(1024 + 64*line))
	}
	for row, pair := range sums {
		x := s.broadcast(rowAt(row))
		for half, sum := range pair {
			if s.lanes == 16 {
				VPDPWSSD(centers[half], x, sum)
				continue
			}
			product := s.vector()
			VPMADDWD(centers[half], x, product)
			VPADDD(product, sum, sum)
		}
	}
}

// track writes simd.Filter.Track, whose epilogue keeps each lane's top-2 scores and the argmin.
func (s instructionSet) track() {
	declare("track"+s.name, "func("+tileParams+", firstPlace int, state *float32)")
	state, place := param("state"), param("firstPlace")
	places := AllocLocal(2 * s.bytes())
	s.overPanels(func(scores [][2]reg.VecVirtual) {
		for half := range 2 {
			scalar := XMM()
			VMOVQ(place, scalar)
			VMOVUPS(s.broadcast(scalar), places.Offset(half*s.bytes()))
			INCQ(place)
		}
		for row, pair := range scores {
			slot := func(i int) Mem { return at(state, (3*row+i)*s.bytes()) }
			least, second, where := s.load(slot(0)), s.load(slot(1)), s.load(slot(2))
			for half, score := range pair {
				loser := s.vector()
				if s.lanes == 16 {
					wins := K()
					VCMPPS(lessThan, least, score, wins)
					VMOVUPS(places.Offset(half*s.bytes()), wins, where)
				} else {
					VCMPPS(lessThan, least, score, loser)
					VBLENDVPS(loser, places.Offset(half*s.bytes()), where, where)
				}
				VMAXPS(score, least, loser)
				VMINPS(loser, second, second)
				VMINPS(score, least, least)
			}
			for i, v := range []reg.VecVirtual{least, second, where} {
				VMOVUPS(v, slot(i))
			}
		}
	})
}

// compare returns one bit for each lane of scores that meets the predicate.
func (s instructionSet) compare(scores reg.VecVirtual, predicate U8, other reg.VecVirtual) reg.GPVirtual {
	bits := GP32()
	if s.lanes == 16 {
		mask := K()
		VCMPPS(predicate, other, scores, mask)
		KMOVW(mask, bits)
	} else {
		mask := s.vector()
		VCMPPS(predicate, other, scores, mask)
		VMOVMSKPS(mask, bits)
	}
	return bits
}

// within writes simd.Filter.Within, whose epilogue compares each score with its row's limit.
func (s instructionSet) within() {
	declare("within"+s.name, "func("+tileParams+", limits *float32, flags *uint16, flagStride int)")
	limits, flags, flagStride := param("limits"), param("flags"), param("flagStride")
	s.overPanels(func(scores [][2]reg.VecVirtual) {
		for row, pair := range scores {
			limit := s.broadcast(at(limits, 4*row))
			left, right := s.compare(pair[0], notGreaterThan, limit), s.compare(pair[1], notGreaterThan, limit)
			if s.lanes == 16 {
				MOVW(right.As16(), at(flags, 2*row).Idx(flagStride, 2))
			} else {
				SHLL(U8(8), right)
				ORL(right, left)
			}
			MOVW(left.As16(), at(flags, 2*row))
		}
		LEAQ(Mem{Base: flags, Index: flagStride, Scale: uint8(s.lanes / 4)}, flags)
	})
}

// top2 writes simd.Filter.ReduceTop2, which reduces the lanes' top-2 to one for each row.
func (s instructionSet) top2() {
	declare("top2"+s.name, "func(state *float32, rows int, top2 *[3]uint32)")
	state, out := param("state"), param("top2")
	repeat(param("rows"), func() {
		lanes := s.load(at(state, 0))
		least, second := s.leastTwo(lanes, s.load(at(state, s.bytes())))
		VMOVSS(least, at(out, 0))
		VMOVSS(second, at(out, 4))
		lane, center := s.compare(lanes, equal, s.broadcast(least)), GP32()
		ORL(U32(1<<(s.lanes-1)), lane) // NaN equals no lane
		TZCNTL(lane, lane)
		IMUL3L(U32(s.lanes), at(state, 2*s.bytes()).Idx(lane.As64(), 4), center)
		ADDL(lane, center)
		MOVL(center, at(out, 8))
		advance(3*s.bytes(), state)
		advance(12, out)
	})
	leave()
}

// leastTwo folds each lane's two least scores into the first lane of its results.
func (s instructionSet) leastTwo(leasts, seconds reg.VecVirtual) (least, second reg.Register) {
	least, second = leasts, seconds
	fold := func(narrow func() reg.VecVirtual, own func(reg.Vec) reg.Register, other func(from, to Op)) {
		a, b, loser := narrow(), narrow(), narrow()
		other(least, a)
		other(second, b)
		VMAXPS(own(least.(reg.Vec)), a, loser)
		VMINPS(own(least.(reg.Vec)), a, a)
		VMINPS(own(second.(reg.Vec)), b, b)
		VMINPS(loser, b, b)
		least, second = a, b
	}
	if s.lanes == 16 {
		fold(YMM, reg.Vec.AsY, func(from, to Op) { VEXTRACTF32X8(U8(1), from, to) })
	}
	fold(XMM, reg.Vec.AsX, func(from, to Op) { VEXTRACTF128(U8(1), from, to) })
	for _, swap := range []U8{0b01001110, 0b10110001} {
		fold(XMM, reg.Vec.AsX, func(from, to Op) { VPERMILPS(swap, from, to) })
	}
	return least, second
}
