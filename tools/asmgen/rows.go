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

// widenedUnder is widened for elements that a mask may cut short. The offset applies to both.
func widenedUnder(x, mask reg.Register, offset, size int) reg.VecVirtual {
	v := YMM()
	if size == 8 {
		return loadVector(at(x, offset), mask, offset, v)
	}
	VCVTPS2PD(loadVector(at(x, offset), mask, offset, XMM()), v)
	return v
}

func zeroed() reg.VecVirtual {
	r := YMM()
	VXORPS(r, r, r)
	return r
}

func squaredDistance(bits int, masks Mem) {
	declare(fmt.Sprintf("squaredDistance%dAVX2", bits), fmt.Sprintf("func(x *float%d, center *float64, n int) float64", bits))
	sumRow(param("x"), param("center"), param("n"), bits/8, masks, true, func(x, center, sum reg.VecVirtual) {
		VSUBPD(center, x, x)
		VFMADD231PD(x, x, sum)
	})
}

// sumRow writes the rest of a routine that returns a sum over the n elements of x, of that size, and the n float64 of
// other. It takes sixteen at a time, and then the tail under a mask; with shortTail it skips the vectors past the end.
func sumRow(x, other, n reg.Register, size int, masks Mem, shortTail bool, add func(x, other, sum reg.VecVirtual)) {
	sums := []reg.VecVirtual{zeroed(), zeroed(), zeroed(), zeroed()}
	addSixteen := func(xMask, otherMask reg.Register, stopAtEnd bool) {
		for i, sum := range sums {
			add(widenedUnder(x, xMask, 4*size*i, size), loadVector(at(other, 32*i), otherMask, 32*i, YMM()), sum)
			if stopAtEnd && i < 3 {
				CMPQ(n, U8(4*(i+1)))
				JLE(LabelRef("done"))
			}
		}
		advance(16*size, x)
		advance(16*8, other)
	}
	Label("groups")
	CMPQ(n, U8(16))
	JL(LabelRef("tail"))
	addSixteen(nil, nil, false)
	SUBQ(U8(16), n)
	JMP(LabelRef("groups"))
	Label("tail")
	TESTQ(n, n)
	JZ(LabelRef("done"))
	addSixteen(tailMask(masks, n, size), tailMask(masks, n, 8), shortTail)
	Label("done")
	high, total := XMM(), XMM()
	for _, i := range []int{0, 2} {
		VHADDPD(sums[i+1], sums[i], sums[i])
		VEXTRACTF128(U8(1), sums[i], high)
		VADDPD(high, sums[i].AsX(), sums[i].AsX())
	}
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
