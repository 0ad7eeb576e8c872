package column

import (
	"slices"
	"time"
)

// Value is an element that a column can store.
type Value interface {
	float32 | float64 | int64 | string
}

// Store gives the column its values, row after row, and the kind that they imply unless it is a Vector.
func Store[T Value](c *Column, values []T) {
	if c.Kind != Vector {
		c.Kind, c.Width = Number, 1
	}
	c.Stride = c.Width
	switch values := any(values).(type) {
	case []float32:
		c.Float32s = values
	case []float64:
		c.Float64s = values
	case []int64:
		c.Ints = values
	case []string:
		codes := make([]int32, len(values))
		for i := range codes {
			codes[i] = int32(i)
		}
		c.StoreText(codes, values)
	}
}

// StoreText makes the column dictionary-encoded text. The code of a null row may be anything.
func (c *Column) StoreText(codes []int32, dictionary []string) {
	c.Kind, c.Width, c.Stride, c.Codes, c.Dictionary = Text, 1, 1, codes, dictionary
	c.Tolerate(c.FaultAt(-1, "it holds text, not numbers; drop the column, or use it as labels"))
	c.Texts = func() ([]string, *Fault) {
		texts := make([]string, len(codes))
		for row, code := range codes {
			if code >= 0 && int(code) < len(dictionary) {
				texts[row] = dictionary[code]
			}
		}
		return texts, nil
	}
}

// StoreTimes makes the column a Date, Timestamp, TimeOfDay or Duration. typeName is the file's word for it.
func (c *Column) StoreTimes(ticks []int64, t Type, tick time.Duration, typeName string) {
	c.Width, c.Stride, c.Ints, c.Type, c.Tick = 1, 1, ticks, t, tick
	c.Unusable(typeName)
	c.Tolerate(c.Fault)
}

// SetNulls says which rows are missing. It must follow the call that stores the values.
func (c *Column) SetNulls(nulls []bool) {
	if row := slices.Index(nulls, true); row >= 0 {
		if c.Nulls = nulls; c.Kind != Other {
			c.NullElement(row)
		}
	}
}

// NullElement marks the first row of a Vector in which an element is null, and is stored as NaN.
func (c *Column) NullElement(row int) {
	if c.Defect() == nil && (c.Fault == nil || c.Fault.Row < 0 || row < c.Fault.Row) {
		c.Null(row)
		c.Tolerate(c.Fault)
	}
}

// Tolerate sets a Fault that concerns only a matrix with no schema.
func (c *Column) Tolerate(fault *Fault) { c.Fault, c.tolerated = fault, fault }

// Defect returns why even a matrix with a schema cannot have the stored values, or nil.
func (c *Column) Defect() *Fault {
	if c.Fault == c.tolerated {
		return nil
	}
	return c.Fault
}

// IsNull reports whether a row is missing.
func (c *Column) IsNull(row int) bool { return c.Nulls != nil && c.Nulls[row] }

// Null marks a column as unusable from a row that is null or holds one.
func (c *Column) Null(row int) {
	c.Fault, c.Texts = c.FaultAt(row, "a value is null; fill it in, remove the row, or drop the column"), nil
}

// Skip marks a column that was not read, since it was not [Wanted].
func (c *Column) Skip() {
	c.Kind, c.Fault = Other, c.FaultAt(-1, "it was not among the columns to read")
}

// Ragged marks the first row whose length is not that of the first.
func (c *Column) Ragged(row, length, first int) {
	c.Fault = c.FaultAt(row, "the list has %d numbers, and the first row's has %d; make them equally long, or drop the column", length, first)
}

// Unusable marks a column whose type is neither numbers, lists of them, nor text.
func (c *Column) Unusable(typeName string) {
	c.Kind = Other
	c.Fault = c.FaultAt(-1, "its type is %.80s, which is not numbers, lists of numbers or text; convert or drop the column", typeName)
}
