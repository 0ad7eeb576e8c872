package record

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"time"

	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/cell"
	"github.com/gpuaccel/gpuaccel/internal/matrix/column"
	"github.com/gpuaccel/gpuaccel/internal/matrix/schema"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// Columns returns a column for each key of some records: in the order of a struct's fields, and otherwise sorted. A record
// that lacks a key has a missing value there. As in a file, a column that no matrix can have is an error only if it is used.
func Columns(rows int, record func(row int) any) (columns []column.Column, err error) {
	var keys []string
	views, known, hasMaps := hostmemory.Make[view](rows), map[string]bool{}, false
	for row := range views {
		if views[row], err = viewOf(record(row)); err != nil {
			return nil, fmt.Errorf("record %d: %w", row, err)
		}
		hasMaps = hasMaps || views[row].layout == nil
		for key := range views[row].keys() {
			if key == "" {
				return nil, fmt.Errorf("record %d: %w", row, fault(key, errors.New("each column needs a name")))
			}
			if !known[key] {
				keys, known[key] = append(keys, key), true
			}
		}
	}
	if hasMaps {
		slices.Sort(keys)
	}
	for _, key := range keys {
		c := column.Column{Name: key, Rows: rows}
		Store(&c, func(row int) any {
			value, _ := views[row].get(key)
			return value
		})
		columns = append(columns, c)
	}
	return columns, nil
}

// Store gives c the value of each of its rows, in the form that their types call for.
func Store(c *column.Column, at func(row int) any) {
	cells, nulls := hostmemory.Make[scalar](c.Rows), hostmemory.Make[bool](c.Rows)
	has, hasStrings := map[schema.Kind]bool{}, false
	for row := range cells {
		value := at(row)
		if list, ok := listOf(value); ok {
			storeVectors(c, list.Len(), at)
			return
		}
		s := scalarOf(value)
		if s.kind == "" {
			c.Unusable(fmt.Sprintf("%T", value))
			return
		}
		if cells[row], nulls[row] = s, math.IsNaN(s.number) || s.kind == schema.Category && s.text == ""; !nulls[row] {
			has[s.kind], hasStrings = true, hasStrings || s.kind == schema.Category && !s.untyped
		}
	}
	switch {
	case has[schema.Time] && len(has) == 1:
		ticks := hostmemory.Make[int64](c.Rows)
		for row, s := range cells {
			ticks[row] = s.microseconds()
		}
		c.StoreTimes(ticks, column.Timestamp, time.Microsecond, "time.Time")
		c.Zone = "UTC"
	case !has[schema.Time] && (has[schema.Number] || has[schema.Boolean] || !hasStrings) && storeNumbers(c, cells, nulls):
		if has[schema.Boolean] && len(has) == 1 {
			c.Type = column.Boolean
		}
	default:
		storeText(c, cells)
		// A stray word is then a fault, unless the caller says that it marks a missing value or is a category.
		for _, kind := range []schema.Kind{schema.Boolean, schema.Number, schema.Time} {
			if has[kind] && mostlySpell(kind, cells, nulls) {
				c.Hint.Field = &schema.Field{Name: c.Name, Kind: kind}
			}
		}
	}
	c.SetNulls(nulls)
}

// mostlySpell reports whether more than half of the cells that are not missing have a kind, or are text that spells it.
func mostlySpell(kind schema.Kind, cells []scalar, nulls []bool) bool {
	lead, f := 0, &schema.Field{Kind: kind}
	for row, s := range cells {
		if nulls[row] {
			continue
		}
		if _, err := cell.Parse(s.spelled(), f); err == nil {
			lead++
		} else {
			lead--
		}
	}
	return lead > 0
}

func storeText(c *column.Column, cells []scalar) {
	c.StoreText(column.Encode(len(cells), func(row int) string { return cells[row].spelled() }))
}

// storeNumbers stores the cells, unless some text among them spells no number.
func storeNumbers(c *column.Column, cells []scalar, nulls []bool) (stored bool) {
	values, losesDigits, number := hostmemory.Make[float64](c.Rows), false, &schema.Field{Kind: schema.Number}
	for row, s := range cells {
		if values[row] = s.number; s.kind == schema.Category {
			var err error
			if values[row], err = cell.Parse(s.text, number); err != nil {
				return false
			}
		}
		losesDigits = losesDigits || s.text != "" && (s.kind == schema.Category || math.Abs(s.number) >= exactBelow)
	}
	for row, v := range values {
		nulls[row] = math.IsNaN(v)
	}
	if column.Store(c, values); losesDigits { // which matter if the column is taken for categories, or written
		exact := column.Column{Name: c.Name, Rows: c.Rows}
		storeText(&exact, cells)
		exact.SetNulls(nulls)
		c.Exact = func() (column.Column, *column.Fault) { return exact, nil }
	}
	return true
}

// storeVectors stores lists of numbers, in float32 if they all are.
func storeVectors(c *column.Column, width int, at func(row int) any) {
	c.Kind, c.Width = column.Vector, width
	allFloat32 := true
	for row := range c.Rows {
		if list, ok := listOf(at(row)); ok {
			if list.Len() != width {
				c.Ragged(row, list.Len(), width)
				return
			}
			allFloat32 = allFloat32 && list.Type().Elem().Kind() == reflect.Float32
		}
	}
	if allFloat32 {
		storeLists[float32](c, at)
	} else {
		storeLists[float64](c, at)
	}
}

func storeLists[T matrix.Float](c *column.Column, at func(row int) any) {
	if c.Width == 0 {
		c.Fault = c.FaultAt(-1, "its lists are empty; drop the column")
		return
	}
	f := field{Field: schema.Field{Kind: schema.Number, Width: c.Width}}
	values, list, firstGap := hostmemory.Make[T](c.Rows * c.Width)[:0], make([]float64, c.Width), -1
	for row := range c.Rows {
		if err := f.fill(list, at(row)); err != nil {
			c.Fault = c.FaultAt(row, "%v; correct it, or drop the column", err)
			return
		}
		for _, v := range list {
			if values = append(values, T(v)); firstGap < 0 && math.IsNaN(v) {
				firstGap = row
			}
		}
	}
	column.Store(c, values)
	if firstGap >= 0 {
		c.NullElement(firstGap)
	}
}
