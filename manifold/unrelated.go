package manifold

import (
	"context"
	"math"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/robust"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// Where rows have one length, as they all do under the cosine, a row is equally far from every row that it has nothing in
// common with. A search breaks that tie by row number, so a row with too few true neighbours lists the first rows of X.
// Those would become hubs, and be dragged out of their groups. This file finds such unrelated neighbours.

// tieFinder knows the key between unrelated rows.
type tieFinder struct {
	metric    ops.Metric
	rowValues int     // about how many a row has
	length    float64 // the key between most training rows and a row of zeros; zero if they have no common one
	tolerance float64 // keys tie if they are within this fraction of each other
	distances bool    // the lists hold distances in place of keys
}

// newTieFinder samples the training rows, unless the metric says their length.
func newTieFinder(metric ops.Metric, shape matrix.Shape, rows gather) (tieFinder, error) {
	f := tieFinder{metric: metric, rowValues: 1 + shape.Values()/shape.Rows, length: 1, tolerance: 0x1p-40}
	if metric == ops.Cosine {
		return f, nil
	}
	if f.length = 0; shape.Float32 {
		f.tolerance = 0x1p-20
	}
	sample, err := rows(robust.CenteringSample(shape.Rows))
	if err != nil {
		return f, err
	}
	var lengths []float64
	for _, row := range sample {
		if length := f.lengthOf(row); length > 0 {
			lengths = append(lengths, length)
		}
	}
	slices.Sort(lengths)
	for i, half := 0, len(lengths)/2; i+half < len(lengths); i++ {
		if f.ties(lengths[i], lengths[i+half]) {
			f.length = lengths[half]
		}
	}
	return f, nil
}

func (f tieFinder) ties(a, b float64) bool { return math.Abs(a-b) <= f.tolerance*b }

// lengthOf returns what a row adds to its key from an unrelated one.
func (f tieFinder) lengthOf(row []float64) (length float64) {
	for _, v := range row {
		switch f.metric {
		case ops.Euclidean:
			length += float64(v * v)
		case ops.Manhattan:
			length += math.Abs(v)
		default:
			return 0
		}
	}
	return length
}

// listed returns a key in the form that the lists have.
func (f tieFinder) listed(key float64) float64 {
	if f.distances {
		return f.metric.Distance(key)
	}
	return key
}

// shortList is a row whose list of neighbours ends in unrelated rows.
type shortList struct {
	row, related int  // related is how many come before those
	zero         bool // it is a row of zeros under the cosine, which no search finds its copies for
	listed       []int32
	keys         []float64
}

// edit lets change rewrite the short lists among those of some rows, if there are any. The others stay where they are,
// which may be a device.
func (f tieFinder) edit(lists ops.NeighborLists, rows gather, change func([]shortList)) (ops.NeighborLists, error) {
	if f.length == 0 {
		return lists, nil
	}
	least := f.listed(f.length) * (1 - f.tolerance)
	reaching, found, err := lists.Reaching(least)
	if err != nil {
		return nil, err
	}
	k := found.K
	var candidates, short []shortList
	for i, row := range reaching {
		// One unrelated row after related ones has too little weight to matter; after copies, it has full weight.
		if keys := found.Keys[i*k:][:k]; k == 1 || keys[k-2] < f.tolerance*least || f.ties(keys[k-2], keys[k-1]) {
			candidates = append(candidates, shortList{row: int(row), listed: found.Rows[i*k:][:k], keys: keys})
		}
	}
	for batch := range slices.Chunk(candidates, 1+1<<20/f.rowValues) {
		wanted := make([]int, len(batch))
		for i, s := range batch {
			wanted[i] = s.row
		}
		values, err := rows(wanted)
		if err != nil {
			return nil, err
		}
		for i, s := range batch {
			own := values[i]
			if unrelated := f.listed(f.length + f.lengthOf(own)); f.ties(s.keys[k-1], unrelated) {
				s.related = slices.IndexFunc(s.keys, func(key float64) bool { return f.ties(key, unrelated) })
				s.zero = f.metric == ops.Cosine && simd.InverseNorm(own) == 0
				short = append(short, s)
			}
		}
	}
	if short == nil {
		return lists, nil
	}
	change(short)
	return lists.Replace(reaching, found)
}

// withoutUnrelated returns a fit's lists with no edge between unrelated rows. Every list must keep its length, so such an edge becomes
// a loop, which pulls on nothing. Rows of zeros are joined to each other, as any other copies are.
// areDistances says that the lists hold distances in place of keys.
func withoutUnrelated(ctx context.Context, p estimator.Problem, metric ops.Metric, lists ops.NeighborLists, areDistances bool, dense ops.Gatherer) (ops.NeighborLists, error) {
	rows := gatherDense(dense.Gather, p.Cols)
	if p.Sparse {
		rows = gatherOnHost(ctx, matrix.Of(p.Input.Own))
	}
	finder, err := newTieFinder(metric, p.Shape, rows)
	if err != nil {
		return nil, err
	}
	finder.distances = areDistances
	return finder.edit(lists, rows, loopUnrelated)
}

func loopUnrelated(short []shortList) {
	k := len(short[0].keys)
	var zeros []int32
	for _, s := range short {
		if s.zero && len(zeros) <= k {
			zeros = append(zeros, int32(s.row))
		}
	}
	for _, s := range short {
		listed, keys, next := s.listed, s.keys, s.related
		for _, other := range zeros {
			if s.zero && next < k && int(other) != s.row {
				listed[next], keys[next] = other, 0
				next++
			}
		}
		for ; next < k; next++ {
			listed[next], keys[next] = int32(s.row), keys[k-1]
		}
	}
}
