package main

import (
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/decomposition"
	"github.com/gpuaccel/gpuaccel/estimators"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
	"github.com/gpuaccel/gpuaccel/linear"
	"github.com/gpuaccel/gpuaccel/preprocessing"
)

const lassoAlpha = 0.01

// meanOverRows averages a loss over all the rows, since a sample could favour a worse fit.
func meanOverRows(ctx context.Context, x *data.Matrix, loss func(i int, row, scratch []float64) float64) (float64, error) {
	const block = 1 << 12
	n, cols := x.Dims()
	values := valuesOf(x)
	sums := make([]float64, parallel.CeilDiv(n, block))
	err := parallel.Blocks(ctx, parallel.Workers(), n, block, func(_, start, end int) {
		row, scratch := make([]float64, cols), make([]float64, cols)
		for i := start; i < end; i++ {
			for col, v := range values[i*cols:][:cols] {
				row[col] = float64(v)
			}
			sums[start/block] += loss(i, row, scratch)
		}
	})
	return floats.Sum(sums) / float64(n), err
}

// output returns the model's j-th output for a row. The model has a row for each output: its coefficients, and then
// its intercept.
func output(model *mat.Dense, j int, row []float64) float64 {
	return floats.Dot(model.RawRowView(j)[:len(row)], row) + model.At(j, len(row))
}

type linearModel interface {
	Coef() *mat.Dense
	Intercept() []float64
}

func withIntercepts(model linearModel) mat.Matrix {
	var joined mat.Dense
	joined.Augment(model.Coef(), mat.NewVecDense(len(model.Intercept()), model.Intercept()))
	return &joined
}

// regressionJob's loss is half the mean squared error, and an L1 penalty.
func regressionJob[M linearModel](name string, settings estimators.Supervised[[]float64, M], penalty float64, peers []string) job {
	return job{
		name: name, workload: "table", target: "table_y", peers: peers, args: []string{name}, lossName: "objective", relativeSlack: 1e-6,
		prepare: func(in inputs) call {
			return func(ctx context.Context, x *data.Matrix) (func() outcome, error) {
				model, err := settings.Fit(ctx, x, in.y)
				return func() outcome { return outcome{result: withIntercepts(model)} }, err
			}
		},
		loss: func(ctx context.Context, in inputs, result mat.Matrix) (float64, error) {
			model := mat.DenseCopyOf(result)
			mean, err := meanOverRows(ctx, in.x, func(i int, row, _ []float64) float64 { return math.Pow(in.y[i]-output(model, 0, row), 2) / 2 })
			_, cols := in.x.Dims()
			return mean + penalty*floats.Norm(model.RawRowView(0)[:cols], 1), err
		},
	}
}

func logisticJob(name, target string, peers []string) job {
	return job{
		name: name, workload: "table", target: target, peers: peers, args: []string{"logistic"}, lossName: "log loss", relativeSlack: 1e-7,
		prepare: func(in inputs) call {
			classes := make([]int, len(in.y))
			for i, v := range in.y {
				classes[i] = int(v)
			}
			return func(ctx context.Context, x *data.Matrix) (func() outcome, error) {
				model, err := linear.LogisticRegression{}.Fit(ctx, x, classes)
				return func() outcome {
					return outcome{result: withIntercepts(model), remark: fmt.Sprintf("%d iterations", model.NIter())}
				}, err
			}
		},
		loss: func(ctx context.Context, in inputs, result mat.Matrix) (float64, error) {
			model := mat.DenseCopyOf(result)
			outputs, _ := model.Dims()
			return meanOverRows(ctx, in.x, func(i int, row, z []float64) float64 {
				if z = z[:0]; outputs == 1 {
					z = append(z, 0)
				}
				for j := range outputs {
					z = append(z, output(model, j, row))
				}
				return floats.LogSumExp(z) - z[int(in.y[i])]
			})
		},
	}
}

func pcaJob() job {
	const components = 32
	return job{
		name: "pca", workload: "table", peers: gpuPeers, args: []string{"pca", fmt.Sprint(components)}, lossName: "variance left", relativeSlack: 1e-6,
		prepare: func(inputs) call {
			return func(ctx context.Context, x *data.Matrix) (func() outcome, error) {
				model, err := decomposition.PCA{NComponents: components}.Fit(ctx, x)
				return func() outcome { return outcome{result: model.Components()} }, err
			}
		},
		loss: func(ctx context.Context, in inputs, result mat.Matrix) (float64, error) {
			// Orthonormalise them first, since components that are slightly too long would seem to explain more variance.
			var qr mat.QR
			var basis mat.Dense
			qr.Factorize(result.T())
			qr.QTo(&basis)
			scaler, err := preprocessing.StandardScaler{}.Fit(ctx, in.x)
			if err != nil {
				return 0, err
			}
			directions, mean := mat.DenseCopyOf(basis.T()), scaler.Mean()
			return meanOverRows(ctx, in.x, func(_ int, row, _ []float64) float64 {
				floats.Sub(row, mean)
				left := floats.Dot(row, row)
				for j := range components {
					along := floats.Dot(directions.RawRowView(j), row)
					left -= along * along
				}
				return left
			})
		},
	}
}

func scalerJob() job {
	return job{
		name: "scaler", workload: "table", peers: cpuPeers, args: []string{"scaler"}, lossName: "mean square about the mean", relativeSlack: 1e-9,
		prepare: func(inputs) call {
			return func(ctx context.Context, x *data.Matrix) (func() outcome, error) {
				model, err := preprocessing.StandardScaler{}.Fit(ctx, x)
				return func() outcome { return outcome{result: mat.NewDense(1, model.NFeaturesIn(), model.Mean())} }, err
			}
		},
		loss: func(ctx context.Context, in inputs, result mat.Matrix) (float64, error) {
			mean := mat.Row(nil, 0, result)
			return meanOverRows(ctx, in.x, func(_ int, row, centred []float64) float64 {
				floats.SubTo(centred, row, mean)
				return floats.Dot(centred, centred)
			})
		},
	}
}
