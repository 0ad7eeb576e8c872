package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// treeWalks writes the twins of walkGo in fallback/inference. They use no vectors, but keep every lane in a register and
// choose a child with the carry flag, neither of which the Go compiler manages.
func treeWalks() {
	for _, keyBytes := range []int{4, 8} {
		for _, rows := range []int{1, treeLanes} {
			for _, sets := range []bool{false, true} {
				treeWalk{keyBytes: keyBytes, rows: rows, hasSets: sets}.write()
			}
		}
	}
}

const treeLanes = 8

type treeWalk struct {
	keyBytes, rows int // of a cell
	hasSets        bool

	nodes, keys, sets reg.GPVirtual
	lastNumeric       Mem
}

func (t treeWalk) write() {
	name := fmt.Sprintf("walk%dx%d", 8*t.keyBytes, t.rows)
	if t.hasSets {
		name += "Sets"
	}
	declare(name, "func(leaves, start *uint32, nodes, keys *byte, sets *uint32, lastNumeric, groups, keyStride, startStride int)")
	// The lanes leave no registers for these.
	spilled := func(name string) Mem {
		m := AllocLocal(8)
		MOVQ(param(name), m)
		return m
	}
	leaves, start, groups, keyStride, startStride := spilled("leaves"), spilled("start"), spilled("groups"), spilled("keyStride"), spilled("startStride")
	steps, lanes := AllocLocal(8), [treeLanes]reg.GPVirtual{}
	if t.nodes, t.keys = param("nodes"), param("keys"); t.hasSets {
		t.sets, t.lastNumeric = param("sets"), spilled("lastNumeric")
	}

	Label("group")
	r := GP64()
	MOVQ(start, r)
	for i := range lanes {
		lanes[i] = GP64()
		MOVL(at(r, 4*i), lanes[i].As32())
	}
	count := GP32()
	MOVL(at(r, 4*treeLanes), count)
	MOVL(count, steps)
	ADDQ(startStride, r)
	MOVQ(r, start)

	Label("step")
	for i, lane := range lanes {
		t.step(lane, i%t.rows*t.keyBytes)
	}
	DECL(steps)
	JG(LabelRef("step"))
	children := GP64()
	XORL(children.As32(), children.As32())
	for _, lane := range lanes {
		child := GP64()
		t.loadHalf(t.node(lane).Offset(t.keyBytes*3/2), child)
		ORL(child.As32(), children.As32())
	}
	JNZ(LabelRef("step"))

	out := GP64()
	MOVQ(leaves, out)
	for i, lane := range lanes {
		MOVL(t.node(lane), lane.As32())
		MOVL(lane.As32(), at(out, 4*i))
	}
	ADDQ(U8(4*treeLanes), leaves)
	ADDQ(keyStride, t.keys)
	DECQ(groups)
	JNZ(LabelRef("group"))
	RET()
}

// node returns the address of a lane's node. It leaves the flags alone.
func (t treeWalk) node(lane reg.GPVirtual) Mem {
	if t.keyBytes == 4 {
		return indexed(t.nodes, lane, 8)
	}
	twice := GP64()
	LEAQ(indexed(lane, lane, 1), twice)
	return indexed(t.nodes, twice, 8)
}

func (t treeWalk) loadHalf(from Mem, to reg.GPVirtual) {
	if t.keyBytes == 4 {
		MOVWLZX(from, to.As32())
	} else {
		MOVL(from, to.As32())
	}
}

func (t treeWalk) step(lane reg.GPVirtual, keyOffset int) {
	node, key, set := t.node(lane), GP64(), GP64()
	t.loadHalf(node.Offset(t.keyBytes), key)
	if t.hasSets {
		MOVL(node, set.As32())
		CMPQ(key, t.lastNumeric)
		CMOVLLS(at(t.sets, 0), set.As32())
	}
	if t.rows > 1 {
		SHLQ(U8(3), key)
	}
	move, compare, sized := MOVQ, CMPQ, key.As64()
	if t.keyBytes == 4 {
		move, compare, sized = MOVL, CMPL, key.As32()
	}
	move(indexed(t.keys, key, t.keyBytes).Offset(keyOffset), sized)
	if t.hasSets {
		t.zeroIfInSet(key, set)
		node = t.node(lane)
	}
	compare(node, sized)
	t.loadHalf(node.Offset(t.keyBytes*3/2), key)
	ADCQ(key, lane)
}

func (t treeWalk) zeroIfInSet(key, set reg.GPVirtual) {
	word, zero := GP64(), at(t.sets, 0)
	LEAL(indexed(key, key, 1), word.As32())
	SHRL(U8(6), word.As32())
	CMPL(word.As32(), indexed(t.sets, set, 4))
	LEAQ(indexed(set, word, 1), set)
	CMOVLHI(zero, set.As32())
	MOVL(indexed(t.sets, set, 4), set.As32())
	BTL(key.As32(), set.As32())
	CMOVQCS(zero, key)
}
