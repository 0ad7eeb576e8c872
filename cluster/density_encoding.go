package cluster

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/estimator/modelfile"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
)

// The names in a file are permanent.

type savedDBSCAN struct {
	params struct {
		Eps        float64     `json:"eps"`
		MinSamples int         `json:"min_samples"`
		Metric     data.Metric `json:"metric"`
	}
	attributes struct {
		NFeaturesIn int                 `json:"n_features_in"`
		Placement   modelfile.Placement `json:"placement"`
	}
	labels, cores []int32
}

func (s *savedDBSCAN) contents() modelfile.Contents {
	return modelfile.Contents{
		Estimator: "DBSCAN", Params: &s.params, Attributes: &s.attributes,
		Arrays: []modelfile.Array{modelfile.Bind("labels", &s.labels), modelfile.Bind("core_sample_indices", &s.cores)},
	}
}

// MarshalBinary is as [KMeansModel.MarshalBinary].
func (m *DBSCANModel) MarshalBinary() ([]byte, error) {
	if m == nil || m.cols == 0 {
		return nil, fmt.Errorf("DBSCAN.MarshalBinary: %w", data.ErrNotFitted)
	}
	s := savedDBSCAN{labels: m.labels, cores: m.cores}
	s.params.Eps, s.params.MinSamples, s.params.Metric = m.settings.Eps, m.settings.MinSamples, m.settings.Metric
	s.attributes.NFeaturesIn, s.attributes.Placement = m.cols, modelfile.Placement(m.placement)
	return modelfile.Encode(s.contents())
}

// UnmarshalBinary is as [KMeansModel.UnmarshalBinary].
func (m *DBSCANModel) UnmarshalBinary(encoded []byte) error {
	var s savedDBSCAN
	return modelfile.Load(m != nil && m.cols == 0, encoded, s.contents(), func() error {
		settings, _, err := DBSCAN(s.params).resolve()
		if err != nil {
			return err
		}
		if settings != DBSCAN(s.params) || s.attributes.NFeaturesIn < 1 || len(s.labels) == 0 {
			return errMissingSetting
		}
		clusters := int32(0)
		for i, row := range s.cores {
			if row < 0 || int(row) >= len(s.labels) || i > 0 && row <= s.cores[i-1] || s.labels[row] < 0 || s.labels[row] > clusters {
				return errors.New("its core rows do not fit its labels")
			}
			clusters = max(clusters, s.labels[row]+1)
		}
		if slices.Min(s.labels) < Noise || slices.Max(s.labels) >= clusters {
			return errors.New("it has a label that no core row has")
		}
		*m = DBSCANModel{settings, s.labels, s.cores, s.attributes.NFeaturesIn, int(clusters), accel.Placement(s.attributes.Placement)}
		return nil
	})
}

type hdbscanParams struct {
	MinClusterSize          int             `json:"min_cluster_size"`
	MinSamples              int             `json:"min_samples"`
	ClusterSelectionEpsilon float64         `json:"cluster_selection_epsilon"`
	MaxClusterSize          int             `json:"max_cluster_size"`
	Metric                  data.Metric     `json:"metric"`
	Alpha                   float64         `json:"alpha,omitempty"` // absent if it is 1
	ClusterSelectionMethod  SelectionMethod `json:"cluster_selection_method"`
	AllowSingleCluster      bool            `json:"allow_single_cluster"`
}

type savedHDBSCAN struct {
	condensed
	params     hdbscanParams
	attributes struct {
		Placement modelfile.Placement `json:"placement"`
	}
	rows  matrix.Host
	cores []float64
}

func (s *savedHDBSCAN) contents() modelfile.Contents {
	return modelfile.Contents{
		Estimator: "HDBSCAN", Params: &s.params, Attributes: &s.attributes,
		Arrays: append(modelfile.BindRows(&s.rows), modelfile.Bind("core_keys", &s.cores),
			modelfile.Bind("row_clusters", &s.homes), modelfile.Bind("row_lambdas", &s.lambdas),
			modelfile.Bind("cluster_parents", &s.parents), modelfile.Bind("cluster_lambdas", &s.births)),
	}
}

func (s *savedHDBSCAN) checkTree() error {
	n, clusters := s.rows.Rows, len(s.parents)
	if len(s.cores) != n || len(s.homes) != n || len(s.lambdas) != n || clusters == 0 || len(s.births) != clusters {
		return errors.New("its arrays differ in length")
	}
	for cluster, parent := range s.parents {
		if int(parent) >= cluster || parent < -1 || parent == -1 && cluster > 0 {
			return fmt.Errorf("cluster %d has the parent %d", cluster, parent)
		}
	}
	if slices.Min(s.homes) < 0 || int(slices.Max(s.homes)) >= clusters {
		return errors.New("a row is in a cluster that it does not have")
	}
	if !(min(slices.Min(s.cores), slices.Min(s.lambdas), slices.Min(s.births)) >= 0) || math.IsInf(slices.Max(s.cores), 1) {
		return errors.New("a distance is negative or not a number")
	}
	return nil
}

// MarshalBinary is as [KMeansModel.MarshalBinary]. The file holds the training rows.
func (m *HDBSCANModel) MarshalBinary() ([]byte, error) {
	if m.NFeaturesIn() == 0 {
		return nil, fmt.Errorf("HDBSCAN.MarshalBinary: %w", data.ErrNotFitted)
	}
	s := savedHDBSCAN{condensed: m.flat.condensed, params: hdbscanParams(m.settings), rows: m.corpus.Rows.OnHost(), cores: m.cores}
	if s.params.Alpha == 1 {
		s.params.Alpha = 0
	}
	s.attributes.Placement = modelfile.Placement(m.placement)
	return modelfile.Encode(s.contents())
}

// UnmarshalBinary is as [KMeansModel.UnmarshalBinary].
func (m *HDBSCANModel) UnmarshalBinary(encoded []byte) error {
	s := savedHDBSCAN{params: hdbscanParams{Alpha: 1}}
	return modelfile.Load(m != nil && m.corpus == nil, encoded, s.contents(), func() error {
		if err := modelfile.RestoreRows(&s.rows); err != nil {
			return err
		}
		settings, metric, err := HDBSCAN(s.params).resolve(s.rows.Rows)
		if err == nil && settings != HDBSCAN(s.params) {
			err = errMissingSetting
		}
		if err == nil {
			err = s.checkTree()
		}
		if err == nil {
			*m = HDBSCANModel{
				settings, backend.NewCorpus(matrix.OnHost(s.rows), metric), s.cores, settings.flatten(s.condensed), accel.Placement(s.attributes.Placement),
			}
		}
		return err
	})
}
