package smo

import (
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

func (l *lane) rounds(r *ops.SMORounds) error {
	if err := l.activate(r.Rows); err != nil {
		return err
	}
	slots := make([]int32, r.Buckets*ops.BucketSlots)
	p, block := newSubproblem(len(slots), r.Epsilon), l.newBlock(len(slots))
	for round := 0; round < r.Count && r.Steps < r.MaxSteps; round++ {
		err := l.choose(slots, r, round)
		gap := p.load(&r.Dual, slots)
		if err != nil || !(gap >= r.Tol) {
			return err
		}
		if round == 0 || !r.IsWhole() {
			if err := l.fillBlock(block, r.Rows, slots, round); err != nil {
				return err
			}
		}
		tol := 0.75 * r.Tol
		if !r.IsWhole() {
			tol = max(tol, 0.25*gap)
		}
		r.Steps += p.improve(block, tol, min(r.MaxSteps-r.Steps, ops.RoundSteps))
		if err := l.apply(r, slots, p.coef, block); err != nil {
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
func (l *lane) apply(d *ops.SMORounds, slots []int32, coef []float64, block simd.Block[float64]) error {
	changes := make([]change, 0, len(slots))
	for k, i := range slots {
		if i == empty || coef[k] == d.Coef[i] {
			continue
		}
		c := change{row: d.Rows[i], by: coef[k] - d.Coef[i], values: l.cache.line(i)}
		if d.IsWhole() {
			c.values = block.Row(k)
		}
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
