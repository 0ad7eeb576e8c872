package data

import (
	"fmt"
	"slices"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/column"
	"github.com/gpuaccel/gpuaccel/internal/matrix/schema"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// NamedColumn is a column for [FromColumns]. [Column] makes one.
type NamedColumn struct{ cells column.Column }

// Column names a slice of values. Strings are categories, without their surrounding spaces.
// NaN, an empty string and the zero time are missing values.
func Column[T float32 | float64 | int | int32 | int64 | bool | string | time.Time](name string, values []T) NamedColumn {
	c := column.Column{Name: name, Rows: len(values)}
	switch values := any(values).(type) {
	case []float32:
		column.Store(&c, values)
	case []float64:
		column.Store(&c, values)
	case []int64:
		column.Store(&c, values)
	case []int:
		column.Store(&c, converted(values, func(v int) int64 { return int64(v) }))
	case []int32:
		column.Store(&c, converted(values, func(v int32) int64 { return int64(v) }))
	case []bool:
		column.Store(&c, converted(values, func(v bool) float64 {
			if v {
				return 1
			}
			return 0
		}))
		c.Type = column.Boolean
	case []string:
		c.StoreText(column.Encode(len(values), func(row int) string { return values[row] }))
		c.Hint.Kind = schema.Category
	case []time.Time:
		c.StoreTimes(converted(values, time.Time.UnixMicro), column.Timestamp, time.Microsecond, "time.Time")
		c.SetNulls(converted(values, time.Time.IsZero))
	}
	return NamedColumn{c}
}

func converted[S, T any](values []S, convert func(S) T) []T {
	result := hostmemory.Make[T](len(values))
	for i, v := range values {
		result[i] = convert(v)
	}
	return result
}

// FromColumns sets columns of equal length side by side, as a matrix with a schema. It is float32 if they all are.
// A single column of floats is not copied.
func FromColumns(columns ...NamedColumn) (_ *Matrix, err error) {
	defer hostmemory.Guard().Recover(&err)
	m, err := gatherNamed(converted(columns, func(c NamedColumn) column.Column { return c.cells }))
	if err != nil {
		return nil, fmt.Errorf("FromColumns: %w", err)
	}
	return m, nil
}

func gatherNamed(columns []column.Column) (*Matrix, error) {
	if len(columns) == 0 {
		return nil, fmt.Errorf("%w: it has no columns", ErrEmpty)
	}
	if err := checkNames(column.Names(columns)); err != nil {
		return nil, err
	}
	for _, c := range columns {
		if c.Rows != columns[0].Rows {
			return nil, &ShapeError{What: fmt.Sprintf("length of column %q", c.Name), Got: c.Rows, Want: columns[0].Rows}
		}
	}
	if err := checkDims(columns[0].Rows, len(columns)); err != nil {
		return nil, err
	}
	host, s, fault := column.GatherWithSchema(columns, false)
	if fault != nil {
		return nil, (*ColumnError)(fault)
	}
	return matrix.WithSchema(matrix.Wrap[Matrix](matrix.OnHost(host)), s), nil
}

// NameColumns returns x with a name for each column, and so with a schema. If it has one, its fields are renamed and keep
// their kinds. The rows are shared as [FromMatrix] shares them, so closing either matrix closes both.
func NameColumns(x mat.Matrix, names ...string) (_ *Matrix, err error) {
	defer hostmemory.Guard().Recover(&err)
	m, err := FromMatrix(x)
	if err == nil {
		err = checkNames(names)
	}
	if err != nil {
		return nil, fmt.Errorf("NameColumns: %w", err)
	}
	fields := slices.Clone(matrix.SchemaOf(m).All())
	if _, cols := m.Dims(); fields == nil || len(names) != len(fields) {
		fields = matrix.SchemaOf(m).Columns(cols)
	}
	if len(names) != len(fields) {
		return nil, fmt.Errorf("NameColumns: %w", &ShapeError{What: "number of names", Got: len(names), Want: len(fields)})
	}
	for i, name := range names {
		fields[i].Name = name
	}
	return matrix.WithSchema(m, &schema.Schema{Fields: fields}), nil
}

func checkNames(names []string) error {
	taken := map[string]bool{"": true}
	for _, name := range names {
		if taken[name] {
			return &ColumnError{Column: name, Row: -1, Problem: "each column needs a name of its own"}
		}
		taken[name] = true
	}
	return nil
}
