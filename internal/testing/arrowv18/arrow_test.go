// Package arrowv18 tests the Arrow adapter with arrow-go/v18. It is a module of its own, so that users'
// builds do not require that version: go test -C internal/testing/arrowv18
package arrowv18

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/gpuaccel/gpuaccel/data"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func show(m *data.Matrix, err error) string {
	if err != nil {
		return err.Error()
	}
	return fmt.Sprint(must(data.ToSlice[float64](context.Background(), m)))
}

func TestRecordsAndStreams(t *testing.T) {
	p := arrow.PrimitiveTypes
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "list", Type: arrow.ListOf(p.Float32), Nullable: true},
		{Name: "fixed", Type: arrow.FixedSizeListOf(2, arrow.FixedWidthTypes.Float16)},
		{Name: "int", Type: p.Int16},
		{Name: "bool", Type: arrow.FixedWidthTypes.Boolean},
		{Name: "decimal", Type: &arrow.Decimal64Type{Precision: 9, Scale: 2}},
		{Name: "coded", Type: &arrow.DictionaryType{IndexType: p.Int8, ValueType: p.Float64}},
	}, nil)
	record, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(`[
		{"list": [0, null], "fixed": [0, 0], "int": 0, "bool": false, "decimal": "0", "coded": 0},
		{"list": [1, 2], "fixed": [3, 4], "int": 5, "bool": true, "decimal": "6.25", "coded": 7}]`))
	if err != nil {
		t.Fatal(err)
	}
	sound := record.NewSlice(1, 2)
	stream := must(array.NewRecordReader(schema, []arrow.RecordBatch{sound, sound}))
	for want, got := range map[string]string{
		"[1 2 3 4 5 1 6.25 7]":                  show(data.FromArrow(sound)),
		`row 0, column "list": a value is null`: show(data.FromArrow(record)),
		"[5 1 2 5 1 2]":                         show(data.FromArrowStream(t.Context(), stream, "int", "list")),
	} {
		if !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	stored := record.Column(0).(*array.List).ListValues().(*array.Float32).Float32Values()
	if &must(data.ToSlice[float32](t.Context(), must(data.FromArrow(sound, "list"))))[0] != &stored[2] {
		t.Error("the list was copied")
	}
}
