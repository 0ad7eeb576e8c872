package manifold_test

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/data"
	cpuumap "github.com/gpuaccel/gpuaccel/fallback/umap"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/manifold"
)

func settingsOf(t *testing.T, c reference.Case) manifold.UMAP {
	var p struct {
		NNeighbors        int         `json:"n_neighbors"`
		NComponents       int         `json:"n_components"`
		Metric            data.Metric `json:"metric"`
		MinDist           *float64    `json:"min_dist"`
		Spread            float64     `json:"spread"`
		LocalConnectivity *float64    `json:"local_connectivity"`
		SetOpMixRatio     *float64    `json:"set_op_mix_ratio"`
	}
	c.Decode(t, &p)
	return manifold.UMAP{
		NNeighbors: p.NNeighbors, NComponents: p.NComponents, Metric: p.Metric, MinDist: p.MinDist, Spread: p.Spread,
		LocalConnectivity: p.LocalConnectivity, SetOpMixRatio: p.SetOpMixRatio,
	}
}

func TestReferenceCases(t *testing.T) {
	reference.Run(t, "umap.json", func(ctx context.Context, t *testing.T, c reference.Case) (reference.Results, error) {
		u := settingsOf(t, c)
		switch c.Kind {
		case "ab":
			u.NEpochs = new(0)
			model, err := u.Fit(ctx, normal(t, 0, 2, 1))
			return reference.Results{"a": {model.Settings().A}, "b": {model.Settings().B}}, err
		case "graph":
			return graphResults(ctx, t, u, c.Matrix(t, "X"))
		default:
			return qualityResults(ctx, t, u, c)
		}
	})
}

func graphResults(ctx context.Context, t *testing.T, u manifold.UMAP, x *data.Matrix) (reference.Results, error) {
	request, edges, err := manifold.Graph(ctx, u, x, nil)
	if err != nil {
		return nil, err
	}
	metric, err := ops.MetricOf(u.Metric)
	require.NoError(t, err)
	r, k := reference.Results{}, request.Counted-1
	add := func(key string, values ...float64) { r[key] = append(r[key], values...) }
	keys := nearest(t, x, nil, metric, k).Keys
	for i := range len(edges.Offsets) - 1 {
		add("knn_indices", float64(i))
		add("knn_distances", 0)
		for place, edge := range edges.List[edges.Offsets[i]:edges.Offsets[i+1]] {
			if place < k {
				add("knn_indices", float64(edge.To))
				add("knn_distances", metric.Distance(keys[i*k+place]))
			}
			if i < int(edge.To) {
				add("edges", float64(i), float64(edge.To), float64(edge.Weight))
			}
		}
		rho, sigma := cpuumap.Memberships(request.Smoothing, make([]float32, k), keys[i*k:][:k], make([]float64, k))
		add("rhos", rho)
		add("sigmas", sigma)
	}
	return r, nil
}

func qualityResults(ctx context.Context, t *testing.T, u manifold.UMAP, c reference.Case) (reference.Results, error) {
	seeds := c.Seeds
	if !gputest.Thorough(t) {
		// Other tests check that the stand-in gives the same bits as the CPU.
		if seeds = 1; onStandIn(t) || strings.Contains(t.Name(), "/float64") || c.Name == "umap_fashion5k" {
			t.Skip("slow; set GPUACCEL_TEST_LONG")
		}
	}
	x, y, test := c.Matrix(t, "X"), c.Labels(t, "y"), c.Matrix(t, "X_test")
	r := reference.Results{}
	add := func(key string, value float64) { r[key+"_median"] = append(r[key+"_median"], value) }
	for u.RandomState = range uint64(seeds) {
		model, err := u.Fit(ctx, x)
		if err != nil {
			return nil, err
		}
		add("trustworthiness", trustworthiness(t, x, model.Embedding()))
		add("knn_accuracy", knnAccuracy(t, model.Embedding(), y, nil, y))
		if test != nil {
			placed, err := model.Transform(ctx, test)
			if err != nil {
				return nil, err
			}
			add("test_trustworthiness", trustworthiness(t, test, placed))
			add("test_knn_accuracy", knnAccuracy(t, model.Embedding(), y, placed, c.Labels(t, "y_test")))
		}
	}
	for key, values := range r {
		r[key] = []float64{median(values)}
	}
	t.Log(r)
	return r, nil
}
