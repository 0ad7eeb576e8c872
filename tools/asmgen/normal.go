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
		set.logCorrelated()
	}
	masks := maskTable()
	toTile(masks)
	columnMaxima()
	scaleAbove()
	countNonzero()
	gatherRows(masks)
	addDeviations(masks)
	deviations(masks)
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

// addColumn multiplies one of a strip's next four columns by the differences, for the strip's rows from first on.
func (s instructionSet) addColumn(sums normalSums, differences [normalVectors]reg.VecVirtual, factor reg.Register, col, first int) {
	for i := first; i < normalStrip; i++ {
		f := s.everyLane(at(factor, 8*(col*normalStrip+i)))
		for j, sum := range sums[i] {
			VFMADD231PD(differences[j], f, sum)
		}
	}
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
				s.addColumn(sums, differences, factor, col, 0)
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

// scoreStrips writes the rest of a routine that scores a tile. addStrip adds the squares of the next four columns to the
// running sums, and sum returns one of those. The scores are compared with their floors after every so many strips.
func (s instructionSet) scoreStrips(period int, addStrip func(), sum func(i, j int) reg.VecVirtual) {
	left, scores, floors, minusHalf := param("cols"), param("scores"), param("floors"), ConstData(newLabel("minusHalf"), U64(math.Float64bits(-0.5)))
	SHRQ(U8(2), left)
	Label("more")
	strips := GP64()
	MOVQ(U32(period), strips)
	CMPQ(left, strips)
	CMOVQLT(left, strips)
	SUBQ(strips, left)
	repeat(strips, addStrip)
	for j := range normalVectors {
		score, other := s.vector(), s.vector()
		VADDPD(sum(0, j), sum(1, j), score)
		VADDPD(sum(2, j), sum(3, j), other)
		VADDPD(other, score, score)
		VFMADD213PD(s.everyLane(paramAddress("bias")), s.everyLane(minusHalf), score)
		VMOVUPS(score, s.inColumn(scores, 0, j))
	}
	TESTQ(left, left)
	JZ(LabelRef("done"))
	var under reg.VecVirtual // in the sign bits
	for j := range normalVectors {
		excess := s.load(s.inColumn(scores, 0, j))
		if VSUBPD(s.inColumn(floors, 0, j), excess, excess); j > 0 {
			VANDPD(under, excess, excess)
		}
		under = excess
	}
	signs := GP32()
	if s.name == avx512.name {
		mask := K()
		VPMOVQ2M(under, mask)
		KMOVB(mask, signs)
	} else {
		VMOVMSKPD(under, signs)
	}
	CMPL(signs, U32(1<<(s.lanes/2)-1))
	JNE(LabelRef("more"))
	Label("done")
	leave()
}

func (s instructionSet) logNormal() {
	declare("logNormal"+s.name, "func(scores, floors, tile, mean, scale *float64, cols int, bias float64)")
	sums, tile, mean, scale := s.newNormalSums(), param("tile"), param("mean"), param("scale")
	s.scoreStrips(8, func() {
		for col := range sums {
			center, factor := s.everyLane(at(mean, 8*col)), s.everyLane(at(scale, 8*col))
			for j, sum := range sums[col] {
				y := s.vector()
				VSUBPD(s.inColumn(tile, col, j), center, y) // whose sign the square loses
				VMULPD(factor, y, y)
				VFMADD231PD(y, y, sum)
			}
		}
		advance(normalStrip*normalColumnBytes, tile)
		advance(8*normalStrip, mean, scale)
	}, func(i, j int) reg.VecVirtual { return sums[i][j] })
}

// logCorrelated keeps the running sums at the start of scratch. The differences from the mean follow, with no gaps, and
// each is taken when the diagonal reaches its column.
func (s instructionSet) logCorrelated() {
	declare("logCorrelated"+s.name, "func(scores, floors, scratch, tile, mean, factor *float64, cols int, bias float64)")
	squares, tile, mean, factor := param("scratch"), param("tile"), param("mean"), param("factor")
	packed := func(base reg.Register, col, vector int) Mem { return at(base, (col*normalVectors+vector)*s.bytes()) }
	stripBytes, end := normalStrip*normalVectors*s.bytes(), copyOf(squares)
	advance(stripBytes, end)
	for i, zeros := range s.newNormalSums() {
		for j, zero := range zeros {
			VMOVUPS(zero, packed(squares, i, j))
		}
	}
	s.scoreStrips(4, func() {
		sums, x := s.newNormalSums(), copyOf(squares)
		var differences [normalVectors]reg.VecVirtual
		JMP(LabelRef("next"))
		Label("below")
		for col := range normalStrip {
			for j := range differences {
				differences[j] = s.load(packed(x, col, j))
			}
			s.addColumn(sums, differences, factor, col, 0)
		}
		advance(8*normalStrip*normalStrip, factor)
		Label("next")
		advance(stripBytes, x)
		CMPQ(x, end)
		JNE(LabelRef("below"))
		for col := range normalStrip {
			center := s.everyLane(at(mean, 8*col))
			for j := range differences {
				differences[j] = s.vector()
				VSUBPD(s.inColumn(tile, col, j), center, differences[j]) // whose sign the square loses
				VMOVUPS(differences[j], packed(x, col, j))
			}
			s.addColumn(sums, differences, factor, col, col)
			for j, y := range sums[col] {
				VFMADD213PD(packed(squares, col, j), y, y)
				VMOVUPS(y, packed(squares, col, j))
			}
		}
		advance(stripBytes, end)
		advance(normalStrip*normalColumnBytes, tile)
		advance(8*normalStrip, mean)
		advance(8*normalStrip*normalStrip, factor)
	}, func(i, j int) reg.VecVirtual { return s.load(packed(squares, i, j)) })
}

// toTile transposes blocks of four rows and four columns.
func toTile(masks Mem) {
	declare("toTileAVX2", "func(tile *float64, "+rowParams+", list *int32) (squares float64)")
	inBothPrecisions(func(size int) {
		tile, first, left := param("tile"), param("x"), param("cols")
		squares := [4]reg.VecVirtual{zeroed(), zeroed(), zeroed(), zeroed()}
		strip := func(vectors int, mask reg.Register) {
			out, list := copyOf(tile), param("list")
			inSteps(param("rows"), 4, func() {
				var rows [4]reg.Register
				for i := range rows {
					if rows[i] = rowAt(at(list, 4*i), first); vectors > 1 {
						PREFETCHT0(at(rows[i], 128))
					}
				}
				for vector := range vectors {
					var v, pairs [4]reg.VecVirtual
					for i, row := range rows {
						v[i], pairs[i] = widenedVector(row, mask, vector, size), YMM()
						VFMADD231PD(v[i], v[i], squares[i])
					}
					for i := 0; i < 4; i += 2 {
						VUNPCKLPD(v[i+1], v[i], pairs[i])
						VUNPCKHPD(v[i+1], v[i], pairs[i+1])
					}
					for col, halves := range []U8{0x20, 0x20, 0x31, 0x31} {
						VPERM2F128(halves, pairs[2+col%2], pairs[col%2], v[col])
						VMOVUPS(v[col], avx2.inColumn(out, 4*vector+col, 0))
					}
				}
				advance(16, list)
				advance(32, out)
			})
			advance(4*vectors*normalColumnBytes, tile)
			advance(4*vectors*size, first)
		}
		inColumnStrips(left, func(vectors int) { strip(vectors, nil) }, func() { strip(1, tailMask(masks, left, size)) })
		total := sumPairs(squares[0], squares[1])
		VHADDPD(sumPairs(squares[2], squares[3]), total, total)
		VHADDPD(total, total, total)
		Store(total, ReturnIndex(0))
	})
}

// widenedVector is widenedUnder for one of a row's vectors. With no mask it converts straight from memory, which is faster.
func widenedVector(row, mask reg.Register, vector, size int) reg.VecVirtual {
	if mask == nil {
		return widened(at(row, 4*size*vector), size)
	}
	return widenedUnder(row, mask, 4*size*vector, size)
}

// rowAt returns the address of the row whose number is at entry.
func rowAt(entry Mem, first reg.Register) reg.Register {
	x := GP64()
	MOVLQSX(entry, x)
	IMULQ(paramAddress("stride"), x)
	ADDQ(first, x)
	return x
}

// inColumnStrips covers the columns that are left with strips of four vectors, then of one, and then with a tail, if any remain.
func inColumnStrips(left reg.Register, strip func(vectors int), tail func()) {
	for _, vectors := range []int{4, 1} {
		inSteps(left, 4*vectors, func() { strip(vectors) })
	}
	done := newLabel("done")
	TESTQ(left, left)
	JZ(LabelRef(done))
	tail()
	Label(done)
}
