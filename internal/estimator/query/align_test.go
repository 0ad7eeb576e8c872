package query

import (
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/schema"
)

type fields = []schema.Field

func field(name string, kind schema.Kind, categories ...string) schema.Field {
	return schema.Field{Name: name, Kind: kind, Width: 1, Categories: categories}
}

func number(name string) schema.Field { return field(name, schema.Number) }

func vector(name string, width int) schema.Field {
	return schema.Field{Name: name, Kind: schema.Number, Width: width}
}

func table(t *testing.T, given *schema.Schema, values ...float64) *data.Matrix {
	x, err := data.FromSlice(len(values)/given.Cols(), given.Cols(), values)
	require.NoError(t, err)
	return matrix.WithSchema(x, given)
}

func fittedTo(wanted *schema.Schema) Input {
	return Input{Cols: wanted.Cols(), Names: &schema.Names{Columns: wanted.Names(), Schema: wanted}}
}

func TestAlign(t *testing.T) {
	nan, city := math.NaN(), field("city", schema.Category, "Oslo", "Rome")
	id := schema.Field{Name: "id", Kind: schema.Category, Width: 1, Unused: true}
	for _, c := range []struct {
		name          string
		fit, given    fields
		values        []float64
		want, problem string
		categories    []string // of the first field of the result
		shared        bool
	}{
		{name: "order, case and extras", fit: fields{number("a"), number("b")}, given: fields{city, number(" B"), number("a")}, values: []float64{0, 1, 2}, want: "[2 1]"},
		{name: "repeated names in order", fit: fields{number("a"), number("a")}, given: fields{number("a"), field("a", schema.Boolean)}, values: []float64{3, 1}, want: "[3 1]", shared: true},
		{name: "a vector that CSV split", fit: fields{vector("v", 2)}, given: fields{number("v_1"), number("v_0")}, values: []float64{1, 2}, want: "[2 1]"},
		{name: "an unused field", fit: fields{id, number("a")}, given: fields{number("a")}, values: []float64{5}, want: "[NaN 5]"},
		{
			name: "categories by text", fit: fields{city}, given: fields{field("city", schema.Category, "Bonn", "Rome")}, values: []float64{1, 0, nan},
			want: "[1 2 NaN]", categories: []string{"Oslo", "Rome", "Bonn"},
		},
		{
			name: "a longer dictionary", fit: fields{city}, given: fields{field("city", schema.Category, "Oslo", "Rome", "Bonn")}, values: []float64{2},
			want: "[2]", categories: []string{"Oslo", "Rome", "Bonn"}, shared: true,
		},
		{
			name: "categories that look like numbers", fit: fields{field("zip", schema.Category, "A1", "00742")}, given: fields{number("zip")}, values: []float64{742, 9, nan},
			want: "[1 2 NaN]", categories: []string{"A1", "00742", "9"},
		},
		{
			name: "categories that look like booleans", fit: fields{field("ok", schema.Category, "TRUE", "maybe")}, given: fields{field("ok", schema.Boolean)}, values: []float64{1, 0},
			want: "[0 2]", categories: []string{"TRUE", "maybe", "false"},
		},
		{name: "no values, so no kind", fit: fields{field("day", schema.Time)}, given: fields{number("day")}, values: []float64{nan}, want: "[NaN]", shared: true},

		{name: "a lacking column", fit: fields{number("a"), number("b")}, given: fields{number("a"), number("c")}, values: []float64{1, 2}, problem: `column "b": the model was fitted to it`},
		{name: "one column for two", fit: fields{number("a"), number("A")}, given: fields{number("a"), number("c")}, values: []float64{1, 2}, problem: "matches both"},
		{name: "a longer vector", fit: fields{vector("v", 2)}, given: fields{vector("v", 3)}, values: []float64{1, 2, 3}, problem: `width of column "v" is 3`},
		{name: "codes for numbers", fit: fields{number("city")}, given: fields{city}, values: []float64{1}, problem: "it is a category, and in the fit it was a number"},
		{name: "two spellings of a number", fit: fields{field("n", schema.Category, "7", "007")}, given: fields{number("n")}, values: []float64{7}, problem: `"7" or "007"`},
	} {
		t.Run(c.name, func(t *testing.T) {
			x, takes := table(t, &schema.Schema{Fields: c.given}, c.values...), fittedTo(&schema.Schema{Fields: c.fit})
			before := fmt.Sprint(takes.Schema())
			aligned, err := takes.Align(t.Context(), x)
			assert.Equal(t, before, fmt.Sprint(takes.Schema()), "the model's schema")
			if c.problem != "" {
				require.ErrorIs(t, err, data.ErrInvalidInput)
				require.ErrorContains(t, err, c.problem)
				return
			}
			require.NoError(t, err)
			values, err := data.ToSlice[float64](t.Context(), aligned)
			require.NoError(t, err)
			assert.Equal(t, c.want, fmt.Sprint(values))
			assert.Equal(t, c.categories, aligned.Schema()[0].Categories)
			assert.Equal(t, c.shared, matrix.Of(aligned) == matrix.Of(x), "whether the rows are shared")

			again, err := takes.Align(t.Context(), aligned)
			require.NoError(t, err)
			assert.Same(t, matrix.Of(aligned), matrix.Of(again), "a pipeline aligns its input before its first step does")
		})
	}
}

func TestAlignWithoutNamesGoesByPosition(t *testing.T) {
	headerless := &schema.Schema{Fields: fields{field("0", schema.Category, "Rome"), number("1")}, Unnamed: true}
	aligned, err := fittedTo(&schema.Schema{Fields: fields{field("city", schema.Category, "Oslo", "Rome"), number("a")}}).Align(t.Context(), table(t, headerless, 0, 5))
	require.NoError(t, err)
	assert.Equal(t, []float64{1, 5}, []float64{aligned.At(0, 0), aligned.At(0, 1)})

	_, err = Input{Cols: 2}.Align(t.Context(), table(t, headerless, 0, 5))
	assert.ErrorContains(t, err, "it holds categories")
}

func TestAlignToNamesWithNoWidths(t *testing.T) {
	takes := Input{Cols: 3, Names: &schema.Names{Columns: []string{"v", "a"}}}
	aligned, err := takes.Align(t.Context(), table(t, &schema.Schema{Fields: fields{number("a"), vector("v", 2)}}, 1, 2, 3))
	require.NoError(t, err)
	assert.Equal(t, []float64{2, 3, 1}, []float64{aligned.At(0, 0), aligned.At(0, 1), aligned.At(0, 2)})

	_, err = takes.Align(t.Context(), table(t, &schema.Schema{Fields: fields{number("a"), vector("v", 3)}}, 1, 2, 3, 4))
	assert.ErrorIs(t, err, data.ErrInvalidInput)
}

func TestAMissingValueIsNamedAndStillAValueError(t *testing.T) {
	x := table(t, &schema.Schema{Fields: fields{vector("v", 2)}}, 1, 2)
	err := Explain(&data.ValueError{Input: "X", Row: 4, Col: 1, Value: math.NaN()}, x)
	assert.ErrorContains(t, err, `row 4, column "v_1": a value is missing; put a TableVectorizer`)
	assert.ErrorAs(t, err, new(*data.ValueError))
	assert.ErrorAs(t, err, new(*data.ColumnError))
}
