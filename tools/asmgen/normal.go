package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// A routine takes three vectors of a tile's rows, and four of its columns at a time.
const normalColumnBytes, normalVectors, normalStrip = 8 * 24, 3, 4

type normalSums [normalStrip][normalVectors]reg.VecVirtual

func normalRoutines() {
	for _, set := range []instructionSet{avx2, avx512} {
		set.whiten()
		set.logNormal()
	}
	columnMaxima()
	scaleAbove()
	deviations(maskTable())
}

func (s instructionSet) newNormalSums() (sums normalSums) {
	for i := range sums {
		for j := range sums[i] {
			sums[i][j] = s.vector()
			VXORPD(sums[i][j], sums[i][j], sums[i][j])
		}
	}
	return sums
}

func (s instructionSet) everyLane(from Mem) reg.VecVirtual {
	v := s.vector()
	VBROADCASTSD(from, v)
	return v
}

// inColumn returns the address of one vector of a tile's column.
func (s instructionSet) inColumn(tile reg.Register, col, vector int) Mem {
	return at(tile, col*normalColumnBytes+vector*s.bytes())
}

func (s instructionSet) whiten() {
	declare("whiten"+s.name, "func(out, tile, mean, factor *float64, cols int)")
	out, tile, mean := param("out"), param("tile"), param("mean")
	repeat(param("cols"), func() {
		center := s.everyLane(at(mean, 0))
		for j := range normalVectors {
			x := s.load(s.inColumn(tile, 0, j))
			VSUBPD(center, x, x)
			VMOVUPS(x, s.inColumn(out, 0, j))
		}
		advance(normalColumnBytes, out, tile)
		advance(8, mean)
	})
	strips, start := param("cols"), GP64()
	LEAQ(at(strips, normalStrip), start)
	IMULQ(strips, start)
	LEAQ(indexed(param("factor"), start, 4), start) // the end of the triangle
	SHRQ(U8(2), strips)
	repeat(strips, func() {
		size := copyOf(strips)
		SHLQ(U8(7), size)
		SUBQ(size, start)
		sums, x, factor := s.newNormalSums(), param("out"), copyOf(start)
		repeat(copyOf(strips), func() {
			for col := range normalStrip {
				var differences [normalVectors]reg.VecVirtual
				for j := range differences {
					differences[j] = s.load(s.inColumn(x, col, j))
				}
				for i := range sums {
					f := s.everyLane(at(factor, 8*(col*normalStrip+i)))
					for j, sum := range sums[i] {
						VFMADD231PD(differences[j], f, sum)
					}
				}
			}
			advance(normalStrip*normalColumnBytes, x)
			advance(8*normalStrip*normalStrip, factor)
		})
		for i := range sums {
			for j, sum := range sums[i] {
				VMOVUPS(sum, s.inColumn(x, i-normalStrip, j))
			}
		}
	})
	leave()
}

func (s instructionSet) logNormal() {
	declare("logNormal"+s.name, "func(scores, tile, mean, scale *float64, cols int, bias float64)")
	sums, tile, mean, scale, strips := s.newNormalSums(), param("tile"), param("mean"), param("scale"), param("cols")
	SHRQ(U8(2), strips)
	addSquares := func(standardize bool) {
		repeat(strips, func() {
			for col := range sums {
				var center, factor reg.VecVirtual
				if standardize {
					center, factor = s.everyLane(at(mean, 8*col)), s.everyLane(at(scale, 8*col))
				}
				for j, sum := range sums[col] {
					y := s.load(s.inColumn(tile, col, j))
					if standardize {
						VSUBPD(center, y, y)
						VMULPD(factor, y, y)
					}
					VFMADD231PD(y, y, sum)
				}
			}
			advance(normalStrip*normalColumnBytes, tile)
			advance(8*normalStrip, mean, scale)
		})
	}
	TESTQ(mean, mean)
	JZ(LabelRef("standard"))
	addSquares(true)
	JMP(LabelRef("summed"))
	Label("standard")
	addSquares(false)
	Label("summed")
	scores, bias := param("scores"), s.everyLane(paramAddress("bias"))
	minusHalf := s.everyLane(ConstData("minusHalf"+s.name, U64(math.Float64bits(-0.5))))
	for j, sum := range sums[0] {
		VADDPD(sums[1][j], sum, sum)
		VADDPD(sums[3][j], sums[2][j], sums[2][j])
		VADDPD(sums[2][j], sum, sum)
		VFMADD213PD(bias, minusHalf, sum)
		VMOVUPS(sum, s.inColumn(scores, 0, j))
	}
	leave()
}
