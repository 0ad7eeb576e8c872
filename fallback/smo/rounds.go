package smo

import (
	"github.com/gpuaccel/gpuaccel/fallback/kernelsum"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hugepage"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

func (l *lane) rounds(r *ops.SMORounds) error {
	if err := l.activate(r.Rows); err != nil {
		return err
	}
	n, slots := len(r.Rows), make([]int32, r.Buckets*ops.BucketSlots)
	p := newSubproblem(len(slots), r.Epsilon)
	for round := 0; round < r.Count && r.Steps < r.MaxSteps; round++ {
		err := parallel.Blocks(l.ctx, l.workers(), r.Buckets, 1+r.Buckets*(1<<13)/n, func(_, start, end int) {
			for b := start; b < end; b++ {
				refill(slots[b*ops.BucketSlots:][:ops.BucketSlots], &r.Dual, b*n/r.Buckets, (b+1)*n/r.Buckets, round)
			}
		})
		gap := p.load(&r.Dual, slots)
		if err != nil || !(gap >= r.Tol) {
			return err
		}
		row, err := l.kernelBlock(r.Rows, slots, p.Diagonal)
		if err != nil {
			return err
		}
		r.Steps += p.improve(row, max(0.25*gap, 0.75*r.Tol), min(r.MaxSteps-r.Steps, ops.RoundSteps))
		if err := l.apply(&r.Dual, slots, p.coef); err != nil {
			return err
		}
	}
	return nil
}

// activate packs the rows of some rounds. If they are what shrinking left of the last ones, the cache keeps its values.
func (l *lane) activate(rows []int32) (err error) {
	var kept []int32
	if l.active != nil {
		for i, row := range l.active.rows {
			if len(kept) < len(rows) && row == rows[len(kept)] {
				kept = append(kept, int32(i))
			}
		}
	}
	switch {
	case len(kept) < len(rows):
		l.cache.reset(len(rows))
	case len(kept) < len(l.active.rows):
		l.cache.narrow(kept)
	default:
		return nil
	}
	l.active = nil // so that the two copies need not fit together
	l.active, err = l.pack(rows)
	return err
}

// kernelBlock returns a function that gives a slot's kernel values with every slot, and fills in the diagonal. Values in the cache are
// gathered only if a step needs them.
func (l *lane) kernelBlock(rows, slots []int32, diagonal []float64) (row func(slot int) []float64, err error) {
	n := len(slots)
	if len(l.block) < n*n {
		l.block = hugepage.Unzeroed[float64](n * n)
	}
	variables, listed, ready := make([]int32, n), make([]int32, n), make([]bool, n)
	var missing []int32
	var wanted [][]float64
	for k, i := range slots {
		variables[k] = max(i, 0) // an empty slot cannot move, so any values will do
		if listed[k] = rows[variables[k]]; i != empty && l.cache.line(i) == nil {
			missing, wanted, ready[k] = append(missing, listed[k]), append(wanted, l.block[k*n:][:n]), true
		}
	}
	if len(missing) > 0 {
		set, err := kernelsum.Pack(l.ctx, l.plan, l.rows, listed)
		if err == nil {
			err = set.Values(l.ctx, l.workers(), wanted, l.rows, missing)
		}
		if err != nil {
			return nil, err
		}
	}
	for k, i := range slots {
		if ready[k] {
			diagonal[k] = l.block[k*n+k]
		} else if i != empty {
			diagonal[k] = l.cache.line(i)[i]
		}
	}
	return func(k int) []float64 {
		row := l.block[k*n:][:n]
		if !ready[k] && slots[k] != empty {
			line := l.cache.line(slots[k])
			for j, i := range variables {
				row[j] = line[i]
			}
			ready[k] = true
		}
		return row
	}, nil
}

// apply gives the variables in the slots their new coefficients, and updates every residual.
func (l *lane) apply(d *ops.Dual, slots []int32, coef []float64) error {
	changes := make([]change, 0, len(slots))
	for k, i := range slots {
		if i == empty || coef[k] == d.Coef[i] {
			continue
		}
		c := change{row: d.Rows[i], by: coef[k] - d.Coef[i], values: l.cache.line(i)}
		if d.Coef[i], c.known = coef[k], c.values != nil; !c.known && d.IsFree(int(i)) {
			c.values = l.cache.take(i)
		}
		changes = append(changes, c)
	}
	err := l.subtract(d.Residual, l.active, changes)
	for _, i := range slots {
		if i != empty && !d.IsFree(int(i)) {
			l.cache.release(i)
		}
	}
	return err
}
