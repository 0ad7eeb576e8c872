package main

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// kind is a kind of data: standard normal rows, changed to have one trait of real tables.
type kind struct {
	name   string
	change func(r row)
}

// row is one row as it is being drawn.
type row struct {
	*rand.Rand
	values       []float32
	index, count int
	fixed        []float32 // fixedRows normal rows, the same for all
}

const fixedRows = 1000

// fixedRow returns one of the rows that all share, to use as a centre or a direction.
func (r row) fixedRow(i int) []float32 { return r.fixed[i*len(r.values):][:len(r.values)] }

// set replaces each value.
func (r row) set(value func(col int, v float32) float32) {
	for col, v := range r.values {
		r.values[col] = value(col, v)
	}
}

// around moves the row to a group's centre. Centres spread this many times as widely as the rows of a group.
func (r row) around(group int, apart float32) {
	centre := r.fixedRow(group)
	r.set(func(col int, v float32) float32 { return v + apart*centre[col] })
}

// flatten projects the row onto a subspace of this dimension.
func (r row) flatten(rank int) {
	clear(r.values)
	for i := range rank {
		r.around(i, float32(r.NormFloat64()))
	}
}

func eachValue(change func(v float64) float64) func(row) {
	return func(r row) { r.set(func(_ int, v float32) float32 { return float32(change(float64(v))) }) }
}

func tightGroups(count int) func(row) { return func(r row) { r.around(r.IntN(count), 1000) } }

// oneHot makes a category of every so many columns.
func oneHot(r row, levels, cols int) {
	for category := range slices.Chunk(r.values[:cols], levels) {
		clear(category)
		category[r.IntN(len(category))] = 1
	}
}

var kinds = []kind{
	{"normal", func(row) {}},
	{"large-column", func(r row) { r.values[0] *= 1e4 }},
	{"own-units", func(r row) {
		units := [...]float32{1, 1e3, 1e-2, 30, 1e4, 0.1, 300, 1e-3, 5}
		r.set(func(col int, v float32) float32 { return (v + 2) * units[col%len(units)] })
	}},
	{"timestamps", func(r row) { r.values[0] = 1.7e9 + 3e7*float32(r.index)/float32(r.count) }},
	{"large-mean", eachValue(func(v float64) float64 { return v + 1e4 })},
	{"tiny", eachValue(func(v float64) float64 { return v * 1e-12 })},
	{"groups-2", tightGroups(2)},
	{"groups-30", tightGroups(30)},
	{"groups-1000", tightGroups(1000)},
	{"nested-groups", func(r row) {
		r.around(r.IntN(10), 1e4)
		r.around(10+r.IntN(10), 100)
	}},
	{"sorted-groups", func(r row) { r.around(100*r.index/r.count, 3) }},
	{"periodic-groups", func(r row) { r.around(r.index%128, 3) }},
	{"sorted", func(r row) { r.values[0] = 100 * float32(r.index) / float32(r.count) }},
	{"one-hot", func(r row) { oneHot(r, 8, len(r.values)) }},
	{"half-one-hot", func(r row) { oneHot(r, 8, len(r.values)/2) }},
	{"small-integers", eachValue(math.Round)},
	{"sparse-counts", eachValue(func(v float64) float64 { return max(0, math.Floor(3*v-3)) })},
	{"heavy-tails", func(r row) { r.set(func(_ int, v float32) float32 { return v / (1 - r.Float32()) }) }},
	{"log-normal", eachValue(func(v float64) float64 { return math.Exp(2 * v) })},
	{"row-scales", func(r row) {
		scale := float32(math.Exp(2 * r.NormFloat64()))
		r.set(func(_ int, v float32) float32 { return scale * v })
	}},
	{"outliers", func(r row) {
		if r.IntN(1000) == 0 {
			r.values[r.IntN(len(r.values))] = 1e6
		}
	}},
	{"low-rank", func(r row) { r.flatten(3) }},
	{"line", func(r row) { r.flatten(1) }},
	{"half-zero", func(r row) {
		if r.IntN(2) == 0 {
			clear(r.values)
		}
	}},
	{"periodic", func(r row) { copy(r.values, r.fixedRow(r.index%fixedRows)) }},
	{"near-copies", func(r row) {
		if r.IntN(3) == 0 {
			r.set(func(_ int, v float32) float32 { return 1e-4 * v })
			r.around(r.IntN(20), 1)
		}
	}},
}

func fillNormal(random *rand.Rand, values []float32) {
	for i := range values {
		values[i] = float32(random.NormFloat64())
	}
}

// draw fills values with rows of this kind, on all cores.
func (k kind) draw(ctx context.Context, values []float32, cols int) (*data.Matrix, error) {
	n, fixed := len(values)/cols, make([]float32, fixedRows*cols)
	fillNormal(rand.New(rand.NewPCG(2, 0)), fixed)
	err := parallel.Blocks(ctx, parallel.Workers(), n, 1<<10, func(_, start, end int) {
		random := rand.New(rand.NewPCG(3, uint64(start)))
		for i := start; i < end; i++ {
			r := row{random, values[i*cols:][:cols], i, n, fixed}
			fillNormal(random, r.values)
			k.change(r)
		}
	})
	if err != nil {
		return nil, err
	}
	return data.FromSlice(n, cols, values)
}
