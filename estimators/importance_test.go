package estimators_test

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/estimators"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/schema"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/faults"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
)

func TestAFieldIsShuffledAsOne(t *testing.T) {
	var rows [][]float64
	for row := range 9 {
		rows = append(rows, slices.Repeat([]float64{float64(row)}, 4))
	}
	fields := &schema.Schema{Fields: []schema.Field{
		{Name: "town", Kind: schema.Category, Width: 1, Categories: []string{"a", "b", "c", "d", "e", "f", "g", "h", "i"}},
		{Name: "vector", Kind: schema.Number, Width: 2},
		{Name: "age", Kind: schema.Number, Width: 1},
	}}
	// The score has a digit for each column, which is 1 unless that column was shuffled.
	inPlace := func(_ context.Context, _ struct{}, x *data.Matrix, _ []int, _ []float64) (score float64, _ error) {
		assert.Len(t, x.Schema(), 3)
		intact := []float64{1000, 100, 10, 1}
		for row := range rows {
			assert.Equal(t, x.At(row, 1), x.At(row, 2), "the vector was torn")
			for col := range intact {
				if x.At(row, col) != float64(row) {
					intact[col] = 0
				}
			}
		}
		return intact[0] + intact[1] + intact[2] + intact[3], nil
	}
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		for _, asFloat32 := range []bool{false, true} {
			x := matrix.WithSchema(reference.InPrecision(t, rows, asFloat32), fields)
			all, err := estimators.PermutationImportance(ctx, struct{}{}, x, make([]int, 9), inPlace, estimators.Permutations{NRepeats: 2})
			require.NoError(t, err)
			assert.Equal(t, []estimators.Importance{
				{Name: "town", Mean: 1000, Values: []float64{1000, 1000}},
				{Name: "vector", Mean: 110, Values: []float64{110, 110}},
				{Name: "age", Mean: 1, Values: []float64{1, 1}},
			}, all)
			assert.Equal(t, slices.Concat(rows...), reference.Elements(x))
		}
	})
}

func TestImportanceIsSeededAndUploadsOnce(t *testing.T) {
	const rows, cols = 600, 8
	x, _, y := threeGroups(t, rows, cols)
	model := fitSupervised(gputest.CPU(t), t, estimators.Ridge{}, x, y)
	means := func(ctx context.Context, seed uint64) (means []float64) {
		all, err := estimators.PermutationImportance(ctx, model, x, y, estimators.R2, estimators.Permutations{NRepeats: 1, RandomState: seed})
		require.NoError(t, err)
		for col, field := range all {
			assert.Equal(t, fmt.Sprint("x", col), field.Name)
			means = append(means, field.Mean)
		}
		return means
	}
	onCPU, profile := means(gputest.CPU(t), 1), new(accel.Profile)
	assert.NotEqual(t, onCPU, means(gputest.CPU(t), 2))
	approx.Slices(t, onCPU, means(accel.WithProfile(gputest.GPU(t), profile), 1), approx.Tolerance{Abs: 1e-12})
	// Each shuffle sends its row numbers, which for all the columns together are as many bytes as x.
	up, _ := traffic(profile)
	assert.Less(t, up, int64(8*rows*cols*5/2))
}

func TestImportanceFindsColumnsByName(t *testing.T) {
	x, y := overlapping(t, 60, 2)
	ctx, swapped := gputest.CPU(t), [][]float64(nil)
	for row := range y {
		swapped = append(swapped, []float64{x.At(row, 1), 7, x.At(row, 0)})
	}
	pipeline := estimators.PipeSupervised(estimators.StandardScaler{}, estimators.LogisticRegression{})
	model := fitSupervised(ctx, t, pipeline, named(x, "signal", "noise"), y)
	want, err := estimators.PermutationImportance(ctx, model, x, y, estimators.ROCAUC, estimators.Permutations{})
	require.NoError(t, err)
	got, err := estimators.PermutationImportance(ctx, model, named(reference.InPrecision(t, swapped, false), "noise", "other", "signal"), y, estimators.ROCAUC, estimators.Permutations{})
	require.NoError(t, err)
	assert.Equal(t, want, got)
	assert.Equal(t, "signal", got[0].Name)
	assert.Greater(t, got[0].Mean, got[1].Mean+0.2)

	_, err = estimators.PermutationImportance(ctx, model, x, y[1:], nil, estimators.Permutations{})
	assert.ErrorIs(t, err, data.ErrInvalidInput)
	_, err = estimators.PermutationImportance(ctx, model, x, y, nil, estimators.Permutations{NRepeats: -1})
	assert.ErrorIs(t, err, data.ErrInvalidInput)
}

func TestImportanceFaults(t *testing.T) {
	x, y := oneColumn(t, 1, 2, 3, 4), []float64{2, 4, 7, 8}
	model := fitSupervised(gputest.CPU(t), t, estimators.Ridge{}, x, y)
	faults.Run(t, 0, func(ctx context.Context) (any, error) {
		all, err := estimators.PermutationImportance(ctx, model, x, y, estimators.R2, estimators.Permutations{NRepeats: 1})
		return fmt.Sprintf("%.9v", all), err
	})
}
