package cluster_test

import (
	"bytes"
	"context"
	"errors"
	"math"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/cluster"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator/modelfile"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
)

var encodingRows = mat.NewDense(5, 2, []float64{0.1, 0, 0, 1.0 / 3, 9, 9.7, 10, math.Pi, 11, 8})

// encodingVersion1 was written by a separate program from the specification. It must always load.
const encodingVersion1 = "../internal/estimator/modelfile/testdata/kmeans_v1.model"

func encodingMust[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestEncodingRoundTrip(t *testing.T) {
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		for _, settings := range []cluster.KMeans{
			{NClusters: 2, RandomState: math.MaxUint64 - 1, Tol: new(1.0 / 3e5)},
			{NClusters: 3, Init: cluster.Random, Tol: new(0.0)},
			{InitCenters: mat.NewDense(2, 2, []float64{0, 0.1, 0.2, 0.3}), MaxIter: 1},
		} {
			fitted := encodingMust(settings.Fit(ctx, encodingRows))
			encoded := encodingMust(fitted.MarshalBinary())
			loaded := new(cluster.KMeansModel)
			if err := loaded.UnmarshalBinary(encoded); err != nil {
				t.Fatal(err)
			}
			if !bytes.Equal(encodingMust(loaded.MarshalBinary()), encoded) {
				t.Error("saving again gave other bytes")
			}
			clear(encoded)
			if !reflect.DeepEqual(loaded, fitted) {
				t.Errorf("loaded %+v, want %+v", loaded, fitted)
			}
			if got := encodingMust(loaded.Predict(gputest.CPU(t), encodingRows)); !slices.Equal(got, fitted.Labels()) {
				t.Errorf("predicted %v, want %v", got, fitted.Labels())
			}
		}
	})
}

func TestEncodingReadsVersion1(t *testing.T) {
	var m cluster.KMeansModel
	if err := m.UnmarshalBinary(encodingMust(os.ReadFile(encodingVersion1))); err != nil {
		t.Fatal(err)
	}
	got := []any{m.Settings(), m.ClusterCenters(), m.Labels(), m.Inertia(), m.NIter(), m.Converged(), m.Placement()}
	want := []any{
		cluster.KMeans{NClusters: 2, Init: cluster.KMeansPlusPlus, NInit: 1, MaxIter: 300, Tol: new(1e-4), RandomState: math.MaxUint64},
		mat.NewDense(2, 2, []float64{0, 0.5, 10, 10}), []int{0, 0, 1}, 0.5, 2, true, accel.Placement{Backend: accel.GPU, Device: "Example"},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestEncodingNeedsTheRightReceiver(t *testing.T) {
	for _, unfitted := range []*cluster.KMeansModel{nil, {}} {
		if _, err := unfitted.MarshalBinary(); !errors.Is(err, data.ErrNotFitted) {
			t.Errorf("saving an unfitted model: got %v", err)
		}
	}
	fitted := encodingMust(cluster.KMeans{NClusters: 3}.Fit(gputest.CPU(t), encodingRows))
	for _, m := range []*cluster.KMeansModel{nil, fitted} {
		if err := m.UnmarshalBinary(encodingMust(os.ReadFile(encodingVersion1))); err == nil || fitted.Settings().NClusters != 3 {
			t.Errorf("loading over %v: got %v", m, err)
		}
	}
}

// encodingParts is a file taken apart, so that a test can spoil it and still have right checksums.
type encodingParts struct {
	params, attributes map[string]any
	centers, init      []float64
	rows, cols         int
	labels             []int32
}

func (p *encodingParts) contents() modelfile.Contents {
	return modelfile.Contents{Estimator: "KMeans", Params: &p.params, Attributes: &p.attributes, Arrays: []modelfile.Array{
		modelfile.Bind("cluster_centers", &p.centers, &p.rows, &p.cols),
		modelfile.Bind("init", &p.init, new(2), new(len(p.init)/2)),
		modelfile.Bind("labels", &p.labels),
	}}
}

func TestEncodingRefusesImpossibleModels(t *testing.T) {
	for cause, spoil := range map[string]func(*encodingParts){
		"NaN at row 1, column 0": func(p *encodingParts) { p.centers[2] = math.NaN() },
		"+Inf at row 0":          func(p *encodingParts) { p.centers[0] = math.Inf(1) },
		"0 centres":              func(p *encodingParts) { p.centers = nil },
		"4 centres":              func(p *encodingParts) { p.rows, p.cols = 4, 1 },
		"label 2":                func(p *encodingParts) { p.labels[1] = 2 },
		"label -1":               func(p *encodingParts) { p.labels[0] = -1 },
		"inertia is -1":          func(p *encodingParts) { p.attributes["inertia"] = -1 },
		"301 iterations":         func(p *encodingParts) { p.attributes["n_iter"] = 301 },
		"setting is missing":     func(p *encodingParts) { delete(p.params, "tol") },
		"Tol is -1":              func(p *encodingParts) { p.params["tol"] = -1 },
		`Init is "best"`:         func(p *encodingParts) { p.params["init"] = "best" },
		"columns in InitCenters": func(p *encodingParts) { p.params["init"], p.init = "", make([]float64, 6) },
		"InitCenters has NaN":    func(p *encodingParts) { p.params["init"], p.init = "", []float64{0, 0, 0, math.NaN()} },
	} {
		var parts encodingParts
		if err := modelfile.Decode(encodingMust(os.ReadFile(encodingVersion1)), parts.contents()); err != nil {
			t.Fatal(err)
		}
		delete(parts.params, "random_state") // a map has rounded it to 2^64
		spoil(&parts)
		var m cluster.KMeansModel
		err := m.UnmarshalBinary(encodingMust(modelfile.Encode(parts.contents())))
		if !errors.Is(err, modelfile.ErrDamaged) || !strings.Contains(err.Error(), cause) || !reflect.ValueOf(m).IsZero() {
			t.Errorf("got %v and %+v, want damage with %q and an untouched model", err, m, cause)
		}
	}
}
