package neighbors

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/estimator/tabular"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// kDistances returns each row's distance to its k-th neighbour, given the k-NN graph of a corpus in host memory.
//
// A row is crowded if that neighbour is a copy of it. Its density would be infinite, and so would the factor of any ordinary row beside it.
// It gets its k-distinct-distance instead, as Breunig et al. suggest: the distance to the k-th nearest of the distinct rows. But where those are
// few, the k-th may be an outlier, which would then seem ordinary. So the distance is at most the median of those to all of them.
func kDistances(ctx context.Context, method string, corpus *backend.Corpus, graph ops.Neighbors) ([]float64, error) {
	n, k, c := corpus.Rows.Shape().Rows, graph.K, copies{Corpus: corpus}
	distances, crowded := hostmemory.Make[float64](n), hostmemory.Make[bool](n)
	err := eachList(ctx, graph, func(row int) {
		key := graph.Keys[row*k+k-1]
		distances[row], crowded[row] = c.Metric.Distance(key), c.same(row, int(graph.Rows[row*k+k-1]), key)
	})
	if err != nil || !slices.Contains(crowded, true) {
		return distances, err
	}
	c.first = hostmemory.Make[int](n)
	err = eachList(ctx, graph, func(row int) {
		c.first[row] = row
		for i := row * k; i < (row+1)*k && c.same(row, int(graph.Rows[i]), graph.Keys[i]); i++ {
			c.first[row] = min(c.first[row], int(graph.Rows[i]))
		}
	})
	// Copies up to rounding may not all be in each other's lists. Each round joins more of them, and exact copies need only one.
	ofFirsts, ofRounding := hostmemory.Make[float64](n), slices.Max(distances)
	for joined := true; joined && err == nil; {
		joined, err = c.measure(ctx, method, crowded, k, ofFirsts)
	}
	if err != nil {
		return nil, err
	}
	for row, isCrowded := range crowded {
		if isCrowded {
			distances[row] = cmp.Or(ofFirsts[c.first[row]], ofRounding) // the latter if all the rows are copies of one
		}
	}
	return distances, nil
}

// copies groups the rows of a corpus that are equal but for rounding, as 0.1 + 0.2 and 0.3 are.
type copies struct {
	*backend.Corpus
	first []int // for each row, itself or an earlier copy
}

// same reports whether two rows, whose distance has this key, are copies.
func (c copies) same(a, b int, key float64) bool {
	shape := c.Rows.Shape()
	switch {
	case key == 0:
		return true
	case c.Metric == ops.Cosine: // the key is half the squared distance between the rows at unit length
		return tabular.IsConstant(1, 1+math.Sqrt(2*key), shape.Float32)
	}
	differ := func(col int) bool {
		u, v := c.Rows.At(a, col), c.Rows.At(b, col)
		return !tabular.IsConstant(min(u, v), max(u, v), shape.Float32)
	}
	if shape.Sparse {
		rows := c.Rows.OnHostCSR()
		differsIn := func(row int) bool {
			return slices.ContainsFunc(rows.Indices[rows.Offsets[row]:rows.Offsets[row+1]], func(col int32) bool { return differ(int(col)) })
		}
		return !differsIn(a) && !differsIn(b)
	}
	for col := range shape.Cols {
		if differ(col) {
			return false
		}
	}
	return true
}

// measure searches the distinct rows for the first copy of each crowded one, and writes its distance in that copy's place. It reports
// whether any turned out to be a copy of an earlier row, so that the distinct rows have changed.
func (c copies) measure(ctx context.Context, method string, crowded []bool, k int, distances []float64) (joined bool, err error) {
	isQuery := hostmemory.Make[bool](len(crowded))
	for row, first := range c.first {
		c.first[row] = c.first[first]
		isQuery[c.first[row]] = isQuery[c.first[row]] || crowded[row]
	}
	distinct, queries := hostmemory.Make[int](len(crowded))[:0], []int(nil)
	for row, first := range c.first {
		if first == row {
			distinct = append(distinct, row)
		}
		if isQuery[row] {
			queries = append(queries, row)
		}
	}
	all := matrix.Wrap[data.Matrix](c.Rows)
	distinctRows, err := backend.Take(ctx, all, distinct)
	if err != nil {
		return false, err
	}
	queryRows, err := backend.Take(ctx, all, queries)
	if err != nil {
		return false, err
	}
	// Each query finds itself too, so the median of 2k + 1 distances is that to the k-th other row.
	count := min(2*k+1, len(distinct))
	err = backend.NewCorpus(matrix.Of(distinctRows), c.Metric).EachNearest(ctx, method, queryRows, count, func(first int, found ops.Neighbors) error {
		return eachList(ctx, found, func(i int) {
			row, rows, keys := queries[first+i], found.Rows[i*count:][:count], found.Keys[i*count:][:count]
			for len(keys) > 0 && c.same(row, distinct[rows[0]], keys[0]) {
				c.first[row], rows, keys = min(c.first[row], distinct[rows[0]]), rows[1:], keys[1:]
			}
			distances[row] = medianWithZero(c.Metric, keys)
		})
	})
	return slices.ContainsFunc(queries, func(row int) bool { return c.first[row] != row }), err
}

// medianWithZero returns the median of zero and the distances that these increasing keys stand for.
func medianWithZero(metric ops.Metric, keys []float64) float64 {
	nth := func(i int) float64 {
		if i == 0 {
			return 0
		}
		return metric.Distance(keys[i-1])
	}
	return (nth(len(keys)/2) + nth((len(keys)+1)/2)) / 2
}
