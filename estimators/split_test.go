package estimators_test

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/estimators"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
)

func TestNoGroupIsOnBothSides(t *testing.T) {
	gputest.Check(t, 200, func(t *rapid.T) {
		groups := append(rapid.SliceOfN(rapid.IntRange(-2, 6), 0, 40).Draw(t, "groups"), 0, 1, math.MaxInt)
		y := rapid.SliceOfN(rapid.IntRange(0, 3), len(groups), len(groups)).Draw(t, "y")
		settings := estimators.GroupKFold{NSplits: 3, RandomState: rapid.Uint64Range(0, 2).Draw(t, "seed")}
		settings.Shuffle = settings.RandomState > 0
		plain, err := settings.Split(groups)
		require.NoError(t, err)
		stratified, err := settings.Stratified(y, groups)
		require.NoError(t, err)
		for _, splits := range [][]estimators.Split{plain, stratified} {
			tested := slices.Sorted(slices.Values(slices.Concat(testedRows(splits)...)))
			require.Len(t, tested, len(groups))
			require.Len(t, slices.Compact(tested), len(groups))
			for _, split := range splits {
				require.Len(t, split.Train, len(groups)-len(split.Test))
				held, err := estimators.Take(groups, split.Test)
				require.NoError(t, err, "a fold is empty")
				for _, row := range split.Train {
					require.NotContains(t, held, groups[row])
				}
			}
		}
	})
}

func TestASeedChoosesTheGroups(t *testing.T) {
	tested := func(seed uint64) [][]int {
		splits, err := estimators.GroupKFold{NSplits: 2, Shuffle: true, RandomState: seed}.Split([]int{0, 1, 2, 3, 4, 5, 6, 7})
		require.NoError(t, err)
		return testedRows(splits)
	}
	assert.Equal(t, [][]int{{2, 3, 4, 5}, {0, 1, 6, 7}}, tested(7), "docs/compatibility.md promises these in every release")
	assert.NotEqual(t, tested(7), tested(8))
}

func TestRowsOfOneTimeStayTogether(t *testing.T) {
	splits, err := estimators.TimeSeriesSplit{NSplits: 2}.ByTime([]float64{30, 10, 20, 10, 30, 20, 20})
	require.NoError(t, err)
	assert.Equal(t, []estimators.Split{
		{Train: []int{1, 3}, Test: []int{2, 5, 6}},
		{Train: []int{1, 2, 3, 5, 6}, Test: []int{0, 4}},
	}, splits)
}

func TestGroupAndTimeSplitErrors(t *testing.T) {
	type series = estimators.TimeSeriesSplit
	refused := func(want string) func([]estimators.Split, error) {
		return func(_ []estimators.Split, err error) {
			t.Helper()
			assert.ErrorIs(t, err, data.ErrInvalidInput, want)
			assert.ErrorContains(t, err, want)
		}
	}
	refused("number of groups, 2")(estimators.GroupKFold{}.Split([]int{1, 1, 1, 2, 2, 2}))
	refused("number of groups, 0")(estimators.GroupKFold{}.Stratified(nil, nil))
	refused("length of y")(estimators.GroupKFold{}.Stratified([]int{1}, nil))
	refused("RandomState")(estimators.GroupKFold{NSplits: 2, RandomState: 1}.Split([]int{1, 2}))
	refused("NSplits is 5")(series{}.Split(5))
	refused("NSplits is 1")(series{NSplits: 1}.Split(5))
	refused("-1 rows")(series{}.Split(-1))
	refused("TestSize")(series{TestSize: math.MaxInt}.Split(20))
	refused("TestSize is 4")(series{TestSize: 4}.Split(20))
	refused("Gap is 5")(series{Gap: 5}.Split(20))
	refused("Gap is -1")(series{Gap: -1}.Split(20))
	refused("MaxTrainSize")(series{MaxTrainSize: -1}.Split(20))
	refused("NaN at row 1")(series{}.ByTime([]float64{1, math.NaN()}))
	refused("distinct times, 1")(series{}.ByTime(make([]float64, 20)))
}
