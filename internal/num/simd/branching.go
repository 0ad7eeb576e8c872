package simd

//go:generate go run -C ../../../tools ./asmgen -group branching -out ../internal/num/simd/branching_amd64.s -stubs ../internal/num/simd/branching_stubs_amd64.go -pkg simd

// Branching is one split of a tree in TreeSHAP, at four points of a quadrature. It has an entry for each turn that a row may take
// there. No product is fused with a sum, so its results are the same bits on every processor.
type Branching [3]struct {
	Left  [4]float64 // the chance of going left
	Slope [4]float64 // its derivative
}

// Divide shares each row's reach between the children. There is at least one row.
func (b *Branching) Divide(turns []uint8, reach, left, right [][4]float64) {
	reach, left, right = reach[:len(turns)], left[:len(turns)], right[:len(turns)]
	if useAVX2 {
		divideAVX2(&b[0].Left[0], &turns[0], len(turns), &reach[0], &left[0], &right[0])
		return
	}
	b.divideGo(turns, reach, left, right)
}

// The loops over points are written out, since Go does not unroll.
func (b *Branching) divideGo(turns []uint8, reach, left, right [][4]float64) {
	for i, turn := range turns {
		p, c, l, r := &b[turn].Left, &reach[i], &left[i], &right[i]
		l[0], r[0] = parts(c[0], p[0])
		l[1], r[1] = parts(c[1], p[1])
		l[2], r[2] = parts(c[2], p[2])
		l[3], r[3] = parts(c[3], p[3])
	}
}

func parts(reach, chance float64) (left, right float64) {
	left = float64(reach * chance)
	return left, reach - left
}

// Join adds to each row's sum its reach, in own, times the slope and the difference of the children's means. It then replaces that reach by
// the weighted mean of those means. A child that has only one entry has it for every row.
func (b *Branching) Join(turns []uint8, own, left, right [][4]float64, sums []float64) {
	last, leftStep, rightStep := len(turns)-1, min(len(left)-1, 1), min(len(right)-1, 1)
	_, _, _, _ = own[last], sums[last], left[last*leftStep], right[last*rightStep]
	if useAVX2 {
		joinAVX2(&b[0].Left[0], &turns[0], len(turns), &own[0], &left[0], &right[0], 32*leftStep, 32*rightStep, &sums[0])
		return
	}
	b.joinGo(turns, own, left, right, leftStep, rightStep, sums)
}

func (b *Branching) joinGo(turns []uint8, own, left, right [][4]float64, leftStep, rightStep int, sums []float64) {
	for i, turn := range turns {
		by, c, l, r := &b[turn], &own[i], &left[i*leftStep], &right[i*rightStep]
		t0 := joinPoint(&c[0], by.Left[0], by.Slope[0], l[0], r[0])
		t1 := joinPoint(&c[1], by.Left[1], by.Slope[1], l[1], r[1])
		t2 := joinPoint(&c[2], by.Left[2], by.Slope[2], l[2], r[2])
		t3 := joinPoint(&c[3], by.Left[3], by.Slope[3], l[3], r[3])
		sums[i] += (t0 + t1) + (t2 + t3)
	}
}

func joinPoint(own *float64, chance, slope, left, right float64) (term float64) {
	difference := left - right
	term = float64(*own * slope * difference)
	*own = right + float64(chance*difference)
	return term
}
