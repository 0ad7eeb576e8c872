package isolation

import (
	"cmp"
	"math"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/matrix/schema"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// A column's commonest categories have numbers of their own. The others take turns among as many more, which keeps each
// number rare and bounds the size of a split's set.
const (
	ownNumbers    = 1024
	missingNumber = 2 * ownNumbers
	none          = -1
)

// inputsOf returns an input for each column. A category that no training row has is missing, as an unseen one is.
func inputsOf(x ops.Table, p *Problem) ([]ops.TreeInput, error) {
	inputs := make([]ops.TreeInput, len(p.Columns))
	var binnings []ops.Binning
	for col, field := range p.Columns {
		if inputs[col].Col = col; field.Kind == schema.Category {
			b := ops.Binning{Interval: ops.Operand{Col: col}.Everything()}
			for code := range field.Categories {
				b.Keys = append(b.Keys, float64(code))
			}
			binnings = append(binnings, b)
		}
	}
	if binnings == nil {
		return inputs, nil
	}
	weights, err := x.Tally(binnings, p.Rows.terms())
	for i := 0; err == nil && i < len(binnings); i++ {
		inputs[binnings[i].Col].Lookup = numbersOf(p.Columns[binnings[i].Col].Categories, weights[i])
	}
	return inputs, err
}

// terms makes a histogram add up weights.
func (p *Population) terms() (t ops.Terms) {
	if p.ends == nil {
		return t
	}
	rows := p.input.OwnRows()
	if p.input.SideData == nil {
		rows = p.rows
	}
	t.Width, t.Values = 1, hostmemory.Make[int64](rows)
	for i := range t.Values {
		t.Values[i] = p.weightOf(p.input.SideData.First() + i)
	}
	return t
}

// numbersOf breaks ties by text, so that the order of a file's categories does not matter.
func numbersOf(texts []string, weights []int64) []float64 {
	order, numbers := hostmemory.Indices(len(texts)), make([]float64, len(texts))
	slices.SortFunc(order, func(a, b int) int {
		return cmp.Or(cmp.Compare(weights[b], weights[a]), cmp.Compare(texts[a], texts[b]))
	})
	for rank, code := range order {
		if numbers[code] = float64(min(rank, ownNumbers+rank%ownNumbers)); weights[code] == 0 {
			numbers[code] = math.NaN()
		}
	}
	return numbers
}

// categories is those of one column in a node. A missing value is one more.
type categories struct {
	present []int
	single  int // the position there of the first that only one row has, or none

	rows [missingNumber + 1]int32 // zero between calls
}

func numberOf(v float64) int {
	if math.IsNaN(v) {
		return missingNumber
	}
	return int(v)
}

func (c *categories) count(column []float64) {
	c.present = c.present[:0]
	for _, v := range column {
		if c.rows[numberOf(v)]++; c.rows[numberOf(v)] == 1 {
			c.present = append(c.present, numberOf(v))
		}
	}
	c.single = slices.IndexFunc(c.present, func(number int) bool { return c.rows[number] == 1 })
	for _, number := range c.present {
		c.rows[number] = 0
	}
}

// splitCategories sends a random subset of g.categories left. Any that the node lacks go right, and so does its single
// one: where some category has only one row, others like it are to be expected (Good, 1953), and share its fate.
func (g *grower) splitCategories(col int) ops.Node {
	var left []int
	for len(left) == 0 || len(left) == len(g.categories.present) {
		left = left[:0]
		for i, number := range g.categories.present {
			if i != g.categories.single && g.below(2) == 0 {
				left = append(left, number)
			}
		}
	}
	return g.testOf(col, left)
}

// guard isolates at once any category that is not among g.categories, for a node where none is to be expected. It returns
// the node where the others go on, at the same depth.
func (g *grower) guard(node, depth, col int) int {
	child := g.branch(node, g.testOf(col, g.categories.present), int(g.Covers[node]), 0)
	g.end(child+1, float64(depth+1))
	return child
}

// isUniform reports whether the whole sample has one category in a column. No split would look at such a column, so
// without a guard the rarest categories would go unnoticed.
func (g *grower) isUniform(col int) bool {
	uniform, known := g.uniform[col]
	if !known {
		at := func(row int) int { return numberOf(g.values[row*len(g.inputs)+col]) }
		uniform = !slices.ContainsFunc(g.sample, func(row int) bool { return at(row) != at(g.sample[0]) })
		g.uniform[col] = uniform
	}
	return uniform
}

// testOf returns the split that sends these categories left.
func (g *grower) testOf(col int, left []int) ops.Node {
	split, set := ops.Node{Threshold: float64(len(g.Sets)), Test: ops.TestOf(col) | ops.Categorical}, []uint32{0}
	for _, number := range left {
		if number == missingNumber {
			split.Test |= ops.MissingLeft
			continue
		}
		set = append(set, make([]uint32, max(0, number/32+1-len(set)))...)
		set[number/32] |= 1 << (number % 32)
	}
	g.Sets = append(append(g.Sets, uint32(len(set))), set...)
	return split
}
