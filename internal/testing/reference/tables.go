package reference

import (
	"context"
	"encoding/json"
	"math"
	"reflect"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/schema"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
)

// TableCase is what scikit-learn made of a table, as testdata/generate/tables.py writes it.
type TableCase struct {
	Name, Estimator string
	Params          json.RawMessage
	X               Table
	XTest           Table `json:"X_test"`
	Labels          []int
	Targets         []float64
	SampleWeight    []float64 `json:"sample_weight"`

	Error        bool  // the fit, or else the query, must be refused
	FitTransform Table `json:"fit_transform"`
	Transform    Table // of XTest
	Attributes   map[string]any
}

// Table is columns, whose cells are numbers, strings, or nil where they are missing.
type Table []struct {
	Name   string
	Kind   schema.Kind
	Values []any
}

// RunTables calls test with each case in a file, on each back end.
func RunTables(t *testing.T, file string, test func(context.Context, *testing.T, TableCase)) {
	for _, c := range load[TableCase](t, file) {
		t.Run(c.Name, func(t *testing.T) {
			gputest.EachBackend(t, func(ctx context.Context, t *testing.T) { test(ctx, t, c) })
		})
	}
}

// Decode reads the case's parameters into a struct, which must have a field for each.
func (c TableCase) Decode(t *testing.T, params any) { Case{Params: c.Params}.Decode(t, params) }

// Options returns the case's weights and target, for a fit.
func (c TableCase) Options() []data.FitOption {
	options := []data.FitOption{data.WithWeights(c.SampleWeight)}
	switch {
	case c.Labels != nil:
		return append(options, data.WithTarget(c.Labels))
	case c.Targets != nil:
		return append(options, data.WithTarget(c.Targets))
	}
	return options
}

// Matrix returns the table with its schema. Categories are numbered as they appear, so two tables' codes differ.
func (table Table) Matrix(t *testing.T) *data.Matrix {
	rows, cols := len(table[0].Values), len(table)
	values, fields := slices.Repeat([]float64{math.NaN()}, rows*cols), make([]schema.Field, cols)
	for col, column := range table {
		field := schema.Field{Name: column.Name, Kind: column.Kind, Width: 1}
		for row, cell := range column.Values {
			switch cell := cell.(type) {
			case float64:
				values[row*cols+col] = cell
			case string:
				if !slices.Contains(field.Categories, cell) {
					field.Categories = append(field.Categories, cell)
				}
				values[row*cols+col] = float64(slices.Index(field.Categories, cell))
			}
		}
		fields[col] = field
	}
	x, err := data.FromSlice(rows, cols, values)
	require.NoError(t, err)
	return matrix.WithSchema(x, &schema.Schema{Fields: fields})
}

// Check ends the test unless got has the table's names, text and missing cells, and its numbers up to round-off.
func (table Table) Check(t *testing.T, got *data.Matrix) {
	t.Helper()
	rows, cols := got.Dims()
	require.Len(t, table, cols, "columns, of which the result has %v", matrix.SchemaOf(got).Names())
	for col, field := range matrix.SchemaOf(got).Columns(cols) {
		require.Equal(t, table[col].Name, field.Name, "the name of column %d", col)
		cells := make([]any, rows)
		for row := range cells {
			if v := got.At(row, col); field.Kind == schema.Category && !math.IsNaN(v) {
				cells[row] = field.Categories[int(v)]
			} else {
				cells[row] = v
			}
		}
		CheckCells(t, table[col].Values, cells, field.Name)
	}
}

// CheckCells compares got, which is numbers, strings or slices of them, with decoded JSON. NaN matches only null.
func CheckCells(t *testing.T, want, got any, what string) {
	t.Helper()
	wantCells, gotCells := cellsOf(want), cellsOf(got)
	require.Len(t, gotCells, len(wantCells), what)
	for i, cell := range wantCells {
		w, wantsNumber := cell.(float64)
		if g, isNumber := gotCells[i].(float64); wantsNumber && isNumber {
			approx.Equal(t, w, g, approx.Tolerance{Abs: 1e-11, Rel: 1e-11}, "%s, value %d", what, i)
		} else {
			require.Equal(t, cell, gotCells[i], "%s, value %d", what, i)
		}
	}
}

// cellsOf flattens a value. Its numbers become float64, or nil for NaN.
func cellsOf(value any) (cells []any) {
	switch v := reflect.ValueOf(value); {
	case v.Kind() == reflect.Slice:
		for _, element := range v.Seq2() {
			cells = append(cells, cellsOf(element.Interface())...)
		}
		return cells
	case v.CanInt():
		return []any{float64(v.Int())}
	case v.CanFloat() && math.IsNaN(v.Float()):
		return []any{nil}
	}
	return []any{value}
}
