package text

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// ClusterTerms returns the n most distinctive terms of each cluster, by its label, with the best first. counts has a row for each
// document and a column for each term, as a [CountVectorizer] gives, and labels has each document's cluster.
//
// It ranks by class-based TF-IDF (Grootendorst, 2022): a term's count in the cluster, times ln(1 + A / f), where f is its count in
// all the documents and A is the mean count of a cluster's terms together. Ties go to the earlier column.
//
// Negative labels are noise, which counts as one more cluster but has no entry. A cluster whose documents have fewer than n
// terms gets only those.
func ClusterTerms(ctx context.Context, counts mat.Matrix, terms []string, labels []int, n int) (map[int][]string, error) {
	const method = "ClusterTerms"
	if len(terms) == 0 {
		return nil, fmt.Errorf("%s: %w: there are no terms", method, data.ErrInvalidInput)
	}
	return perCluster(ctx, method, counts, len(terms), labels, n, func(c *weighedCluster) (best []string) {
		slices.SortFunc(c.cols, func(a, b int32) int { return cmp.Or(cmp.Compare(c.weights[b], c.weights[a]), cmp.Compare(a, b)) })
		for _, col := range c.cols[:min(n, len(c.cols))] {
			best = append(best, terms[col])
		}
		return best
	})
}

// TypicalDocuments returns the rows of the n documents that best represent each cluster, by its label, with the best first. It takes
// what [ClusterTerms] does, weighs terms as that does, and ranks a document by its cosine with all of its cluster's together.
// It leaves out documents that have no terms, and all but the first of those that have the same counts.
func TypicalDocuments(ctx context.Context, counts mat.Matrix, labels []int, n int) (map[int][]int, error) {
	const method = "TypicalDocuments"
	x, err := data.FromMatrix(counts)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", method, err)
	}
	_, cols := x.Dims()
	return perCluster(ctx, method, x, cols, labels, n, func(c *weighedCluster) (best []int) {
		type scored struct {
			row        int
			similarity float64
		}
		var ranked []scored
		for _, row := range c.rows {
			if similarity := c.similarity(row); similarity > 0 {
				ranked = append(ranked, scored{row, similarity})
			}
		}
		slices.SortFunc(ranked, func(a, b scored) int { return cmp.Or(cmp.Compare(b.similarity, a.similarity), a.row-b.row) })
		for i := 0; i < len(ranked) && len(best) < n; i++ {
			if !slices.ContainsFunc(best, func(row int) bool { return sameCounts(c.x, row, ranked[i].row) }) {
				best = append(best, ranked[i].row)
			}
		}
		return best
	})
}

// perCluster checks the arguments, and calls describe for each cluster but the noise, on all the cores.
func perCluster[T any](ctx context.Context, method string, counts mat.Matrix, cols int, labels []int, n int, describe func(*weighedCluster) T) (map[int]T, error) {
	if ctx == nil {
		return nil, fmt.Errorf("%s: %w", method, valid.ErrNilContext)
	}
	return query.Matrix(ctx, method, query.Input{Cols: cols, Sparse: true}, counts, func(input *data.Matrix, rows int) (map[int]T, error) {
		if len(labels) != rows {
			return nil, &data.ShapeError{What: "number of labels", Got: len(labels), Want: rows}
		}
		x, err := matrix.Of(input).CSR(ctx)
		if err = cmp.Or(valid.Within("n", n, 1, math.MaxInt), err); err != nil {
			return nil, err
		}
		members := map[int][]int{}
		for row, label := range labels {
			members[max(label, noise)] = append(members[max(label, noise)], row)
		}
		idf, err := classIDF(x, len(members))
		if err != nil {
			return nil, err
		}
		delete(members, noise)
		clusters, results, scratch := slices.Collect(maps.Keys(members)), make([]T, len(members)), make([]*weighedCluster, parallel.Workers())
		err = parallel.Blocks(ctx, len(scratch), len(clusters), 1, func(worker, i, _ int) {
			if scratch[worker] == nil {
				scratch[worker] = &weighedCluster{x: x, idf: idf, weights: make([]float64, x.Cols)}
			}
			scratch[worker].weigh(members[clusters[i]])
			results[i] = describe(scratch[worker])
		})
		byLabel := make(map[int]T, len(clusters))
		for i, label := range clusters {
			byLabel[label] = results[i]
		}
		return byLabel, err
	})
}

const noise = -1

// classIDF returns the factor of each column that has a count.
func classIDF(x matrix.CSR, clusters int) ([]float64, error) {
	idf, total := make([]float64, x.Cols), 0.0
	for p := x.Offsets[0]; p < x.Offsets[x.Rows]; p++ {
		count := x.Value(p)
		if count < 0 || !valid.Usable(count) {
			return nil, &data.ValueError{Input: "counts", Row: x.RowOf(p), Col: int(x.Indices[p]), Value: count}
		}
		idf[x.Indices[p]], total = idf[x.Indices[p]]+count, total+count
	}
	for col, frequency := range idf {
		idf[col] = math.Log1p(total / float64(clusters) / frequency)
	}
	return idf, nil
}

// weighedCluster is the class-based TF-IDF of one cluster at a time.
type weighedCluster struct {
	x       matrix.CSR
	idf     []float64
	rows    []int
	cols    []int32   // those that occur in the rows
	weights []float64 // of every column
}

// weigh makes it the cluster of these rows.
func (c *weighedCluster) weigh(rows []int) {
	for _, col := range c.cols {
		c.weights[col] = 0
	}
	c.rows, c.cols = rows, c.cols[:0]
	for _, row := range rows {
		for p := c.x.Offsets[row]; p < c.x.Offsets[row+1]; p++ {
			col, count := c.x.Indices[p], c.x.Value(p)
			if c.weights[col] == 0 && count > 0 {
				c.cols = append(c.cols, col)
			}
			c.weights[col] += count
		}
	}
	for _, col := range c.cols {
		c.weights[col] *= c.idf[col]
	}
}

// similarity is a row's cosine with the cluster, times the cluster's length. It is NaN for a row with no terms.
func (c *weighedCluster) similarity(row int) float64 {
	var product, squares float64
	for p := c.x.Offsets[row]; p < c.x.Offsets[row+1]; p++ {
		if col, count := c.x.Indices[p], c.x.Value(p); count > 0 {
			weight := count * c.idf[col]
			product, squares = product+weight*c.weights[col], squares+weight*weight
		}
	}
	return product / math.Sqrt(squares)
}

func sameCounts(x matrix.CSR, a, b int) bool {
	p, q := x.Offsets[a], x.Offsets[b]
	for ; p < x.Offsets[a+1] && q < x.Offsets[b+1]; p, q = p+1, q+1 {
		if x.Indices[p] != x.Indices[q] || x.Value(p) != x.Value(q) {
			return false
		}
	}
	return p == x.Offsets[a+1] && q == x.Offsets[b+1]
}
