// Package categories has the rules that the encoders share: finding a column's categories, grouping the rare ones,
// and encoding them by a target. The rules are scikit-learn's.
package categories

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"github.com/gpuaccel/gpuaccel/internal/matrix/schema"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// Column is the categories of an operand. A category's position is its index here.
type Column struct {
	ops.Operand
	// Values is how each category appears in the matrix: a code of the field, a number, or NaN for a missing value,
	// which is last.
	Values []float64
	Counts []float64 // of training rows, or after [Weigh] their weights
}

// HasMissing reports whether a missing value is one of the categories.
func (c Column) HasMissing() bool { return len(c.Values) > 0 && math.IsNaN(c.Values[len(c.Values)-1]) }

// Present returns the column without the category of missing values.
func (c Column) Present() Column {
	if c.HasMissing() {
		c.Values, c.Counts = c.Values[:len(c.Values)-1], c.Counts[:len(c.Counts)-1]
	}
	return c
}

// Rows returns how many training rows had one of the categories.
func (c Column) Rows() float64 { return simd.Sum(c.Counts) }

// Count returns the values that occur in each operand of a table of this many rows, in increasing order. fields
// describes each column. An operand that is not a Category and has more than limit values gets none.
func Count(t ops.Table, rows int, fields []schema.Field, operands []ops.Operand, limit int) ([]Column, error) {
	var coded []ops.Binning
	var others []ops.Interval
	for _, o := range operands {
		if f := &fields[o.Col]; f.Kind == schema.Category { // whose values are known, and so need no hashing
			coded = append(coded, ops.Binning{Interval: o.Everything(), Keys: upTo(len(f.Categories))})
		} else {
			others = append(others, o.Everything())
		}
	}
	var histograms [][]int64
	var distinct []ops.ValueCounts
	var err error
	if len(coded) > 0 {
		histograms, err = t.Tally(coded, ops.Terms{})
	}
	if err == nil && len(others) > 0 {
		distinct, err = t.Distinct(others, limit)
	}
	if err != nil {
		return nil, err
	}
	columns := make([]Column, len(operands))
	for i, o := range operands {
		var found ops.ValueCounts
		if f := &fields[o.Col]; f.Kind == schema.Category {
			found, histograms = occurring(histograms[0][:len(f.Categories)]), histograms[1:]
		} else {
			found, distinct = distinct[0], distinct[1:]
		}
		if n := len(found.Values); n > 0 && !(valid.Usable(found.Values[0]) && valid.Usable(found.Values[n-1])) {
			_, err := t.Summarize(operands, nil, nil) // whose error names the row
			return nil, err
		}
		c := Column{o, found.Values, hostmemory.Make[float64](len(found.Counts) + 1)[:len(found.Counts)]}
		for j, count := range found.Counts {
			c.Counts[j] = float64(count)
		}
		if missing := float64(rows) - c.Rows(); missing > 0 && !found.TooMany {
			c.Values, c.Counts = append(c.Values, math.NaN()), append(c.Counts, missing)
		}
		columns[i] = c
	}
	return columns, nil
}

// upTo returns the keys 0 to n - 1.
func upTo(n int) ops.Keys {
	keys := make(ops.Keys, n)
	for i := range keys {
		keys[i] = float64(i)
	}
	return keys
}

// occurring returns the codes that some row has.
func occurring(histogram []int64) (found ops.ValueCounts) {
	size := 0
	for _, count := range histogram {
		size += int(min(count, 1))
	}
	found.Values, found.Counts = hostmemory.Make[float64](size + 1)[:0], hostmemory.Make[int](size)[:0]
	for code, count := range histogram {
		if count > 0 {
			found.Values, found.Counts = append(found.Values, float64(code)), append(found.Counts, int(count))
		}
	}
	return found
}

// Sorted returns a result of [Count] in the order of its texts, which does not depend on how they were numbered.
func (c Column) Sorted(f *schema.Field) Column {
	if f.Kind != schema.Category {
		return c
	}
	order := hostmemory.Indices(len(c.Values))
	slices.SortFunc(order[:len(c.Present().Values)], func(a, b int) int {
		return cmp.Compare(f.Categories[int(c.Values[a])], f.Categories[int(c.Values[b])])
	})
	sorted := Column{c.Operand, hostmemory.Make[float64](len(order)), hostmemory.Make[float64](len(order))}
	for i, from := range order {
		sorted.Values[i], sorted.Counts[i] = c.Values[from], c.Counts[from]
	}
	return sorted
}

// Text spells a value of a field. A missing one is empty.
func Text(f *schema.Field, v float64) string {
	switch {
	case math.IsNaN(v):
		return ""
	case f.Kind == schema.Category:
		return f.Categories[int(v)]
	case f.Kind == schema.Boolean && v == 0:
		return "False"
	case f.Kind == schema.Boolean && v == 1:
		return "True"
	case v != 0 && (math.Abs(v) < 1e-4 || math.Abs(v) >= 1e21):
		return strconv.FormatFloat(v, 'g', -1, 64)
	default:
		return strconv.FormatFloat(v, 'f', -1, 64)
	}
}

// Texts spells each category.
func (c Column) Texts(f *schema.Field) []string {
	texts := hostmemory.Make[string](len(c.Values))
	for i, v := range c.Values {
		texts[i] = Text(f, v)
	}
	return texts
}
