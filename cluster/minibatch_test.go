package cluster_test

import (
	"context"
	"math"
	"reflect"
	"slices"
	"testing"

	"github.com/gpuaccel/gpuaccel/cluster"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
)

func fitBatches(ctx context.Context, t *testing.T, settings cluster.MiniBatchKMeans, x *data.Matrix, opts ...data.FitOption) *cluster.MiniBatchKMeansModel {
	t.Helper()
	model, err := settings.Fit(ctx, x, opts...)
	if err != nil {
		t.Fatal(err)
	}
	return model
}

func learn(ctx context.Context, t *testing.T, settings cluster.MiniBatchKMeans, previous *cluster.MiniBatchKMeansModel, batch *data.Matrix, weights ...float64) *cluster.MiniBatchKMeansModel {
	t.Helper()
	model, err := settings.PartialFit(ctx, previous, batch, data.WithWeights(weights))
	if err != nil {
		t.Fatal(err)
	}
	return model
}

func TestBatchesCountByTheirWeight(t *testing.T) {
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		settings := cluster.MiniBatchKMeans{NClusters: 1}
		first := learn(ctx, t, settings, nil, matrixOf(t, 1, 0.0, 2))
		second := learn(ctx, t, settings, first, matrixOf[float32](t, 1, 10))
		third := learn(ctx, t, settings, second, matrixOf(t, 1, 12.0, 1e6), 5, 0)
		var centers []float64
		for _, model := range []*cluster.MiniBatchKMeansModel{first, second, third} {
			centers = append(centers, model.ClusterCenters().At(0, 0))
		}
		sameSlice(t, "centres", centers, []float64{1, 4, 9})
		sameSlice(t, "inertia and steps", []float64{third.Inertia(), float64(third.NSteps())}, []float64{45, 3})
	})
}

func TestLearningKeepsTheCallersUnits(t *testing.T) {
	ctx, settings := gputest.CPU(t), cluster.MiniBatchKMeans{NClusters: 1, MaxIter: 1}
	for _, weight := range []float64{0x1p-20, 1, 0x1p20} {
		zeros := fitBatches(ctx, t, settings, matrixOf(t, 1, 0.0, 0, 0), data.WithWeights([]float64{weight, weight, weight}))
		sameSlice(t, "centre", elements(learn(ctx, t, settings, zeros, matrixOf(t, 1, 8.0), weight).ClusterCenters()), []float64{2})
	}
	faint := learn(ctx, t, settings, nil, matrixOf(t, 1, 1e20), 1e-40)
	one := learn(ctx, t, settings, faint, matrixOf(t, 1, 1.0))
	sameSlice(t, "centre after a faint outlier", elements(one.ClusterCenters()), []float64{1})
	sameSlice(t, "centre after a tiny row", elements(learn(ctx, t, settings, one, matrixOf(t, 1, 1e-200)).ClusterCenters()), []float64{0.5})
}

func TestAStarvedCenterIsReassigned(t *testing.T) {
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		settings, batch := cluster.MiniBatchKMeans{InitCenters: matrixOf(t, 1, 0.0, 999)}, matrixOf(t, 1, 1.0, 2, 3, 6)
		if moved := learn(ctx, t, settings, nil, batch).ClusterCenters().At(1, 0); !slices.Contains(elements(batch), moved) {
			t.Errorf("the idle centre is at %v", moved)
		}
		settings.ReassignmentRatio = new(0.0)
		sameSlice(t, "centres", elements(learn(ctx, t, settings, nil, batch).ClusterCenters()), []float64{3, 999})
	})
}

func TestABadBatchLosesNothing(t *testing.T) {
	ctx, settings := gputest.CPU(t), cluster.MiniBatchKMeans{NClusters: 2}
	model := learn(ctx, t, settings, nil, matrixOf(t, 1, 0.0, 2))
	for cause, c := range map[string]struct {
		settings cluster.MiniBatchKMeans
		batch    *data.Matrix
	}{
		"NaN at row 0":            {settings, matrixOf(t, 1, math.NaN())},
		"columns in X is 2":       {settings, matrixOf(t, 2, 0.0, 1)},
		"the previous model's, 2": {cluster.MiniBatchKMeans{NClusters: 3}, matrixOf(t, 1, 0.0)},
		"BatchSize is -1":         {cluster.MiniBatchKMeans{BatchSize: -1}, matrixOf(t, 1, 0.0)},
		"MaxNoImprovement is -1":  {cluster.MiniBatchKMeans{MaxNoImprovement: new(-1)}, matrixOf(t, 1, 0.0)},
	} {
		kept, err := c.settings.PartialFit(ctx, model, c.batch)
		if wantInvalid(t, err, cause); kept != model {
			t.Errorf("%s: the model was lost", cause)
		}
	}
}

func TestASavedModelGoesOnLearningAlike(t *testing.T) {
	ctx, rows := gputest.CPU(t), blobs(15, 90, 3, 4)
	settings := cluster.MiniBatchKMeans{NClusters: 5, ReassignmentRatio: new(0.6), RandomState: 3}
	var straight *cluster.MiniBatchKMeansModel
	var resumed *cluster.MiniBatchKMeansModel
	for batch := range slices.Chunk(rows, 15) {
		x := reference.InPrecision(t, batch, false)
		straight = learn(ctx, t, settings, straight, x)
		encoded, err := learn(ctx, t, settings, resumed, x).MarshalBinary()
		if resumed = new(cluster.MiniBatchKMeansModel); err == nil {
			err = resumed.UnmarshalBinary(encoded)
		}
		if err != nil || !reflect.DeepEqual(resumed, straight) {
			t.Fatalf("got %+v and error %v, want %+v", resumed, err, straight)
		}
	}
}

func TestMiniBatchBackEndsAgreeToTheBit(t *testing.T) {
	x, weights := reference.InPrecision(t, blobs(16, 2000, 35, 6), true), slices.Repeat([]float64{1, 0, 2.5, 1}, 500)
	for _, settings := range []cluster.MiniBatchKMeans{
		{NClusters: 6, BatchSize: 100, MaxIter: 1},
		{NClusters: 3, BatchSize: 600, MaxIter: 1},
		{NClusters: 20, Init: cluster.Random, BatchSize: 70, Tol: 0.5, ReassignmentRatio: new(0.3)},
	} {
		want := fitBatches(gputest.CPU(t), t, settings, x, data.WithWeights(weights))
		sameModel(t, fitBatches(gputest.GPU(t), t, settings, onDevice(gputest.GPU(t), t, x), data.WithWeights(weights)), want)
		sameModel(t, fitBatches(limited(t, 270<<10), t, settings, x, data.WithWeights(weights)), want)
	}
}

func TestMiniBatchComesCloseToKMeans(t *testing.T) {
	ctx, x := gputest.CPU(t), reference.Dataset(t, "digits_X.npy")
	optimum := fit(ctx, t, cluster.KMeans{NClusters: 10, NInit: 10}, x).Inertia()
	var excess []float64
	for seed := range uint64(9) {
		model := fitBatches(ctx, t, cluster.MiniBatchKMeans{NClusters: 10, BatchSize: 256, RandomState: seed}, x)
		if labels, err := model.Predict(ctx, x); err != nil || !slices.Equal(labels, model.Labels()) || !model.Converged() {
			t.Fatalf("converged %v, and Predict gives other labels or %v", model.Converged(), err)
		}
		excess = append(excess, model.Inertia()/optimum-1)
	}
	if slices.Sort(excess); !(excess[4] < 0.04) {
		t.Errorf("inertia is above the best of KMeans by %v", excess)
	}
}

func TestMiniBatchStoppingRules(t *testing.T) {
	ctx, x := gputest.CPU(t), reference.InPrecision(t, blobs(17, 1000, 3, 4), false)
	settings := cluster.MiniBatchKMeans{NClusters: 4, BatchSize: 100, MaxIter: 7, MaxNoImprovement: new(math.MaxInt)}
	full := fitBatches(ctx, t, settings, x)
	if full.NSteps() != 70 || full.NIter() != 7 || full.Converged() {
		t.Errorf("with no rule: %d steps, %d passes, converged %v", full.NSteps(), full.NIter(), full.Converged())
	}
	settings.NoLabels = true
	if quick := fitBatches(ctx, t, settings, x); len(quick.Labels()) != 0 || !(math.Abs(quick.Inertia()/full.Inertia()-1) < 0.1) {
		t.Errorf("with NoLabels: %d labels, and inertia %v for %v", len(quick.Labels()), quick.Inertia(), full.Inertia())
	}
	settings.Tol = 0.01
	if early := fitBatches(ctx, t, settings, x); early.NSteps() >= 70 || !early.Converged() {
		t.Errorf("with Tol: %d steps, converged %v", early.NSteps(), early.Converged())
	}
}
