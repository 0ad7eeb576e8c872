package naivebayes_test

import (
	"context"
	"encoding"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/naivebayes"
)

type incremental[M any] interface {
	Fit(context.Context, mat.Matrix, []int, ...data.FitOption) (M, error)
	PartialFit(context.Context, M, mat.Matrix, []int, ...data.FitOption) (M, error)
}

func sparseCopy(ctx context.Context, t *testing.T, x mat.Matrix) *data.Matrix {
	dense, err := data.FromMatrix(x)
	require.NoError(t, err)
	offsets, indices, values, err := data.ToCSR[float64](ctx, dense)
	require.NoError(t, err)
	rows, cols := x.Dims()
	sparse, err := data.FromCSR(rows, cols, offsets, indices, values)
	require.NoError(t, err)
	return sparse
}

func savedAndLoaded[M any](t *testing.T, model M) M {
	encoded, err := any(model).(encoding.BinaryMarshaler).MarshalBinary()
	require.NoError(t, err)
	loaded := reflect.New(reflect.TypeFor[M]().Elem()).Interface()
	require.NoError(t, loaded.(encoding.BinaryUnmarshaler).UnmarshalBinary(encoded))
	return loaded.(M)
}

// batchesEqualOneFit has a batch of one row, batches that lack classes, and a new class that sorts first. Every other batch is
// sparse, and the model is saved and loaded after each.
func batchesEqualOneFit[M model](ctx context.Context, t *testing.T, settings incremental[M], weighted bool) {
	y := []int{7, 3, 7, 3, 7, 3, 3, -1, 7, -1, -1, 9, 3, 9, 7, -1}
	random, x, weights := rand.New(rand.NewPCG(1, 2)), mat.NewDense(len(y), 5, nil), make([]float64, len(y))
	x.Apply(func(int, int, float64) float64 { return float64(random.IntN(4)) }, x)
	for row := range weights {
		if weights[row] = 1; weighted {
			weights[row] = 100 * random.Float64()
		}
	}
	want, err := settings.Fit(ctx, x, y, data.WithWeights(weights))
	require.NoError(t, err)
	var got M
	start := 0
	for i, end := range []int{6, 7, 11, len(y)} {
		batch := x.Slice(start, end, 0, 5)
		if i%2 == 0 {
			batch = sparseCopy(ctx, t, batch)
		}
		got, err = settings.PartialFit(ctx, got, batch, y[start:end], data.WithWeights(weights[start:end]))
		require.NoError(t, err)
		got = savedAndLoaded(t, got)
		start = end
	}
	assert.Equal(t, []int{-1, 3, 7, 9}, got.Classes())
	wantScores, err := want.PredictJointLogProba(ctx, x)
	require.NoError(t, err)
	gotScores, err := got.PredictJointLogProba(ctx, x)
	require.NoError(t, err)
	approx.Slices(t, reference.Elements(wantScores), reference.Elements(gotScores), approx.Tolerance{Rel: 1e-12}, "scores of %T", settings)
	approx.Slices(t, want.ClassCount(), got.ClassCount(), approx.Tolerance{Rel: 1e-14}, "class counts of %T", settings)
}

func TestBatchesGiveTheModelOfOneFit(t *testing.T) {
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		batchesEqualOneFit(ctx, t, naivebayes.MultinomialNB{}, true)
		batchesEqualOneFit(ctx, t, naivebayes.ComplementNB{}, true)
		batchesEqualOneFit(ctx, t, naivebayes.BernoulliNB{Binarize: 1}, true)
		batchesEqualOneFit(ctx, t, naivebayes.GaussianNB{VarSmoothing: new(0.01)}, false)
	})
}

func TestGaussianBatchesPoolWeightedMoments(t *testing.T) {
	ctx, settings := gputest.CPU(t), naivebayes.GaussianNB{VarSmoothing: new(0.0)}
	m, err := settings.PartialFit(ctx, nil, mat.NewDense(2, 1, []float64{1e9, 1e9 + 2}), []int{0, 0}, data.WithWeights([]float64{3, 3}))
	require.NoError(t, err)
	m, err = settings.PartialFit(ctx, m, mat.NewDense(1, 1, []float64{1e9 + 5}), []int{0}, data.WithWeights([]float64{2}))
	require.NoError(t, err)
	assert.Equal(t, []float64{8, 1e9 + 2, 3.75}, []float64{m.ClassCount()[0], m.Theta().At(0, 0), m.Var().At(0, 0)})
}

func TestABadBatchLosesNothing(t *testing.T) {
	ctx, settings, x := gputest.CPU(t), naivebayes.BernoulliNB{}, mat.NewDense(2, 2, []float64{1, 0, 0, 1})
	first, err := settings.PartialFit(ctx, nil, x, []int{0, 1}, data.WithClassNames([]string{"ham", "spam"}))
	require.NoError(t, err)
	refused := func(m *naivebayes.BernoulliNBModel, err error) string {
		require.ErrorIs(t, err, data.ErrInvalidInput)
		assert.Same(t, first, m)
		return err.Error()
	}
	assert.Contains(t, refused(settings.PartialFit(ctx, first, mat.NewDense(2, 3, nil), []int{0, 1})), "columns")
	assert.Contains(t, refused(settings.PartialFit(ctx, first, x, []int{0, 2})), "class names for 0 to 1")
	assert.Contains(t, refused(settings.PartialFit(ctx, first, x, []int{0, 1}, data.WithClassNames([]string{"spam", "ham"}))), "must begin with")
	assert.Contains(t, refused(naivebayes.BernoulliNB{Binarize: 2}.PartialFit(ctx, first, x, []int{0, 1})), "Binarize")

	second, err := settings.PartialFit(ctx, first, x, []int{1, 1})
	require.NoError(t, err)
	assert.Equal(t, []string{"ham", "spam"}, second.ClassNames())
	third, err := settings.PartialFit(ctx, second, x, []int{2, 0}, data.WithClassNames([]string{"ham", "spam", "scam"}))
	require.NoError(t, err)
	assert.Equal(t, []string{"ham", "spam", "scam"}, third.ClassNames())
	assert.Equal(t, [][]float64{{1, 1}, {2, 3, 1}}, [][]float64{first.ClassCount(), third.ClassCount()})
}
