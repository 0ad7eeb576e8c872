package shards_test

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
	"pgregory.net/rapid"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/cluster"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/testranks"
	"github.com/gpuaccel/gpuaccel/linear"
	"github.com/gpuaccel/gpuaccel/memres"
)

func TestRanksFitWhatOneProcessWould(t *testing.T) {
	for name, s := range map[string]sample{
		"tall": draw(90, 4), "tall and weighted": draw(90, 4).weighted(), "wide": draw(21, 40), "wide and weighted": draw(21, 40).weighted(),
	} {
		for _, sizes := range [][]int{{}, {10}, {0, 1}, {2, 0, 12, len(s.y) - 14}} {
			t.Run(fmt.Sprint(name, sizes), func(t *testing.T) {
				for _, e := range all {
					e.agreesAcross(t, s, s.cut(sizes...), onCPU())
				}
			})
		}
	}
}

func TestRanksMayDifferInBackEnd(t *testing.T) {
	ctx, list := gputest.GPU(t), few
	if gputest.Thorough(t) {
		list = all
	}
	for _, s := range []sample{draw(60, 4).weighted(), draw(12, 15)} {
		for _, e := range list {
			got := e.agreesAcross(t, s, s.cut(2, 0, 4), ctx, ctx, onCPU(), accel.WithDevices(ctx, 0, 0))
			assert.Equal(t, accel.GPU, got[0].placement.Backend, e.name)
			assert.Equal(t, "this rank has no rows", got[1].placement.Detail, e.name)
			assert.Equal(t, accel.CPU, got[2].placement.Backend, e.name)
		}
	}
}

func TestKMeansKeepsItsBitsForAnyCut(t *testing.T) {
	gputest.Check(t, 40, func(r *rapid.T) {
		rows := rapid.IntRange(8, 3000).Draw(r, "rows")
		s := draw(rows, rapid.IntRange(1, 5).Draw(r, "cols"))
		if rapid.Bool().Draw(r, "weighted") {
			s = s.weighted()
		}
		for i := range s.values { // so that shards need different windows
			s.values[i] = math.Ldexp(s.values[i]-100, (i/s.cols*4/rows-2)*rows%70)
		}
		sizes := rapid.SliceOfN(rapid.IntRange(0, rows/4), 1, 4).Draw(r, "sizes")
		kmeans("KMeans", cluster.KMeans{
			NClusters: rapid.IntRange(1, 8).Draw(r, "k"), NInit: 2, MaxIter: 6, RandomState: rapid.Uint64().Draw(r, "seed"),
			Init: rapid.SampledFrom([]cluster.Init{cluster.Random, cluster.KMeansPlusPlus}).Draw(r, "init"),
		}).agreesAcross(t, s, s.cut(sizes...), onCPU())
	})
}

// stranded starts with centres that no row is near.
var stranded = kmeans("KMeans with empty clusters", cluster.KMeans{InitCenters: mat.NewDense(4, 2, []float64{100, 100, 0, 0, -5, 0, 1e3, 1e3}), MaxIter: 2})

func TestEmptyClustersTakeRowsFromAnyRank(t *testing.T) {
	for _, s := range []sample{draw(50, 2), draw(50, 2).weighted()} {
		stranded.agreesAcross(t, s, s.cut(9, 0, 20), gputest.GPU(t), onCPU())
	}
}

func TestRanksMayDifferInPrecisionAndWeights(t *testing.T) {
	s := draw(60, 3).weighted()
	copy(s.weights[20:45], slices.Repeat([]float64{1}, 25))
	shards := s.cut(20, 25)
	shards[1].weights, shards[2].isFloat32 = nil, true
	for _, e := range []estimator{seeded, ridgeCV, logistic} {
		e.agreesAcross(t, s, shards, onCPU())
	}
}

func TestIllConditionedRowsAreRefinedAcrossRanks(t *testing.T) {
	for _, gap := range []float64{1e-3, 1e-5, 0} {
		s := draw(80, 4)
		for row := range s.y {
			s.values[4*row+3] = s.values[4*row+2] + gap*(s.values[4*row+3]-100)
		}
		e := regressor("LinearRegression", linear.LinearRegression{})
		e.tolerance = 1e-8
		e.agreesAcross(t, s, s.cut(3, 0, 40), onCPU())
		pca.agreesAcross(t, s, s.cut(3, 0, 40), onCPU())
	}
}

func TestLeaveOneOutErrorsAgreeAcrossRanks(t *testing.T) {
	for _, s := range []sample{draw(30, 4), draw(5, 4), draw(5, 9)} {
		s.values[1], s.values[4*s.cols] = 1e7, 1e7 // which gives these rows leverages of nearly 1
		for _, settings := range []linear.RidgeCV{{LeaveOneOut: true}, {CV: len(s.y)}} {
			estimator{"RidgeCV", 1e-7, func(ctx context.Context, s sample, opts []data.FitOption) (answer, error) {
				m, err := settings.Fit(ctx, s.x(), s.y, opts...)
				if err != nil {
					return answer{}, err
				}
				return answer{model: flat(m.MSEPath()), placement: m.Placement()}, nil
			}}.agreesAcross(t, s, s.cut(3, 0), onCPU())
		}
	}
}

func TestOneRankMayStream(t *testing.T) {
	ctx, s := gputest.GPU(t), draw(2100, 8)
	for _, e := range []estimator{brief, ridge} {
		memory := memres.Statistics(memres.Limit(memres.Default(), 100<<10))
		e.agreesAcross(t, s, s.cut(100), onCPU(), memres.WithResource(ctx, memory))
		assert.NotZero(t, memory.Bytes().Peak, e.name)
		assert.Zero(t, memory.Bytes().Current, e.name)
	}
}

func TestKMeansResumesFromSavedCentres(t *testing.T) {
	s, fit := draw(200, 3), func(k cluster.KMeans, shards []sample) []float64 {
		got, errs := kmeans("", k).across(testranks.New(t, len(shards)), shards, onCPU())
		require.NoError(t, errors.Join(errs...))
		return got[0].model[:6*3]
	}
	early := fit(cluster.KMeans{NClusters: 6, MaxIter: 2}, s.cut(50, 70))
	resumed, unbroken := fit(cluster.KMeans{InitCenters: mat.NewDense(6, 3, early)}, s.cut(9)), fit(cluster.KMeans{NClusters: 6}, s.cut())
	approx.Slices(t, unbroken, resumed, approx.Tolerance{})
	assert.NotEqual(t, unbroken, early)
}
