package mpi_test

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/cluster"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/decomposition"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/mpitest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/linear"
	"github.com/gpuaccel/gpuaccel/mpi"
	"github.com/gpuaccel/gpuaccel/preprocessing"
)

// samples are in order of class, so that most shards lack some.
type samples struct {
	cols             int
	values           []float64
	targets, weights []float64
	classes          []int
}

func newSamples(rows, cols, classes int) samples {
	random := rand.New(rand.NewPCG(1, 2))
	s := samples{cols: cols}
	for row := range rows {
		class, target := row*classes/rows, random.NormFloat64()
		for col := range cols {
			value := 100 + random.NormFloat64()*float64(1+col%4)
			if col%classes == class {
				value += 3
			}
			s.values, target = append(s.values, value), target+value*float64(col%3)
		}
		s.targets, s.weights, s.classes = append(s.targets, target), append(s.weights, 0.5+random.Float64()), append(s.classes, 10*class-5)
	}
	return s
}

func (s samples) between(start, end int) samples {
	return samples{s.cols, slices.Clone(s.values[start*s.cols : end*s.cols]), s.targets[start:end], s.weights[start:end], s.classes[start:end]}
}

func (s samples) x() mat.Matrix {
	if len(s.classes) == 0 {
		return nil
	}
	return mat.NewDense(len(s.classes), s.cols, s.values)
}

// Each fit returns its model's fitted attributes as one list of numbers.
var fits = []struct {
	name string
	run  func(context.Context, samples, ...data.FitOption) ([]float64, error)
}{
	{"KMeans", func(ctx context.Context, s samples, opts ...data.FitOption) ([]float64, error) {
		m, err := cluster.KMeans{NClusters: 4, MaxIter: 6, RandomState: 3}.Fit(ctx, s.x(), append(opts, data.WithWeights(s.weights))...)
		if err != nil {
			return nil, err
		}
		return append(reference.Elements(m.ClusterCenters()), m.Inertia(), float64(m.NIter())), nil
	}},
	{"LinearRegression", func(ctx context.Context, s samples, opts ...data.FitOption) ([]float64, error) {
		m, err := linear.LinearRegression{}.Fit(ctx, s.x(), s.targets, opts...)
		if err != nil {
			return nil, err
		}
		return append(reference.Elements(m.Coef()), m.Intercept()...), nil
	}},
	{"ElasticNet", func(ctx context.Context, s samples, opts ...data.FitOption) ([]float64, error) {
		m, err := linear.ElasticNet{}.Fit(ctx, s.x(), s.targets, append(opts, data.WithWeights(s.weights))...)
		if err != nil {
			return nil, err
		}
		return append(reference.Elements(m.Coef()), m.Intercept()...), nil
	}},
	{"LogisticRegression", func(ctx context.Context, s samples, opts ...data.FitOption) ([]float64, error) {
		m, err := linear.LogisticRegression{Balanced: true}.Fit(ctx, s.x(), s.classes, opts...)
		if err != nil {
			return nil, err
		}
		return slices.Concat(reference.Elements(m.Coef()), m.Intercept(), reference.Numbers(m.Classes())), nil
	}},
	{"PCA", func(ctx context.Context, s samples, opts ...data.FitOption) ([]float64, error) {
		m, err := decomposition.PCA{NComponents: 2}.Fit(ctx, s.x(), opts...)
		if err != nil {
			return nil, err
		}
		return slices.Concat(reference.Elements(m.Components()), m.ExplainedVariance(), m.Mean()), nil
	}},
	{"StandardScaler", func(ctx context.Context, s samples, opts ...data.FitOption) ([]float64, error) {
		m, err := preprocessing.StandardScaler{}.Fit(ctx, s.x(), opts...)
		if err != nil {
			return nil, err
		}
		return append(m.Mean(), m.Scale()...), nil
	}},
	{"MinMaxScaler", func(ctx context.Context, s samples, opts ...data.FitOption) ([]float64, error) {
		m, err := preprocessing.MinMaxScaler{}.Fit(ctx, s.x(), opts...)
		if err != nil {
			return nil, err
		}
		return append(m.DataMin(), m.DataMax()...), nil
	}},
}

// matchOneProcess gives rank r the rows from bounds[r] to bounds[r+1].
func matchOneProcess(ctx context.Context, t *testing.T, world *mpi.World, bounds ...int) {
	all := newSamples(bounds[world.Size()], 5, 3)
	for _, fit := range fits {
		want, err := fit.run(gputest.CPU(t), all)
		require.NoError(t, err, "%s in one process", fit.name)
		got, err := fit.run(ctx, all.between(bounds[world.Rank()], bounds[world.Rank()+1]), data.WithCommunicator(world))
		require.NoError(t, err, "%s on shards %v", fit.name, bounds)
		approx.Slices(t, want, got, approx.Tolerance{Abs: 1e-8, Rel: 1e-8}, "%s on shards %v, rank %d", fit.name, bounds, world.Rank())
	}
}

func TestRanksMatchOneProcess(t *testing.T) {
	mpitest.Each(t, []int{2, 3}, func() {
		world := open(t)
		if world.Size() == 2 {
			matchOneProcess(gputest.CPU(t), t, world, 0, 37, 300)
		} else {
			matchOneProcess(gputest.CPU(t), t, world, 0, 0, 210, 300)
		}
	})
}

func TestTwoRanksShareAGPU(t *testing.T) {
	ctx := gputest.GPU(t)
	mpitest.Each(t, []int{2}, func() {
		rows := 150
		if gputest.Thorough(t) {
			rows = 30000
		}
		matchOneProcess(ctx, t, open(t), 0, rows/3+1, rows)
	})
}

func TestTroubleOnOneRankEndsAll(t *testing.T) {
	mpitest.Each(t, []int{2}, func() {
		world := open(t)
		good := newSamples(120, 5, 3).between(60*world.Rank(), 60*world.Rank()+60)
		withNaN, narrow := good.between(0, 60), good
		cancelled, cancel := context.WithCancel(gputest.CPU(t))
		defer cancel()
		if world.Rank() == 1 {
			withNaN.values[7], narrow = math.NaN(), newSamples(60, 4, 3)
			cancel()
		}
		for _, fit := range fits {
			for _, c := range []struct {
				name string
				ctx  context.Context
				own  samples
				want error
			}{
				{"a NaN", gputest.CPU(t), withNaN, data.ErrInvalidInput},
				{"too few columns", gputest.CPU(t), narrow, data.ErrInvalidInput},
				{"a cancelled context", cancelled, good, context.Canceled},
			} {
				_, err := fit.run(c.ctx, c.own, data.WithCommunicator(world))
				assert.ErrorIs(t, err, c.want, "%s with %s, on rank %d", fit.name, c.name, world.Rank())
			}
		}
		checkSum(t, world, 100) // the ranks are still in step

		if world.Rank() == 0 {
			_, err := fits[0].run(gputest.CPU(t), good, data.WithCommunicator(world))
			assert.ErrorContains(t, err, "rank 1 has left")
		}
	})
}
