package preprocessing_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/internal/testing/testranks"
	"github.com/gpuaccel/gpuaccel/preprocessing"
)

func words(t *testing.T, texts ...string) *data.Matrix { return tableOf(t, data.Column("word", texts)) }

func TestTargetEncoderKeepsItsDigits(t *testing.T) {
	for name, c := range map[string]struct{ y, want []float64 }{
		"a large offset":   {[]float64{1e15 + 1, 1e15 + 2, 1e15 + 5, 1e15 + 9}, []float64{1e15 + 1.5, 1e15 + 7}},
		"an outlier":       {[]float64{0.1, 0.2, 1e12, 3e12}, []float64{0.15, 2e12}},
		"tiny numbers":     {[]float64{1e-300, 3e-300, -1e-300, 0}, []float64{2e-300, -5e-301}},
		"huge ones cancel": {[]float64{1e100, -1e100, 1e90, 3e90}, []float64{0, 2e90}},
	} {
		t.Run(name, func(t *testing.T) {
			gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
				model, err := preprocessing.TargetEncoder{Smooth: new(0.0)}.Fit(ctx, words(t, "a", "a", "b", "b"), data.WithTarget(c.y))
				require.NoError(t, err)
				approx.Slices(t, c.want, model.Encodings()[0], approx.Tolerance{Rel: 1e-15})
			})
		})
	}
}

func TestTargetEncoderGivesTheSameBitsEverywhere(t *testing.T) {
	random, rows := rand.New(rand.NewPCG(7, 8)), firstRows(900)
	x := words(t, cellsAt(rows, func(int) string { return fmt.Sprint(random.IntN(30)) })...)
	y, weights := cellsAt(rows, func(int) float64 { return math.Exp(5 * random.NormFloat64()) }), cellsAt(rows, func(int) float64 { return random.Float64() })
	encode := func(ctx context.Context, seed uint64) []float64 {
		_, out, err := preprocessing.TargetEncoder{RandomState: seed}.FitTransform(ctx, x, data.WithTarget(y), data.WithWeights(weights))
		require.NoError(t, err)
		return reference.Elements(out)
	}
	want := encode(gputest.CPU(t), 1)
	assert.NotEqual(t, want, encode(gputest.CPU(t), 2), "the seed changes no fold")
	approx.Slices(t, want, encode(gputest.GPU(t), 1), approx.Tolerance{})
}

// Every row is a category of its own, so it gets the share of positive rows in the other folds.
func TestShuffledFoldsAreStratified(t *testing.T) {
	rows := firstRows(100)
	x, y := words(t, cellsAt(rows, func(i int) string { return fmt.Sprint(i) })...), cellsAt(rows, func(i int) int { return i / 80 })
	_, out, err := preprocessing.TargetEncoder{}.FitTransform(gputest.CPU(t), x, data.WithTarget(y))
	require.NoError(t, err)
	approx.Slices(t, slices.Repeat([]float64{0.2}, 100), reference.Elements(out), approx.Tolerance{Abs: 1e-15})
}

func TestTargetEncoderLeavesUnlistedRowsOutOfEveryCategory(t *testing.T) {
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		settings, x := preprocessing.TargetEncoder{Categories: [][]string{{"b", "a"}}, Smooth: new(0.0)}, words(t, "a", "b", "c")
		model, err := settings.Fit(ctx, x, data.WithTarget([]float64{1, 2, 9}))
		require.NoError(t, err)
		out, err := model.Transform(ctx, x)
		require.NoError(t, err)
		approx.Slices(t, []float64{1, 2, 4}, reference.Elements(out), approx.Tolerance{})
	})
}

func TestTargetEncoderNamesClassesAndChecksThem(t *testing.T) {
	ctx, x := gputest.CPU(t), words(t, "a", "b", "a")
	model, err := preprocessing.TargetEncoder{TargetType: preprocessing.MulticlassTarget}.
		Fit(ctx, x, data.WithTarget([]float64{2, 0, 1}), data.WithClassNames([]string{"ash", "elm", "oak"}))
	require.NoError(t, err)
	assert.Equal(t, []string{"word_ash", "word_elm", "word_oak"}, model.FeatureNamesOut())

	_, err = preprocessing.TargetEncoder{TargetType: preprocessing.BinaryTarget}.Fit(ctx, x, data.WithTarget([]int{2, 0, 1}))
	assert.ErrorContains(t, err, `must be "multiclass" for 3 classes`)
	_, err = preprocessing.TargetEncoder{TargetType: preprocessing.BinaryTarget}.Fit(ctx, x, data.WithTarget([]float64{0, 0.5, 1}))
	assert.ErrorContains(t, err, "y has 0.5 at row 1, and a class must be a whole number")

	_, err = preprocessing.TargetEncoder{}.Fit(ctx, tableOf(t, data.Column("n", firstRows(3000))), data.WithTarget(firstRows(3000)))
	assert.ErrorContains(t, err, "its 3000 categories are too many to encode for each of 3000 classes")

	_, out, err := preprocessing.TargetEncoder{}.FitTransform(ctx, words(t, "a"), data.WithTarget([]float64{3}))
	require.NoError(t, err)
	assert.Equal(t, []float64{3}, reference.Elements(out), "a lone row has no other fold")
}

func TestRanksCrossFitAsOneProcessDoes(t *testing.T) {
	ctx, rows := gputest.CPU(t), firstRows(40)
	x := words(t, cellsAt(rows, func(i int) string { return fmt.Sprint(i * i % 7) })...)
	shards := [][]int{rows[:9], nil, rows[9:]}
	for _, targetType := range []preprocessing.TargetType{preprocessing.ContinuousTarget, preprocessing.MulticlassTarget} {
		encode := func(x *data.Matrix, rows []int, c data.Communicator) (*data.Matrix, error) {
			y, weights := cellsAt(rows, func(i int) int { return i / 10 }), cellsAt(rows, func(i int) float64 { return float64(i%3) / 7 })
			_, out, err := preprocessing.TargetEncoder{TargetType: targetType}.FitTransform(ctx, x, data.WithTarget(y), data.WithWeights(weights), data.WithCommunicator(c))
			return out, err
		}
		want, err := encode(x, rows, nil)
		require.NoError(t, err)
		got := make([]*data.Matrix, len(shards))
		require.NoError(t, errors.Join(testranks.New(t, len(shards)).Run(func(c data.Communicator) (err error) {
			var own *data.Matrix
			if shards[c.Rank()] != nil {
				own, err = backend.Take(ctx, x, shards[c.Rank()])
			}
			if err == nil {
				got[c.Rank()], err = encode(own, shards[c.Rank()], c)
			}
			return err
		})...))
		approx.Slices(t, reference.Elements(want), slices.Concat(reference.Elements(got[0]), reference.Elements(got[2])), approx.Tolerance{}, targetType)
	}
}
