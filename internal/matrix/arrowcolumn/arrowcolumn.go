// Package arrowcolumn reads Arrow arrays by their methods alone, so that it imports no version of Arrow.
package arrowcolumn

import (
	"fmt"
	"reflect"

	"github.com/gpuaccel/gpuaccel/internal/matrix/column"
)

// Array is the part of arrow.Array that names no type of Arrow's.
type Array interface {
	Len() int
	NullN() int
	IsNull(i int) bool
}

type list[A any] interface {
	ListValues() A
	ValueOffsets(i int) (start, end int64)
}

// Read converts the first rows of an array, and shares its memory where it can. An array whose
// lengths or offsets are inconsistent is an error. Nulls, ragged lists and unusable types are recorded in c.Fault.
func Read[A Array](name string, array A, rows int) (c column.Column, err error) {
	defer func() {
		if failure := recover(); failure != nil {
			err = fmt.Errorf("column %q is damaged: %v", name, failure)
		}
	}()
	c = column.Column{Name: name, Rows: rows}
	if extension, ok := any(array).(interface{ Storage() A }); ok {
		array = extension.Storage()
	}
	if array.Len() < rows {
		return c, fmt.Errorf("column %q has %d rows, and its record has %d", name, array.Len(), rows)
	}
	if lists, ok := any(array).(list[A]); ok {
		readLists(&c, array, lists)
	} else if !store(&c, array, []indexRange{{0, rows}}) {
		c.Unusable(typeName(array))
	} else if row := firstNull(array, indexRange{0, rows}); row >= 0 {
		c.Null(row)
	}
	return c, nil
}

// indexRange is the elements [start, end) of an array.
type indexRange struct{ start, end int }

func readLists[A Array](c *column.Column, array A, lists list[A]) {
	c.Kind = column.Vector
	elements := lists.ListValues()
	if !store(&column.Column{Kind: column.Vector}, elements, nil) {
		c.Unusable(typeName(array))
		return
	}
	var ranges []indexRange // one, unless the array is a list view
	nullRow, nullElements := firstNull(array, indexRange{0, c.Rows}), mayHoldNull(elements)
	for row := range c.Rows {
		if row == nullRow {
			c.Null(row)
			return
		}
		start, end := lists.ValueOffsets(row)
		if start < 0 || end < start || end > int64(elements.Len()) {
			panic(fmt.Sprintf("row %d lies outside its values", row))
		}
		s := indexRange{int(start), int(end)}
		if row == 0 {
			c.Width = s.end - s.start
		}
		switch {
		case s.end-s.start != c.Width:
			c.Ragged(row, s.end-s.start, c.Width)
			return
		case nullElements && firstNull(elements, s) >= 0:
			c.Null(row)
			return
		case row > 0 && ranges[len(ranges)-1].end == s.start:
			ranges[len(ranges)-1].end = s.end
		default:
			ranges = append(ranges, s)
		}
	}
	if c.Rows*c.Width > elements.Len() {
		// List views may overlap, so a small array could expand to any amount of memory.
		c.Fault = c.FaultAt(-1, "its lists overlap; cast it to a plain list")
		return
	}
	store(c, elements, ranges)
}

func mayHoldNull[A Array](array A) bool {
	coded, ok := any(array).(dictionary[A])
	return array.NullN() != 0 || ok && coded.Dictionary().NullN() != 0
}

func firstNull[A Array](array A, s indexRange) int {
	if !mayHoldNull(array) {
		return -1
	}
	coded, isCoded := any(array).(dictionary[A])
	for i := s.start; i < s.end; i++ {
		if array.IsNull(i) || isCoded && coded.Dictionary().IsNull(coded.GetValueIndex(i)) {
			return i
		}
	}
	return -1
}

func typeName(array any) string {
	if method := reflect.ValueOf(array).MethodByName("DataType"); method.IsValid() {
		return fmt.Sprint(method.Call(nil)[0])
	}
	return fmt.Sprintf("%T", array)
}
