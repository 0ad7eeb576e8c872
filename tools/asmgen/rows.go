package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const maskBytes = 128

// maskTable is 128 bytes of ones and then as many zeros. Read from n bytes before the middle, it
// selects the first n bytes of an operand, so that a row's tail needs no scalar loop.
func maskTable() Mem {
	table := GLOBL("tailMasks", RODATA|NOPTR)
	for offset := 0; offset < 2*maskBytes; offset += 8 {
		word := U64(0)
		if offset < maskBytes {
			word = ^word
		}
		DATA(offset, word)
	}
	return table
}

// tailMask returns the address of a mask for the first n elements of that size.
func tailMask(table Mem, n reg.Register, size int) reg.Register {
	address, bytes := GP64(), GP64()
	LEAQ(table.Offset(maskBytes), address)
	IMUL3Q(U32(size), n, bytes)
	SUBQ(bytes, address)
	return address
}

// loadVector reads a whole register, or only the part under a mask and zeros for the rest.
func loadVector(from Mem, mask reg.Register, maskOffset int, to reg.VecVirtual) reg.VecVirtual {
	if mask == nil {
		VMOVUPS(from, to)
		return to
	}
	VMOVUPS(at(mask, maskOffset), to)
	VMASKMOVPS(from, to, to)
	return to
}

// overRow runs step on each whole group of n elements, and then once on the remainder.
func overRow(n reg.Register, group int, step func(tail bool)) {
	Label("groups")
	CMPQ(n, U8(group))
	JL(LabelRef("tail"))
	step(false)
	SUBQ(U8(group), n)
	JMP(LabelRef("groups"))
	Label("tail")
	TESTQ(n, n)
	JZ(LabelRef("done"))
	step(true)
	Label("done")
}

func zeroed() reg.VecVirtual {
	r := YMM()
	VXORPS(r, r, r)
	return r
}

func squaredDistance(bits int, masks Mem) {
	declare(fmt.Sprintf("squaredDistance%dAVX2", bits), fmt.Sprintf("func(x *float%d, center *float64, n int) float64", bits))
	x, center, n, size := param("x"), param("center"), param("n"), bits/8
	sums := []reg.VecVirtual{zeroed(), zeroed(), zeroed(), zeroed()}
	overRow(n, 16, func(tail bool) {
		var xMask, centerMask reg.Register
		if tail {
			xMask, centerMask = tailMask(masks, n, size), tailMask(masks, n, 8)
		}
		for i, sum := range sums {
			difference := YMM()
			if bits == 32 {
				VCVTPS2PD(loadVector(at(x, 16*i), xMask, 16*i, XMM()), difference)
			} else {
				loadVector(at(x, 32*i), xMask, 32*i, difference)
			}
			VSUBPD(loadVector(at(center, 32*i), centerMask, 32*i, YMM()), difference, difference)
			VFMADD231PD(difference, difference, sum)
			if tail && i < 3 {
				CMPQ(n, U8(4*(i+1)))
				JLE(LabelRef("done"))
			}
		}
		ADDQ(U32(16*size), x)
		ADDQ(U32(16*8), center)
	})
	high := XMM()
	for _, i := range []int{0, 2} {
		VHADDPD(sums[i+1], sums[i], sums[i])
		VEXTRACTF128(U8(1), sums[i], high)
		VADDPD(high, sums[i].AsX(), sums[i].AsX())
	}
	total := XMM()
	VHADDPD(sums[2].AsX(), sums[0].AsX(), total)
	VHADDPD(total, total, total)
	VZEROUPPER()
	Store(total, ReturnIndex(0))
	RET()
}

func paramAddress(name string) Mem {
	p, err := Param(name).Resolve()
	if err != nil {
		panic(err)
	}
	return p.Addr
}

// foldHalves combines the eight float32 lanes of v into the first lane of its result.
func foldHalves(v reg.VecVirtual, combine func(...Op)) reg.VecVirtual {
	result, other := XMM(), XMM()
	VEXTRACTF128(U8(1), v.AsY(), result)
	combine(v.AsX(), result, result)
	for _, swap := range []U8{0b01001110, 0b10110001} {
		VPERMILPS(swap, result, other)
		combine(other, result, result)
	}
	return result
}
