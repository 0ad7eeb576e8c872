// Package centred finds means, variances and centred products, normally in one pass over the rows.
//
// It uses the shifted-data algorithm (Chan, Golub and LeVeque, 1983). The pass sums x - origin, where the origin is
// the median of a few rows, which is near enough to the mean that centring afterwards cancels few digits. If it was
// not, the pass is repeated about the mean. All weights here are the scaled ones of [ops.Weights].
package centred

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

const (
	sampleRows = 9
	// maxCancellation is how many times greater a sum of squares about the origin may be than about
	// the mean, before the pass is repeated.
	maxCancellation = 64
	maxPasses       = 4
	// MinSumOfSquares is the smallest sum of squares whose terms have lost no digits to underflow.
	MinSumOfSquares = 1e-280
)

// Mean is Origin + Offset. Kept separate, they hold digits that a large mean would round away, so
// subtract Origin first. A constant column has its value as Origin and an Offset of exactly zero.
type Mean struct{ Origin, Offset []float64 }

// Values returns the mean, rounded.
func (m Mean) Values() []float64 {
	return floats.AddTo(hostmemory.Make[float64](len(m.Origin)), m.Origin, m.Offset)
}

// Lost returns what Values rounds away.
func (m Mean) Lost() []float64 {
	lost := m.Values()
	for col, rounded := range lost {
		lost[col] = m.Origin[col] - rounded + m.Offset[col]
	}
	return lost
}

// Slice returns the mean of some of the columns, without a copy.
func (m Mean) Slice(start, end int) Mean {
	return Mean{m.Origin[start:end:end], m.Offset[start:end:end]}
}

// recentred returns an origin nearer the mean, or nil if this one loses few digits to cancellation.
func (m Mean) recentred(variance func(col int) float64) (origin []float64) {
	for col, offset := range m.Offset {
		if moved := m.Origin[col] + offset; offset*offset > maxCancellation*variance(col) && moved != m.Origin[col] {
			if origin == nil {
				origin = slices.Clone(m.Origin)
			}
			origin[col] = moved
		}
	}
	return origin
}

// Origin returns a value near the middle of each column, from a few rows and with no pass.
func Origin(m ops.Matrix, rows int, weights *ops.Weights) ([]float64, error) {
	chosen := sample(rows, weights)
	values, err := m.Gather(chosen)
	if err != nil {
		return nil, err
	}
	return medians(values, len(chosen)), nil
}

// sample returns a stratified sample of the rows of positive weight: one from each of sampleRows equal ranges. The
// golden ratio picks the position within each, so that no period in the data matches the spacing.
func sample(rows int, weights *ops.Weights) []int {
	steps := make([]int64, sampleRows) // from each stratum's first choice to a row that has weight, wrapping around
	stratum := func(i int) (start, first, end int) {
		start, end = i*rows/sampleRows, (i+1)*rows/sampleRows
		_, fraction := math.Modf(float64(i) * math.Phi)
		return start, start + int(fraction*float64(end-start)), end
	}
	for i := range steps {
		start, first, end := stratum(i)
		if steps[i] = math.MaxInt64; start == end {
			continue
		}
		if row := firstWeighted(weights, first, end); row >= 0 {
			steps[i] = int64(row - first)
		} else if row = firstWeighted(weights, start, first); row >= 0 {
			steps[i] = int64(end - first + row - start)
		}
	}
	if weights != nil && weights.Ranks != nil {
		weights.Ranks.Least(steps)
	}
	var chosen []int
	for i, step := range steps {
		if start, first, end := stratum(i); step != math.MaxInt64 {
			chosen = append(chosen, start+(first-start+int(step))%(end-start))
		}
	}
	return chosen
}

// firstWeighted returns the first row in [start, end) that this rank holds and that has positive weight, or -1.
func firstWeighted(weights *ops.Weights, start, end int) int {
	if weights == nil {
		return start
	}
	for own, end := weights.Own(start, end); own < end; own++ {
		if weights.At(own) > 0 {
			return weights.First + own
		}
	}
	return -1
}

// medians returns the median of each column of row-major values. It leaves out those that are not finite, which the
// pass will report.
func medians(values []float64, rows int) []float64 {
	middle := hostmemory.Make[float64](len(values) / rows)
	_ = parallel.Each(context.Background(), len(middle), func(col int) {
		column := make([]float64, 0, sampleRows)
		for row := range rows {
			if v := values[row*len(middle)+col]; math.Abs(v) <= math.MaxFloat64 {
				column = append(column, v)
			}
		}
		if slices.Sort(column); len(column) > 0 {
			middle[col] = column[len(column)/2]
		}
	})
	return middle
}

// Weight returns the total weight of the rows in [start, end), over all ranks, by Kahan summation.
func Weight(weights *ops.Weights, start, end int) float64 {
	if weights == nil {
		return float64(end - start)
	}
	const block = 1 << 16
	start, end = weights.Own(start, end)
	sums := make([]float64, parallel.CeilDiv(end-start, block))
	_ = parallel.Blocks(context.Background(), parallel.Workers(), end-start, block, func(_, from, to int) {
		var sum, compensation float64
		for row := start + from; row < start+to; row++ {
			term := weights.At(row) - compensation
			next := sum + term
			sum, compensation = next, (next-sum)-term
		}
		sums[from/block] = sum
	})
	if weights.Ranks != nil {
		return weights.Ranks.Total(floats.SumCompensated(sums))
	}
	return floats.SumCompensated(sums)
}

// UnderflowError is a column whose squares underflow.
type UnderflowError struct {
	Input string
	Col   int
}

func (e *UnderflowError) Error() string {
	return fmt.Sprintf("%v: column %d of %s varies by too little to square in float64; rescale the data", data.ErrInvalidInput, e.Col, e.Input)
}

func (*UnderflowError) Unwrap() error { return data.ErrInvalidInput }

func underflow(input string, col int) error { return &UnderflowError{input, col} }

// CheckSquares returns an error if a column's sum of squares underflows, though it has a value that is not zero.
func CheckSquares(input string, col int, squares, value float64) error {
	if squares < MinSumOfSquares && value != 0 {
		return underflow(input, col)
	}
	return nil
}
