package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func branchingRoutines() {
	divideBranches()
	joinBranches()
}

// branchOf returns the address of the next row's entry in a Branching, and steps past its turn.
func branchOf(table, turns reg.GPVirtual) Mem {
	offset := GP64()
	MOVBQZX(at(turns, 0), offset)
	INCQ(turns)
	SHLQ(U8(6), offset)
	return indexed(table, offset, 1)
}

func divideBranches() {
	declare("divideAVX2", "func(table *float64, turns *uint8, rows int, reach, left, right *[4]float64)")
	table, turns, rows, reach, left, right := param("table"), param("turns"), param("rows"), param("reach"), param("left"), param("right")
	countDown("rows", rows, func() {
		whole, part := YMM(), YMM()
		VMOVUPD(at(reach, 0), whole)
		VMULPD(branchOf(table, turns), whole, part)
		VSUBPD(part, whole, whole)
		VMOVUPD(part, at(left, 0))
		VMOVUPD(whole, at(right, 0))
		for _, pointer := range []reg.GPVirtual{reach, left, right} {
			ADDQ(U8(32), pointer)
		}
	})
	leave()
}

func joinBranches() {
	declare("joinAVX2", "func(table *float64, turns *uint8, rows int, own, left, right *[4]float64, leftStep, rightStep int, sums *float64)")
	table, turns, rows, own, left, right := param("table"), param("turns"), param("rows"), param("own"), param("left"), param("right")
	leftStep, rightStep, sums := param("leftStep"), param("rightStep"), param("sums")
	countDown("rows", rows, func() {
		branch, mean, difference, term, high := branchOf(table, turns), YMM(), YMM(), YMM(), XMM()
		VMOVUPD(at(right, 0), mean)
		VMOVUPD(at(left, 0), difference)
		VSUBPD(mean, difference, difference)
		VMOVUPD(at(own, 0), term)
		VMULPD(branch.Offset(32), term, term)
		VMULPD(difference, term, term)
		VMULPD(branch, difference, difference)
		VADDPD(difference, mean, mean)
		VMOVUPD(mean, at(own, 0))
		VHADDPD(term, term, term)
		VEXTRACTF128(U8(1), term, high)
		VADDSD(term.AsX(), high, high)
		VADDSD(at(sums, 0), high, high)
		VMOVSD(high, at(sums, 0))
		ADDQ(U8(32), own)
		ADDQ(leftStep, left)
		ADDQ(rightStep, right)
		ADDQ(U8(8), sums)
	})
	leave()
}
