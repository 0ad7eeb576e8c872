package main

import (
	"fmt"
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// chainRoutines writes the steps of kernel methods: sums over the columns of pairs of rows, and functions of those sums.
func chainRoutines() {
	for _, term := range []string{"squared", "absolute", "product"} {
		avx2.chainSums(term, 6, 1)
		avx2.chainSums(term, 1, 4)
		avx512.chainSums(term, 6, 4)
		avx512.chainSums(term, 1, 8)
	}
	avx2.decay(4)
	avx512.decay(8)
	expand()
	exponents()
	avx2.addPowers(4)
	avx512.addPowers(8)
}

func (s instructionSet) broadcast64(from Op) reg.VecVirtual {
	v := s.vector()
	VBROADCASTSD(from, v)
	return v
}

func (s instructionSet) constant(value float64) reg.VecVirtual {
	return s.broadcast64(ConstData(newLabel("chainConstant"), U64(math.Float64bits(value))))
}

// chainSums writes simd's chainSums, for so many rows by so many strips of eight.
func (s instructionSet) chainSums(term string, rows, strips int) {
	const stepBytes = 8 * 8
	declare(fmt.Sprint(term, "Chains", rows, s.name), "func(out *float64, outStride int, a *float64, aStride int, b *float64, depth int)")
	// One index counts up to zero from the ends of all the rows and strips.
	index := param("depth")
	SHLQ(U8(3), index)
	lefts, ends := []reg.GPVirtual{param("a")}, []reg.GPVirtual{param("b")}
	ADDQ(index, lefts[0])
	LEAQ(indexed(ends[0], index, 8), ends[0])
	for i := 1; i < rows; i++ {
		lefts = append(lefts, copyOf(lefts[i-1]))
		ADDQ(paramAddress("aStride"), lefts[i])
	}
	for i := 1; i < strips; i++ {
		ends = append(ends, GP64())
		LEAQ(indexed(ends[i-1], index, 8), ends[i])
	}
	NEGQ(index)
	var unsigned reg.VecVirtual
	if term == "absolute" {
		unsigned = s.constant(math.Float64frombits(math.MaxInt64))
	}
	vectors := strips * stepBytes / s.bytes()
	sums := make([]reg.VecVirtual, rows*vectors)
	for i := range sums {
		sums[i] = s.vector()
		VXORPD(sums[i], sums[i], sums[i])
	}
	Label("step")
	right := make([]Op, vectors)
	for j := range right {
		from := indexed(ends[j*s.bytes()/stepBytes], index, 8).Offset(j * s.bytes() % stepBytes)
		if right[j] = from; rows > 1 && term != "absolute" { // whose mask takes the last register
			right[j] = s.load(from)
		}
	}
	for row, left := range lefts {
		x := s.broadcast64(indexed(left, index, 1))
		for j, y := range right {
			sum, difference := sums[row*vectors+j], s.vector()
			switch term {
			case "squared":
				VSUBPD(y, x, difference)
				VFMADD231PD(difference, difference, sum)
			case "absolute":
				VSUBPD(y, x, difference)
				VANDPD(unsigned, difference, difference)
				VADDPD(difference, sum, sum)
			default:
				VFMADD231PD(y, x, sum)
			}
		}
	}
	ADDQ(U8(8), index)
	JNZ(LabelRef("step"))
	out := param("out")
	for row := range rows {
		for j := range vectors {
			VMOVUPS(sums[row*vectors+j], at(out, j*s.bytes()))
		}
		ADDQ(paramAddress("outStride"), out)
	}
	leave()
}

// lockstep returns a function that takes one step for each of several vectors. One vector alone would leave the units idle, since its
// steps depend on one another.
func lockstep(vectors int) func(constant reg.VecVirtual, step func(i int, constant reg.VecVirtual)) {
	return func(constant reg.VecVirtual, step func(int, reg.VecVirtual)) {
		for i := range vectors {
			step(i, constant)
		}
	}
}

// decay writes simd.Decay.
func (s instructionSet) decay(together int) {
	const ln2High = 0x1.62e42fefa39efp-1
	declare("decay"+s.name, "func(values *float64, vectors int, from, rate float64)")
	values, left := param("values"), param("vectors")
	for _, count := range []int{together, 1} {
		inSteps(left, count, func() {
			each := lockstep(count)
			x, shifted, sum := make([]reg.VecVirtual, count), make([]reg.VecVirtual, count), make([]reg.VecVirtual, count)
			each(s.broadcast64(paramAddress("from")), func(i int, from reg.VecVirtual) {
				x[i] = s.vector()
				VSUBPD(at(values, i*s.bytes()), from, x[i])
			})
			each(s.broadcast64(paramAddress("rate")), func(i int, rate reg.VecVirtual) { VMULPD(rate, x[i], x[i]) })
			each(s.constant(-709), func(i int, least reg.VecVirtual) { VMAXPD(x[i], least, x[i]) }) // keeps NaN
			high, low := s.constant(ln2High), s.constant(math.Ln2-ln2High)
			each(s.constant(rounder), func(i int, round reg.VecVirtual) {
				n := s.vector()
				shifted[i] = s.constant(math.Log2E)
				VFMADD213PD(round, x[i], shifted[i])
				VSUBPD(round, shifted[i], n)
				VFNMADD231PD(high, n, x[i])
				VFNMADD231PD(low, n, x[i])
			})
			factorial := 6227020800.0 // of 13
			for i := range sum {
				sum[i] = s.constant(1 / factorial)
			}
			for power := 13; power > 0; power-- {
				factorial /= float64(power)
				each(s.constant(1/factorial), func(i int, c reg.VecVirtual) { VFMADD213PD(c, x[i], sum[i]) })
			}
			each(s.constant(1), func(i int, one reg.VecVirtual) {
				VPSLLQ(U8(52), shifted[i], shifted[i])
				VPADDQ(one, shifted[i], shifted[i])
				VMULPD(shifted[i], sum[i], sum[i])
				VMOVUPS(sum[i], at(values, i*s.bytes()))
			})
			advance(count*s.bytes(), values)
		})
	}
	leave()
}

func expand() {
	declare("expandAVX2", "func(products, norms *float64, vectors int, norm float64)")
	products, norms, norm, minusTwo, zero := param("products"), param("norms"), broadcast64(paramAddress("norm")), avx2.constant(-2), zeroed()
	repeat(param("vectors"), func() {
		v := YMM()
		VADDPD(at(norms, 0), norm, v)
		VFMADD231PD(at(products, 0), minusTwo, v)
		VMAXPD(v, zero, v)
		VMOVUPS(v, at(products, 0))
		advance(32, products, norms)
	})
	leave()
}
