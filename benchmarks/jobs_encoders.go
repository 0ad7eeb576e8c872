package main

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/estimators"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
)

type fitTransformer[M any] interface {
	FitTransform(context.Context, mat.Matrix, ...data.FitOption) (M, *data.Matrix, error)
}

// mixedSteps is the peer's ColumnTransformer, for the columns before the dates.
var mixedSteps = estimators.ColumnTransformer{Remainder: "passthrough", Transformers: []estimators.ColumnStep{
	{Name: "numbers", Transformer: estimators.Pipe(estimators.StandardScaler{}, estimators.SimpleImputer{AddIndicator: true}), Kinds: []data.Kind{data.Number}},
	{Name: "few", Transformer: estimators.OneHotEncoder{HandleUnknown: "ignore"}, Columns: []string{"plan", "region", "job"}},
	{Name: "many", Transformer: estimators.TargetEncoder{}, Columns: []string{"product"}},
}}

// encodeJob turns the first cols columns of the mixed table into numbers. Its peer in encoding.py is a ColumnTransformer that
// gives the same features. The two draw different folds, so they are judged by Transform.
func encodeJob[M estimators.Transformer](cols int, encoder fitTransformer[M]) job {
	return job{
		peers: []string{"sklearn"}, lossName: "mean square of the features", relativeSlack: 1e-9, twoSided: true,
		prepare: func(_ context.Context, in inputs) (task, error) {
			whole, err := mixedTable(in.x)
			if err != nil {
				return task{}, err
			}
			table, y := leadingColumns(whole, rowsOf(whole), cols), mixedTarget(whole)
			return task{x: table, words: []any{"encode", cols}, run: func(ctx context.Context, in inputs) (func() outcome, error) {
				model, encoded, err := encoder.FitTransform(ctx, in.x, data.WithTarget(y))
				if err != nil {
					return nil, err
				}
				judged, err := model.Transform(ctx, leadingColumns(whole, min(1000, len(y)), cols))
				return func() outcome { return outcome{result: judged} }, errors.Join(err, encoded.Close())
			}}, nil
		},
	}
}

// leadingColumns copies the top left corner of a table.
func leadingColumns(x *data.Matrix, rows, cols int) *data.Matrix {
	host, values := matrix.Of(x).OnHost(), make([]float64, 0, rows*cols)
	for row := range rows {
		values = append(values, host.Float64s[row*host.Stride:][:cols]...)
	}
	corner, _ := data.FromSlice(rows, cols, values) // whose shape is sound
	return matrix.WithSchema(corner, matrix.SchemaOf(x).With(matrix.SchemaOf(x).Fields[:cols]))
}

// mixedTarget returns a standardised number that depends on each row's score and product.
func mixedTarget(x *data.Matrix) []float64 {
	names := matrix.SchemaOf(x).Names()
	y := mat.Col(nil, slices.Index(names, "score"), x)
	for row, product := range mat.Col(nil, slices.Index(names, "product"), x) {
		y[row] += math.Sin(product)
	}
	mean, deviation := stat.PopMeanStdDev(y, nil)
	for row := range y {
		y[row] = (y[row] - mean) / deviation
	}
	return y
}
