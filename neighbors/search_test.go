package neighbors_test

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/testing/faults"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/memres"
	"github.com/gpuaccel/gpuaccel/neighbors"
)

func TestHardInputs(t *testing.T) {
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		offset := must(neighbors.NearestNeighbors{}.Fit(ctx, matrix[float32](1, 65536, 65537, 65539, 65543)))
		same(t, "a large offset", must(offset.KNeighbors(ctx, matrix[float32](1, 65538.75), 4)),
			neighbors.Neighbors{Indices: []int{2, 1, 0, 3}, Distances: []float64{0.25, 1.75, 2.75, 4.25}, Offsets: []int{0, 4}})

		for _, cols := range []int{4, 20} {
			values := normal(1, 1002*cols)
			for i := range 2 * cols {
				values[i] *= 1e4
			}
			x := matrix(cols, values...)
			found := must(must(neighbors.NearestNeighbors{}.Fit(ctx, x)).KNeighbors(ctx, x, 1))
			same(t, "rows among outliers", found, neighbors.Neighbors{Indices: found.Offsets[:1002], Distances: make([]float64, 1002), Offsets: found.Offsets})
		}

		line, want := make([]float64, 3000), make([]int, 3000)
		for i := range line {
			line[i], want[i] = float64(i), i
		}
		found := must(must(neighbors.NearestNeighbors{NNeighbors: 2500}.Fit(ctx, matrix(1, line...))).KNeighbors(ctx, matrix(1, -1.0), 0))
		same(t, "a large k", found, neighbors.Neighbors{Indices: want[:2500], Distances: line[1:2501], Offsets: []int{0, 2500}})
	})
}

func TestARadiusHoldsExactlyTheDistancesUpToIt(t *testing.T) {
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		for _, metric := range []data.Metric{data.Euclidean, data.Cosine, data.InnerProduct, data.Manhattan} {
			model := must(neighbors.NearestNeighbors{Metric: metric}.Fit(ctx, matrix(3, normal(2, 3*20)...)))
			all := must(model.TrainingKNeighbors(ctx, 19))
			for _, distance := range all.Distances[:5] {
				for _, radius := range []float64{distance, math.Nextafter(distance, math.Inf(-1))} {
					found := must(model.TrainingRadiusNeighbors(ctx, radius))
					for i := range all.Len() {
						indices, distances := all.Row(i)
						count := len(slices.DeleteFunc(slices.Clone(distances), func(d float64) bool { return d > radius }))
						if got, gotDistances := found.Row(i); !slices.Equal(got, indices[:count]) || !slices.Equal(gotDistances, distances[:count]) {
							t.Fatalf("%s: row %d has %v within %v, want %v", metric, i, got, radius, indices[:count])
						}
					}
				}
			}
			same(t, "an infinite radius", must(model.TrainingRadiusNeighbors(ctx, math.Inf(1))), all)
		}
	})
}

func second[T any](_ T, err error) error { return err }

func TestBadInputIsRefused(t *testing.T) {
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		x, bad, y := matrix(1, 0.0, 1, 2), matrix(1, 0, math.NaN()), []float64{1, 2, 3}
		search, one := neighbors.NearestNeighbors{}, neighbors.KNeighborsRegressor{NNeighbors: 1}
		model, multi := must(search.Fit(ctx, x)), must(one.FitMulti(ctx, x, matrix(2, 1.0, 2, 3, 4, 5, 6)))
		for want, err := range map[string]error{
			"NearestNeighbors.Fit: X has NaN at row 1":         second(search.Fit(ctx, bad)),
			"NearestNeighbors.Index: X has NaN at row 1":       second(search.Index(ctx, bad)),
			"NearestNeighbors.KNeighbors: X has NaN at row 1":  second(model.KNeighbors(ctx, bad, 1)),
			"RadiusNeighbors: X has NaN at row 1":              second(model.RadiusNeighbors(ctx, bad, 1)),
			"too small to square":                              second(search.Fit(ctx, matrix(1, 1e-200, 0))),
			"it is nil":                                        second(model.KNeighbors(ctx, nil, 1)),
			"context is nil":                                   second(model.KNeighbors(context.Context(nil), x, 1)),
			"NNeighbors is 5, but must be at most 3":           second(model.KNeighbors(ctx, x, 0)),
			"k is 3, but must be at most 2":                    second(model.TrainingKNeighbors(ctx, 3)),
			"k is -1":                                          second(model.KNeighbors(ctx, x, -1)),
			"radius is -1":                                     second(model.RadiusNeighbors(ctx, x, -1)),
			"radius is NaN":                                    second(model.TrainingRadiusNeighbors(ctx, math.NaN())),
			"columns in X is 2":                                second(model.KNeighbors(ctx, matrix(2, 0.0, 1), 1)),
			`Metric is "l3"`:                                   second(neighbors.NearestNeighbors{Metric: "l3"}.Index(ctx, x)),
			"WithWeights":                                      second(search.Fit(ctx, x, data.WithWeights(y))),
			"KNeighborsRegressor.Fit: y has +Inf at row 2:":    second(one.Fit(ctx, x, []float64{0, 0, math.Inf(1)})),
			"KNeighborsRegressor.FitMulti: y: the matrix":      second(one.FitMulti(ctx, x, nil)),
			"rows in y is 0":                                   second(neighbors.KNeighborsClassifier{}.Fit(ctx, x, nil)),
			"KNeighborsRegressor.Fit: NNeighbors is 5":         second(neighbors.KNeighborsRegressor{}.Fit(ctx, x, y)),
			`Weights is "distance"`:                            second(neighbors.KNeighborsRegressor{Weights: "distance", Metric: data.InnerProduct}.Fit(ctx, x, y)),
			"Predict: invalid input: the model has 2 targets":  second(multi.Predict(ctx, x)),
			"Row: invalid input: the model has 2 targets":      second(multi.PredictRow(y[:1])),
			"ScoreMulti: the number of columns in y is 1, but": second(multi.ScoreMulti(ctx, x, x)),
		} {
			if !errors.Is(err, data.ErrInvalidInput) || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		}
	})
}

func TestWhatIsNotFittedSaysSo(t *testing.T) {
	ctx, x := t.Context(), matrix(1, 0.0)
	var (
		search     *neighbors.NearestNeighborsModel
		classifier *neighbors.KNeighborsClassifierModel
		regressor  neighbors.KNeighborsRegressorModel
		index      *neighbors.RegressorIndex
	)
	for i, err := range []error{
		second(search.KNeighbors(ctx, x, 1)), second(search.TrainingRadiusNeighbors(ctx, 1)), second(search.Index(ctx)),
		second(classifier.Predict(ctx, x)), second(classifier.PredictRow([]float64{0})), second(classifier.MarshalBinary()),
		second(regressor.Score(ctx, x, nil)), second(regressor.MarshalBinary()), second(index.Predict(ctx, x)),
		second(new(neighbors.Index).TrainingKNeighbors(ctx, 1)),
	} {
		if !errors.Is(err, data.ErrNotFitted) {
			t.Errorf("call %d: got %v", i, err)
		}
	}
}

func TestAnIndexServesQueriesUntilItIsClosed(t *testing.T) {
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		x, queries := matrix(20, normal(3, 20*100)...), matrix(20, normal(4, 20*5)...)
		model := must(neighbors.NearestNeighbors{}.Fit(ctx, x))
		want, index := must(model.KNeighbors(gputest.CPU(t), queries, 3)), must(model.Index(ctx))
		same(t, "the back end", index.Placement().Backend, model.Placement().Backend)
		same(t, "on the CPU", must(index.KNeighbors(gputest.CPU(t), queries, 3)), want)
		same(t, "by radius", must(index.RadiusNeighbors(ctx, queries, 5)), must(model.RadiusNeighbors(gputest.CPU(t), queries, 5)))

		var group, served sync.WaitGroup
		for range 4 {
			served.Add(1)
			group.Go(func() {
				once := sync.OnceFunc(served.Done)
				defer once()
				for {
					got, err := index.KNeighbors(ctx, queries, 3)
					if err != nil {
						same(t, err.Error(), errors.Is(err, data.ErrClosed), true)
						return
					}
					same(t, "an answer", got, want)
					once()
				}
			})
		}
		served.Wait()
		same(t, "closing twice", errors.Join(index.Close(), index.Close()), nil)
		group.Wait()
	})
}

func TestDeviceMatrices(t *testing.T) {
	ctx, x := gputest.GPU(t), matrix(20, normal(5, 20*70)...)
	resident := must(data.ToDevice(ctx, x))
	closeLater(t, resident)
	settings := neighbors.NearestNeighbors{Metric: data.Cosine}
	want := must(must(settings.Fit(gputest.CPU(t), x)).KNeighbors(gputest.CPU(t), x, 0))
	model, index := must(settings.Fit(ctx, resident)), must(settings.Index(accel.WithMode(ctx, accel.Auto), resident))
	closeLater(t, index)
	same(t, "the index's back end", index.Placement().Backend, accel.GPU)
	same(t, "from the index", must(index.KNeighbors(ctx, resident, 0)), want)
	same(t, "closing", resident.Close(), nil)
	same(t, "from the model", must(model.KNeighbors(ctx, x, 0)), want)
	same(t, "an index of closed rows", errors.Is(second(index.KNeighbors(ctx, x, 0)), data.ErrClosed), true)
}

func TestAnIndexLargerThanDeviceMemoryIsStreamed(t *testing.T) {
	x, queries := matrix(64, normal(6, 64*4000)...), matrix(64, normal(7, 64*3)...)
	ctx := memres.WithResource(gputest.GPU(t), memres.Limit(memres.Default(), 900<<10))
	model := must(neighbors.NearestNeighbors{}.Fit(ctx, x))
	same(t, "the neighbours", must(model.KNeighbors(ctx, queries, 0)), must(model.KNeighbors(gputest.CPU(t), queries, 0)))
}

func TestFaults(t *testing.T) {
	x := matrix(2, normal(8, 2*6)...)
	t.Run("KNeighborsClassifier", func(t *testing.T) {
		faults.Run(t, 0, func(ctx context.Context) (any, error) {
			model, err := neighbors.KNeighborsClassifier{NNeighbors: 3}.Fit(ctx, x, []int{0, 1, 1, 0, 2, 1})
			if err != nil {
				return nil, err
			}
			return model.Predict(ctx, x)
		})
	})
	t.Run("Index", func(t *testing.T) {
		faults.Run(t, 0, func(ctx context.Context) (any, error) {
			// Outside the suite's books, since a lost device takes no memory back. The driver still counts it.
			index, err := neighbors.NearestNeighbors{}.Index(memres.WithResource(ctx, memres.Default()), x)
			if err != nil {
				return nil, err
			}
			found, err := index.TrainingRadiusNeighbors(ctx, 1.5)
			return found, errors.Join(err, index.Close())
		})
	})
}
