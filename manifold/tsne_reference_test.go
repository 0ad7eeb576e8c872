package manifold_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/manifold"
)

func tsneSettingsOf(t *testing.T, c reference.Case) manifold.TSNE {
	var p struct {
		NComponents       int     `json:"n_components"`
		EarlyExaggeration float64 `json:"early_exaggeration"`
		LearningRate      float64 `json:"learning_rate"`
		MaxIter           int     `json:"max_iter"`
		Perplexity        float64
		Metric            data.Metric
		Init              manifold.Init
		Method            manifold.TSNEMethod
		Angle             *float64
	}
	c.Decode(t, &p)
	return manifold.TSNE{
		NComponents: p.NComponents, Perplexity: p.Perplexity, EarlyExaggeration: p.EarlyExaggeration, LearningRate: p.LearningRate,
		MaxIter: p.MaxIter, Metric: p.Metric, Init: p.Init, Method: p.Method, Angle: p.Angle,
	}
}

func TestTSNEReferenceCases(t *testing.T) {
	reference.Run(t, "tsne.json", func(ctx context.Context, t *testing.T, c reference.Case) (reference.Results, error) {
		settings, x := tsneSettingsOf(t, c), c.Matrix(t, "X")
		switch c.Kind {
		case "graph":
			var edges []float64
			for i, row := range jointProbabilities(ctx, t, settings, x) {
				for j := i; j < len(row); j++ {
					edges = append(edges, float64(i), float64(j), row[j])
				}
			}
			return reference.Results{"edges": edges}, nil
		case "steps":
			manifold.ExaggerateFor(t, 4)
			settings.InitEmbedding = c.Matrix(t, "init")
		case "quality":
			if onGPU(t) && !gputest.Large(t) || c.Name != "digits cosine random" && !gputest.Thorough(t) {
				t.Skip("slow; set GPUACCEL_TEST_LONG for the CPU, whose bits other tests show the stand-in to give")
			}
		}
		model, err := settings.Fit(ctx, x)
		if err != nil {
			return nil, err
		}
		return reference.Results{
			"embedding": centred(model.Embedding()), "n_iter": {float64(model.NIter())}, "learning_rate": {model.LearningRate()},
			"kl_divergence": {model.KLDivergence()}, "trustworthiness": {trustworthiness(t, x, model.Embedding())},
		}, nil
	})
}

func centred(points mat.Matrix) []float64 {
	values := reference.Elements(points)
	_, dims := points.Dims()
	for d := range dims {
		mean := stat.Mean(mat.Col(nil, d, points), nil)
		for i := d; i < len(values); i += dims {
			values[i] -= mean
		}
	}
	return values
}

// jointProbabilities returns the matrix P of a fit.
func jointProbabilities(ctx context.Context, t *testing.T, settings manifold.TSNE, x *data.Matrix) (p [][]float64) {
	require.NoError(t, manifold.WithAffinities(ctx, settings, x, func(a ops.Affinities) error {
		edges, err := a.Edges()
		total := 0.0
		for _, arc := range edges.List {
			total += float64(arc.Weight)
		}
		p = make([][]float64, len(edges.Offsets)-1)
		for i := range p {
			p[i] = make([]float64, len(p))
			for _, arc := range edges.List[edges.Offsets[i]:edges.Offsets[i+1]] {
				p[i][arc.To] += float64(arc.Weight) / total
			}
		}
		return err
	}))
	return p
}
