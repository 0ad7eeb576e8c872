package estimators_test

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/testing/recalltest"
)

// variantInput is a form of rows. Stored answers are of asked, which therefore must never change.
type variantInput struct{ train, asked mat.Matrix }

const variantRows = 18

// variantInputs returns each form of rows by name. Every third row is of one class.
func variantInputs(t *testing.T) map[string]variantInput {
	made := func(x *data.Matrix, err error) *data.Matrix {
		require.NoError(t, err)
		return x
	}
	in := func(form func(first, n int) *data.Matrix) variantInput {
		return variantInput{form(0, variantRows), form(20, 3)}
	}
	cell := func(row, col int) float64 { // exact in float32, never negative, and often zero
		if col == row%3 {
			return 2 + float64(row*7%23)/16
		}
		return max(0, float64((row*row+5*col)%13-3)/8)
	}
	size := func(i int) float64 { return []float64{cell(i, 0), math.NaN()}[i%7/6] }
	dense := func(first, n int) *data.Matrix {
		return made(data.FromSlice(n, 3, series(3*first, 3*n, func(i int) float64 { return cell(i/3, i%3) })))
	}
	sentences := []string{"The red fish swims home in cold water", "Two blue birds sing at the café", "One old dog sleeps by the fire"}
	document := func(i int) string { return sentences[i%3] + " " + strings.Repeat(string(rune('a'+i)), 3) }
	table := func(first, n int) *data.Matrix {
		return made(data.FromColumns(
			data.Column("size", series(first, n, size)),
			data.Column("city", series(first, n, func(i int) string { return []string{"Oslo", "Lima", "Köln", "Oslo", "Lima", "Pune", ""}[i%7] })),
			data.Column("member", series(first, n, func(i int) bool { return i%3 == 0 })),
		))
	}
	gaps := func(first, n int) *data.Matrix { // and a column that varies only by rounding
		return made(data.FromColumns(
			data.Column("size", series(first, n, size)), data.Column("one", series(first, n, func(i int) float64 { return 1 + float64(i%2)*0x1p-52 })),
		))
	}
	return map[string]variantInput{
		"dense":     in(dense),
		"float32":   in(func(first, n int) *data.Matrix { return toFloat32(t, dense(first, n)) }),
		"sparse":    in(func(first, n int) *data.Matrix { return toSparse[float64](t, dense(first, n)) }),
		"sparse32":  in(func(first, n int) *data.Matrix { return toSparse[float32](t, dense(first, n)) }),
		"short":     {dense(0, 2), dense(20, 3)},
		"gaps":      {gaps(0, variantRows), gaps(21, 3)},
		"table":     in(table),
		"documents": in(func(first, n int) *data.Matrix { return made(data.FromDocuments(series(first, n, document))) }),
		"mixed": in(func(first, n int) *data.Matrix {
			return made(data.FromColumns(
				data.Column("size", series(first, n, size)),
				data.Column("city", series(first, n, func(i int) string { return []string{"Oslo", "Lima", "Köln", "Pune"}[i%4] })),
				data.Column("plan", series(first, n, func(i int) string { return []string{"free", "paid"}[i%2] })),
				data.Column("seen", series(first, n, func(i int) time.Time { return time.Unix(int64(i*i)*1_000_000, 0).UTC() })),
				data.TextColumn("note", series(first, n, document)),
			))
		}),
		"embeddings": {
			made(data.FromSlice(400, 17, recalltest.Embeddings(1, 400, 17, 3, 7).Float32s)),
			made(data.FromSlice(6, 17, series(0, 6*17, func(i int) float32 { return float32(i*i%19-9) / 8 }))),
		},
	}
}

func series[T any](first, n int, value func(i int) T) (all []T) {
	for i := range n {
		all = append(all, value(first+i))
	}
	return all
}

func toFloat32(t *testing.T, x *data.Matrix) *data.Matrix {
	rows, cols := x.Dims()
	narrow, err := data.FromSlice(rows, cols, series(0, rows*cols, func(i int) float32 { return float32(x.At(i/cols, i%cols)) }))
	require.NoError(t, err)
	return narrow
}

func toSparse[T float32 | float64](t *testing.T, x *data.Matrix) *data.Matrix {
	offsets, indices, values, err := data.ToCSR[T](t.Context(), x)
	require.NoError(t, err)
	rows, cols := x.Dims()
	sparse, err := data.FromCSR(rows, cols, offsets, indices, values)
	require.NoError(t, err)
	return sparse
}
