// Package column holds named columns in one form, whether they came from Arrow or from a file.
package column

import (
	"fmt"
	"math"
	"slices"
	"time"
)

// Kind is what a column's cells are.
type Kind string

// The kinds of column.
const (
	Number Kind = "number"
	Vector Kind = "vector"
	Text   Kind = "text"
	Other  Kind = "other"
)

// Type says what a column's numbers stand for.
type Type uint8

// The types. A Boolean is a Number whose Float64s are 0 or 1. The rest are of the kind Other, and count ticks in Ints.
const (
	Plain     Type = iota
	Boolean        // false or true
	Date           // since 1970
	Timestamp      // since 1970
	TimeOfDay      // since midnight
	Duration

	// These say how to write a column of Parquet's or Arrow's.
	Unsigned // a Number whose Ints are the bits of a uint64; only [Column.Exact] gives one
	Binary   // a Text from [BinaryText]
	JSON     // a Text whose cells are JSON values, such as decimals
)

// Column is a column of any kind. A fault in it is reported only when it is used.
type Column struct {
	Name  string
	Kind  Kind
	Rows  int
	Index bool // it labels the rows, so it is used only when selected by name

	// One of the slices holds Width numbers for each row, Stride apart. Only a Number has Ints.
	Width, Stride int
	Float32s      []float32
	Float64s      []float64
	Ints          []int64

	Type Type
	Tick time.Duration // the unit of a time: a day for a Date, and otherwise at most a second
	Zone string        // of a Timestamp, which counts from 1970 in UTC even so; empty for a local time

	// A Text has a position in Dictionary for each row. Entries may repeat, and may be unused.
	Codes      []int32
	Dictionary []string
	Bare       []bool // which entries of a text file were not marked as text by quotes
	AsTyped    bool   // the text is passed through, so a signed number in it is not escaped as a formula

	entries []float64 // the number for each code, in a column that is about to be gathered

	Nulls []bool // which rows are missing; nil if none is. What is stored for such a row means nothing

	Fault     *Fault // why a matrix with no schema cannot have the column
	tolerated *Fault // is Fault, if that is only because the column has nulls, text or times

	// Exact, if not nil, returns the cells in a form that loses nothing, for a column whose stored values do: text
	// for a decimal or a structure, say.
	Exact func() (Column, *Fault)
	// Spelling, if not nil, is how a text file wrote these numbers. See [Verbatim].
	Spelling *Column

	Hint     Hint
	Source   Source // if not nil, the stored values are only those of cells that are plainly numbers, or NaN
	Position int    // in the source

	// Texts returns the cells as text, or nil if they are better taken as numbers. It may be nil.
	Texts func() ([]string, *Fault)
	Lines []int32 // the line number of each row, in a text file
}

// Fault has the fields of data.ColumnError, which it becomes.
type Fault struct {
	Column  string
	Row     int
	Line    int
	Problem string
}

// FaultAt describes a cell, or the whole column if row is -1.
func (c *Column) FaultAt(row int, format string, args ...any) *Fault {
	fault := &Fault{Column: c.Name, Row: row, Problem: fmt.Sprintf(format, args...)}
	if row >= 0 && row < len(c.Lines) {
		fault.Line = int(c.Lines[row])
	}
	return fault
}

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

// At returns element j of a row.
func (c *Column) At(row, j int) float64 {
	switch i := row*c.Stride + j; {
	case c.Float32s != nil:
		return float64(c.Float32s[i])
	case c.Float64s != nil:
		return c.Float64s[i]
	default:
		return float64(c.Ints[i])
	}
}

// Strings returns the cells of a column of text, and nil for one of numbers, or else why it is unusable.
func (c *Column) Strings() ([]string, *Fault) {
	if c.Texts != nil {
		if texts, fault := c.Texts(); texts != nil || fault != nil {
			return texts, fault
		}
	}
	return nil, c.Fault
}

// Float16 converts the bits of an IEEE 754 float16.
func Float16(half uint16) float32 {
	// The bits of a finite half, moved into a float32, are its value divided by 2^112.
	bits := uint32(half&0x8000)<<16 | uint32(half&0x7fff)<<13
	if half&0x7c00 == 0x7c00 {
		bits |= 0x7f800000
	}
	return math.Float32frombits(bits) * 0x1p112
}
