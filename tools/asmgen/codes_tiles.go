package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// The offsets of the fields of sq.Panel's header, and of a tile's.
const (
	panelSteps, panelBiases, panelOffsets, panelLimits = 0, 32, 64, 96
	tileSteps, tileBiases, tileCodes                   = 0, 64, 128
)

// scoreTile writes sq.Panel.Score for so many queries.
func (s instructionSet) scoreTile(queries int) {
	declare(fmt.Sprintf("score%d%s", queries, s.name), "func(header, scores *float32, hits *uint16, codes *int8, stride int, tile, ahead *uint32, octets, bits int)")
	header, tile, stride := param("header"), param("tile"), param("stride")
	// An address has one index register, so each base serves three queries.
	bases := []reg.Register{param("codes")}
	for 3*len(bases) < queries {
		next := GP64()
		LEAQ(indexed(bases[len(bases)-1], stride, 2), next)
		ADDQ(stride, next)
		bases = append(bases, next)
	}
	// With AVX2 a query's two sums are the halves of the tile. With AVX-512 they take turns, to hide the latency.
	sums := make([][2]reg.VecVirtual, queries)
	for q := range sums {
		for i := range sums[q] {
			sums[q][i] = s.vector()
			VXORPS(sums[q][i], sums[q][i], sums[q][i])
		}
	}
	s.multiplyCodes(sums, tile, bases, func(q, quad int) Mem {
		if q%3 == 0 {
			return at(bases[q/3], 4*quad)
		}
		return at(bases[q/3], 4*quad).Idx(stride, uint8(q%3))
	})

	scores, hits := param("scores"), param("hits")
	for q, pair := range sums {
		products := pair[:]
		if s.lanes == 16 {
			VPADDD(pair[1], pair[0], pair[0])
			VPSUBD_BCST(at(header, panelOffsets+4*q), pair[0], pair[0])
			products = pair[:1]
		}
		step, bias, limit := s.broadcast(at(header, panelSteps+4*q)), s.broadcast(at(header, panelBiases+4*q)), s.broadcast(at(header, panelLimits+4*q))
		for half, score := range products {
			term := s.vector()
			VCVTDQ2PS(score, score)
			VMULPS(at(tile, tileSteps+32*half), step, term)
			VMULPS(term, score, score)
			VADDPS(at(tile, tileBiases+32*half), bias, term)
			VSUBPS(score, term, score)
			VMOVUPS(score, at(scores, 64*q+32*half))
			if mask := s.compare(score, atMost, limit); s.lanes == 16 {
				MOVW(mask.As16(), at(hits, 2*q))
			} else {
				MOVB(mask.As8(), at(hits, 2*q+half))
			}
		}
	}
	leave()
}

// atMost is the predicate of VCMPPS that is false for NaN.
const atMost = U8(0x12)

// multiplyCodes adds the products of a tile's codes, eight columns at a time.
func (s instructionSet) multiplyCodes(sums [][2]reg.VecVirtual, tile reg.Register, bases []reg.Register, queryAt func(q, quad int) Mem) {
	line, ahead, octets := copyOf(tile), param("ahead"), param("octets")
	PREFETCHT0(at(ahead, tileSteps))
	PREFETCHT0(at(ahead, tileBiases))
	var ones reg.VecVirtual
	if s.lanes == 8 {
		ones = s.repeated(0x00010001)
	}
	// add takes four columns of unsigned codes, which are too great by offset.
	add := func(members, offset reg.VecVirtual, quad, half int) {
		if s.lanes == 16 {
			for q, pair := range sums {
				VPDPBUSD_BCST(queryAt(q, quad), members, pair[quad])
			}
			return
		}
		// VPMADDUBSW saturates unless its unsigned operand is under 128, so the members' signs move to the query.
		magnitudes := YMM()
		VPSUBB(offset, members, members)
		VPABSB(members, magnitudes)
		for q, pair := range sums {
			product := s.broadcast(queryAt(q, quad))
			VPSIGNB(members, product, product)
			VPMADDUBSW(product, magnitudes, product)
			VPMADDWD(ones, product, product)
			VPADDD(product, pair[half], pair[half])
		}
	}
	loop := func(bits int) {
		var offset, nibble reg.VecVirtual
		if s.lanes == 8 {
			offset = s.repeated(0x01010101 << (bits - 1))
		}
		if bits == 4 {
			nibble = s.repeated(0x0f0f0f0f)
		}
		repeat(octets, func() {
			for i := range bits / 4 {
				PREFETCHT0(at(ahead, tileCodes+64*i))
			}
			for quad := range 2 {
				for half := range 16 / s.lanes {
					members := s.load(at(line, tileCodes+quad*(bits/8)*64+32*half))
					if bits == 4 {
						if quad == 1 {
							VPSRLD(U8(4), members, members)
						}
						VANDPS(nibble, members, members)
					}
					add(members, offset, quad, half)
				}
			}
			advance(16*bits, line, ahead)
			advance(8, bases...)
		})
	}
	CMPQ(paramAddress("bits"), U8(4))
	JE(LabelRef("nibbles"))
	loop(8)
	JMP(LabelRef("scores"))
	Label("nibbles")
	loop(4)
	Label("scores")
}
