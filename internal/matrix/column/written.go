package column

import (
	"math"
	"slices"
	"strings"

	"github.com/gpuaccel/gpuaccel/internal/matrix/cell"
)

// ForTable is [ForWriting] for a whole table, whose numbers must still be numbers when it is read again. So 007, a
// decimal and a boolean are written as floats, unless a float would round a whole number or the column is [Verbatim].
func ForTable(columns []Column) ([]Column, *Fault) {
	exact, fault := ForWriting(columns)
	if fault != nil {
		return nil, fault
	}
	for i, c := range columns {
		e := &exact[i]
		isNumbers := c.Fault == nil || c.Kind == Number && c.Defect() == nil && (c.Source == nil || c.isNumbers())
		if e.Kind == Text && isNumbers && c.Width > 0 && !c.IsForcedText() && !c.hasRounded(e) {
			*e = c.asFloats(*e)
		}
		if e.Type == Boolean && !c.AsTyped {
			e.Type = Plain
		}
	}
	return exact, nil
}

// hasRounded reports whether the stored values may have lost a whole number's digits, which text has.
func (c *Column) hasRounded(text *Column) bool {
	for row := range c.Rows {
		for j := range c.Width {
			if math.Abs(c.At(row, j)) >= 1<<53 && !c.IsNull(row) && !strings.ContainsAny(text.Dictionary[text.Codes[row]], "eE") {
				return true
			}
		}
	}
	return false
}

// asFloats returns the stored values of a column whose exact form is text. A text file still gets that text, where it
// is sure to read back as the same numbers.
func (c *Column) asFloats(text Column) Column {
	floats := Column{Name: c.Name, Kind: c.Kind, Rows: c.Rows, Width: c.Width, Nulls: c.Nulls}
	if c.Float32s != nil {
		Store(&floats, dense(c, c.Float32s))
	} else {
		Store(&floats, withNaNs[float64](c, c.At, nil))
	}
	if c.Source != nil && c.count(cell.Marker) > 0 {
		floats.Nulls = where(c.Rows, func(row int) bool { return math.IsNaN(c.At(row, 0)) })
	}
	isLocal := func(typed string) bool { return strings.ContainsAny(typed, ".,") }
	if c.Kind == Number && (c.Source == nil || c.count(cell.Boolean) == 0 && !slices.ContainsFunc(text.Dictionary, isLocal)) {
		floats.Spelling = &text
	}
	return floats
}
