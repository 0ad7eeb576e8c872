package csvfile

import (
	"context"
	"math"
	"slices"
	"strings"

	"github.com/gpuaccel/gpuaccel/internal/matrix/cell"
	"github.com/gpuaccel/gpuaccel/internal/sys/hugepage"
)

// grid is some rows of a file, with every wanted cell read as a number where it is one.
type grid struct {
	*file
	starts []int
	lines  []int32
	locale cell.Locale
	read   []*numbers // by column; nil for one that was not wanted
}

// numbers is a column of a grid.
type numbers struct {
	tally   cell.Tally
	values  []float64 // nil if one of its first cells is a word
	stride  int
	decimal rune // its decimal mark, once that is known
}

// number reads a cell. A missing value is NaN.
func (c field) number() (float64, cell.Form) {
	v, form := cell.ParseNumber(c.text)
	if form == cell.Word && (cell.IsMissingValue(c.text) || c.quoted && cell.IsMissingValue(strings.TrimSpace(c.text))) {
		return math.NaN(), cell.Marker
	}
	return v, form
}

// parse reads the wanted columns. Their numbers lie side by side, so that a matrix of them needs no copy.
func (g *grid) parse(ctx context.Context, wanted []int) error {
	slots, stride := make([]int, len(wanted)), 0
	var cells []field
	for row := range min(len(g.starts), sampleRecords, g.blockRows()) { // a column with a word needs no room for numbers
		var err error
		if cells, err = g.cellsAt(row, g.width, cells); err != nil {
			return err
		}
		for k, j := range wanted {
			if _, form := cells[j].number(); form == cell.Word {
				slots[k] = -1
			}
		}
	}
	for k := range slots {
		if slots[k] == 0 {
			slots[k], stride = stride, stride+1
		}
	}
	values := hugepage.Make[float64](len(g.starts) * stride)
	tallies, err := g.tally(ctx, wanted, slots, values, stride)
	g.read = make([]*numbers, g.width)
	for k, j := range wanted {
		if g.read[j] = (&numbers{tally: tallies[k], stride: stride}); slots[k] >= 0 {
			g.read[j].values = values[slots[k]:]
		}
	}
	return err
}

// tally counts the forms in some columns, and stores the numbers of those that have a slot in the rows of values.
func (g *grid) tally(ctx context.Context, columns, slots []int, values []float64, stride int) ([]cell.Tally, error) {
	tallies := make([][]cell.Tally, g.workers())
	for worker := range tallies {
		tallies[worker] = make([]cell.Tally, len(columns), len(columns)+1) // the spare keeps workers off each other's cache lines
	}
	err := g.eachRow(ctx, len(tallies), g.width, func(worker, row int, cells []field) {
		values, seen := values[row*stride:], tallies[worker]
		for k, j := range columns {
			v, form := cells[j].number()
			if seen[k].Add(form, row); slots[k] >= 0 {
				values[slots[k]] = v
			}
		}
	})
	for _, other := range tallies[1:] {
		for k := range other {
			tallies[0][k].Merge(&other[k])
		}
	}
	return tallies[0], err
}

func (g *grid) mostlyNumbers(t *cell.Tally) bool {
	return 2*(t.Count(cell.Word)+t.Count(cell.Marker)) <= len(g.starts)
}

// findLocale notes what the columns of numbers show about the decimal mark. Where that decides how a wanted column
// reads, the others count too: a column's values must not depend on which are read with it.
func (g *grid) findLocale(ctx context.Context, wanted []int) (err error) {
	var others []int
	var tallies []cell.Tally
	if g.locale.Decimal == 0 && slices.ContainsFunc(wanted, func(j int) bool { return g.read[j].tally.NeedsOthers() }) {
		for j := range g.read {
			if g.read[j] == nil {
				others = append(others, j)
			}
		}
	}
	if others != nil {
		tallies, err = g.tally(ctx, others, slices.Repeat([]int{-1}, len(others)), nil, 0)
	}
	for _, j := range wanted {
		tallies = append(tallies, g.read[j].tally)
	}
	for k := range tallies {
		if g.mostlyNumbers(&tallies[k]) {
			g.locale.Note(&tallies[k])
		}
	}
	return err
}
