package ivf

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/estimator/modelfile"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// Saved is a calibrated file as the arrays of a model file, which docs/files.md lists. With no file they are all empty.
type Saved struct {
	origin, scale     []float64
	rows, groups      savedLists
	efforts, filtered table
}

type savedLists struct {
	centers table
	of      []int32
}

// table is a row-major array.
type table struct {
	values     []float64
	rows, cols int
}

func (t *table) bind(name string) modelfile.Array {
	return modelfile.Bind(name, &t.values, &t.rows, &t.cols)
}

// effortCols is the fields of an ops.Effort.
const effortCols = 4

// NewSaved returns the arrays of a file, or for nil those to decode one into.
func NewSaved(f *ops.CalibratedFile) *Saved {
	if f == nil {
		return &Saved{}
	}
	lists := func(l ops.Lists) savedLists { return savedLists{table{l.Centers, len(l.Sizes), len(f.Origin)}, l.Of} }
	efforts := func(all []ops.Effort) table {
		t := table{rows: len(all), cols: effortCols}
		for _, e := range all {
			t.values = append(t.values, float64(e.K), float64(e.Candidates), float64(e.Budget), e.Recall)
		}
		return t
	}
	return &Saved{f.Origin, []float64{f.Scale}, lists(f.Rows), lists(f.Groups), efforts(f.Efforts), efforts(f.Filtered)}
}

// Arrays ties the arrays to their names, each after a prefix.
func (s *Saved) Arrays(prefix string) []modelfile.Array {
	return []modelfile.Array{
		modelfile.Bind(prefix+"origin", &s.origin), modelfile.Bind(prefix+"scale", &s.scale),
		s.rows.centers.bind(prefix + "centers"), modelfile.Bind(prefix+"lists", &s.rows.of),
		s.groups.centers.bind(prefix + "group_centers"), modelfile.Bind(prefix+"groups", &s.groups.of),
		s.efforts.bind(prefix + "efforts"), s.filtered.bind(prefix + "filtered_efforts"),
	}
}

// Restore checks decoded arrays against the rows and settings that they were saved with. It returns nil if there were none.
func (s *Saved) Restore(shape matrix.Shape, settings Settings) (*ops.CalibratedFile, error) {
	switch {
	case reflect.ValueOf(*s).IsZero():
		return nil, nil
	case settings.Recall == 0 || settings.Metric == ops.Manhattan || shape.Sparse || shape.Cols > ops.MaxIndexedCols || shape.Rows > maxRows:
		return nil, errors.New("it has an approximate index, which its settings and rows cannot have")
	case len(s.origin) != shape.Cols || len(s.scale) != 1 || !(s.scale[0] > 0 && s.scale[0] <= math.MaxFloat64):
		return nil, errors.New("its index needs an origin for each column, and one positive scale")
	}
	f := &ops.CalibratedFile{InvertedFile: &ops.InvertedFile{Metric: settings.Metric, Bits: settings.bits(), Origin: s.origin, Scale: s.scale[0]}}
	var errs [5]error
	errs[0] = valid.Check("the index's origin", hostOf(s.origin, shape.Cols))
	f.Rows, errs[1] = s.rows.restore("lists", shape.Rows, shape.Cols)
	f.Groups, errs[2] = s.groups.restore("groups", s.rows.centers.rows, shape.Cols)
	f.Efforts, errs[3] = s.efforts.restoreEfforts(shape.Rows)
	f.Filtered, errs[4] = s.filtered.restoreEfforts(shape.Rows)
	switch err := cmp.Or(errs[:]...); {
	case err != nil:
		return nil, err
	case !slices.IsSorted(f.Groups.Of) || f.Metric == ops.InnerProduct && len(f.Groups.Sizes) > 1:
		return nil, errors.New("its index's groups are out of order, or too many for the metric")
	case !slices.ContainsFunc(f.Efforts, func(e ops.Effort) bool { return e.K == settings.K }):
		return nil, fmt.Errorf("its index is not calibrated for %d neighbours", settings.K)
	}
	return f, nil
}

func (l savedLists) restore(name string, members, cols int) (ops.Lists, error) {
	count := l.centers.rows
	switch {
	case count < 1 || count > members || l.centers.cols != cols:
		return ops.Lists{}, fmt.Errorf("its index's %s have %d centres of %d columns, for %d members of %d", name, count, l.centers.cols, members, cols)
	case len(l.of) != members || slices.Min(l.of) < 0 || int(slices.Max(l.of)) >= count:
		return ops.Lists{}, fmt.Errorf("its index does not put each of %d members in one of its %d %s", members, count, name)
	}
	return ops.Lists{Centers: l.centers.values, Of: l.of, Sizes: sizesOf(l.of, count)}, valid.Check("the centres of the index's "+name, hostOf(l.centers.values, cols))
}

func (t table) restoreEfforts(rows int) (efforts []ops.Effort, err error) {
	if t.rows > 0 && t.cols != effortCols {
		return nil, fmt.Errorf("its index's efforts have %d columns, but must have %d", t.cols, effortCols)
	}
	isWhole := func(v, least, most float64) bool { return v >= least && v <= most && v == math.Trunc(v) }
	lastK := 0.0
	for e := range slices.Chunk(t.values, effortCols) {
		if !isWhole(e[0], lastK+1, float64(rows-1)) || !isWhole(e[1], e[0]+1, ops.MaxCandidates) || !isWhole(e[2], 1, 2*float64(rows)) || !(e[3] >= 0 && e[3] <= 1) {
			return nil, fmt.Errorf("its index has the impossible effort %v", e)
		}
		efforts, lastK = append(efforts, ops.Effort{K: int(e[0]), Candidates: int(e[1]), Budget: int(e[2]), Recall: e[3]}), e[0]
	}
	return efforts, nil
}
