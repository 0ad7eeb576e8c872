package svm

import (
	"context"
	"fmt"
	"sync"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/estimator/folds"
	"github.com/gpuaccel/gpuaccel/internal/estimator/linearmodel"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// decisions is one row's decision value from each machine, and memory for what is derived from them.
type decisions struct {
	values, spare []float64
}

var decisionsPool = sync.Pool{New: func() any { return new(decisions) }}

// zeros returns scratch memory, which the next call reuses.
func (d *decisions) zeros(n int) []float64 {
	d.spare = hostmemory.Grow(d.spare[:0], n)[:n]
	clear(d.spare)
	return d.spare
}

func (m *machines) newDecisions() *decisions {
	d := decisionsPool.Get().(*decisions)
	d.values = hostmemory.Grow(d.values[:0], len(m.intercept))[:len(m.intercept)]
	return d
}

// sumsPerRow returns how many numbers the back end gives for a row.
func (m *machines) sumsPerRow() int {
	if m.references == nil {
		return len(m.intercept)
	}
	return m.weights.Width()
}

// combine turns those numbers into decision values.
func (m *machines) combine(values, sums []float64) {
	switch width := m.coefRows(); {
	case m.references == nil:
		copy(values, sums)
	case len(m.nSupport) == 1:
		values[0] = sums[0] + m.intercept[0]
	default:
		eachPair(len(m.nSupport), func(machine, first, second int) {
			values[machine] = sums[first*width+second-1] + sums[second*width+first] + m.intercept[machine]
		})
	}
}

// batchSums bounds the memory of a query, since a row's sums grow with the square of the number of classes. Tests lower it.
var batchSums = 1 << 24

// decide visits the decision values of each row of x, on all cores.
func (m *machines) decide(ctx context.Context, method string, x *data.Matrix, visit func(row int, d *decisions)) error {
	rows, _ := x.Dims()
	step := max(batchSums/m.sumsPerRow(), 1)
	if rows <= step {
		return m.decideBatch(ctx, method, x, 0, visit)
	}
	host, err := matrix.Of(x).ToHost(ctx)
	for first := 0; first < rows && err == nil; first += step {
		count := min(step, rows-first)
		if err = m.decideBatch(ctx, method, matrix.Wrap[data.Matrix](host.Slice(first, count)), first, visit); err != nil {
			err = folds.Renumber(err, folds.Range(first, first+count))
		}
	}
	return err
}

func (m *machines) decideBatch(ctx context.Context, method string, x *data.Matrix, first int, visit func(row int, d *decisions)) (err error) {
	rows, _ := x.Dims()
	var sums []float64
	scratch, weights := m.newDecisions(), m.weights
	defer decisionsPool.Put(scratch)
	weights.Spare = scratch.zeros(m.sumsPerRow())
	if m.references == nil {
		sums, err = linearmodel.Scores(ctx, method, x, m.affine)
	} else {
		_, err = backend.Run(ctx, backend.Local(method, x, m.references.Work(rows, m.coefRows())), m.references.Sums(), func(k ops.KernelSums) (err error) {
			sums, err = k.Sums(weights)
			return err
		})
	}
	if err != nil {
		return err
	}
	width := m.sumsPerRow()
	return parallel.Blocks(ctx, parallel.Workers(), rows, 1+(1<<13)/width, func(_, start, end int) {
		d := m.newDecisions()
		defer decisionsPool.Put(d)
		for row := start; row < end; row++ {
			m.combine(d.values, sums[row*width:][:width])
			visit(first+row, d)
		}
	})
}

// decideRow is decide for one row, with the same bits and no allocation.
func decideRow[T matrix.Float](m *machines, method string, x []T, visit func(d *decisions)) (err error) {
	defer hostmemory.Guard().Recover(&err)
	if err := query.Row(method, m.cols, x); err != nil {
		return err
	}
	d := m.newDecisions()
	defer decisionsPool.Put(d)
	sums := d.zeros(m.sumsPerRow())
	if m.references != nil {
		err = backend.KernelSumsOfRow(m.references, m.weights, sums, x)
	} else if simd.Affine(sums, x, nil, m.affine.Coef, m.affine.Bias); !valid.Finite(sums...) {
		err = valid.ErrOverflow
	}
	if err != nil {
		return fmt.Errorf("%s: %w", method, err)
	}
	m.combine(d.values, sums)
	visit(d)
	return nil
}
