package cluster_test

import (
	"context"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/cluster"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/expect"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/internal/testing/standin"
	"github.com/gpuaccel/gpuaccel/memres"
)

func TestBadInputIsNamed(t *testing.T) {
	good, two, nan := matrixOf(t, 2, 0.0, 1, 2, 3, 4, 5), cluster.KMeans{NClusters: 2}, math.NaN()
	cases := []struct {
		settings cluster.KMeans
		x        mat.Matrix
		weights  []float64
		cause    string
	}{
		{two, matrixOf(t, 2, 0, 1, 2, nan, nan, 5), nil, "X has NaN at row 1, column 1"},
		{two, matrixOf(t, 2, 0, 1, 2, 3, float32(math.Inf(-1)), 5), nil, "X has -Inf at row 2, column 0"},
		{two, matrixOf(t, 1, 0, 1e200), nil, "1e+200 at row 1, column 0: that is too large"},
		{two, matrixOf(t, 1, 0, 1e-200), nil, "too small to square"},
		{two, nil, nil, "empty: it is nil"},
		{two, (*mat.Dense)(nil), nil, "empty: it is nil"},
		{two, new(mat.Dense), nil, "0 rows and 0 columns"},
		{two, new(data.Matrix), nil, "0 rows and 0 columns"},
		{two, good, []float64{}, "number of weights is 0, but must be 3"},
		{two, good, []float64{1, -1, 1}, "weights has -1 at row 1: it must not be negative"},
		{two, good, []float64{1, 1, nan}, "weights has NaN at row 2"},
		{two, good, []float64{0, 0, 0}, "weights are all zero"},
		{cluster.KMeans{NClusters: 1}, good, []float64{1e308, 1e308, 1e308}, "overflows"},
		{cluster.KMeans{}, good, nil, "NClusters is 8, but must be at most the number of rows in X, 3"},
		{cluster.KMeans{NClusters: -1}, good, nil, "NClusters is -1"},
		{cluster.KMeans{NInit: -1}, good, nil, "NInit is -1"},
		{cluster.KMeans{MaxIter: -1}, good, nil, "MaxIter is -1"},
		{cluster.KMeans{Tol: &nan}, good, nil, "Tol is NaN"},
		{cluster.KMeans{Init: "best"}, good, nil, `Init is "best", but must be one of ["k-means++" "random"]`},
		{cluster.KMeans{Init: cluster.Random, InitCenters: good}, good, nil, "empty when InitCenters is given"},
		{cluster.KMeans{NClusters: 2, InitCenters: good}, good, nil, "rows in InitCenters is 3, but must be 2"},
		{cluster.KMeans{InitCenters: matrixOf(t, 1, 0.0)}, good, nil, "columns in InitCenters is 1, but must be 2"},
		{cluster.KMeans{InitCenters: matrixOf(t, 2, 0, nan)}, good, nil, "InitCenters has NaN at row 0, column 1"},
		{cluster.KMeans{InitCenters: (*mat.Dense)(nil)}, good, nil, "InitCenters: the matrix is empty"},
	}
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		for _, c := range cases {
			_, err := c.settings.Fit(ctx, c.x, data.WithWeights(c.weights))
			expect.Invalid(t, err, c.cause)
			k := c.settings
			batched := cluster.MiniBatchKMeans{NClusters: k.NClusters, Init: k.Init, InitCenters: k.InitCenters, NInit: k.NInit, MaxIter: k.MaxIter}
			if k.Tol != nil {
				batched.Tol = *k.Tol
			}
			_, err = batched.Fit(ctx, c.x, data.WithWeights(c.weights))
			expect.Invalid(t, err, c.cause)
			_, err = batched.PartialFit(ctx, nil, c.x, data.WithWeights(c.weights))
			expect.Invalid(t, err, c.cause)
		}
	})
}

func TestBadQueriesAreNamed(t *testing.T) {
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		model := fit(ctx, t, cluster.KMeans{NClusters: 2}, matrixOf(t, 2, 0.0, 1, 2, 3))
		queries := func(m *cluster.KMeansModel, row ...float64) []error {
			x := matrixOf(t, len(row), row...)
			_, predictErr := m.Predict(ctx, x)
			_, transformErr := m.Transform(ctx, x)
			_, scoreErr := m.Score(ctx, x)
			_, rowErr := m.PredictRow(row)
			return []error{predictErr, transformErr, scoreErr, rowErr}
		}
		for _, err := range queries(model, 1, 2, 3) {
			expect.Invalid(t, err, "columns in X is 3, but must be 2")
		}
		for _, err := range queries(model, 1, math.Inf(1)) {
			expect.Invalid(t, err, "+Inf at row 0, column 1")
		}
		for i, err := range slices.Concat(queries(nil, 1, 2), queries(new(cluster.KMeansModel), 1, 2)) {
			assert.ErrorIs(t, err, data.ErrNotFitted, "query %d", i)
		}
		_, err := model.Score(ctx, matrixOf(t, 2, 0.0, 1), data.WithProgress(func(data.Progress) {}))
		expect.Invalid(t, err, "does not report progress")
	})
}

func TestDeviceInput(t *testing.T) {
	ctx, rows := gputest.GPU(t), blobs(10, 150, 7, 3)
	x, settings := reference.InPrecision(t, rows, true), cluster.KMeans{NClusters: 3}
	resident, want := onDevice(ctx, t, x), fit(gputest.CPU(t), t, settings, x)
	requireSameModel(t, want, fit(ctx, t, settings, resident))
	requireSameModel(t, want, fit(gputest.CPU(t), t, settings, resident))
	approx.Slices(t, reference.Elements(x), reference.Elements(resident), approx.Tolerance{}, "the input afterwards")

	rows[149][6], rows[77][2] = math.NaN(), math.Inf(1)
	_, err := settings.Fit(ctx, onDevice(ctx, t, reference.InPrecision(t, rows, true)))
	expect.Invalid(t, err, "+Inf at row 77, column 2")

	require.NoError(t, resident.Close())
	_, err = settings.Fit(ctx, resident)
	assert.ErrorIs(t, err, data.ErrClosed)
}

func TestEveryLayoutGivesTheSameModel(t *testing.T) {
	dense := mat.DenseCopyOf(reference.InPrecision(t, blobs(11, 90, 5, 3), false))
	strided := mat.NewDense(92, 9, slices.Repeat([]float64{math.NaN()}, 92*9)).Slice(1, 91, 3, 8).(*mat.Dense)
	strided.Copy(dense)
	settings := cluster.KMeans{NClusters: 3}
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		for _, x := range []mat.Matrix{strided, mat.DenseCopyOf(dense.T()).T(), struct{ mat.Matrix }{dense}} {
			requireSameModel(t, fit(ctx, t, settings, dense), fit(ctx, t, settings, x), "%T", x)
		}
	})
}

func TestEveryMemoryResourceGivesTheSameModel(t *testing.T) {
	gputest.StandIn(t, standin.Ordinary) // skips on a real GPU, where tests do not use managed memory
	x, settings := reference.InPrecision(t, blobs(12, 90, 5, 3), true), cluster.KMeans{NClusters: 3}
	for _, resource := range []memres.Resource{memres.Default(), memres.Async(), memres.Prefetch(memres.Managed())} {
		requireSameModel(t, fit(gputest.CPU(t), t, settings, x), fit(memres.WithResource(gputest.GPU(t), resource), t, settings, x), "%T", resource)
	}
}

func TestModelReportsItsFit(t *testing.T) {
	x := reference.InPrecision(t, blobs(13, 400, 2, 1), false)
	var stages []string
	model := fit(gputest.CPU(t), t, cluster.KMeans{NClusters: 3, MaxIter: 2}, x, data.WithProgress(func(p data.Progress) {
		stages = append(stages, fmt.Sprint(p))
	}))
	require.Equal(t, []string{"{seeding 2 3}", "{seeding 3 3}", "{iterating 1 2}", "{iterating 2 2}"}, stages, "progress")
	want := cluster.KMeans{NClusters: 3, Init: cluster.KMeansPlusPlus, NInit: 1, MaxIter: 2, Tol: new(1e-4)}
	assert.Equal(t, want, model.Settings())
	assert.False(t, model.Converged())
	assert.Equal(t, 2, model.NIter())
	assert.Equal(t, 2, model.NFeaturesIn())
	assert.Equal(t, accel.Disabled, model.Placement().Reason)
}

func TestMoreRunsAreNeverWorse(t *testing.T) {
	ctx, x := gputest.CPU(t), reference.InPrecision(t, blobs(14, 300, 4, 12), false)
	var inertias []float64
	for runs := 1; runs <= 10; runs++ {
		model := fit(ctx, t, cluster.KMeans{NClusters: 12, Init: cluster.Random, NInit: runs}, x)
		require.Equal(t, predict(ctx, t, model, x), model.Labels(), "labels of %d runs", runs)
		inertias = append(inertias, model.Inertia())
	}
	assert.IsNonIncreasing(t, inertias)
	assert.Less(t, inertias[9], inertias[0])
	byDefault := fit(ctx, t, cluster.KMeans{NClusters: 12, Init: cluster.Random}, x)
	approx.Equal(t, inertias[9], byDefault.Inertia(), approx.Tolerance{}, "the default is 10 runs")
}

func TestPredictRowAllocatesNothing(t *testing.T) {
	model := fit(gputest.CPU(t), t, cluster.KMeans{InitCenters: matrixOf(t, 2, 0.0, 0, 9, 9)}, matrixOf(t, 2, 0.0, 0, 9, 9))
	var tied, nearer int
	allocations := testing.AllocsPerRun(10, func() {
		tied, _ = model.PredictRow([]float64{4.5, 4.5})
		nearer, _ = model.PredictRow32([]float32{5, 5})
	})
	assert.Zero(t, allocations)
	assert.Equal(t, 0, tied, "a tie goes to the first centre")
	assert.Equal(t, 1, nearer)
}
