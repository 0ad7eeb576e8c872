package data_test

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
)

func TestFromColumns(t *testing.T) {
	x, err := data.FromColumns(
		data.Column("v", []float32{1.5, float32(math.NaN()), 3}), data.Column("n", []int{1, 2, 3}), data.Column("ok", []bool{true, false, true}),
		data.Column("city", []string{"NA ", "", "2026-01-01"}), data.Column("at", []time.Time{time.Unix(60, 5e8).In(time.FixedZone("", 3600)), {}, time.Unix(-1, 0)}),
	)
	require.NoError(t, err)
	assert.Equal(t, "[1.5 1 1 1 60.5 NaN 2 0 NaN NaN 3 3 1 0 -1] <nil>", fmt.Sprint(data.ToSlice[float64](t.Context(), x)))
	assert.Equal(t, []data.Field{
		{Name: "v", Kind: data.Number, Width: 1}, {Name: "n", Kind: data.Number, Width: 1}, {Name: "ok", Kind: data.Boolean, Width: 1},
		{Name: "city", Kind: data.Category, Width: 1, Categories: []string{"2026-01-01", "NA"}}, {Name: "at", Kind: data.Time, Width: 1},
	}, x.Schema())

	one := data.Column("a", []float32{1})
	for i, columns := range [][]data.NamedColumn{
		nil, {{}}, {one, one}, {one, data.Column("b", []int{1, 2})}, {data.Column[string]("a", nil)}, {data.Column("", []int{1})},
	} {
		_, err := data.FromColumns(columns...)
		assert.ErrorIs(t, err, data.ErrInvalidInput, "case %d", i)
	}
}

func TestWithNames(t *testing.T) {
	plain := mat.NewDense(1, 2, []float64{1, 2})
	x, err := data.NameColumns(plain, "a", "b")
	require.NoError(t, err)
	assert.True(t, mat.Equal(plain, x))
	assert.Equal(t, []data.Field{{Name: "a", Kind: data.Number, Width: 1}, {Name: "b", Kind: data.Number, Width: 1}}, x.Schema())

	cities, err := data.FromColumns(data.Column("city", []string{"Lima"}))
	require.NoError(t, err)
	towns, err := data.NameColumns(cities, "town")
	require.NoError(t, err)
	assert.Equal(t, []data.Field{{Name: "town", Kind: data.Category, Width: 1, Categories: []string{"Lima"}}}, towns.Schema())
	assert.Equal(t, "city", cities.Schema()[0].Name)

	for _, names := range [][]string{nil, {"a"}, {"a", "a"}, {"a", ""}} {
		_, err := data.NameColumns(plain, names...)
		assert.ErrorIs(t, err, data.ErrInvalidInput, "%q", names)
	}
}
