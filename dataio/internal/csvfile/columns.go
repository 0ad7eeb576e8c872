package csvfile

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/gpuaccel/gpuaccel/internal/matrix/column"
)

// formCounts is how often each form occurs in a column, and in which row it first does.
type formCounts struct{ count, first [forms]int32 }

// add counts one cell. Rows must come in increasing order.
func (t *formCounts) add(f form, row int) {
	if t.count[f] == 0 {
		t.first[f] = int32(row)
	}
	t.count[f]++
}

func (t *formCounts) merge(other *formCounts) {
	for f, n := range other.count {
		if n > 0 && (t.count[f] == 0 || other.first[f] < t.first[f]) {
			t.first[f] = other.first[f]
		}
		t.count[f] += n
	}
}

const never = math.MaxInt32

// earliest returns the first row that has one of the forms, or never.
func (t *formCounts) earliest(among ...form) int {
	row := never
	for _, f := range among {
		if t.count[f] > 0 {
			row = min(row, int(t.first[f]))
		}
	}
	return row
}

// convention is a decimal mark, with the forms that prove it (sure, grouped) and the ambiguous one (maybe), in which
// the mark could also be a thousands separator.
type convention struct {
	mark                 rune
	sure, grouped, maybe form
}

var conventions = [2]convention{{'.', point, groupedPoint, maybePoint}, {',', comma, groupedComma, maybeComma}}

func (g *grid) columns(l layout, decimal rune) []column.Column {
	rows := len(g.starts)
	columns := make([]column.Column, g.width)
	var proven [2]bool // for each convention, whether some column of numbers proves it
	leading := l.header
	for j, name := range l.names() {
		c := &columns[j]
		*c = column.Column{Name: name, Kind: column.Text, Rows: rows, Width: 1, Stride: g.width, Float64s: g.values[j:], Lines: g.lines}
		leading = leading && name == "" && j < g.width-1
		if c.Index = leading || column.IsIndexName(name); name == "" {
			c.Name = "Unnamed: " + strconv.Itoa(j)
		}
		c.Texts = func() ([]string, *column.Fault) { return g.texts(c, j) }
		if 2*int(g.counts[j].count[notNumber]) > rows {
			c.Exact = func() (column.Column, *column.Fault) {
				texts, fault := c.Strings()
				exact := column.Column{Rows: rows}
				column.Store(&exact, texts)
				return exact, fault
			}
		} else {
			c.Kind = column.Number
			for i, v := range conventions {
				proven[i] = proven[i] || g.counts[j].earliest(v.sure, v.grouped) != never
			}
		}
	}
	// A point is the default, except among semicolons, which suggest a locale where it separates thousands.
	proven[0] = proven[0] || !proven[1] && g.delimiter != ';'
	for j := range columns {
		if row := g.counts[j].earliest(notNumber); row != never {
			columns[j].Fault = g.notNumber(&columns[j], row, j)
		} else {
			columns[j].Fault = g.settleMark(&columns[j], j, decimal, proven)
		}
	}
	return columns
}

// quoteCell quotes a cell for a message. That rescans its row, so far columns of a very wide table are not quoted.
func (g *grid) quoteCell(row, j int) string {
	if j > 1<<11 && g.width > 1<<13 {
		return "the cell"
	}
	return fmt.Sprintf("%.40q", g.cell(row, j, new([]cell)).text)
}

func (g *grid) notNumber(c *column.Column, row, j int) *column.Fault {
	text := g.quoteCell(row, j)
	switch {
	case text == `""`:
		return emptyCell(c, row)
	case c.Kind == column.Text:
		return c.FaultAt(row, "%s is not a number; drop the column, or use it as labels", text)
	case row == 0:
		return c.FaultAt(row, "%s is not a number; correct it or drop the column, or if this line is the header set the skip-lines option to %d", text, g.lines[0]-1)
	default:
		return c.FaultAt(row, "%s is not a number; correct it, remove the line, or drop the column", text)
	}
}

func emptyCell(c *column.Column, row int) *column.Fault {
	return c.FaultAt(row, "the cell is empty; fill it in, remove the line, or drop the column")
}

// settleMark resolves a column's ambiguous cells, such as 1,234. Other columns can show that the mark is decimal, but
// it is taken as a thousands separator only if this column proves that or the option says so.
func (g *grid) settleMark(c *column.Column, j int, decimal rune, proven [2]bool) *column.Fault {
	t := &g.counts[j]
	fault := func(row int, problem string) *column.Fault {
		text := g.quoteCell(row, j)
		return c.FaultAt(row, "%s %s", text, problem)
	}
	const ambiguous = `may have a decimal mark or a thousands separator; set the decimal option to "." or ","`
	firsts := [2]int{t.earliest(point, groupedPoint), t.earliest(comma, groupedComma)}
	for i, own := range conventions {
		other := conventions[1-i]
		if decimal != own.mark && (decimal != 0 || firsts[i] >= firsts[1-i]) {
			continue
		}
		switch row := t.earliest(other.maybe); {
		case firsts[1-i] != never:
			return fault(firsts[1-i], fmt.Sprintf("does not have the column's decimal mark, %q; correct it, or drop the column", string(own.mark)))
		case row == never:
		case decimal == 0 && t.count[own.grouped] == 0:
			return fault(row, ambiguous)
		default:
			g.ungroup(j, other)
		}
		return nil
	}
	for i, v := range conventions {
		if row := t.earliest(v.maybe); row != never && (!proven[i] || proven[1-i]) {
			return fault(row, ambiguous)
		}
	}
	return nil
}

// ungroup corrects the ambiguous cells of a column, which were parsed as decimals, once their mark has turned out to
// be a thousands separator.
func (g *grid) ungroup(j int, v convention) {
	var scratch []cell
	for row := range g.starts {
		value := &g.values[row*g.width+j]
		if _, f := parseNumber(g.cell(row, j, &scratch).text); f == v.maybe {
			*value = math.Round(*value * 1000)
		}
	}
}

// texts returns a column as labels, or nil if reading it as numbers loses nothing.
func (g *grid) texts(c *column.Column, j int) ([]string, *column.Fault) {
	texts, asText := make([]string, c.Rows), false
	var scratch []cell
	for row := range texts {
		next := g.cell(row, j, &scratch)
		switch {
		case next.empty():
			return nil, emptyCell(c, row)
		case c.Kind == column.Number && !next.quoted && isMissing(next.text):
			return nil, c.FaultAt(row, "%q marks a missing value; fill it in, or remove the line", next.text)
		}
		texts[row], asText = next.value(), asText || !isPlainNumber(next)
	}
	if !asText {
		return nil, nil
	}
	return texts, nil
}

// isPlainNumber reports whether a label loses nothing as a number. That is not so of 007, +1, TRUE, an integer too
// long for a float64, or a quoted fraction.
func isPlainNumber(c cell) bool {
	digits := strings.TrimPrefix(c.text, "-")
	if allDigits(digits) {
		return len(digits) <= 15 && (digits[0] != '0' || c.text == "0")
	}
	return !c.quoted && strings.ContainsAny(c.text, decimalDigits) && c.text[0] != '+' && isNumber(c.text)
}
