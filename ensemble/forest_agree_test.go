package ensemble_test

import (
	"context"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/testranks"
)

var everyForestPath = map[string]any{
	"classes":    forestClassifier{NEstimators: 5, MaxDepth: 5, Balanced: true, OOBScore: true, CategoricalFeatures: []int{0, 1}},
	"entropy":    forestClassifier{NEstimators: 2, Criterion: "entropy", NoBootstrap: true, MaxLeafNodes: 20},
	"regression": forestRegressor{NEstimators: 4, MinSamplesLeaf: 3, SampleFraction: 1, OOBScore: true, CategoricalFeatures: []int{0, 1}},
}

// savedForest returns the file of a weighted fit, which has every bit of the trees.
func (s boostingRows) savedForest(ctx context.Context, settings any, opts ...data.FitOption) (_ []byte, err error) {
	var model estimator.Model
	opts = append(opts, data.WithWeights(s.weights))
	if classifier, ok := settings.(forestClassifier); ok {
		model, err = classifier.Fit(ctx, s.x, s.labels, opts...)
	} else {
		model, err = settings.(forestRegressor).Fit(ctx, s.x, s.numbers, opts...)
	}
	if err != nil {
		return nil, err
	}
	*estimator.Describe(model).Placement = accel.Placement{} // which the file records too
	return model.MarshalBinary()
}

func (s boostingRows) forestsOfRanks(ctx context.Context, t *testing.T, settings any, starts ...int) ([][]byte, []error) {
	files := make([][]byte, len(starts)-1)
	return files, testranks.New(t, len(files)).Run(func(c data.Communicator) (err error) {
		shard := s.pick(func(row int) bool { return starts[c.Rank()] <= row && row < starts[c.Rank()+1] })
		files[c.Rank()], err = shard.savedForest(ctx, settings, data.WithCommunicator(c))
		return err
	})
}

func TestAForestIsTheSameBitsAcrossRanks(t *testing.T) {
	for name, settings := range everyForestPath {
		for _, shape := range [][2]int{{1500, 5}, {40, 50}} {
			s := drawBoostingRows(1, shape[0], shape[1])
			want, err := s.savedForest(gputest.CPU(t), settings)
			require.NoError(t, err)
			files, errs := s.forestsOfRanks(gputest.CPU(t), t, settings, 0, 0, 1, shape[0]/3, shape[0])
			for rank, got := range files {
				require.NoError(t, errs[rank])
				require.True(t, assert.ObjectsAreEqual(want, got), "%s of %v on rank %d", name, shape, rank)
			}
		}
	}
}

func TestABadTargetOnOneRankEndsAForestOnAll(t *testing.T) {
	s := drawBoostingRows(1, 60, 5)
	s.numbers[45] = math.Inf(1)
	_, errs := s.forestsOfRanks(gputest.CPU(t), t, forestRegressor{}, 0, 30, 60)
	for _, err := range errs {
		assert.ErrorContains(t, err, "rank 1")
		assert.ErrorIs(t, err, data.ErrInvalidInput)
	}
}

func TestAForestIsTheSameBitsOnDevices(t *testing.T) {
	for name, settings := range everyForestPath {
		t.Run(name, func(t *testing.T) {
			rows := 1500
			if gputest.Large(t) {
				rows = 100_000
			} else if name != "classes" && !gputest.Thorough(t) {
				t.Skip("set GPUACCEL_TEST_LONG")
			}
			s, gpu := drawBoostingRows(2, rows, 5), gputest.GPU(t)
			want, err := s.savedForest(gputest.CPU(t), settings)
			require.NoError(t, err)
			for _, devices := range [][]int{{0}, {0, 0, 0}} {
				got, err := s.savedForest(accel.WithDevices(gpu, devices...), settings)
				require.NoError(t, err)
				assert.True(t, assert.ObjectsAreEqual(want, got), "on devices %v", devices)
			}
			files, errs := s.forestsOfRanks(gpu, t, settings, 0, rows/5, rows/5, rows)
			require.NoError(t, errs[2])
			assert.True(t, assert.ObjectsAreEqual(want, files[2]), "across ranks")
		})
	}
}
