package transformertest

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
)

// Reference holds a transformer of tables to scikit-learn's results in a file: those of FitTransform, and of Transform and
// TransformRow once the model has been saved and loaded. attributes returns the model's value for each of a case's
// attributes, and may be nil if there are none.
func Reference[M any, P Model[M]](t *testing.T, file string, settings func(*testing.T, reference.TableCase) Settings[P], attributes func(P) map[string]any) {
	reference.RunTables(t, file, func(ctx context.Context, t *testing.T, c reference.TableCase) {
		fitted, result, err := settings(t, c).FitTransform(ctx, c.X.Matrix(t), c.Options()...)
		if c.Error {
			if err == nil {
				_, err = fitted.Transform(ctx, c.XTest.Matrix(t))
			}
			require.ErrorIs(t, err, data.ErrInvalidInput)
			return
		}
		require.NoError(t, err)
		c.FitTransform.Check(t, result)

		encoded, err := fitted.MarshalBinary()
		require.NoError(t, err)
		model := P(new(M))
		require.NoError(t, model.UnmarshalBinary(encoded))
		for name, want := range c.Attributes {
			reference.CheckCells(t, want, attributes(model)[name], name)
		}
		result, err = model.Transform(ctx, c.XTest.Matrix(t))
		require.NoError(t, err)
		c.Transform.Check(t, result)

		aligned, err := estimator.InputOf(any(model).(estimator.Model)).Align(ctx, c.XTest.Matrix(t))
		require.NoError(t, err)
		rows, cols := result.Dims()
		byRow := mat.NewDense(rows, cols, nil)
		for row := range rows {
			require.NoError(t, model.TransformRow(byRow.RawRowView(row), mat.Row(nil, row, aligned)))
		}
		joined, err := data.FromMatrix(byRow)
		require.NoError(t, err)
		c.Transform.Check(t, matrix.WithSchema(joined, matrix.SchemaOf(result)))
	})
}
