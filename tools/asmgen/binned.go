package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// addPowers writes the loop of simd.BinnedSum.AddPowers, for groups of so many vectors. Each lane of each bin gets the sum of the bits
// of its rounded terms.
func (s instructionSet) addPowers(together int) {
	const seriesLength = 13
	declare("addPowers"+s.name, "func(lanes *[3][8]uint64, ys *float64, groups int, level float64, series *[13]float64, rounders *[3]float64)")
	ys, series, rounders := param("ys"), param("series"), param("rounders")
	bins := []reg.VecVirtual{s.vector(), s.vector(), s.vector()}
	for _, bin := range bins {
		VXORPD(bin, bin, bin)
	}
	repeat(param("groups"), func() {
		each := lockstep(together)
		x, shifted, term := make([]reg.VecVirtual, together), make([]reg.VecVirtual, together), make([]reg.VecVirtual, together)
		each(s.broadcast64(paramAddress("level")), func(i int, level reg.VecVirtual) {
			x[i] = s.vector()
			VSUBPD(at(ys, i*s.bytes()), level, x[i])
		})
		each(s.constant(-128), func(i int, least reg.VecVirtual) { VMAXPD(least, x[i], x[i]) })
		each(s.constant(rounder), func(i int, round reg.VecVirtual) {
			n := s.vector()
			shifted[i] = s.vector()
			VADDPD(round, x[i], shifted[i])
			VSUBPD(round, shifted[i], n)
			VSUBPD(n, x[i], x[i])
		})
		for i := range term {
			term[i] = s.broadcast64(at(series, 0))
		}
		for k := 1; k < seriesLength; k++ {
			each(s.broadcast64(at(series, 8*k)), func(i int, c reg.VecVirtual) { VFMADD213PD(c, x[i], term[i]) })
		}
		for i := range term {
			VPSLLQ(U8(52), shifted[i], shifted[i])
			VPADDQ(shifted[i], term[i], term[i])
		}
		for k, bin := range bins {
			each(s.broadcast64(at(rounders, 8*k)), func(i int, round reg.VecVirtual) {
				rounded := s.vector()
				VADDPD(round, term[i], rounded)
				if VPADDQ(rounded, bin, bin); k < len(bins)-1 {
					VSUBPD(round, rounded, rounded)
					VSUBPD(rounded, term[i], term[i])
				}
			})
		}
		advance(together*s.bytes(), ys)
	})
	lanes := param("lanes")
	for k, bin := range bins {
		VMOVUPS(bin, at(lanes, 64*k))
	}
	leave()
}

func exponents() {
	declare("exponentsAVX2", "func(keys, offsets *float64, sixteens int, rate float64) float64")
	keys, offsets, rate := param("keys"), param("offsets"), broadcast64(paramAddress("rate"))
	var minima []reg.VecVirtual
	for range 4 {
		minima = append(minima, avx2.constant(math.Inf(1)))
	}
	repeat(param("sixteens"), func() {
		for i, least := range minima {
			v := avx2.load(at(keys, 32*i))
			VFMADD213PD(at(offsets, 32*i), rate, v)
			VMOVUPS(v, at(keys, 32*i))
			VMINPD(v, least, least)
		}
		advance(128, keys, offsets)
	})
	all, other := minima[0], XMM()
	for _, v := range minima[1:] {
		VMINPD(v, all, all)
	}
	VEXTRACTF128(U8(1), all, other)
	VMINPD(all.AsX(), other, other)
	VUNPCKHPD(other, other, all.AsX())
	VMINSD(all.AsX(), other, other)
	VZEROUPPER()
	Store(other, ReturnIndex(0))
	RET()
}
