package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// smoRoutines writes the passes of simd.WorkingSet.
func smoRoutines() {
	advanceWorkingSet()
	choosePartner()
}

const workingSetIndexMask = 511

func repeatedBits(bits uint64) reg.VecVirtual {
	v := YMM()
	VBROADCASTSD(ConstData(newLabel("smoConstant"), U64(bits)), v)
	return v
}

func repeatedParam(name string) reg.VecVirtual {
	v := YMM()
	VBROADCASTSD(paramAddress(name), v)
	return v
}

// eachVariable loops over the parameter n, eight at a time. It gives body the half, the operand of an array's four elements, and
// their indices shifted left.
func eachVariable(shift int, body func(half int, of func(array reg.GPVirtual) Mem, indices reg.VecVirtual)) {
	table := GLOBL(newLabel("smoIndices"), RODATA|NOPTR)
	for lane := range 4 {
		DATA(8*lane, U64(lane<<shift))
	}
	n, k, indices, four := param("n"), GP64(), YMM(), repeatedBits(4<<shift)
	VMOVDQU(table, indices)
	XORQ(k, k)
	Label("variables")
	for half := range 2 {
		body(half, func(array reg.GPVirtual) Mem { return indexed(array, k, 8).Offset(32 * half) }, indices)
		VPADDQ(four, indices, indices)
	}
	ADDQ(U8(8), k)
	CMPQ(k, n)
	JLT(LabelRef("variables"))
}

// foldLanes leaves the greatest of a vector's four 64-bit lanes in the first.
func foldLanes(v reg.VecVirtual, greater func(...Op)) Op {
	other := XMM()
	VEXTRACTF128(U8(1), v, other)
	greater(other, v.AsX(), v.AsX())
	VUNPCKHPD(v.AsX(), v.AsX(), other)
	greater(other, v.AsX(), v.AsX())
	return v.AsX()
}

func returnLane(index int, lane Op) {
	result, err := ReturnIndex(index).Resolve()
	if err != nil {
		panic(err)
	}
	VMOVQ(lane, result.Addr)
}

func advanceWorkingSet() {
	declare("advanceAVX2", "func(residual, up, image, rising, falling *float64, n int, momentum, step float64) (key uint64)")
	residual, up, image, rising, falling := param("residual"), param("up"), param("image"), param("rising"), param("falling")
	momentum, step, mask := repeatedParam("momentum"), repeatedParam("step"), repeatedBits(workingSetIndexMask)
	best := [2]reg.VecVirtual{repeatedBits(math.Float64bits(math.Inf(-1))), YMM()}
	VMOVAPD(best[0], best[1])
	eachVariable(0, func(half int, of func(reg.GPVirtual) Mem, indices reg.VecVirtual) {
		v := YMM()
		VMOVUPD(of(rising), v)
		VSUBPD(of(falling), v, v)
		VFMADD231PD(of(image), momentum, v)
		VMOVUPD(v, of(image))
		VFNMADD213PD(of(residual), step, v)
		VMOVUPD(v, of(residual))
		VADDPD(of(up), v, v)
		VANDNPD(v, mask, v)
		VORPD(indices, v, v)
		VMAXPD(best[half], v, best[half]) // which passes over NaN
	})
	VMAXPD(best[1], best[0], best[0])
	returnLane(0, foldLanes(best[0], VMAXPD))
	leave()
}

// The keys of choosePartner are the high halves of its lanes.
func choosePartner() {
	declare("partnerAVX2", "func(residual, down, diagonal, row *float64, n int, rate, own, least float64) (key uint64, gap float64)")
	residual, down, diagonal, row := param("residual"), param("down"), param("diagonal"), param("row")
	rate, own, least := repeatedParam("rate"), repeatedParam("own"), repeatedParam("least")
	two, floor := repeatedBits(math.Float64bits(2)), repeatedBits(math.Float64bits(0x1p-500))
	bias, mask, best, gap := repeatedBits(1<<29<<32), repeatedBits(workingSetIndexMask<<32), YMM(), YMM()
	VPXOR(best, best, best)
	VPXOR(gap, gap, gap)
	eachVariable(32, func(_ int, of func(reg.GPVirtual) Mem, indices reg.VecVirtual) {
		v, curvature, eligible := YMM(), YMM(), YMM()
		VMOVUPD(of(residual), v)
		VADDPD(of(down), v, v)
		VSUBPD(v, rate, v)
		VMAXPD(gap, v, gap)
		VCMPPD(U8(0x1e), least, v, eligible) // greater, and not NaN
		VADDPD(of(diagonal), own, curvature)
		VFNMADD231PD(of(row), two, curvature)
		VMAXPD(floor, curvature, curvature)
		VPSRLD(U8(1), v, v)
		VPSRLD(U8(2), curvature, curvature)
		VPSUBD(curvature, v, v)
		VPADDD(bias, v, v)
		VPANDN(v, mask, v)
		VPOR(indices, v, v)
		VPAND(eligible, v, v)
		VPMAXUD(v, best, best)
	})
	returnLane(0, foldLanes(best, VPMAXUD))
	returnLane(1, foldLanes(gap, VMAXPD))
	leave()
}
