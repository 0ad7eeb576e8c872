package cell

import (
	"fmt"
	"math"
)

// Tally is how often each form occurs in a column, and in which row it first does.
type Tally struct{ count, first [forms]int32 }

// Add counts one cell. Rows must come in increasing order.
func (t *Tally) Add(f Form, row int) {
	if t.count[f] == 0 {
		t.first[f] = int32(row)
	}
	t.count[f]++
}

// Merge adds the counts of other rows.
func (t *Tally) Merge(other *Tally) {
	for f, n := range other.count {
		if n > 0 && (t.count[f] == 0 || other.first[f] < t.first[f]) {
			t.first[f] = other.first[f]
		}
		t.count[f] += n
	}
}

// Count returns how many cells have a form.
func (t *Tally) Count(f Form) int { return int(t.count[f]) }

// Never is later than any row.
const Never = math.MaxInt32

// Earliest returns the first row that has one of the forms, or Never.
func (t *Tally) Earliest(among ...Form) int {
	row := Never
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
	sure, grouped, maybe Form
}

var conventions = [2]convention{{'.', point, groupedPoint, maybePoint}, {',', comma, groupedComma, maybeComma}}

// Locale is what a file shows about its decimal mark, beyond one column.
type Locale struct {
	Decimal    rune // the option, if it is set
	Semicolons bool // they suggest a locale where a point separates thousands
	proven     [2]bool
}

// Note adds what a column of numbers proves.
func (l *Locale) Note(t *Tally) {
	for i, v := range conventions {
		l.proven[i] = l.proven[i] || t.Earliest(v.sure, v.grouped) != Never
	}
}

// NeedsOthers reports whether a column has ambiguous cells that only the file's other columns can settle.
func (t *Tally) NeedsOthers() bool {
	return t.Earliest(maybePoint, maybeComma) != Never && t.Earliest(point, comma, groupedPoint, groupedComma) == Never
}

// Marks says how to take a column's ambiguous cells.
type Marks struct {
	Decimal   rune // zero if no cell shows it
	thousands Form // the form that ParseNumber wrongly took for a fraction, or Word
}

// Groups reports whether any cell needs [Marks.Correct].
func (m Marks) Groups() bool { return m.thousands != Word }

// Correct mends a result of [ParseNumber] whose mark has turned out to be a thousands separator.
func (m Marks) Correct(v float64, f Form) float64 {
	if f == m.thousands {
		return math.Round(v * 1000)
	}
	return v
}

// Settle resolves a column's ambiguous cells, such as 1,234, or returns a row and its problem. Other columns can show
// that the mark is decimal, but it is taken as a thousands separator only if this column proves that or the option says so.
func (l Locale) Settle(t *Tally) (marks Marks, row int, problem string) {
	const ambiguous = `may have a decimal mark or a thousands separator; set the decimal option to "." or ","`
	firsts := [2]int{t.Earliest(point, groupedPoint), t.Earliest(comma, groupedComma)}
	for i, own := range conventions {
		other := conventions[1-i]
		if l.Decimal != own.mark && (l.Decimal != 0 || firsts[i] >= firsts[1-i]) {
			continue
		}
		switch row := t.Earliest(other.maybe); {
		case firsts[1-i] != Never:
			return marks, firsts[1-i], fmt.Sprintf("does not have the column's decimal mark, %q; correct it, or drop the column", string(own.mark))
		case row == Never:
			return Marks{Decimal: own.mark}, 0, ""
		case l.Decimal == 0 && t.count[own.grouped] == 0:
			return marks, row, ambiguous
		default:
			return Marks{own.mark, other.maybe}, 0, ""
		}
	}
	l.proven[0] = l.proven[0] || !l.proven[1] && !l.Semicolons // a point is the default
	for i, v := range conventions {
		if row := t.Earliest(v.maybe); row != Never && (!l.proven[i] || l.proven[1-i]) {
			return marks, row, ambiguous
		} else if row != Never {
			marks.Decimal = v.mark
		}
	}
	return marks, 0, ""
}
