package arrowio_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/dataio"
	"github.com/gpuaccel/gpuaccel/dataio/arrowio"
)

// The tests of data.FromArrow are here, so that no test program of the library links Arrow.

var (
	f32, f64 = arrow.PrimitiveTypes.Float32, arrow.PrimitiveTypes.Float64
	lists    = []arrow.DataType{arrow.ListOf(f32), arrow.LargeListOf(f32), arrow.FixedSizeListOf(2, f32), arrow.ListViewOf(f32)}
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func recordOf(mem memory.Allocator, kind arrow.DataType, json string) arrow.Record {
	values, _, err := array.FromJSON(mem, kind, strings.NewReader(json))
	if err != nil {
		panic(err)
	}
	defer values.Release()
	return array.NewRecord(arrow.NewSchema([]arrow.Field{{Name: "v", Type: kind}}, nil), []arrow.Array{values}, -1)
}

func show(m *data.Matrix, err error) string {
	if err != nil {
		return err.Error()
	}
	rows, _ := m.Dims()
	return fmt.Sprint(rows, m.IsFloat32(), must(data.ToSlice[float64](context.Background(), m)))
}

func TestASlicedListIsNotCopied(t *testing.T) {
	for _, kind := range lists {
		record := recordOf(memory.DefaultAllocator, kind, "[null, [null, 1], [2, 3], [4, 5], [6, null]]").NewSlice(2, 4)
		m := must(data.FromArrow(record))
		start, _ := record.Column(0).(array.ListLike).ValueOffsets(0)
		stored := record.Column(0).(array.ListLike).ListValues().(*array.Float32).Float32Values()
		if got := show(m, nil); got != "2 true [2 3 4 5]" || &must(data.ToSlice[float32](t.Context(), m))[0] != &stored[start] {
			t.Errorf("%v: got %s, or a copy", kind, got)
		}
	}
}

func TestSlicedColumnsOfEveryType(t *testing.T) {
	p := arrow.PrimitiveTypes
	for _, kind := range []arrow.DataType{
		p.Int8, p.Int16, p.Int32, p.Int64, p.Uint8, p.Uint16, p.Uint32, p.Uint64, f32, f64, arrow.FixedWidthTypes.Float16,
		&arrow.Decimal128Type{Precision: 9, Scale: 2}, &arrow.DictionaryType{IndexType: p.Int8, ValueType: f64},
	} {
		want := fmt.Sprint(2, kind.ID() == arrow.FLOAT32 || kind.ID() == arrow.FLOAT16, []int{7, 100})
		if got := show(data.FromArrow(recordOf(memory.DefaultAllocator, kind, "[null, 7, 100, 1]").NewSlice(1, 3))); got != want {
			t.Errorf("%v: got %s, want %s", kind, got, want)
		}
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
		record := recordOf(memory.DefaultAllocator, c.kind, c.json)
		_, err := data.FromArrow(record.NewSlice(1, record.NumRows()))
		if fault, ok := errors.AsType[*data.ColumnError](err); !ok || fault.Column != "v" || fault.Row != c.row {
			t.Errorf("%s: got %v, want row %d", c.json, err, c.row)
		}
	}
	for _, empty := range []arrow.Record{nil, recordOf(memory.DefaultAllocator, f64, "[]")} {
		if _, err := data.FromArrow(empty); !errors.Is(err, data.ErrEmpty) {
			t.Errorf("got %v", err)
		}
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
			records = append(records, recordOf(mem, lists[0], json))
		}
		stream := must(array.NewRecordReader(records[0].Schema(), records))
		if got := show(data.FromArrowStream(t.Context(), stream)); !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
		for _, record := range records {
			record.Release()
		}
		stream.Release()
		mem.AssertSize(t, 0)
	}
}

func TestResultsComeOutAsArrow(t *testing.T) {
	record := must(arrowio.ToRecord(must(dataio.NewTable(
		dataio.VectorColumn("Map", must(data.FromSlice(2, 2, []float32{1, 2, 3, 4}))),
		dataio.FloatColumn("score", []float64{0.5, 1.5}),
		dataio.LabelColumn("cluster", dataio.Labels{Values: []int{-1, 3}}),
		dataio.LabelColumn("class", dataio.Labels{Values: []int{1, 0}, Names: []string{"cat", "dog"}}),
	))))
	if got := fmt.Sprint(record.Columns()); got != `[[[1 2] [3 4]] [0.5 1.5] [-1 3] ["dog" "cat"]]` {
		t.Errorf("got %s", got)
	}
	if got := show(data.FromArrow(record, "cluster", " map")); got != "2 false [-1 1 2 3 3 4]" {
		t.Errorf("selected %s", got)
	}
	if got := fmt.Sprint(must(arrowio.FromRecord(record)).Labels("class")); got != "{[1 0] [cat dog]} <nil>" {
		t.Errorf("labels %s", got)
	}
}
