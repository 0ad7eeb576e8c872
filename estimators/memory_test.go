package estimators_test

import (
	"context"
	"math/rand/v2"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/estimators"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/metrics"
)

// lazyOnes is a matrix that takes no memory.
type lazyOnes struct{ rows, cols int }

func (m lazyOnes) Dims() (int, int)  { return m.rows, m.cols }
func (lazyOnes) At(int, int) float64 { return 1 }
func (m lazyOnes) T() mat.Matrix     { return mat.Transpose{Matrix: m} }

func noiseRows(rows, cols int) *mat.Dense {
	random, values := rand.New(rand.NewPCG(1, 2)), make([]float64, rows*cols)
	for i := range values {
		values[i] = random.Float64()
	}
	return mat.NewDense(rows, cols, values)
}

func errorOf[T any](_ T, err error) error { return err }

func expectNoRoom(t *testing.T, err error, names string) {
	t.Helper()
	var refusal *data.MemoryError
	require.ErrorAs(t, err, &refusal)
	require.ErrorIs(t, err, data.ErrInvalidInput)
	assert.Greater(t, refusal.Bytes, refusal.Available)
	assert.ErrorContains(t, err, names)
}

func TestWhatCannotFitInMemoryIsRefused(t *testing.T) {
	gputest.SkipUnderRace(t)
	const rows, wide = 20_000, 1 << 28
	ctx, tall, labels := gputest.CPU(t), noiseRows(rows, 1), make([]int, rows)
	for i := range labels {
		labels[i] = i / 2
	}
	sparse, err := data.FromCSR(4, wide, []int{0, 1, 2, 3, 4}, []int32{0, 9, 99, wide - 1}, []float64{1, 2, 3, 4})
	require.NoError(t, err)
	classifier, err := estimators.KNeighborsClassifier{}.Fit(ctx, tall, labels)
	require.NoError(t, err)
	centres, err := estimators.KMeans{NClusters: 1000, MaxIter: 1}.Fit(ctx, noiseRows(1000, 1))
	require.NoError(t, err)
	large := noiseRows(1<<14, 1<<10) // not zeros: pages that are yet to be written would count against the room below
	kept, err := estimators.NearestNeighbors{}.Fit(ctx, noiseRows(1<<13, 1<<10))
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "model")
	require.NoError(t, estimators.Save(path, kept))

	defer runtime.KeepAlive([]any{large, kept}) // or collecting them would make room
	hostmemory.Pretend(t, 40<<20)
	require.True(t, hostmemory.Fits(20<<20), "there is room, so each refusal is for its own size")
	for name, c := range map[string]struct {
		err   error
		names string
	}{
		"a lazy matrix":      {errorOf(data.FromMatrix(lazyOnes{1 << 20, 1 << 20})), "1048576 x 1048576 would take 8192.0 GiB"},
		"a diagonal matrix":  {errorOf(estimators.StandardScaler{}.Fit(ctx, mat.NewDiagDense(1<<20, nil))), "not enough memory"},
		"ToSlice, of sparse": {errorOf(data.ToSlice[float64](ctx, sparse)), "8.0 GiB"},
		"ToSlice, converted": {errorOf(data.ToSlice[float32](ctx, mustView(t, large))), "64.0 MiB"},
		"a large k":          {errorOf(classifier.KNeighbors(ctx, tall, 10_000)), "10000 neighbours for each of 20000 rows"},
		"many classes":       {errorOf(classifier.PredictProba(ctx, tall)), "20000 x 10000"},
		"many centres":       {errorOf(centres.Transform(ctx, tall)), "152.6 MiB"},
		"wide centres":       {errorOf(estimators.KMeans{NClusters: 2}.Fit(ctx, sparse)), "268435456 columns for 4 stored values: renumber"},
		"wide coefficients":  {errorOf(estimators.Ridge{}.Fit(ctx, sparse, []float64{1, 2, 3, 5})), "GiB"},
		"wide components":    {errorOf(estimators.TruncatedSVD{}.Fit(ctx, sparse)), "not enough memory"},
		"a fit's copy":       {errorOf(estimators.NearestNeighbors{}.Fit(ctx, large)), "128.0 MiB"},
		"a fit's own memory": {errorOf(estimators.UMAP{NNeighbors: 1000}.Fit(ctx, tall)), "MiB"},
		"many trees":         {errorOf(estimators.IsolationForest{NEstimators: 1 << 16}.Fit(ctx, noiseRows(300, 200))), "more trees"},
		"many splits":        {errorOf(estimators.KFold{NSplits: rows}.Split(rows)), "20000 splits of 20000 rows would take 3.0 GiB"},
		"saving":             {estimators.Save(path, kept), "64.0 MiB"},
		"loading":            {errorOf(estimators.Load[estimators.Model](path)), "64.0 MiB"},
		"a confusion matrix": {func() error { _, _, err := metrics.ConfusionMatrix(labels, labels); return err }(), "762.9 MiB"},
	} {
		t.Run(name, func(t *testing.T) { expectNoRoom(t, c.err, c.names) })
	}
	assert.FileExists(t, path)
	require.NoError(t, errorOf(classifier.Predict(ctx, tall)), "what fits still runs")
}

func mustView(t *testing.T, x mat.Matrix) *data.Matrix {
	m, err := data.FromMatrix(x)
	require.NoError(t, err)
	return m
}

func TestARadiusSearchIsStoppedAsItGrows(t *testing.T) {
	gputest.SkipUnderRace(t)
	const rows = 20_000 // and so 8 GB of neighbours
	dense := mat.NewDense(rows, 1, nil)
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		model, err := estimators.NearestNeighbors{}.Fit(ctx, dense)
		require.NoError(t, err)
		few := dense.Slice(0, 2, 0, 1)
		require.NoError(t, errorOf(model.RadiusNeighbors(ctx, few, 1)))
		hostmemory.Pretend(t, 80<<20)
		expectNoRoom(t, errorOf(model.RadiusNeighbors(ctx, dense, 1)), "not enough memory")
		found, err := model.RadiusNeighbors(ctx, few, 1)
		require.NoError(t, err)
		assert.Len(t, found.Indices, 2*rows)
	})
}
