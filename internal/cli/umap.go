package cli

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/manifold"
	"github.com/gpuaccel/gpuaccel/neighbors"
)

var umap = define("UMAP", embedding, fitUMAP,
	func(p *params, u *manifold.UMAP) {
		p.take("n_neighbors", integer(&u.NNeighbors, 2, math.MaxInt))
		p.take("n_components", positive(&u.NComponents))
		p.take("metric", word(&u.Metric, data.Euclidean, data.Cosine, data.Manhattan))
		p.take("n_epochs", optional(&u.NEpochs, count), null)
		p.take("learning_rate", aboveZero(&u.LearningRate))
		p.take("init", matrixForm(&u.InitEmbedding), word(&u.Init, manifold.Spectral, manifold.PCA, manifold.Random), p.matrixFile("init", &u.InitEmbedding))
		p.take("min_dist", optional(&u.MinDist, notNegative))
		p.take("spread", aboveZero(&u.Spread))
		p.take("set_op_mix_ratio", optional(&u.SetOpMixRatio, fraction))
		p.take("local_connectivity", optional(&u.LocalConnectivity, notNegative))
		p.take("repulsion_strength", optional(&u.RepulsionStrength, notNegative))
		p.take("negative_sample_rate", optional(&u.NegativeSampleRate, count))
		p.take("a", aboveZero(&u.A), null)
		p.take("b", aboveZero(&u.B), null)
		p.take("target_weight", optional(&u.TargetWeight, fraction))
		p.take("precomputed_knn", p.file("precomputed_knn", "a file that 'gpuaccel kneighbors' wrote", func(pairs *data.Matrix) (err error) {
			u.PrecomputedKNN, err = graphOf(pairs)
			return err
		}))
		p.take("exact_neighbors", boolean(&u.ExactNeighbors))
		p.take("random_state", seed(&u.RandomState), null)
		p.allow("low_memory", anyBoolean())
		p.allowJobs()
	},
	func(m *manifold.UMAPModel) []field {
		return []field{{"embedding", m.Embedding()}, {"a", m.Settings().A}, {"b", m.Settings().B}, {"approximate_neighbors", m.ApproximateNeighbors()}}
	})

func fitUMAP(ctx context.Context, u manifold.UMAP, x mat.Matrix, y targets, opts []data.FitOption) (*manifold.UMAPModel, error) {
	if y.classes.Values == nil {
		return u.Fit(ctx, x, opts...)
	}
	labels := slices.Clone(y.classes.Values)
	if missing := slices.Index(y.classes.Names, "-1"); missing >= 0 { // among text too, -1 is a missing label
		for row, label := range labels {
			if label == missing {
				labels[row] = -1
			}
		}
	}
	return u.FitSupervised(ctx, x, labels, opts...)
}

// graphOf undoes pairsOf.
func graphOf(pairs *data.Matrix) (*neighbors.Neighbors, error) {
	errForm := errors.New("it must have the columns row, neighbor and distance, with every row from 0 listed in order")
	rows, cols := pairs.Dims()
	if cols != 3 {
		return nil, errForm
	}
	graph := new(neighbors.Neighbors)
	for i := range rows {
		row, neighbor, current := pairs.At(i, 0), pairs.At(i, 1), float64(len(graph.Offsets)-1)
		if row < 0 || row != current && row != current+1 || neighbor != float64(int32(neighbor)) {
			return nil, errForm
		}
		if row != current {
			graph.Offsets = append(graph.Offsets, i)
		}
		graph.Indices, graph.Distances = append(graph.Indices, int(neighbor)), append(graph.Distances, pairs.At(i, 2))
	}
	graph.Offsets = append(graph.Offsets, rows)
	return graph, nil
}
