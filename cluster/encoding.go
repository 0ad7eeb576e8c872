package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator/modelfile"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// savedCentroids is what the files of both models hold. The names in a file are permanent.
type savedCentroids struct {
	centers, init      []float64
	clusters, cols     int
	initRows, initCols int
	labels             []int32
}

type savedParams struct {
	NClusters   int      `json:"n_clusters"`
	Init        Init     `json:"init,omitempty"`
	NInit       int      `json:"n_init"`
	MaxIter     int      `json:"max_iter"`
	Tol         *float64 `json:"tol"`
	RandomState uint64   `json:"random_state"`
}

type savedAttributes struct {
	Inertia   float64             `json:"inertia"`
	NIter     int                 `json:"n_iter"`
	Converged bool                `json:"converged"`
	Placement modelfile.Placement `json:"placement"`
}

func (s *savedCentroids) arrays() []modelfile.Array {
	return []modelfile.Array{
		modelfile.Bind("cluster_centers", &s.centers, &s.clusters, &s.cols),
		modelfile.Bind("init", &s.init, &s.initRows, &s.initCols),
		modelfile.Bind("labels", &s.labels),
	}
}

func (m *centroids) save(k KMeans) (savedCentroids, savedParams, savedAttributes) {
	s := savedCentroids{centers: m.centers, clusters: m.clusters(), cols: m.cols}
	if labels := m.outcome.Labels; labels != nil {
		s.labels = make([]int32, labels.Len())
		labels.CopyTo(s.labels)
	}
	if k.InitCenters != nil {
		s.init, s.initRows, s.initCols = mat.DenseCopyOf(k.InitCenters).RawMatrix().Data, s.clusters, s.cols
	}
	return s, savedParams{k.NClusters, k.Init, k.NInit, k.MaxIter, k.Tol, k.RandomState},
		savedAttributes{m.outcome.Inertia, m.iterations, m.converged, modelfile.Placement(m.placement)}
}

// restore holds what was saved to the rules of Fit, which leaves no default unfilled.
func (s *savedCentroids) restore(p savedParams, a savedAttributes) (m centroids, k KMeans, err error) {
	k = KMeans{NClusters: p.NClusters, Init: p.Init, NInit: p.NInit, MaxIter: p.MaxIter, Tol: p.Tol, RandomState: p.RandomState}
	if s.init != nil {
		k.InitCenters = mat.NewDense(s.initRows, s.initCols, s.init)
	}
	outOfRange := slices.IndexFunc(s.labels, func(label int32) bool { return label < 0 || int(label) >= s.clusters })
	switch {
	case k.NClusters == 0 || k.NInit == 0 || k.MaxIter == 0 || k.Tol == nil || k.Init == "" && s.init == nil:
		err = errMissingSetting
	case s.clusters != k.NClusters && k.NClusters > 0:
		err = fmt.Errorf("it has %d centres for %d clusters", s.clusters, k.NClusters)
	case outOfRange >= 0:
		err = fmt.Errorf("row %d has label %d, and there are %d clusters", outOfRange, s.labels[outOfRange], s.clusters)
	case a.Inertia < 0:
		err = fmt.Errorf("its inertia is %v", a.Inertia)
	case a.NIter < 1 && !s.isGiven(a) || a.NIter > k.MaxIter && k.MaxIter > 0:
		err = fmt.Errorf("it ran %d iterations of at most %d", a.NIter, k.MaxIter)
	default:
		k, err = k.resolve(context.Background(), s.cols)
	}
	labels := ops.Narrowest(ops.LabelsOf[int32](s.labels), s.clusters)
	r := run{outcome: ops.Assignment{Labels: labels, Inertia: a.Inertia}, centers: s.centers, iterations: a.NIter, converged: a.Converged}
	return centroids{run: r, cols: s.cols, placement: accel.Placement(a.Placement)}, k,
		cmp.Or(err, valid.Check("cluster_centers", matrix.HostOf(s.clusters, s.cols, s.cols, s.centers)))
}

// isGiven reports whether the model is as [NewKMeansModel] makes one.
func (s *savedCentroids) isGiven(a savedAttributes) bool {
	return a.NIter == 0 && len(s.labels) == 0 && a.Inertia == 0
}

var errMissingSetting = errors.New("a setting is missing")

type savedKMeans struct {
	savedCentroids
	params     savedParams
	attributes savedAttributes
}

func (s *savedKMeans) contents() modelfile.Contents {
	return modelfile.Contents{Estimator: "KMeans", Params: &s.params, Attributes: &s.attributes, Arrays: s.arrays()}
}

// MarshalBinary returns the model in the format of docs/files.md. Any build on any machine can load
// it, and predicts the same.
func (m *KMeansModel) MarshalBinary() ([]byte, error) {
	if m == nil || m.cols == 0 {
		return nil, fmt.Errorf("KMeans.MarshalBinary: %w", data.ErrNotFitted)
	}
	var s savedKMeans
	s.savedCentroids, s.params, s.attributes = m.save(m.settings)
	return modelfile.Encode(s.contents())
}

// UnmarshalBinary loads what [KMeansModel.MarshalBinary] returned into a new, zero model. It refuses
// a fitted one, which others may be using. After an error the model is as it was.
func (m *KMeansModel) UnmarshalBinary(encoded []byte) error {
	var s savedKMeans
	return modelfile.Load(m != nil && m.cols == 0, encoded, s.contents(), func() error {
		shared, settings, err := s.restore(s.params, s.attributes)
		if err == nil {
			*m = KMeansModel{shared, settings}
		}
		return err
	})
}

type savedMiniBatch struct {
	savedCentroids
	counts []float64
	params struct {
		savedParams
		BatchSize         int      `json:"batch_size"`
		InitSize          int      `json:"init_size"`
		MaxNoImprovement  *int     `json:"max_no_improvement"`
		ReassignmentRatio *float64 `json:"reassignment_ratio"`
		ComputeLabels     bool     `json:"compute_labels"`
	}
	attributes struct {
		savedAttributes
		NSteps        int `json:"n_steps"`
		SinceReassign int `json:"n_since_last_reassign"`
	}
}

func (s *savedMiniBatch) contents() modelfile.Contents {
	return modelfile.Contents{
		Estimator: "MiniBatchKMeans", Params: &s.params, Attributes: &s.attributes,
		Arrays: append(s.arrays(), modelfile.Bind("counts", &s.counts)),
	}
}

// MarshalBinary is as [KMeansModel.MarshalBinary]. A loaded model can go on learning, exactly as
// this one would.
func (m *MiniBatchKMeansModel) MarshalBinary() ([]byte, error) {
	if m == nil || m.cols == 0 {
		return nil, fmt.Errorf("MiniBatchKMeans.MarshalBinary: %w", data.ErrNotFitted)
	}
	s, k := savedMiniBatch{counts: m.counts}, m.settings
	p, a := &s.params, &s.attributes
	s.savedCentroids, p.savedParams, a.savedAttributes = m.save(k.shared())
	p.BatchSize, p.InitSize, p.ComputeLabels = k.BatchSize, k.InitSize, !k.NoLabels
	p.MaxNoImprovement, p.ReassignmentRatio = k.MaxNoImprovement, k.ReassignmentRatio
	a.NSteps, a.SinceReassign = m.steps, m.sinceReassign
	return modelfile.Encode(s.contents())
}

// UnmarshalBinary is as [KMeansModel.UnmarshalBinary].
func (m *MiniBatchKMeansModel) UnmarshalBinary(encoded []byte) error {
	var s savedMiniBatch
	return modelfile.Load(m != nil && m.cols == 0, encoded, s.contents(), func() error {
		p, a := s.params, s.attributes
		shared, k, err := s.restore(p.savedParams, a.savedAttributes)
		switch unusable := func(count float64) bool { return !(count >= 0 && count <= math.MaxFloat64) }; {
		case err != nil:
			return err
		case p.BatchSize == 0 || p.MaxNoImprovement == nil || p.ReassignmentRatio == nil:
			return errMissingSetting
		case len(s.counts) != s.clusters || slices.ContainsFunc(s.counts, unusable) || a.NSteps < 1 || a.SinceReassign < 0:
			return errors.New("its counts do not fit its clusters")
		}
		settings, err := MiniBatchKMeans{
			NClusters: k.NClusters, Init: k.Init, InitCenters: k.InitCenters, NInit: k.NInit, MaxIter: k.MaxIter, Tol: *k.Tol,
			RandomState: k.RandomState, BatchSize: p.BatchSize, InitSize: p.InitSize, NoLabels: !p.ComputeLabels,
			MaxNoImprovement: p.MaxNoImprovement, ReassignmentRatio: p.ReassignmentRatio,
		}.resolve(context.Background(), s.cols)
		if err == nil {
			*m = MiniBatchKMeansModel{shared, tally{s.counts, a.NSteps, a.SinceReassign}, settings}
		}
		return err
	})
}
