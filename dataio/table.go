package dataio

import (
	"fmt"
	"math"
	"slices"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/column"
	"github.com/gpuaccel/gpuaccel/internal/matrix/schema"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/sys/wording"
)

// Table is named columns of equal length. It is read-only, and safe for concurrent use.
//
// Names match whatever their case and surrounding spaces. A cell that cannot be used gives a
// [*data.ColumnError], but only when its column is used. pandas' index, and an svmlight file's label and qid,
// are left out unless they are selected by name.
type Table struct{ handle }

// handle is an alias, so that the embedded field is unexported.
type handle = column.Handle

// Kind is what the cells of a column are.
type Kind string

// The kinds of column.
const (
	Number Kind = "number"
	Vector Kind = "vector" // equally long lists of numbers
	Text   Kind = "text"
	Other  Kind = "other" // times, which only a matrix with a schema can have; structures and the like
)

func (t *Table) set() *column.Set {
	if t == nil {
		return new(column.Set)
	}
	return column.Of(&t.handle)
}

// NumRows returns the number of rows.
func (t *Table) NumRows() int {
	if all := t.set().All(); len(all) > 0 {
		return all[0].Rows
	}
	return 0
}

// String describes the table without its cells, as in "150 x 2 table [length, width]".
func (t *Table) String() string {
	names := t.Names()
	return wording.Shape(t.NumRows(), len(names), "table", names)
}

// Names returns the name of each column.
func (t *Table) Names() []string { return column.Names(t.set().Data()) }

// HasNames reports whether the columns have names of their own. Those of a .npy file, or of a CSV file
// with no header, are called "0", "1" and so on.
func (t *Table) HasNames() bool { return !t.set().Unnamed() }

// Kinds returns the kind of each column. In a CSV file it is the kind of most of the column's cells.
func (t *Table) Kinds() []Kind {
	var kinds []Kind
	for _, c := range t.set().Data() {
		kinds = append(kinds, Kind(c.Kind))
	}
	return kinds
}

// Select returns the named columns, in that order.
func (t *Table) Select(names ...string) (*Table, error) {
	positions, err := t.find(names)
	if err != nil {
		return nil, err
	}
	chosen, taken := make([]column.Column, len(positions)), map[int]bool{}
	for i, j := range positions {
		chosen[i] = t.set().All()[j]
		if taken[j] {
			return nil, t.explain(chosen[i].FaultAt(-1, "it is selected twice"))
		}
		chosen[i].Index, taken[j] = false, true
	}
	return column.Wrap[Table](t.set().With(chosen)), nil
}

// Drop returns all but the named columns.
func (t *Table) Drop(names ...string) (*Table, error) {
	positions, err := t.find(names)
	if err != nil {
		return nil, err
	}
	slices.Sort(positions)
	var kept []column.Column
	for j, c := range t.set().All() {
		if _, dropped := slices.BinarySearch(positions, j); !dropped {
			kept = append(kept, c)
		}
	}
	return column.Wrap[Table](t.set().With(kept)), nil
}

// Matrix sets the columns side by side, a vector taking as many as it has elements. It is float32 if
// they all are, and sparse if any is. It shares the table's memory where it can. Every cell must be a number; for any other table
// use [Table.MatrixWithSchema].
func (t *Table) Matrix() (_ *data.Matrix, err error) {
	defer hostmemory.Guard().Recover(&err)
	columns, err := t.features()
	if err != nil {
		return nil, err
	}
	rows, _, fault := column.GatherRows(columns, false, false)
	if fault != nil {
		if i := slices.Index(column.Names(columns), fault.Column); i >= 0 {
			if _, _, still := column.GatherRows(columns[i:i+1], true, false); still == nil {
				return nil, fmt.Errorf("%w (in Go, Table.MatrixWithSchema takes such a column)", t.explain(fault))
			}
		}
		return nil, t.explain(fault)
	}
	return matrix.Wrap[data.Matrix](rows), nil
}

func (t *Table) features() ([]column.Column, error) {
	columns := t.set().Data()
	if len(columns) == 0 || t.NumRows() == 0 {
		return nil, t.inFile(fmt.Errorf("%w: the table has %d rows and %d columns", data.ErrEmpty, t.NumRows(), len(columns)))
	}
	return columns, nil
}

// Floats returns a copy of a column of numbers, such as a target or weights. An empty cell, a null or a marker such as
// NA is an error; see [Table.DropMissing].
func (t *Table) Floats(name string) (_ []float64, err error) {
	defer hostmemory.Guard().Recover(&err)
	c, err := t.scalar(name)
	if err != nil {
		return nil, err
	}
	values, fault := c.Floats()
	if fault != nil {
		return nil, t.explain(fault)
	}
	return values, nil
}

// Strings returns a column's cells as text, such as documents or ids. Those of a CSV file are as they were typed, even NA or 007.
// A missing value is "".
func (t *Table) Strings(name string) (_ []string, err error) {
	defer hostmemory.Guard().Recover(&err)
	c, err := t.scalar(name)
	if err != nil {
		return nil, err
	}
	documents := *c
	documents.Hint = column.Hint{Kind: schema.Text, Missing: c.Hint.Missing}
	codes, s, fault := column.GatherRows([]column.Column{documents}, true, false)
	if fault != nil {
		return nil, t.explain(fault)
	}
	texts := hostmemory.Make[string](c.Rows)
	for row := range texts {
		if code := codes.At(row, 0); !math.IsNaN(code) {
			texts[row] = s.Fields[0].Categories[int(code)]
		}
	}
	return texts, nil
}

// scalar finds a column that has one value a row.
func (t *Table) scalar(name string) (*column.Column, error) {
	positions, err := t.find([]string{name})
	if err != nil {
		return nil, err
	}
	c := &t.set().All()[positions[0]]
	if c.Kind == column.Vector && c.Width != 1 {
		return nil, t.explain(c.FaultAt(-1, "it holds lists, and one value a row is needed; choose another column"))
	}
	return c, nil
}

func (t *Table) find(names []string) ([]int, error) {
	positions, fault := column.Find(column.Names(t.set().All()), names)
	if fault != nil {
		return nil, t.explain(fault)
	}
	return positions, nil
}

func (t *Table) explain(fault *column.Fault) error { return t.inFile(new(data.ColumnError(*fault))) }

func (t *Table) inFile(err error) error {
	if path := t.set().Path(); path != "" {
		return fmt.Errorf("%s: %w", path, err)
	}
	return err
}
