package column

import (
	"slices"
	"strings"

	"github.com/gpuaccel/gpuaccel/internal/matrix/schema"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// Floats returns a copy of a column that must have one number in every row.
func (c *Column) Floats() ([]float64, *Fault) {
	at := c.At
	switch {
	case c.Fault == nil && c.Hint.Missing == nil:
	case c.Source == nil && (c.Defect() != nil || c.Kind == Text || c.Kind == Other):
		return nil, c.Fault
	default: // amounts of money and percentages are numbers too
		numbers := *c
		numbers.Hint = Hint{Missing: c.expected().Missing}
		rows, s, fault := GatherRows([]Column{numbers}, true, false)
		switch {
		case fault != nil && c.Fault != nil && fault.Row == c.Fault.Row, fault == nil && !s.Fields[0].Kind.IsNumeric():
			return nil, c.Fault
		case fault != nil:
			return nil, fault
		}
		numbers.Kind = Number
		if fault := numbers.firstMissing(false); fault != nil {
			return nil, fault
		}
		at = rows.At
	}
	values := hostmemory.Make[float64](c.Rows)
	for row := range values {
		values[row] = at(row, 0)
	}
	return values, nil
}

// Classes returns the cells of a column that must have a class in every row, or nil if they are better taken as numbers.
func (c *Column) Classes() ([]string, *Fault) {
	if fault := c.firstMissing(true); fault != nil {
		return nil, fault
	}
	if c.expected().Kind == schema.Category {
		if text := asText([]Column{*c}, every)[0]; text != nil {
			return text.Strings()
		}
	}
	return c.Strings()
}

// firstMissing describes the first row in which a target has no value, or returns nil. Among classes, any text in
// quotes is one, and so is None, unless it was chosen as a marker.
func (c *Column) firstMissing(classes bool) *Fault {
	const remedy = "fill it in, or leave out such rows with the drop-missing option (Table.DropMissing in Go)"
	missing, chosen := c.Missing(), c.expected().Missing
	if !slices.Contains(missing, true) {
		return nil
	}
	cells := c
	if c.Source != nil {
		cells = asText([]Column{*c}, every)[0]
	}
	for row := range missing {
		if !missing[row] {
			continue
		}
		typed := string(cells.AppendCell(nil, row, 0))
		switch text := strings.TrimSpace(typed); {
		case cells.IsNull(row):
			return c.FaultAt(row, "a value is null; "+remedy)
		case classes && typed != "" && cells.Kind == Text && !cells.isBare(row) && (text == "" || !slices.Contains(chosen, text)):
		case classes && c.Kind == Text && chosen == nil && text == "None": // as in None, Mild and Severe
		case text == "":
			return c.FaultAt(row, "the cell is empty; "+remedy)
		case classes && c.Kind == Text && chosen == nil:
			return c.FaultAt(row, "%.40q marks a missing value; "+remedy+`; to keep it as text, set the missing option to "" or to other markers`, text)
		default:
			return c.FaultAt(row, "%.40q marks a missing value; "+remedy, text)
		}
	}
	return nil
}

func (c *Column) isBare(row int) bool { return c.Bare != nil && c.Bare[c.Codes[row]] }
