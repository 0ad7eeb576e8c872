package estimators_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/estimators"
	"github.com/gpuaccel/gpuaccel/internal/testing/faults"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/memres"
)

// must ends the test on an error, as in must(f())(t).
func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// threeGroups has well-parted classes, and a noisy linear target.
func threeGroups(t testing.TB, rows, cols int) (x *data.Matrix, classes []int, y []float64) {
	random, values := rand.New(rand.NewPCG(3, 3)), make([]float64, rows*cols)
	for row := range slices.Chunk(values, cols) {
		class := random.IntN(3)
		for col := range row {
			row[col] = random.NormFloat64()
		}
		row[class%cols] += 12
		classes, y = append(classes, 10*class), append(y, 2*row[0]-row[cols-1]+0.1*random.NormFloat64())
	}
	return must(data.FromSlice(rows, cols, values))(t), classes, y
}

func closeTo(t *testing.T, got, want []float64) {
	t.Helper()
	if err := (reference.Rule{Compare: "close", Rtol: 1e-8, Atol: 1e-9}).Check(got, want); err != nil {
		t.Error(err)
	}
}

func traffic(p *accel.Profile) (up, down int64) {
	for _, method := range p.Methods() {
		up, down = up+method.UploadBytes, down+method.DownloadBytes
	}
	return up, down
}

func TestAPipelineIsItsStepsInTurn(t *testing.T) {
	x, classes, _ := threeGroups(t, 90, 5)
	weights := estimators.WithWeights(slices.Repeat([]float64{1, 2, 3}, 30))
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		scaled := must(must(estimators.StandardScaler{}.Fit(ctx, x, weights))(t).Transform(ctx, x))(t)
		reduced := must(must(estimators.PCA{NComponents: 3}.Fit(ctx, scaled, weights))(t).Transform(ctx, scaled))(t)
		features := estimators.Pipe(estimators.StandardScaler{}, estimators.PCA{NComponents: 3})

		mapped := must(must(features.Fit(ctx, x, weights))(t).Transform(ctx, x))(t)
		if closeTo(t, reference.Elements(mapped), reference.Elements(reduced)); mapped.OnDevice() {
			t.Error("host rows gave a device matrix")
		}

		clusterer := must(estimators.Pipe(features, estimators.KMeans{NClusters: 3}).Fit(ctx, x, weights))(t)
		alone := must(estimators.KMeans{NClusters: 3}.Fit(ctx, reduced, weights))(t)
		if !slices.Equal(must(clusterer.Predict(ctx, x))(t), alone.Labels()) || !slices.Equal(clusterer.Last().Labels(), alone.Labels()) {
			t.Error("the clusters differ")
		}
		closeTo(t, []float64{must(clusterer.Score(ctx, x, weights))(t)}, []float64{-alone.Inertia()})

		classifier := must(estimators.PipeSupervised(features, estimators.LogisticRegression{}).Fit(ctx, x, classes, weights))(t)
		want := must(must(estimators.LogisticRegression{}.Fit(ctx, reduced, classes, weights))(t).PredictProba(ctx, reduced))(t)
		closeTo(t, reference.Elements(must(classifier.PredictProba(ctx, x))(t)), reference.Elements(want))
		if score := must(classifier.Score(ctx, x, classes))(t); score != 1 || classifier.NFeaturesIn() != 5 {
			t.Errorf("accuracy %v on %d columns", score, classifier.NFeaturesIn())
		}
	})
}

func TestAPipelinePassesOnTheTrainingLayout(t *testing.T) {
	x, _, _ := threeGroups(t, 60, 4)
	ctx := gputest.CPU(t)
	model := must(estimators.Pipe(estimators.UMAP{}, estimators.MinMaxScaler{}).Fit(ctx, x))(t)
	closeTo(t, model.Last().DataMax(), must(estimators.MinMaxScaler{}.Fit(ctx, model.First().Embedding()))(t).DataMax())
}

func TestPipelinesAndSearchesUploadOnce(t *testing.T) {
	const rows, cols = 4000, 16
	x, _, y := threeGroups(t, rows, cols)
	features := estimators.Pipe(estimators.StandardScaler{}, estimators.PCA{NComponents: 12})
	for name, call := range map[string]func(context.Context) error{
		"pipeline": func(ctx context.Context) error {
			_, err := estimators.PipeSupervised(features, estimators.Ridge{}).Fit(ctx, x, y)
			return err
		},
		"search": func(ctx context.Context) error {
			_, err := estimators.GridSearch(ctx, []estimators.Ridge{{}, {Alpha: new(9.0)}}, x, y, must(estimators.KFold{NSplits: 2}.Split(rows))(t), nil)
			return err
		},
	} {
		profile := new(accel.Profile)
		if err := call(accel.WithProfile(gputest.GPU(t), profile)); err != nil {
			t.Fatal(err)
		}
		const bytes = 8 * rows * cols
		if up, down := traffic(profile); up < bytes || up > bytes*3/2 || down > bytes/2 {
			t.Errorf("%s: %d bytes went up and %d down, for an input of %d", name, up, down, bytes)
		}
	}
}

func TestAPipelineStreamsWhatDoesNotFit(t *testing.T) {
	const rows, cols = 3000, 16
	x, _, y := threeGroups(t, rows, cols)
	pipeline := estimators.PipeSupervised(estimators.StandardScaler{}, estimators.Ridge{})
	scarce := memres.WithResource(gputest.GPU(t), memres.Limit(memres.Default(), 8*rows*cols/2))
	closeTo(t, must(pipeline.Fit(scarce, x, y))(t).Last().Coef().RawRowView(0), must(pipeline.Fit(gputest.CPU(t), x, y))(t).Last().Coef().RawRowView(0))
}

func TestAPipelineSharesNothingWithItsInput(t *testing.T) {
	x, classes, _ := threeGroups(t, 30, 3)
	ctx := gputest.GPU(t)
	result := must(estimators.GridSearch(ctx, []estimators.KNeighborsClassifier{{}}, x, classes, must(estimators.KFold{NSplits: 2}.Split(30))(t), nil))(t)
	before := must(result.BestModel.MarshalBinary())(t)
	clear(must(data.ToSlice[float64](ctx, x))(t))
	if !reflect.DeepEqual(must(result.BestModel.MarshalBinary())(t), before) {
		t.Error("the model changed with the caller's rows")
	}
}

func TestPipelineErrors(t *testing.T) {
	x, _, y := threeGroups(t, 20, 3)
	ctx := gputest.CPU(t)
	scalers := must(estimators.Pipe(estimators.StandardScaler{}, estimators.MinMaxScaler{}).Fit(ctx, x))(t)
	regressor := must(estimators.PipeSupervised(estimators.StandardScaler{}, estimators.Ridge{}).Fit(ctx, x, y))(t)
	var empty estimators.Pipeline[*estimators.PCAModel, *estimators.PCAModel]
	var unfitted *estimators.PipelineModel[*estimators.PCAModel, *estimators.KMeansModel]
	for name, c := range map[string]struct{ got, want error }{
		"no Predict":       {errorOf(scalers.Predict(ctx, x)), data.ErrInvalidInput},
		"no PredictProba":  {errorOf(regressor.PredictProba(ctx, x)), data.ErrInvalidInput},
		"nil input":        {errorOf(scalers.Transform(ctx, nil)), data.ErrEmpty},
		"no steps":         {errorOf(empty.Fit(ctx, x)), data.ErrInvalidInput},
		"no nested steps":  {errorOf(estimators.Pipe(empty, estimators.KMeans{}).Fit(ctx, x)), data.ErrInvalidInput},
		"a step's setting": {errorOf(estimators.Pipe(estimators.PCA{NComponents: 9}, estimators.KMeans{}).Fit(ctx, x)), data.ErrInvalidInput},
		"not fitted":       {errorOf(unfitted.Predict(ctx, x)), data.ErrNotFitted},
		"saved unfitted":   {errorOf(unfitted.MarshalBinary()), data.ErrNotFitted},
	} {
		if !errors.Is(c.got, c.want) {
			t.Errorf("%s: got %v, want %v", name, c.got, c.want)
		}
	}
}

func errorOf[T any](_ T, err error) error { return err }

func TestPipelineFaults(t *testing.T) {
	x := must(data.FromSlice(4, 1, []float64{0, 1, 3, 4}))(t)
	faults.Run(t, 0, func(ctx context.Context) (any, error) {
		model, err := estimators.Pipe(estimators.MinMaxScaler{}, estimators.Normalizer{}).Fit(ctx, x)
		if err != nil {
			return nil, err
		}
		mapped, err := model.Transform(ctx, x)
		if err != nil {
			return nil, err
		}
		return reference.Elements(mapped), nil
	})
}
