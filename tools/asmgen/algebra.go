package main

import (
	"fmt"
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// linearAlgebra writes the float64 routines. Their strides are in bytes.
func linearAlgebra() {
	for vectors := 1; vectors <= 3; vectors++ {
		avx2.productTile(vectors)
		avx512.productTile(vectors)
	}
	toStrips()
	dots(maskTable())
	chains()
	shiftRows()
	rescaleRows()
	addRows()
	addScaled()
	addMoments()
	logarithms()
	reduceStep()
	rotateStrip()
	reflectStrip()
}

// rowParams describes a block of float32 or float64.
const rowParams = "x *byte, isFloat32 bool, rows, cols, stride int"

var labelCount int

func newLabel(name string) string {
	labelCount++
	return fmt.Sprint(name, labelCount)
}

// inBothPrecisions writes the rest of a routine twice, given the size of an element of x.
func inBothPrecisions(body func(size int)) {
	isFloat32 := GP8()
	Load(Param("isFloat32"), isFloat32)
	TESTB(isFloat32, isFloat32)
	JZ(LabelRef("double"))
	body(4)
	leave()
	Label("double")
	body(8)
	leave()
}

func leave() {
	VZEROUPPER()
	RET()
}

// repeat runs body as many times as count says, which is at least once.
func repeat(count reg.Register, body func()) { countDown(newLabel("loop"), count, body) }

// inSteps runs body for as long as step can be taken from left.
func inSteps(left reg.Register, step int, body func()) {
	loop, end := newLabel("loop"), newLabel("end")
	SUBQ(U8(step), left)
	JL(LabelRef(end))
	Label(loop)
	body()
	SUBQ(U8(step), left)
	JGE(LabelRef(loop))
	Label(end)
	ADDQ(U8(step), left)
}

func copyOf(from reg.Register) reg.GPVirtual {
	r := GP64()
	MOVQ(from, r)
	return r
}

func advance(bytes int, pointers ...reg.Register) {
	for _, p := range pointers {
		ADDQ(U32(bytes), p)
	}
}

func indexed(base, index reg.Register, size int) Mem {
	return Mem{Base: base, Index: index, Scale: uint8(size)}
}

// widened reads four elements as float64.
func widened(from Mem, size int) reg.VecVirtual {
	if size == 8 {
		return avx2.load(from)
	}
	v := YMM()
	VCVTPS2PD(from, v)
	return v
}

// broadcast64 copies a float64 to every lane.
func broadcast64(from Op) reg.VecVirtual {
	v := YMM()
	VBROADCASTSD(from, v)
	return v
}

func broadcastBits(bits uint64) reg.VecVirtual {
	return broadcast64(ConstData(newLabel("constant"), U64(bits)))
}

func broadcastValue(value float64) reg.VecVirtual { return broadcastBits(math.Float64bits(value)) }

func loadVectors(base reg.Register, count int) (vectors []reg.VecVirtual) {
	for i := range count {
		vectors = append(vectors, avx2.load(at(base, 32*i)))
	}
	return vectors
}

func storeVectors(vectors []reg.VecVirtual, base reg.Register) {
	for i, v := range vectors {
		VMOVUPS(v, at(base, 32*i))
	}
}

// sumPairs adds up the lanes of a into the first lane of its result, and those of b into the second.
func sumPairs(a, b reg.VecVirtual) reg.VecVirtual {
	sums := XMM()
	VHADDPD(b, a, a)
	VEXTRACTF128(U8(1), a, sums)
	VADDPD(a.AsX(), sums, sums)
	return sums
}
