package binning

import (
	"cmp"
	"context"
	"math"
	"math/bits"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/backend/ranks"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

const (
	folds = 5
	// maxEncodedClasses bounds the features of one column. The commonest classes get them.
	maxEncodedClasses = 8
)

// encoder is what each row adds to the sums of its category. They are integers, and so the same on any back end and ranks.
//
// For regression a row's group is its fold, and its terms are its weight times 1, its target and the square of that.
// For classes the term is the weight, and each fold has a group for each encoded class and one for all the others.
type encoder struct {
	ops.Terms
	classes int     // how many are encoded, or 0 for regression
	one     float64 // a weight of 1 in fixed point, which leaves room for the sum of all rows
}

func newEncoder(p *Problem) (*encoder, error) {
	rows := p.ownRows()
	e := &encoder{Terms: ops.Terms{Group: hostmemory.Make[int32](rows)}, one: math.Ldexp(1, 61-bits.Len(uint(p.Input.Shape.Rows)))}
	if p.Classes == 0 {
		return e, e.setMoments(p)
	}
	return e, e.setClasses(p)
}

// weight returns a row's in fixed point, which is zero only if it has none.
func (e *encoder) weight(p *Problem, row int) float64 { return math.Ceil(p.weight(row) * e.one) }

func (e *encoder) setMoments(p *Problem) error {
	least, greatest := math.Inf(1), math.Inf(-1)
	for row, target := range p.Targets {
		if p.weight(row) > 0 {
			least, greatest = min(least, float64(target)), max(greatest, float64(target))
		}
	}
	ends, err := ranks.Gather(p.Input.SideData, "range of y", []float64{least, greatest}, nil)
	if err != nil {
		return err
	}
	for _, theirs := range ends {
		least, greatest = min(least, theirs[0]), max(greatest, theirs[1])
	}
	// Trees need only the order of the encodings, so those stay in this unit.
	origin, unit := min(max(0, least), greatest), cmp.Or(greatest-least, 1)
	e.Groups, e.Width, e.Values = folds, 3, make([]int64, 3*len(e.Group))
	first := p.Input.SideData.First()
	return parallel.Each(context.Background(), len(e.Group), func(row int) {
		e.Group[row] = int32(ops.FoldOf(first+row, folds))
		if weight := e.weight(p, row); weight > 0 {
			target := (float64(p.Targets[row]) - origin) / unit
			e.Values[3*row], e.Values[3*row+1], e.Values[3*row+2] = int64(weight), int64(weight*target), int64(weight*target*target)
		}
	})
}

func (e *encoder) setClasses(p *Problem) error {
	encoded := []int{p.Classes - 1}
	if p.Classes > 2 {
		totals := make([]int64, p.Classes)
		for row, class := range p.Targets {
			totals[int(class)] += int64(e.weight(p, row))
		}
		if err := p.Input.SideData.SumLimbs("weights of classes", totals, nil); err != nil {
			return err
		}
		encoded = greatest(totals, maxEncodedClasses)
	}
	e.classes = len(encoded)
	groupOf := slices.Repeat([]int{e.classes}, p.Classes)
	for group, class := range encoded {
		groupOf[class] = group
	}
	e.Groups, e.Width, e.Values = folds*(e.classes+1), 1, make([]int64, len(e.Group))
	first := p.Input.SideData.First()
	return parallel.Each(context.Background(), len(e.Group), func(row int) {
		e.Group[row] = int32(ops.FoldOf(first+row, folds)*(e.classes+1) + groupOf[int(p.Targets[row])])
		e.Values[row] = int64(e.weight(p, row))
	})
}

// greatest returns the positions of up to count of the greatest values, in ascending order. Earlier ones win ties.
func greatest(values []int64, count int) []int {
	positions := hostmemory.Indices(len(values))
	if len(values) > count {
		slices.SortFunc(positions, func(a, b int) int { return cmp.Or(cmp.Compare(values[b], values[a]), a-b) })
		positions = positions[:count]
		slices.Sort(positions)
	}
	return positions
}

// moments is weighted sums of 1, a target and its square. The target of a class is its indicator.
type moments struct{ weight, sum, squares int64 }

func (m moments) plus(other moments) moments {
	return moments{m.weight + other.weight, m.sum + other.sum, m.squares + other.squares}
}

// momentsAt reads one output's moments of a fold and a category from a tally that has this many slots.
func (e *encoder) momentsAt(tally []int64, slots, output, fold, slot int) (m moments) {
	if e.classes == 0 {
		cell := tally[(fold*slots+slot)*3:]
		return moments{cell[0], cell[1], cell[2]}
	}
	cell := tally[fold*(e.classes+1)*slots+slot:]
	for group := range e.classes + 1 {
		m.weight += cell[group*slots]
	}
	return moments{m.weight, cell[output*slots], cell[output*slots]}
}
