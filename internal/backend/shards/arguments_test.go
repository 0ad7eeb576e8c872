package shards_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/cluster"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/estimators"
	"github.com/gpuaccel/gpuaccel/internal/testing/testranks"
	"github.com/gpuaccel/gpuaccel/linear"
	"github.com/gpuaccel/gpuaccel/metrics"
	"github.com/gpuaccel/gpuaccel/preprocessing"
)

func TestBadArgumentsOnOneRankEndAll(t *testing.T) {
	type call struct {
		estimator
		sample
		ctx context.Context
	}
	s, world := draw(30, 2), testranks.New(t, 3)
	another := func(e estimator) func(*call) { return func(c *call) { c.estimator = e } }
	density := estimator{run: func(ctx context.Context, s sample, opts []data.FitOption) (answer, error) {
		_, err := estimators.Pipe(preprocessing.StandardScaler{}, cluster.DBSCAN{}).Fit(ctx, s.x(), opts...)
		return answer{}, err
	}}
	for want, test := range map[string]struct {
		estimator
		change func(*call)
	}{
		"rank 1: invalid input: the context is nil":                      {seeded, func(c *call) { c.ctx = nil }},
		"rank 1: the length of y is 0, but must be 10":                   {ridge, func(c *call) { c.y = nil }},
		"rank 1: the length of y is 10, but must be 0":                   {ridge, func(c *call) { c.values = nil }},
		"rank 1: the number of rows in y is 1":                           {logistic, func(c *call) { c.labels = []int{1} }},
		"rank 1: the number of weights is 1":                             {pca, func(c *call) { c.weights = []float64{1} }},
		"on rank 0 X has 2 columns, and on rank 1 X has 1 columns":       {pca, func(c *call) { c.cols = 1 }},
		"on rank 0 the call is KMeans.Fit, and on rank 1 the call is Ri": {seeded, another(ridge)},
		"on rank 0 the call is Pipeline.Fit, and on rank 1 the call is":  {pipeline, another(ridge)},
		"on rank 0 NClusters is 3, and on rank 1 NClusters is -1":        {seeded, another(kmeans("", cluster.KMeans{NClusters: -1}))},
		"on rank 0 Alpha is <nil>, and on rank 1 Alpha is 2":             {ridge, another(regressor("", linear.Ridge{Alpha: new(2.0)}))},
		"and on rank 1 InitCenters is [1 2]":                             {stranded, another(kmeans("", cluster.KMeans{InitCenters: mat.NewDense(1, 2, []float64{1, 2})}))},
		"rank 1: invalid input: a step is nil":                           {pipeline, another(regressor("", estimators.SupervisedPipeline[[]float64, *preprocessing.StandardScalerModel, *linear.RidgeModel]{}))},
		"rank 0: invalid input: it cannot work across ranks":             {density, func(*call) {}},
		"rank 0: NClusters is 31, but must be at most the number":        {kmeans("", cluster.KMeans{NClusters: 31}), func(*call) {}},
	} {
		shards := s.cut(10, 10)
		allEnd(t, world.Run(func(comm data.Communicator) error {
			c := call{test.estimator, shards[comm.Rank()], onCPU()}
			if comm.Rank() == 1 {
				test.change(&c)
			}
			_, err := c.fit(c.ctx, c.sample, data.WithCommunicator(comm))
			return err
		}), data.ErrInvalidInput, want)
	}
	got, errs := ridge.across(world, s.cut(10, 10), onCPU())
	ridge.matches(t, ridge.alone(t, s), got, errs...)
}

func TestRanksNeedSomeRowsWithWeight(t *testing.T) {
	s, world := draw(30, 2), testranks.New(t, 2)
	s.weights = make([]float64, 30)
	for _, e := range few {
		_, errs := e.across(world, s.slice(0, 0).cut(0), onCPU())
		allEnd(t, errs, data.ErrEmpty, "no rank has any rows")
		_, errs = e.across(world, s.cut(10), onCPU())
		allEnd(t, errs, data.ErrInvalidInput, "the weights are all zero")
	}
}

func TestAnEmptyShardMayTakeAnyForm(t *testing.T) {
	shards := []mat.Matrix{nil, (*mat.Dense)(nil), new(mat.Dense), new(data.Matrix), draw(9, 2).x()}
	errs := testranks.New(t, len(shards)).Run(func(c data.Communicator) error {
		m, err := preprocessing.StandardScaler{}.Fit(onCPU(), shards[c.Rank()], data.WithCommunicator(c))
		assert.Equal(t, 2, m.NFeaturesIn(), "rank %d", c.Rank())
		return err
	})
	require.NoError(t, errors.Join(errs...))
}

func TestSearchesAndMetricsRefuseACommunicator(t *testing.T) {
	s := draw(30, 2)
	for _, use := range []func(data.FitOption) error{
		func(option data.FitOption) error { _, err := metrics.R2Score(s.y, s.y, option); return err },
		func(option data.FitOption) error {
			_, err := estimators.GridSearch(onCPU(), []linear.Ridge{{}}, s.x(), s.y, nil, nil, option)
			return err
		},
	} {
		allEnd(t, testranks.New(t, 2).Run(func(c data.Communicator) error { return use(data.WithCommunicator(c)) }), data.ErrInvalidInput, "leave out WithCommunicator")
	}
}

func TestANilCommunicatorIsOneProcess(t *testing.T) {
	s := draw(30, 2)
	got, err := seeded.fit(onCPU(), s, data.WithCommunicator(nil))
	seeded.matches(t, seeded.alone(t, s), []answer{got}, err)
	type hollow struct{ data.Communicator }
	_, err = seeded.fit(onCPU(), s, data.WithCommunicator((*hollow)(nil)))
	assert.ErrorIs(t, err, data.ErrInvalidInput)
}
