package simd

import (
	"math"
	"unsafe"
)

//go:generate go run -C ../../../tools ./asmgen -group histogram -out ../internal/num/simd/histogram_amd64.s -stubs ../internal/num/simd/histogram_stubs_amd64.go -pkg simd

// Cell is one bin of a histogram for boosting: the sum of the gradients, and then that of the Hessians with the number
// of rows above it. So a row is one 16-byte addition.
type Cell = [2]int64

// Cells is the 256 bins of a feature. The padding keeps the same bin of each feature in a cache set of its own.
type Cells = [260]Cell

const (
	countShift = 44
	// MaxCellRows is how many terms of up to 2^24 a Cell has room for.
	MaxCellRows = 1<<(countShift-24) - 1
	// GroupFeatures is the most that AddTerms takes, and about as many as have their Cells in the L1 cache together.
	GroupFeatures = 8
)

// GatherTerms sets the term of each listed row: its gradient and Hessian, scaled and rounded as ops.Quantize does.
// Like the other routines here, it trusts the rows to be in range.
func GatherTerms(terms []Cell, gradients [][2]float32, rows []int, scales [2]float32) {
	if terms = terms[:len(rows)]; useAVX2 && len(rows) > 0 {
		gatherTermsAVX2(&terms[0], &gradients[0], &rows[0], len(rows), &scales)
		return
	}
	gatherTermsGo(terms, gradients, rows, scales)
}

func gatherTermsGo(terms []Cell, gradients [][2]float32, rows []int, scales [2]float32) {
	for i, row := range rows {
		g, h := math.RoundToEven(float64(gradients[row][0]*scales[0])), math.RoundToEven(float64(gradients[row][1]*scales[1]))
		terms[i] = Cell{int64(g), max(1, int64(h)) + 1<<countShift}
	}
}

// Prefetch is rows of an array that will soon be read. The zero value is none.
type Prefetch struct {
	first  *byte
	stride int
	rows   []int
}

// PrefetchOf returns the listed rows of values, which are stride elements apart.
func PrefetchOf[T any](values []T, stride int, rows []int) Prefetch {
	return Prefetch{(*byte)(unsafe.Pointer(&values[0])), stride * int(unsafe.Sizeof(values[0])), rows}
}

// AddTerms adds each listed row's term to its bin of each feature, which is bins[row*stride+feature]. It prefetches
// a row of ahead for each, so that waiting for memory overlaps with the additions.
func AddTerms(cells []Cells, bins []uint8, stride int, rows []int, terms []Cell, ahead Prefetch) {
	if terms = terms[:len(rows)]; !useAVX2 || len(rows) == 0 {
		addTermsGo(cells, bins, stride, rows, terms)
		return
	}
	n := min(len(rows), len(ahead.rows))
	if n > 0 {
		addTermsAVX2(&cells[0], len(cells), &bins[0], stride, &rows[0], &terms[0], n, ahead.first, ahead.stride, &ahead.rows[0])
	}
	if n < len(rows) {
		addTermsAVX2(&cells[0], len(cells), &bins[0], stride, &rows[n], &terms[n], len(rows)-n, &bins[0], 0, &rows[n])
	}
}

func addTermsGo(cells []Cells, bins []uint8, stride int, rows []int, terms []Cell) {
	for i, row := range rows {
		g, h := terms[i][0], terms[i][1]
		for f, bin := range bins[row*stride:][:len(cells)] {
			cell := &cells[f][bin]
			cell[0] += g
			cell[1] += h
		}
	}
}

// RareFeatures is the most that AddRareTerms takes.
const RareFeatures = 64

// AddRareTerms is AddTerms for features whose rows are mostly in one bin each, the most frequent. It may leave that short,
// for the caller to find by subtraction. It reads RareFeatures bytes of each row.
func AddRareTerms(cells []Cells, bins []uint8, stride int, rows []int, terms []Cell, frequent *[RareFeatures]uint8) {
	if terms = terms[:len(rows)]; useAVX2 && len(rows) > 0 {
		addRareTermsAVX2(&cells[0], 1<<len(cells)-1, &bins[0], stride, &rows[0], &terms[0], len(rows), frequent)
		return
	}
	addTermsGo(cells, bins, stride, rows, terms)
}

// Planes is the 256 counts of a feature's histogram, then the Hessians and then the gradients.
type Planes = [3 * 256]int64

// Unpack moves the bins from start up to end, which are multiples of 4, into a histogram: in place of its sums, or
// with add on top of them. It subtracts them from parent, unless that is nil, and leaves the cells zero.
func Unpack(histogram, parent *Planes, cells *Cells, start, end int, add bool) {
	var keep int64
	if add {
		keep = -1
	}
	if !useAVX2 || start == end {
		unpackGo(histogram, parent, cells, start, end, keep)
		return
	}
	var from *int64
	if parent != nil {
		from = &parent[start]
	}
	unpackCellsAVX2(&histogram[start], from, &cells[start], (end-start)/4, keep)
}

func unpackGo(histogram, parent *Planes, cells *Cells, start, end int, keep int64) {
	for bin := start; bin < end; bin++ {
		packed := uint64(cells[bin][1])
		for plane, v := range [...]int64{int64(packed >> countShift), int64(packed % (1 << countShift)), cells[bin][0]} {
			at := plane*256 + bin
			if histogram[at] = histogram[at]&keep + v; parent != nil {
				parent[at] -= v
			}
		}
	}
	clear(cells[start:end])
}
