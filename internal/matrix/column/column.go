// Package column holds named columns in one form, whether they came from Arrow or from a file.
package column

import (
	"fmt"
	"math"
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
	Fault         *Fault // why there are no numbers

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
		c.Kind = Text
		c.Fault = c.FaultAt(-1, "it holds text, not numbers; drop the column, or use it as labels")
		c.Texts = func() ([]string, *Fault) { return values, nil }
	}
}

// Null marks the first row that is null or holds one.
func (c *Column) Null(row int) {
	c.Fault, c.Texts = c.FaultAt(row, "a value is null; fill it in, remove the row, or drop the column"), nil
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
