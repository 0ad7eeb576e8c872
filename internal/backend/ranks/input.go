package ranks

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// Input is the rows of a call.
type Input struct {
	Own   *data.Matrix // this process's, which may be none if it has a Group
	Shape matrix.Shape // of every rank's together
	Group *Group
	// SideData is the group over which per-row side data (weights, targets and per-row results) is sharded as
	// the rows are. It is nil where this process has that of every row.
	SideData *Group
}

// Alone returns the input of a process that has all the rows.
func Alone(x *data.Matrix) Input { return Input{Own: x, Shape: matrix.Of(x).Shape()} }

// OwnRows returns how many rows this process has.
func (in Input) OwnRows() int { return matrix.Of(in.Own).Shape().Rows }

// Read is data.FromMatrix, except that one of several ranks may have no rows.
func (g *Group) Read(x mat.Matrix) (*data.Matrix, error) {
	own, err := data.FromMatrix(x)
	if g != nil && errors.Is(err, data.ErrEmpty) && HasNoRows(x) {
		return new(data.Matrix), nil
	}
	return own, err
}

// HasNoRows reports whether x is an empty shard.
func HasNoRows(x mat.Matrix) bool {
	if t, ok := x.(mat.Transpose); ok && HasNoRows(t.Matrix) {
		return true
	}
	if v := reflect.ValueOf(x); x == nil || v.Kind() == reflect.Pointer && v.IsNil() {
		return true
	}
	rows, _ := x.Dims()
	return rows == 0
}

// Open reads this rank's rows, and exchanges shapes with the others. The whole is float32 only if every shard is,
// and is sparse if any is.
func (g *Group) Open(x mat.Matrix) (in Input, err error) {
	own, err := g.Read(x)
	if err != nil {
		return in, err
	}
	if in = Alone(own); g == nil {
		return in, nil
	}
	var isSparse int64
	if in.Shape.Sparse {
		isSparse = 1
	}
	all, err := GatherEqual(g, "shape", []int64{int64(in.Shape.Rows), int64(in.Shape.ElementBytes()), isSparse}, nil)
	if err != nil {
		return in, err
	}
	in.Group, in.SideData, in.Shape.Float32, g.starts = g, g, true, []int{0}
	for rank, shape := range all {
		g.starts = append(g.starts, g.starts[rank]+int(shape[0]))
		in.Shape.Float32 = in.Shape.Float32 && (shape[0] == 0 || shape[1] == 4)
		in.Shape.Sparse = in.Shape.Sparse || shape[2] == 1
	}
	if in.Shape.Rows = g.starts[len(all)]; in.Shape.Rows == 0 {
		return in, g.end(fmt.Errorf("%w: no rank has any rows", data.ErrEmpty))
	}
	if in.Shape.Cols, err = g.columns("X", in.Shape.Cols); err == nil && in.Shape.Sparse {
		err = in.compress()
	}
	return in, err
}

// FewSparseColumns is the most columns of sparse rows that are sure to be solved through their Gram matrix. Tests lower it.
var FewSparseColumns = 1024

// OpenMatrix is Open for ops.Matrix. Its algorithms for wide data, and for sparse rows of many columns, need the weights
// and targets of every row, so each rank gets them all.
func (g *Group) OpenMatrix(x mat.Matrix) (Input, error) {
	in, err := g.Open(x)
	if in.Shape.Cols > in.Shape.Rows || in.Shape.Sparse && in.Shape.Cols > FewSparseColumns {
		in.SideData = nil
	}
	return in, err
}

// columns returns the width that the ranks with rows share.
func (g *Group) columns(name string, own int) (int, error) {
	widths, err := GatherEqual(g, "columns", []int64{int64(own)}, nil)
	if err != nil {
		return 0, err
	}
	first := -1
	for rank, width := range widths {
		switch {
		case g.starts[rank] == g.starts[rank+1]:
		case first < 0:
			first = rank
		case width[0] != widths[first][0]:
			const has = "%s has %d columns"
			return 0, g.disagree(fmt.Sprintf(has, name, widths[first][0]), first, fmt.Sprintf(has, name, width[0]), rank)
		}
	}
	return int(widths[first][0]), nil
}

// Weights checks this rank's sample weights. A rank that gives none, where others do, weighs each row 1.
func (in Input) Weights(values []float64) (*ops.Weights, error) {
	g, rows := in.Group, in.OwnRows()
	if g == nil {
		return ops.NewWeights(values, rows)
	}
	given := []int64{0}
	var err error
	if values != nil {
		given[0] = 1
		_, err = ops.SummarizeWeights(values, rows)
	}
	if err = Sum(g, "weighted", given, err); err != nil || given[0] == 0 {
		return nil, err
	}
	if values == nil {
		values = slices.Repeat([]float64{1}, rows)
	}
	if in.SideData == nil {
		if values, err = Concat(g, "weights", values, nil); err != nil {
			return nil, err
		}
	}
	return in.SideData.NewWeights(values)
}

// NewWeights is ops.NewWeights, on one scale for all ranks.
func (g *Group) NewWeights(values []float64) (*ops.Weights, error) {
	if g == nil {
		return ops.NewWeights(values, len(values))
	}
	own, err := ops.SummarizeWeights(values, len(values))
	all, err := GatherEqual(g, "weight scale", []float64{float64(own.Positive), float64(own.LowestBit), own.Greatest}, err)
	if err != nil {
		return nil, err
	}
	whole, before := own, 0
	whole.Positive = 0
	for rank, theirs := range all {
		if rank == g.Rank() {
			before = whole.Positive
		}
		whole = ops.WeightSummary{
			Positive: whole.Positive + int(theirs[0]), LowestBit: min(whole.LowestBit, int(theirs[1])), Greatest: max(whole.Greatest, theirs[2]),
		}
	}
	w, err := whole.Weights(values)
	if err != nil {
		return nil, g.end(err)
	}
	w.Ranks, w.First, w.PositiveBefore = g, g.First(), before
	return w, nil
}

// Targets takes y for this rank's rows. It returns y for all ranks' rows if SideData is nil.
func (in Input) Targets(y matrix.Host) (_ matrix.Host, err error) {
	g := in.Group
	if g == nil {
		return y, nil
	}
	if y.Cols, err = g.columns("y", y.Cols); err != nil || in.SideData != nil {
		return y, err
	}
	values, err := Concat(g, "targets", y.Gather(hostmemory.Indices(y.Rows)), nil)
	return matrix.HostOf(in.Shape.Rows, y.Cols, y.Cols, values), err
}

// Labels is Targets for classes.
func (in Input) Labels(y []int) ([]int, error) {
	if in.SideData != nil {
		return y, nil
	}
	return in.Group.ConcatInts("labels", y)
}

// ConcatInts is [Concat] for ints.
func (g *Group) ConcatInts(step string, values []int) ([]int, error) {
	if g == nil {
		return values, nil
	}
	wide := make([]int64, len(values))
	for i, v := range values {
		wide[i] = int64(v)
	}
	wide, err := Concat(g, step, wide, nil)
	all := make([]int, len(wide))
	for i, v := range wide {
		all[i] = int(v)
	}
	return all, err
}
