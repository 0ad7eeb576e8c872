package manifold

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator/modelfile"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
)

// saved is what a file holds. The names in a file are permanent.
type saved struct {
	params     savedParams
	attributes struct {
		Approximate bool                `json:"approximate_neighbors"`
		Placement   modelfile.Placement `json:"placement"`
	}
	embedding, init, rows32 grid[float32]
	rows64, distances       grid[float64]
	indices                 grid[int32]
}

type savedParams struct {
	NNeighbors         int         `json:"n_neighbors"`
	NComponents        int         `json:"n_components"`
	Metric             data.Metric `json:"metric"`
	NEpochs            *int        `json:"n_epochs"`
	LearningRate       float64     `json:"learning_rate"`
	Init               Init        `json:"init,omitempty"`
	MinDist            *float64    `json:"min_dist"`
	Spread             float64     `json:"spread"`
	SetOpMixRatio      *float64    `json:"set_op_mix_ratio"`
	LocalConnectivity  *float64    `json:"local_connectivity"`
	RepulsionStrength  *float64    `json:"repulsion_strength"`
	NegativeSampleRate *int        `json:"negative_sample_rate"`
	A                  float64     `json:"a"`
	B                  float64     `json:"b"`
	TargetWeight       *float64    `json:"target_weight"`
	ExactNeighbors     bool        `json:"exact_neighbors"`
	RandomState        uint64      `json:"random_state"`
}

func paramsOf(u UMAP) savedParams {
	return savedParams{
		u.NNeighbors, u.NComponents, u.Metric, u.NEpochs, u.LearningRate, u.Init, u.MinDist, u.Spread, u.SetOpMixRatio,
		u.LocalConnectivity, u.RepulsionStrength, u.NegativeSampleRate, u.A, u.B, u.TargetWeight, u.ExactNeighbors, u.RandomState,
	}
}

type grid[T int32 | float32 | float64] struct {
	values     []T
	rows, cols int
}

func (g *grid[T]) bind(name string) modelfile.Array {
	return modelfile.Bind(name, &g.values, &g.rows, &g.cols)
}

func (s *saved) contents() modelfile.Contents {
	return modelfile.Contents{Estimator: "UMAP", Params: &s.params, Attributes: &s.attributes, Arrays: []modelfile.Array{
		s.embedding.bind("embedding"), s.rows32.bind("rows_float32"), s.rows64.bind("rows_float64"),
		s.init.bind("init"), s.indices.bind("knn_indices"), s.distances.bind("knn_distances"),
	}}
}

// MarshalBinary returns the model, training rows included, in the format of docs/files.md.
func (m *UMAPModel) MarshalBinary() ([]byte, error) {
	if m.NFeaturesIn() == 0 {
		return nil, fmt.Errorf("UMAP.MarshalBinary: %w", data.ErrNotFitted)
	}
	r, n := m.settings, m.rows.Rows
	s := saved{
		params:    paramsOf(r.UMAP),
		embedding: grid[float32]{m.embedding, n, r.NComponents}, init: grid[float32]{r.start, n, r.NComponents},
		rows32: grid[float32]{m.rows.Float32s, n, m.rows.Cols}, rows64: grid[float64]{m.rows.Float64s, n, m.rows.Cols},
	}
	s.attributes.Approximate, s.attributes.Placement = m.approximate, modelfile.Placement(m.placement)
	if r.given != nil {
		s.indices, s.distances = grid[int32]{r.given.Rows, n, r.given.K}, grid[float64]{r.given.Keys, n, r.given.K}
	}
	return modelfile.Encode(s.contents())
}

// UnmarshalBinary loads what [UMAPModel.MarshalBinary] returned into a new, zero model. It refuses a
// fitted one, which others may be using. After an error the model is as it was.
func (m *UMAPModel) UnmarshalBinary(encoded []byte) error {
	var s saved
	return modelfile.Load(m != nil && m.NFeaturesIn() == 0, encoded, s.contents(), func() error { return s.restore(m) })
}

// restore holds what was saved to the rules of Fit, which leaves no default unfilled.
func (s *saved) restore(into *UMAPModel) error {
	p, rows := s.params, matrix.HostOf(s.rows64.rows, s.rows64.cols, s.rows64.cols, s.rows64.values)
	if s.rows32.values != nil {
		rows = matrix.HostOf(s.rows32.rows, s.rows32.cols, s.rows32.cols, s.rows32.values)
	}
	switch {
	case (s.rows32.values == nil) == (s.rows64.values == nil):
		return errors.New("it must have its training rows in one precision")
	case s.embedding.rows != rows.Rows || s.embedding.cols != p.NComponents:
		return fmt.Errorf("its embedding is %d x %d, for %d rows and %d components", s.embedding.rows, s.embedding.cols, rows.Rows, p.NComponents)
	case slices.ContainsFunc(s.embedding.values, func(v float32) bool { return !(math.Abs(float64(v)) <= maxPosition) }):
		return errors.New("its embedding has a value out of range")
	case slices.Contains([]float64{float64(p.NNeighbors), p.LearningRate, p.Spread, p.A}, 0) || p.NEpochs == nil || p.NegativeSampleRate == nil ||
		slices.Contains([]*float64{p.MinDist, p.SetOpMixRatio, p.LocalConnectivity, p.RepulsionStrength, p.TargetWeight}, nil) ||
		p.Metric == "" || p.Init == "" && s.init.values == nil:
		return errors.New("a setting is missing")
	}
	u := UMAP{
		NNeighbors: p.NNeighbors, NComponents: p.NComponents, Metric: p.Metric, NEpochs: p.NEpochs, LearningRate: p.LearningRate,
		Init: p.Init, MinDist: p.MinDist, Spread: p.Spread, SetOpMixRatio: p.SetOpMixRatio, LocalConnectivity: p.LocalConnectivity,
		RepulsionStrength: p.RepulsionStrength, NegativeSampleRate: p.NegativeSampleRate, A: p.A, B: p.B,
		TargetWeight: p.TargetWeight, ExactNeighbors: p.ExactNeighbors, RandomState: p.RandomState,
	}
	if s.init.values != nil {
		u.InitEmbedding = matrixOf(s.init.values, s.init.cols)
	}
	if s.indices.values != nil || s.distances.values != nil {
		u.PrecomputedKNN = evenLists(s.indices.values, s.distances.values, s.indices.rows, s.indices.cols)
	}
	settings, err := u.resolveAll(context.Background(), rows.Rows)
	if err = cmp.Or(err, valid.Check("the training rows", rows)); err != nil {
		return err
	}
	*into = UMAPModel{
		settings: settings, rows: rows, embedding: s.embedding.values,
		approximate: s.attributes.Approximate, placement: accel.Placement(s.attributes.Placement),
	}
	into.ready()
	return nil
}
