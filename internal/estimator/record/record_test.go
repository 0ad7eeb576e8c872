package record

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/matrix/schema"
)

func TestValues(t *testing.T) {
	type plan string
	type date time.Time
	number, flag := schema.Field{Kind: schema.Number, Width: 1}, schema.Field{Kind: schema.Boolean, Width: 1}
	marked := schema.Field{Kind: schema.Number, Width: 1, Missing: []string{"", "-999"}}
	vector, day := schema.Field{Kind: schema.Number, Width: 2}, schema.Field{Kind: schema.Time, Width: 1}
	dayFirst := schema.Field{Kind: schema.Time, Width: 1, Format: "dmy"}
	words := schema.Field{Kind: schema.Category, Width: 1, Categories: []string{"a", "NA", "00742", "TRUE", "7", "07", "9007199254740992", "9007199254740993"}}
	markedWords := schema.Field{Kind: schema.Category, Width: 1, Categories: []string{"a"}, Missing: []string{"", "none"}}
	for _, c := range []struct {
		field   schema.Field
		values  []any
		want    string
		problem string
	}{
		{field: number, values: []any{2.0, float32(2), 2, uint8(2), json.Number("2"), " 2 ", new(2), []any{2}, []byte("2"), sql.NullInt32{Int32: 2, Valid: true}, big.NewInt(2)}, want: "[2]"},
		{field: number, values: []any{nil, math.NaN(), "", "NA", "?", (*int)(nil), sql.NullFloat64{}, (*sql.NullFloat64)(nil), []byte(nil)}, want: "[NaN]"},
		{field: number, values: []any{math.Inf(1), 1e300, json.Number("1e999")}, problem: "too large"},
		{field: number, values: []any{record{}, time.Now(), struct{}{}}, problem: "but must be a number"},
		{field: number, values: []any{"1,234"}, problem: "decimal comma"},
		{field: marked, values: []any{-999, "-999.0"}, want: "[NaN]"},
		{field: flag, values: []any{true, 1, "TRUE"}, want: "[1]"},
		{field: flag, values: []any{2, "maybe"}, problem: "not true or false"},
		{field: vector, values: []any{[]any{1, "2"}, []float32{1, 2}, [2]int{1, 2}, []byte{1, 2}}, want: "[1 2]"},
		{field: vector, values: []any{nil, []any{nil, nil}, []float32(nil)}, want: "[NaN NaN]"},
		{field: vector, values: []any{[]float64{1}, []any{1, 2, 3}}, problem: "the model takes 2"},
		{field: vector, values: []any{1, "1,2"}, problem: "a list of 2 numbers"},
		{field: vector, values: []any{[]any{1, "x"}, []any{1, []any{2}}}, problem: "element 1"},
		{field: dayFirst, values: []any{"02/01/1970", "1970-01-02", "1970-01-02T01:00:00+01:00", time.Unix(86400, 0), new(time.Unix(86400, 0)), date(time.Unix(86400, 0))}, want: "[86400]"},
		{field: day, values: []any{time.Time{}, "NaT"}, want: "[NaN]"},
		{field: day, values: []any{"02/01/1970"}, problem: "unknown order"},
		{field: day, values: []any{86400, true}, problem: "must be a date or time"},
		{field: words, values: []any{"a", " a ", plan("a"), []byte("a"), sql.Null[plan]{V: "a", Valid: true}}, want: "[0]"},
		{field: words, values: []any{"NA"}, want: "[1]"},
		{field: words, values: []any{"00742", 742, json.Number("742.0")}, want: "[2]"},
		{field: words, values: []any{true}, want: "[3]"},
		{field: words, values: []any{json.Number("9007199254740993"), int64(9007199254740993)}, want: "[7]"},
		{field: words, values: []any{"b", "A", 5, false}, want: "[8]"},
		{field: words, values: []any{nil, "", "?", math.NaN()}, want: "[NaN]"},
		{field: words, values: []any{7}, problem: `"7" or "07"`},
		{field: words, values: []any{[]any{"a"}, record{}, time.Now()}, problem: "must be a category"},
		{field: markedWords, values: []any{"none"}, want: "[NaN]"},
		{field: markedWords, values: []any{"NA"}, want: "[1]"},
	} {
		c.field.Name = "key"
		r, err := NewReader(&schema.Schema{Fields: []schema.Field{c.field}}, nil)
		require.NoError(t, err)
		for _, value := range c.values {
			row, _, err := r.Read(record{"key": value})
			if c.problem == "" {
				assert.NoError(t, err, "%#v", value)
				assert.Equal(t, c.want, fmt.Sprint(row), "%#v as a %s", value, c.field.Kind)
			} else if bad := new(*data.ColumnError); assert.ErrorAs(t, err, bad, "%#v as a %s", value, c.field.Kind) {
				assert.Equal(t, "key", (*bad).Column)
				assert.Contains(t, (*bad).Problem, c.problem)
			}
		}
	}
}

type record = map[string]any

func TestRepeatedNamesAreRefused(t *testing.T) {
	_, err := NewReader(schema.OfNumbers([]string{"a", "a"}), nil)
	assert.ErrorContains(t, err, "two columns of that name")
}
