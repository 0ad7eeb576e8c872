package linear_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/testranks"
	"github.com/gpuaccel/gpuaccel/linear"
)

// withOutliers appends rows, each labelled as the model predicts and then moved on by shift classes.
func withOutliers(t *testing.T, model *linear.LogisticRegressionModel, x *mat.Dense, y []int, shift int, rows ...[]float64) (*mat.Dense, []int) {
	values, y := slices.Clone(x.RawMatrix().Data), slices.Clone(y)
	for _, row := range rows {
		label, err := model.PredictRow(row)
		require.NoError(t, err)
		values, y = append(values, row...), append(y, (label+shift)%len(model.Classes()))
	}
	return mat.NewDense(len(y), len(rows[0]), values), y
}

func TestLogisticIgnoresOutliersThatItClassifiesRightly(t *testing.T) {
	for _, c := range []struct {
		name     string
		classes  int
		settings linear.LogisticRegression
		outliers [][]float64
		sparse   bool
	}{
		{name: "one", classes: 2, outliers: [][]float64{{-1e20}}},
		{name: "no penalty", classes: 2, settings: linear.LogisticRegression{C: math.Inf(1)}, outliers: [][]float64{{1e140, 1}}},
		{name: "L1", classes: 2, settings: linear.LogisticRegression{L1Ratio: 1}, outliers: [][]float64{{1e30, 0}, {0, -1e25}}},
		{name: "in every column", classes: 2, settings: linear.LogisticRegression{NoIntercept: true}, outliers: [][]float64{{3e38, 3e38, 3e38}}},
		{name: "one behind another", classes: 2, outliers: [][]float64{{1e25}, {1e90}}},
		{name: "in a sparse column", classes: 2, outliers: [][]float64{{1e8, 0}}, sparse: true},
		{name: "far out in a sparse column", classes: 2, outliers: [][]float64{{1e20, 0}}, sparse: true},
		{name: "three classes", classes: 3, outliers: [][]float64{{-1e20}}},
		{name: "four classes", classes: 4, outliers: [][]float64{{1e38, 0, 0}, {0, 0, -1e30}}},
	} {
		t.Run(c.name, func(t *testing.T) {
			x, y := drawClasses(3, 200, len(c.outliers[0]), c.classes, 2)
			for row := range y {
				if c.sparse && row%37 != 1 {
					x.Set(row, 0, 0)
				}
			}
			exact := c.settings
			exact.Tol = new(1e-8)
			want := fitLogistic(gputest.CPU(t), t, exact, x, y)
			x, y = withOutliers(t, want, x, y, 0, c.outliers...)
			gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
				approx.Slices(t, coefficients(t, want), coefficients(t, fitLogistic(ctx, t, c.settings, x, y)), approx.Tolerance{Abs: 1e-5})
			})
		})
	}
}

func TestLogisticWeighsTheRowsBesideAnOutlier(t *testing.T) {
	x, y := drawClasses(4, 200, 2, 3, 2)
	settings, weights := linear.LogisticRegression{C: 0.01, ClassWeight: map[int]float64{1: 3}, Tol: new(1e-8)}, slices.Repeat([]float64{1, 2, 0, 5}, 50)
	want := fitLogistic(gputest.CPU(t), t, settings, x, y, data.WithWeights(weights))
	x, y = withOutliers(t, want, x, y, 0, []float64{1e25, 0})
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		got := fitLogistic(ctx, t, settings, x, y, data.WithWeights(append(weights, 1000)))
		approx.Slices(t, coefficients(t, want), coefficients(t, got), approx.Tolerance{Abs: 1e-7})
	})
}

func TestAMisclassifiedOutlierHoldsItsCoefficientAtZero(t *testing.T) {
	x, y := drawClasses(3, 200, 2, 2, 2)
	want := fitLogistic(gputest.CPU(t), t, linear.LogisticRegression{}, x.Slice(0, 200, 1, 2), y)
	x, y = withOutliers(t, fitLogistic(gputest.CPU(t), t, linear.LogisticRegression{}, x, y), x, y, 1, []float64{-1e20, 0})
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		got := fitLogistic(ctx, t, linear.LogisticRegression{}, x, y)
		approx.Slices(t, []float64{0, want.Coef().At(0, 0)}, got.Coef().RawRowView(0), approx.Tolerance{Abs: 1e-6})
	})
}

// Whatever happens to the fit, it may claim to have converged only if no other coefficients that we know of are better.
func TestLogisticNeverClaimsAFalseMinimumBesideOutliers(t *testing.T) {
	logLoss := func(model *linear.LogisticRegressionModel, x *mat.Dense, y []int) (sum float64) {
		proba := make([]float64, len(model.Classes()))
		for row, label := range y {
			require.NoError(t, model.PredictProbaRow(proba, x.RawRowView(row)))
			sum -= math.Log(proba[label])
		}
		return sum
	}
	settings := linear.LogisticRegression{C: math.Inf(1)}
	clean, labels := drawClasses(3, 300, 5, 4, 2)
	best := fitLogistic(gputest.CPU(t), t, settings, clean, labels)
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		for _, maxIter := range []int{30, 100} {
			for _, size := range gputest.QuickCases(1, 1e17, 1e12, 1e20) {
				first, second := slices.Clone(clean.RawRowView(0)), slices.Clone(clean.RawRowView(0))
				first[0], second[4], settings.MaxIter = -size, size/1000, maxIter
				x, y := withOutliers(t, best, clean, labels, 0, first, second)
				model, err := settings.Fit(ctx, x, y)
				require.NoError(t, err)
				name := fmt.Sprintf("%g in %d steps", size, maxIter)
				if assert.LessOrEqual(t, model.NIter(), maxIter, name); model.Converged() {
					approx.Equal(t, logLoss(best, x, y), logLoss(model, x, y), approx.Tolerance{Rel: 1e-7}, name)
				}
			}
		}
		// The other classes' coefficients would have to move together, in a direction that round-off hides.
		x, y := withOutliers(t, best, clean, labels, 1, []float64{-1e20, 0, 0, 0, 0})
		model, err := settings.Fit(ctx, x, y)
		require.NoError(t, err)
		assert.False(t, model.Converged())
	})
}

func TestLogisticIgnoresAnOutlierOnOneRank(t *testing.T) {
	x, y := drawClasses(3, 200, 2, 3, 2)
	want := fitLogistic(gputest.CPU(t), t, linear.LogisticRegression{Tol: new(1e-8)}, x, y)
	x, y = withOutliers(t, want, x, y, 0, []float64{1e30, 0})
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		cuts, models := []int{0, 120, 200, 201}, make([]*linear.LogisticRegressionModel, 3)
		require.NoError(t, errors.Join(testranks.New(t, 3).Run(func(c data.Communicator) (err error) {
			start, end := cuts[c.Rank()], cuts[c.Rank()+1]
			models[c.Rank()], err = linear.LogisticRegression{}.Fit(ctx, x.Slice(start, end, 0, 2), y[start:end], data.WithCommunicator(c))
			return err
		})...))
		for _, got := range models {
			assert.True(t, got.Converged())
			approx.Slices(t, coefficients(t, want), coefficients(t, got), approx.Tolerance{Abs: 1e-5})
		}
	})
}
