package smo

import (
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

func (l *lane) rounds(r *ops.SMORounds) error {
	if err := l.activate(r.Rows); err != nil {
		return err
	}
	n, slots := len(r.Rows), make([]int32, r.Buckets*ops.BucketSlots)
	p, block := newSubproblem(len(slots), r.Epsilon), l.newBlock(len(slots))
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
		if err := l.fillBlock(block, r.Rows, slots, round); err != nil {
			return err
		}
		r.Steps += p.improve(block, max(0.25*gap, 0.75*r.Tol), min(r.MaxSteps-r.Steps, ops.RoundSteps))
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
