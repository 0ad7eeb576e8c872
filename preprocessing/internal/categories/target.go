package categories

import (
	"fmt"
	"math"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend/ranks"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/classes"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// Target is the class or number of each row.
type Target struct {
	// Classes has the rows of every rank, since the folds depend on them all. It has no Labels if the target is continuous.
	Classes classes.Encoded
	fixedPoint
	rows     int // of every rank
	from, to int // those whose side data this process gives to a pass

	numbers      []float64 // of those rows
	origin, unit float64   // (number - origin) / unit is between -1 and 1
	made         ops.Terms // by the first pass, for the next
}

// ReadTarget checks the value of data.WithTarget. It takes that for numbers if continuous, and otherwise
// for classes.
func ReadTarget(p estimator.Problem, continuous bool) (*Target, error) {
	in := p.Input
	labels, _ := p.Target.([]int)
	numbers, _ := p.Target.([]float64)
	var err error
	if given := len(labels) + len(numbers); given != in.OwnRows() {
		err = &data.ShapeError{What: "length of y", Got: given, Want: in.OwnRows()}
	}
	for row := 0; err == nil && row < len(numbers); row++ {
		switch v := numbers[row]; {
		case !valid.Usable(v):
			err = &data.ValueError{Input: "y", Row: row, Col: -1, Value: v}
		case continuous:
		case v != math.Trunc(v) || math.Abs(v) > 1<<53:
			err = fmt.Errorf("%w: y has %v at row %d, and a class must be a whole number", data.ErrInvalidInput, v, row)
		default:
			labels = append(labels, int(v))
		}
	}
	if err = ranks.Sum(in.Group, "target", []int64{0}, err); err != nil { // so that all ranks stop together
		return nil, err
	}
	t := &Target{fixedPoint: newFixedPoint(p.Rows, p.Weights), rows: p.Rows, to: p.Rows, unit: 1}
	if in.SideData != nil {
		t.from, t.to = in.Group.First(), in.Group.First()+in.OwnRows()
	}
	if !continuous {
		labels, err = in.Group.ConcatInts("labels", labels)
		t.Classes = classes.Encode(labels)
		return t, err
	}
	for _, label := range labels {
		numbers = append(numbers, float64(label))
	}
	if t.numbers = numbers; in.SideData == nil {
		t.numbers, err = ranks.Concat(in.Group, "targets", numbers, nil)
	}
	if err != nil {
		return nil, err
	}
	return t, t.setUnit(in.Group)
}

// Width returns how many numbers encode a category: one for each class if there are more than two, and otherwise one.
func Width(classes int) int {
	if classes > 2 {
		return classes
	}
	return 1
}

// setUnit chooses origin and unit from the range of the rows that have weight. The origin is the value in that range that is
// nearest to zero, which takes off a large offset without drowning small values in an outlier.
func (t *Target) setUnit(g *ranks.Group) error {
	least, greatest := math.Inf(1), math.Inf(-1)
	for row, v := range t.numbers {
		if t.weights.At(row) > 0 {
			least, greatest = min(least, v), max(greatest, v)
		}
	}
	ends, err := ranks.Gather(g, "range of y", []float64{least, greatest}, nil)
	for _, theirs := range ends {
		least, greatest = min(least, theirs[0]), max(greatest, theirs[1])
	}
	t.origin = min(max(0, least), greatest)
	_, exponent := math.Frexp(max(greatest-t.origin, t.origin-least))
	t.unit = math.Ldexp(1, exponent)
	return err
}
