package kernelsum

import (
	"math"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// sparseRows is sparse references in float64. A column that adds zero to a chain leaves it as it is, so they give the bits of dense ones.
type sparseRows struct {
	rows    matrix.CSR
	columns matrix.CSR // the transpose, which is an inverted index
}

// newSparseRows also writes the rows' squared lengths.
func newSparseRows(x *listed, norms []float64) *sparseRows {
	stored := 0
	for i := range x.count {
		stored += x.csr.Offsets[x.row(i)+1] - x.csr.Offsets[x.row(i)]
	}
	rows := matrix.CSR{
		Shape:   matrix.Shape{Rows: x.count, Cols: x.Cols, Sparse: true, Stored: stored},
		Offsets: hostmemory.Make[int](x.count + 1)[:1], Indices: hostmemory.Make[int32](stored)[:0], Float64s: hostmemory.Make[float64](stored)[:0],
	}
	for i := range x.count {
		norms[i] = appendSparse(&rows, &x.csr, x.row(i))
	}
	return &sparseRows{rows, rows.Transposed()}
}

// appendSparse adds a row to float64 rows, and returns its squared length.
func appendSparse(to, x *matrix.CSR, row int) float64 {
	for at := x.Offsets[row]; at < x.Offsets[row+1]; at++ {
		to.Indices, to.Float64s = append(to.Indices, x.Indices[at]), append(to.Float64s, x.Value(at))
	}
	return endRow(to)
}

// appendDense is appendSparse for a dense row.
func appendDense[T matrix.Float](to *matrix.CSR, x []T) float64 {
	for col, v := range x {
		if v != 0 {
			to.Indices, to.Float64s = append(to.Indices, int32(col)), append(to.Float64s, float64(v))
		}
	}
	return endRow(to)
}

func endRow(c *matrix.CSR) float64 {
	start := c.Offsets[len(c.Offsets)-1]
	c.Offsets = append(c.Offsets, len(c.Indices))
	return simd.ChainNorm(c.Float64s[start:])
}

func vectorOf(c *matrix.CSR, row int) simd.SparseVector[float64] {
	start, end := c.Offsets[row], c.Offsets[row+1]
	return simd.SparseVector[float64]{Indices: c.Indices[start:end], Values: c.Float64s[start:end]}
}

// sum is simd.ChainPanels.Sum, for products or squared differences.
func (r *sparseRows) sum(term simd.Term, out simd.Block[float64], queries *matrix.CSR, first int) {
	for i := range out.Rows {
		sums, x := out.Row(i), vectorOf(queries, i)
		if clear(sums); term == simd.ProductTerm {
			r.addProducts(sums, x, first)
			continue
		}
		for j := range min(len(sums), r.rows.Rows-first) {
			sums[j] = squaredDifferences(x, vectorOf(&r.rows, first+j))
		}
	}
}

// addProducts visits only the references that share a column with x.
func (r *sparseRows) addProducts(sums []float64, x simd.SparseVector[float64], first int) {
	for k, col := range x.Indices {
		column, v, skipped := vectorOf(&r.columns, int(col)), x.Values[k], 0
		if first > 0 {
			skipped, _ = slices.BinarySearch(column.Indices, int32(first))
		}
		values := column.Values[skipped:]
		for at, row := range column.Indices[skipped:] {
			j := int(row) - first
			if uint(j) >= uint(len(sums)) {
				break
			}
			sums[j] = math.FMA(v, values[at], sums[j])
		}
	}
}

func squaredDifferences(x, y simd.SparseVector[float64]) (sum float64) {
	i := 0
	for j, col := range y.Indices {
		for ; i < len(x.Indices) && x.Indices[i] < col; i++ {
			sum = math.FMA(x.Values[i], x.Values[i], sum)
		}
		difference := y.Values[j]
		if i < len(x.Indices) && x.Indices[i] == col {
			difference, i = difference-x.Values[i], i+1
		}
		sum = math.FMA(difference, difference, sum)
	}
	for _, v := range x.Values[i:] {
		sum = math.FMA(v, v, sum)
	}
	return sum
}
