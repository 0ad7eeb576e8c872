package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/modelfile"
	"github.com/gpuaccel/gpuaccel/internal/seam"
	"github.com/gpuaccel/gpuaccel/internal/table"
)

// savedKMeans is a model as its file holds it. The names in the file are permanent.
type savedKMeans struct {
	params struct {
		NClusters   int      `json:"n_clusters"`
		Init        Init     `json:"init,omitempty"`
		NInit       int      `json:"n_init"`
		MaxIter     int      `json:"max_iter"`
		Tol         *float64 `json:"tol"`
		RandomState uint64   `json:"random_state"`
	}
	attributes struct {
		Inertia   float64             `json:"inertia"`
		NIter     int                 `json:"n_iter"`
		Converged bool                `json:"converged"`
		Placement modelfile.Placement `json:"placement"`
	}
	centers, init      []float64
	clusters, cols     int
	initRows, initCols int
	labels             []int32
}

func (s *savedKMeans) contents() modelfile.Contents {
	return modelfile.Contents{Estimator: "KMeans", Params: &s.params, Attributes: &s.attributes, Arrays: []modelfile.Array{
		modelfile.Bind("cluster_centers", &s.centers, &s.clusters, &s.cols),
		modelfile.Bind("init", &s.init, &s.initRows, &s.initCols),
		modelfile.Bind("labels", &s.labels),
	}}
}

// MarshalBinary returns the model in the format of docs/files.md. Any build on any machine can load
// it, and predicts the same.
func (m *KMeansModel) MarshalBinary() ([]byte, error) {
	if m == nil || m.cols == 0 {
		return nil, fmt.Errorf("KMeans.MarshalBinary: %w", data.ErrNotFitted)
	}
	s := savedKMeans{centers: m.centers, clusters: m.clusters(), cols: m.cols, labels: m.labels}
	p, a, k := &s.params, &s.attributes, m.settings
	p.NClusters, p.Init, p.NInit, p.MaxIter, p.Tol, p.RandomState = k.NClusters, k.Init, k.NInit, k.MaxIter, k.Tol, k.RandomState
	a.Inertia, a.NIter, a.Converged, a.Placement = m.inertia, m.iterations, m.converged, modelfile.Placement(m.placement)
	if k.InitCenters != nil {
		s.init, s.initRows, s.initCols = mat.DenseCopyOf(k.InitCenters).RawMatrix().Data, s.clusters, s.cols
	}
	return modelfile.Encode(s.contents())
}

// UnmarshalBinary loads what [KMeansModel.MarshalBinary] returned into a new, zero model. It refuses
// a fitted one, which others may be using. After an error the model is as it was.
func (m *KMeansModel) UnmarshalBinary(encoded []byte) error {
	if m == nil || m.cols != 0 {
		return errors.New("KMeans.UnmarshalBinary: the model is nil or already fitted, and models never change; load into new(KMeansModel)")
	}
	var s savedKMeans
	if err := modelfile.Decode(encoded, s.contents()); err != nil {
		return fmt.Errorf("KMeans.UnmarshalBinary: %w", err)
	}
	settings, err := s.settings()
	if err == nil {
		err = s.checkResults()
	}
	if err != nil {
		return fmt.Errorf("KMeans.UnmarshalBinary: %w: %w", modelfile.ErrDamaged, err)
	}
	a := s.attributes
	*m = KMeansModel{
		run:  run{centers: s.centers, labels: s.labels, inertia: a.Inertia, iterations: a.NIter, converged: a.Converged},
		cols: s.cols, settings: settings, placement: accel.Placement(a.Placement),
	}
	return nil
}

// settings holds the saved ones to the rules of Fit, which leaves no default unfilled.
func (s *savedKMeans) settings() (KMeans, error) {
	p := s.params
	k := KMeans{NClusters: p.NClusters, Init: p.Init, NInit: p.NInit, MaxIter: p.MaxIter, Tol: p.Tol, RandomState: p.RandomState}
	if s.init != nil {
		k.InitCenters = mat.NewDense(s.initRows, s.initCols, s.init)
	}
	if k.NClusters == 0 || k.NInit == 0 || k.MaxIter == 0 || k.Tol == nil || k.Init == "" && s.init == nil {
		return k, errors.New("a setting is missing")
	}
	return k.resolve(context.Background(), s.cols)
}

func (s *savedKMeans) checkResults() error {
	outOfRange := slices.IndexFunc(s.labels, func(label int32) bool { return label < 0 || int(label) >= s.clusters })
	switch a := s.attributes; {
	case s.clusters != s.params.NClusters:
		return fmt.Errorf("it has %d centres for %d clusters", s.clusters, s.params.NClusters)
	case len(s.labels) < s.clusters:
		return fmt.Errorf("it has %d labels for %d clusters", len(s.labels), s.clusters)
	case outOfRange >= 0:
		return fmt.Errorf("row %d has label %d, and there are %d clusters", outOfRange, s.labels[outOfRange], s.clusters)
	case a.Inertia < 0:
		return fmt.Errorf("its inertia is %v", a.Inertia)
	case a.NIter < 1 || a.NIter > s.params.MaxIter:
		return fmt.Errorf("it ran %d iterations of at most %d", a.NIter, s.params.MaxIter)
	default:
		return seam.CheckValues("cluster_centers", table.HostOf(s.clusters, s.cols, s.cols, s.centers))
	}
}
