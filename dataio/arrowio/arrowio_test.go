package arrowio_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/dataio"
	"github.com/gpuaccel/gpuaccel/dataio/arrowio"
)

// The tests of data.FromArrow are here, so that no test program of the library links Arrow.

var (
	f32, f64 = arrow.PrimitiveTypes.Float32, arrow.PrimitiveTypes.Float64
	lists    = []arrow.DataType{arrow.ListOf(f32), arrow.LargeListOf(f32), arrow.FixedSizeListOf(2, f32), arrow.ListViewOf(f32)}
)

func recordOf(t *testing.T, mem memory.Allocator, kind arrow.DataType, json string) arrow.Record {
	t.Helper()
	values, _, err := array.FromJSON(mem, kind, strings.NewReader(json))
	require.NoError(t, err, "%s as %v", json, kind)
	defer values.Release()
	return array.NewRecord(arrow.NewSchema([]arrow.Field{{Name: "v", Type: kind}}, nil), []arrow.Array{values}, -1)
}

// show prints the number of rows, whether they are float32, and the elements; or the error.
func show(m *data.Matrix, err error) string {
	var values []float64
	if err == nil {
		values, err = data.ToSlice[float64](context.Background(), m)
	}
	if err != nil {
		return err.Error()
	}
	rows, _ := m.Dims()
	return fmt.Sprint(rows, m.IsFloat32(), values)
}

func TestASlicedListIsNotCopied(t *testing.T) {
	for _, kind := range lists {
		record := recordOf(t, memory.DefaultAllocator, kind, "[null, [null, 1], [2, 3], [4, 5], [6, null]]").NewSlice(2, 4)
		m, err := data.FromArrow(record)
		require.Equal(t, "2 true [2 3 4 5]", show(m, err), "%v", kind)
		values, err := data.ToSlice[float32](t.Context(), m)
		require.NoError(t, err)
		start, _ := record.Column(0).(array.ListLike).ValueOffsets(0)
		stored := record.Column(0).(array.ListLike).ListValues().(*array.Float32).Float32Values()
		assert.Same(t, &stored[start], &values[0], "%v was copied", kind)
	}
}

func TestSlicedColumnsOfEveryType(t *testing.T) {
	p := arrow.PrimitiveTypes
	for _, kind := range []arrow.DataType{
		p.Int8, p.Int16, p.Int32, p.Int64, p.Uint8, p.Uint16, p.Uint32, p.Uint64, f32, f64, arrow.FixedWidthTypes.Float16,
		&arrow.Decimal128Type{Precision: 9, Scale: 2}, &arrow.DictionaryType{IndexType: p.Int8, ValueType: f64},
	} {
		want := fmt.Sprint(2, kind.ID() == arrow.FLOAT32 || kind.ID() == arrow.FLOAT16, []int{7, 100})
		record := recordOf(t, memory.DefaultAllocator, kind, "[null, 7, 100, 1]").NewSlice(1, 3)
		assert.Equal(t, want, show(data.FromArrow(record)), "%v", kind)
	}
}

func TestFaultsNameColumnAndRow(t *testing.T) {
	for _, c := range []struct {
		kind arrow.DataType
		json string
		row  int
	}{
		{f64, "[0, 1, null]", 1},
		{lists[0], "[[9], [1, 2], [3, 4], [5]]", 2},
		{lists[1], "[[9], [1, 2], null]", 1},
		{lists[2], "[[9, 9], [1, 2], [3, null]]", 1},
		{lists[0], "[[9], [], []]", 0},
		{arrow.BinaryTypes.String, `["a", "b"]`, -1},
		{arrow.FixedWidthTypes.Date32, "[1, 2]", -1},
	} {
		record := recordOf(t, memory.DefaultAllocator, c.kind, c.json)
		_, err := data.FromArrow(record.NewSlice(1, record.NumRows()))
		var fault *data.ColumnError
		require.ErrorAs(t, err, &fault, c.json)
		assert.Equal(t, "v", fault.Column, c.json)
		assert.Equal(t, c.row, fault.Row, c.json)
	}
	for _, empty := range []arrow.Record{nil, recordOf(t, memory.DefaultAllocator, f64, "[]")} {
		_, err := data.FromArrow(empty)
		assert.ErrorIs(t, err, data.ErrEmpty, "%v", empty)
	}
}

func TestStreams(t *testing.T) {
	for want, batches := range map[string][]string{
		"3 true [1 2 3 4 5 6]":               {"[[1, 2]]", "[]", "[[3, 4], [5, 6]]"},
		`row 2, column "v": a value is null`: {"[[1, 2]]", "[[3, 4], null]"},
		`row 1, column "v": the list has 1`:  {"[[1, 2]]", "[[3], [4, 5]]"},
		"no rows":                            {"[]"},
	} {
		mem := memory.NewCheckedAllocator(memory.DefaultAllocator)
		var records []arrow.Record
		for _, json := range batches {
			records = append(records, recordOf(t, mem, lists[0], json))
		}
		stream, err := array.NewRecordReader(records[0].Schema(), records)
		require.NoError(t, err)
		assert.Contains(t, show(data.FromArrowStream(t.Context(), stream)), want)
		for _, record := range records {
			record.Release()
		}
		stream.Release()
		mem.AssertSize(t, 0)
	}
}

func TestResultsComeOutAsArrow(t *testing.T) {
	x, err := data.FromSlice(2, 2, []float32{1, 2, 3, 4})
	require.NoError(t, err)
	results, err := dataio.NewTable(
		dataio.VectorColumn("Map", x),
		dataio.FloatColumn("score", []float64{0.5, 1.5}),
		dataio.LabelColumn("cluster", dataio.Labels{Values: []int{-1, 3}}),
		dataio.LabelColumn("class", dataio.Labels{Values: []int{1, 0}, Names: []string{"cat", "dog"}}),
	)
	require.NoError(t, err)
	record, err := arrowio.ToRecord(results)
	require.NoError(t, err)
	assert.Equal(t, `[[[1 2] [3 4]] [0.5 1.5] [-1 3] ["dog" "cat"]]`, fmt.Sprint(record.Columns()))
	assert.Equal(t, "2 false [-1 1 2 3 3 4]", show(data.FromArrow(record, "cluster", " map")))

	table, err := arrowio.FromRecord(record)
	require.NoError(t, err)
	labels, err := table.Labels("class")
	require.NoError(t, err)
	assert.Equal(t, dataio.Labels{Values: []int{1, 0}, Names: []string{"cat", "dog"}}, labels)
}

func TestStreamsWithASchema(t *testing.T) {
	mem := memory.NewCheckedAllocator(memory.DefaultAllocator)
	coded := &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: arrow.BinaryTypes.String}
	records := []arrow.Record{recordOf(t, mem, coded, `["b", null]`), recordOf(t, mem, coded, `["a", "b"]`)}
	stream, err := array.NewRecordReader(records[0].Schema(), records)
	require.NoError(t, err)
	m, err := data.FromArrowStreamWithSchema(t.Context(), stream)
	require.Equal(t, "4 false [1 NaN 0 1]", show(m, err))
	for _, record := range records {
		clear(record.Column(0).(*array.Dictionary).Dictionary().(*array.String).ValueBytes())
		record.Release()
	}
	stream.Release()
	mem.AssertSize(t, 0)
	assert.Equal(t, []data.Field{{Name: "v", Kind: data.Category, Width: 1, Categories: []string{"a", "b"}}}, m.Schema())
}

func TestSlicesWithASchema(t *testing.T) {
	for _, c := range []struct {
		kind       arrow.DataType
		json, want string
	}{
		{arrow.FixedWidthTypes.Boolean, "[false, null, true]", "2 false [NaN 1] boolean"},
		{arrow.FixedWidthTypes.Date32, "[0, null, -1]", "2 false [NaN -86400] time"},
		{arrow.FixedWidthTypes.Timestamp_ms, "[0, null, 1500]", "2 false [NaN 1.5] time"},
		{arrow.BinaryTypes.LargeString, `["a", null, "b"]`, "2 false [NaN 0] category"},
		{lists[2], "[[9, 9], null, [1, null]]", "2 true [NaN NaN 1 NaN] number"},
		{lists[3], "[[9], null, [1, 2]]", "2 true [NaN NaN 1 2] number"},
	} {
		m, err := data.FromArrowWithSchema(recordOf(t, memory.DefaultAllocator, c.kind, c.json).NewSlice(1, 3))
		require.NoError(t, err, "%v", c.kind)
		assert.Equal(t, c.want, fmt.Sprint(show(m, err), " ", m.Schema()[0].Kind), "%v", c.kind)
	}
}
