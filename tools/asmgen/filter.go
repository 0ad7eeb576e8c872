package main

import (
	"math"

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
const lessThan, notGreaterThan = U8(0x11), U8(0x1a)

const tileParams = "rows *float32, stride, cols int, panels *float32, count int"

func (s instructionSet) bytes() int { return 4 * s.lanes }

func (s instructionSet) load(from Mem) reg.VecVirtual { return loadVector(from, nil, 0, s.vector()) }

func (s instructionSet) broadcast(from Op) reg.VecVirtual {
	v := s.vector()
	VBROADCASTSS(from, v)
	return v
}

// overPanels scores the tile against each panel, and hands digest the two registers of each row.
func (s instructionSet) overPanels(digest func(scores [][2]reg.VecVirtual)) {
	panel, count, stride := param("panels"), param("count"), param("stride")
	SHLQ(U8(2), stride)
	countDown("panel", count, func() {
		// An address has one index register, so each base serves three rows.
		bases := []reg.GPVirtual{param("rows")}
		for len(bases) < s.rows/3 {
			next := GP64()
			LEAQ(Mem{Base: bases[len(bases)-1], Index: stride, Scale: 2}, next)
			ADDQ(stride, next)
			bases = append(bases, next)
		}
		scores := make([][2]reg.VecVirtual, s.rows)
		for row := range scores {
			scores[row] = [2]reg.VecVirtual{s.load(at(panel, 0)), s.load(at(panel, s.bytes()))}
		}
		ADDQ(U32(2*s.bytes()), panel)
		countDown("column", param("cols"), func() {
			left, right := s.load(at(panel, 0)), s.load(at(panel, s.bytes()))
			PREFETCHT0(at(panel, 1024))
			if s.lanes == 16 {
				PREFETCHT0(at(panel, 1024+64))
			}
			for row, score := range scores {
				address := at(bases[row/3], 0)
				if row%3 != 0 {
					address = address.Idx(stride, uint8(row%3))
				}
				x := s.broadcast(address)
				VFMADD231PS(left, x, score[0])
				VFMADD231PS(right, x, score[1])
			}
			for _, base := range bases {
				ADDQ(U8(4), base)
			}
			ADDQ(U32(2*s.bytes()), panel)
		})
		digest(scores)
	})
	VZEROUPPER()
	RET()
}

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

// notAbove returns one bit for each lane of scores that is not above limit.
func (s instructionSet) notAbove(scores, limit reg.VecVirtual) reg.GPVirtual {
	bits := GP32()
	if s.lanes == 16 {
		mask := K()
		VCMPPS(notGreaterThan, limit, scores, mask)
		KMOVW(mask, bits)
	} else {
		VCMPPS(notGreaterThan, limit, scores, scores)
		VMOVMSKPS(scores, bits)
	}
	return bits
}

func (s instructionSet) within() {
	declare("within"+s.name, "func("+tileParams+", limits *float32, flags *uint16, flagStride int)")
	limits, flags, flagStride := param("limits"), param("flags"), param("flagStride")
	s.overPanels(func(scores [][2]reg.VecVirtual) {
		for row, pair := range scores {
			limit := s.broadcast(at(limits, 4*row))
			left, right := s.notAbove(pair[0], limit), s.notAbove(pair[1], limit)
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

func (s instructionSet) lead() {
	declare("lead"+s.name,
		"func(state, norms *float32, rows int, perNorm, perScore, floor float32, limits *float32, lanes *uint32)")
	state, norms, limits, lanes := param("state"), param("norms"), param("limits"), param("lanes")
	perNorm, perScore := Load(Param("perNorm"), XMM()), Load(Param("perScore"), XMM())
	infinity := s.broadcast(ConstData("infinity"+s.name, U32(math.Float32bits(float32(math.Inf(1))))))
	countDown("row", param("rows"), func() {
		least, second := s.load(at(state, 0)), s.load(at(state, s.bytes()))
		eight := least
		if s.lanes == 16 {
			eight = YMM()
			VEXTRACTF32X8(U8(1), least, eight)
			VMINPS(least.AsY(), eight, eight)
		}
		limit, norm := XMM(), XMM()
		VMOVSS(paramAddress("floor"), limit)
		VMOVSS(at(norms, 0), norm)
		VFMADD231SS(perNorm, norm, limit)
		VFMADD231SS(perScore, foldHalves(eight, VMINPS), limit)
		VMOVSS(limit, at(limits, 0))
		limitLanes := s.broadcast(limit)
		MOVW(s.notAbove(least, limitLanes).As16(), at(lanes, 0))
		MOVW(s.notAbove(second, limitLanes).As16(), at(lanes, 2))
		VMOVUPS(infinity, at(state, 0))
		VMOVUPS(infinity, at(state, s.bytes()))
		ADDQ(U32(3*s.bytes()), state)
		for _, p := range []reg.Register{norms, limits, lanes} {
			ADDQ(U8(4), p)
		}
	})
	VZEROUPPER()
	RET()
}
