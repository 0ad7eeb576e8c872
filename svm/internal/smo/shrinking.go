package smo

import (
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// variables is a problem's variables, of which the rounds see only the active ones.
type variables struct {
	all    ops.Dual
	active ops.Dual // all itself, or a copy of some of it in the same order
	places []int32  // of the active variables in all
	shrunk []shrunkSet
}

// shrunkSet is variables that shrinking made inactive together. Their residuals lack what has changed since.
type shrunkSet struct {
	places []int32
	others []int32   // the places of those that stayed active
	coef   []float64 // of the others, at the time
}

func newVariables(all ops.Dual) variables {
	v := variables{all: all, active: all, places: hostmemory.Make[int32](len(all.Rows))}
	for i := range v.places {
		v.places[i] = int32(i)
	}
	return v
}

func (v *variables) isShrunk() bool { return len(v.shrunk) > 0 }

// store copies the active variables back.
func (v *variables) store() {
	scatter(v.all.Coef, v.places, v.active.Coef)
	scatter(v.all.Residual, v.places, v.active.Residual)
}

// shrink sets aside the variables that are in no violating pair, given the extreme rates, if they are enough to repay the copying.
func (v *variables) shrink(greatestUp, leastDown float64) {
	var a shrunkSet
	for i, place := range v.places {
		if up, down := v.active.Rates(i); up < leastDown && down > greatestUp {
			a.places = append(a.places, place)
		} else {
			a.others = append(a.others, place)
		}
	}
	if len(a.places) < max(len(v.places)/5, 32) {
		return
	}
	v.store()
	all, kept := &v.all, a.others
	a.coef = gather(all.Coef, kept)
	v.shrunk, v.places = append(v.shrunk, a), kept
	v.active = ops.Dual{
		Rows: gather(all.Rows, kept), Coef: gather(all.Coef, kept), Residual: gather(all.Residual, kept),
		Lower: gather(all.Lower, kept), Upper: gather(all.Upper, kept), Epsilon: all.Epsilon,
	}
}

// unshrink returns the updates that the variables set aside have missed. Once they have run, apply makes every variable active.
func (v *variables) unshrink() (updates []ops.ResidualUpdate, apply func()) {
	v.store()
	var updated [][]int32
	for _, a := range v.shrunk {
		u := ops.ResidualUpdate{Rows: gather(v.all.Rows, a.places), Residual: gather(v.all.Residual, a.places)}
		for i, place := range a.others {
			if change := v.all.Coef[place] - a.coef[i]; change != 0 {
				u.Changed, u.Changes = append(u.Changed, v.all.Rows[place]), append(u.Changes, change)
			}
		}
		if len(u.Changed) > 0 {
			updates, updated = append(updates, u), append(updated, a.places)
		}
	}
	return updates, func() {
		for i, places := range updated {
			scatter(v.all.Residual, places, updates[i].Residual)
		}
		*v = newVariables(v.all)
	}
}

func gather[T any](values []T, places []int32) []T {
	taken := hostmemory.Make[T](len(places))
	for i, place := range places {
		taken[i] = values[place]
	}
	return taken
}

func scatter(to []float64, places []int32, values []float64) {
	for i, place := range places {
		to[place] = values[i]
	}
}
