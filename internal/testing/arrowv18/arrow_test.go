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
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/data"
)

// show prints the elements, or the error.
func show(m *data.Matrix, err error) string {
	var values []float64
	if err == nil {
		values, err = data.ToSlice[float64](context.Background(), m)
	}
	if err != nil {
		return err.Error()
	}
	return fmt.Sprint(values)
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
	require.NoError(t, err)
	sound := record.NewSlice(1, 2)
	stream, err := array.NewRecordReader(schema, []arrow.RecordBatch{sound, sound})
	require.NoError(t, err)
	assert.Equal(t, "[1 2 3 4 5 1 6.25 7]", show(data.FromArrow(sound)))
	assert.Contains(t, show(data.FromArrow(record)), `row 0, column "list": a value is null`)
	assert.Equal(t, "[5 1 2 5 1 2]", show(data.FromArrowStream(t.Context(), stream, "int", "list")))

	stored := record.Column(0).(*array.List).ListValues().(*array.Float32).Float32Values()
	list, err := data.FromArrow(sound, "list")
	require.NoError(t, err)
	values, err := data.ToSlice[float32](t.Context(), list)
	require.NoError(t, err)
	assert.Same(t, &stored[2], &values[0], "the list was copied")
}

func TestRecordsWithASchema(t *testing.T) {
	fixed := arrow.FixedWidthTypes
	for _, c := range []struct {
		kind        arrow.DataType
		value, want string
	}{
		{&arrow.Decimal32Type{Precision: 7, Scale: 2}, `"-6.25"`, "[NaN -6.25] number []"},
		{&arrow.Decimal256Type{Precision: 50, Scale: 2}, `"-6.25"`, "[NaN -6.25] number []"},
		{fixed.Boolean, "true", "[NaN 1] boolean []"},
		{arrow.BinaryTypes.StringView, `"a"`, "[NaN 0] category [a]"},
		{&arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: arrow.BinaryTypes.String}, `"a"`, "[NaN 0] category [a]"},
		{extensions.NewUUIDType(), `"00000000-0000-0000-0000-00000000002a"`, "[NaN 0] category [00000000-0000-0000-0000-00000000002a]"},
		{fixed.Date32, `"1970-01-02"`, "[NaN 86400] time []"},
		{fixed.Date64, `"1969-12-31"`, "[NaN -86400] time []"},
		{&arrow.TimestampType{Unit: arrow.Millisecond, TimeZone: "UTC"}, "1500", "[NaN 1.5] time []"},
		{fixed.Time32s, "60", "[NaN 60] time []"},
		{fixed.Time64us, "500000", "[NaN 0.5] time []"},
		{fixed.Duration_ms, "250", "[NaN 0.25] number []"},
	} {
		values, _, err := array.FromJSON(memory.DefaultAllocator, c.kind, strings.NewReader("[null, null, "+c.value+"]"))
		require.NoError(t, err, "%v", c.kind)
		record := array.NewRecordBatch(arrow.NewSchema([]arrow.Field{{Name: "v", Type: c.kind}}, nil), []arrow.Array{values}, -1)
		m, err := data.FromArrowWithSchema(record.NewSlice(1, 3))
		require.NoError(t, err, "%v", c.kind)
		assert.Equal(t, c.want, fmt.Sprintf("%s %s %s", show(m, err), m.Schema()[0].Kind, m.Schema()[0].Categories), "%v", c.kind)
	}
}
