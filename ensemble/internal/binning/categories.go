package binning

import (
	"cmp"
	"fmt"
	"math"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/matrix/schema"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// maxCode bounds the codes in a column of numbers, since a model keeps a table as long as the greatest.
const maxCode = 1<<20 - 1

// column is the categories that the training rows have.
type column struct {
	col   int
	codes ops.Keys
	rows  []int64 // of each
}

// feature is made from a column of categories.
type feature struct {
	ops.Binned
	signalToNoise float64 // of a target encoding: the variance of its values over that of their errors
}

// binsPerRatio gives two bins to an encoding that is mostly noise. It was chosen on held-out rows of real and synthetic tables.
const binsPerRatio = 7

func (p *Problem) binsFor(f feature) int {
	if !p.Coarse || f.Folds == nil {
		return p.MaxBins
	}
	return int(min(max(math.Ceil(binsPerRatio*f.signalToNoise), 2), float64(p.MaxBins)))
}

// categorical returns the features of each column that has categories. Those that are target-encoded have no Edges yet.
func (p *Problem) categorical(x ops.Table) (map[int][]feature, error) {
	columns, err := p.count(x)
	if err != nil {
		return nil, err
	}
	features := map[int][]feature{}
	var encoder *encoder
	for _, c := range columns {
		fits := len(c.codes) <= min(p.MaxBins, cmp.Or(p.MaxCategories, p.MaxBins))
		if fits && (!p.Ordered || len(c.codes) <= 2) {
			features[c.col] = []feature{{Binned: c.binEach()}}
			continue
		}
		if encoder == nil {
			if encoder, err = newEncoder(p); err != nil {
				return nil, err
			}
		}
		if fits {
			features[c.col], err = encoder.order(x, c)
		} else {
			features[c.col], err = encoder.encode(x, c)
		}
		if err != nil {
			return nil, err
		}
	}
	return features, nil
}

// tableLength returns that of a Lookup, which is never empty.
func (c column) tableLength() int {
	if len(c.codes) == 0 {
		return 1
	}
	return int(c.codes[len(c.codes)-1]) + 1
}

func (c column) binEach() ops.Binned {
	b := ops.Binned{TreeInput: ops.TreeInput{Col: c.col, Lookup: missingTable(c.tableLength())}, Categorical: true}
	for bin, code := range c.codes {
		if b.Lookup[int(code)] = float64(bin); bin > 0 {
			b.Edges = append(b.Edges, float64(bin)-0.5)
		}
	}
	return b
}

// count finds the categories in all the rows that have weight.
func (p *Problem) count(x ops.Table) (columns []column, err error) {
	binnings, err := p.possibleCodes(x)
	if len(binnings) == 0 {
		return nil, err
	}
	terms := ops.Terms{Groups: 2}
	if p.Weights != nil {
		terms.Group = make([]int32, len(p.Weights))
		for row, w := range p.Weights {
			if w <= 0 {
				terms.Group[row] = 1
			}
		}
	}
	counts, err := x.Tally(binnings, terms)
	if err != nil {
		return nil, err
	}
	for i, b := range binnings {
		c := column{col: b.Col}
		for slot, code := range b.Keys {
			if rows := counts[i][slot]; rows > 0 {
				c.codes, c.rows = append(c.codes, code), append(c.rows, rows)
			}
		}
		columns = append(columns, c)
	}
	return columns, nil
}

// possibleCodes returns the codes of each categorical column: from the schema, or else from its values.
func (p *Problem) possibleCodes(x ops.Table) (binnings []ops.Binning, _ error) {
	var declared []ops.Interval
	fields := p.Schema.Columns(p.Input.Shape.Cols)
	for col, field := range fields {
		switch operand := (ops.Operand{Col: col}); {
		case field.Kind == schema.Category:
			codes := make(ops.Keys, len(field.Categories))
			for i := range codes {
				codes[i] = float64(i)
			}
			binnings = append(binnings, ops.Binning{Interval: operand.Everything(), Keys: codes})
		case p.Categorical != nil && p.Categorical[col]:
			declared = append(declared, ops.Interval{Operand: operand, High: math.Inf(1)})
		}
	}
	if declared == nil {
		return binnings, nil
	}
	found, err := x.Distinct(declared, maxCode+1)
	if err != nil {
		return nil, err
	}
	for i, in := range declared {
		if problem := notCodes(found[i]); problem != "" {
			return nil, &data.ColumnError{Column: fields[in.Col].Name, Row: -1, Problem: fmt.Sprintf(
				"it is declared categorical and has %s, but a category's code must be a whole number up to %d; encode it with OrdinalEncoder, or read it as text", problem, maxCode)}
		}
		binnings = append(binnings, ops.Binning{Interval: in.Everything(), Keys: found[i].Values})
	}
	return binnings, nil
}

// notCodes says what keeps a column's values from being codes, if anything does.
func notCodes(found ops.ValueCounts) string {
	if found.TooMany {
		return "too many distinct values"
	}
	for _, v := range found.Values {
		if v != math.Trunc(v) || v > maxCode {
			return fmt.Sprintf("the value %v", v)
		}
	}
	return ""
}
