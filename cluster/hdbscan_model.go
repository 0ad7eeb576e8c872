package cluster

import (
	"context"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// HDBSCANModel is the result of [HDBSCAN.Fit]. It never changes, holds no device memory, and is safe
// for concurrent use. Its methods return copies.
type HDBSCANModel struct {
	fitted
	settings HDBSCAN
	rows     matrix.Host     // a copy of the training rows
	corpus   *backend.Corpus // searches them
	cores    []float64       // each row's core distance, as a key
	flat     flatClusters
}

// NClusters returns the number of clusters.
func (m *HDBSCANModel) NClusters() int { return query.OrZero(m).flat.count }

func ofEachRow[T any](m *HDBSCANModel, value func(cluster int32, lambda float64) T) []T {
	m = query.OrZero(m)
	values := make([]T, len(m.flat.rowClusters))
	_ = parallel.Each(context.Background(), len(values), func(row int) { values[row] = value(m.flat.rowClusters[row], m.flat.rowLambdas[row]) })
	return values
}

// Labels returns the cluster of each training row, or [Noise]. Clusters are numbered in the order of
// their first rows.
func (m *HDBSCANModel) Labels() []int {
	return ofEachRow(m, func(cluster int32, lambda float64) int {
		label, _ := m.flat.membership(cluster, lambda)
		return label
	})
}

// Probabilities returns how strongly each training row belongs to its cluster, from 0 to 1. Noise has 0.
func (m *HDBSCANModel) Probabilities() []float64 {
	return ofEachRow(m, func(cluster int32, lambda float64) float64 {
		_, probability := m.flat.membership(cluster, lambda)
		return probability
	})
}

// OutlierScores returns each training row's GLOSH score, from 0 to 1: how far its density falls short
// of the greatest in the cluster that it leaves.
func (m *HDBSCANModel) OutlierScores() []float64 {
	return ofEachRow(m, func(cluster int32, lambda float64) float64 {
		return 1 - m.flat.fractionOf(lambda, m.flat.summaries[cluster].maxLambda)
	})
}

// CondensedEdge is a row or a cluster leaving its parent as the density rises. With n training rows,
// numbers below n are rows, and the others are clusters, of which n holds every row.
type CondensedEdge struct {
	Parent, Child int
	Lambda        float64 // one over the distance; infinite among copies of a row
	ChildSize     int
}

// CondensedTree returns the hierarchy. Element i is the edge to row i, and those to the clusters
// follow, each after its parent's.
func (m *HDBSCANModel) CondensedTree() []CondensedEdge {
	m = query.OrZero(m)
	f, n := &m.flat, len(m.flat.rowClusters)
	edges := make([]CondensedEdge, 0, n+len(f.parents))
	for row, cluster := range f.rowClusters {
		edges = append(edges, CondensedEdge{n + int(cluster), row, f.rowLambdas[row], 1})
	}
	for cluster := 1; cluster < len(f.parents); cluster++ {
		edges = append(edges, CondensedEdge{n + int(f.parents[cluster]), n + cluster, f.births[cluster], f.summaries[cluster].size})
	}
	return edges
}

// Predict returns the labels of [HDBSCANModel.ApproximatePredict].
func (m *HDBSCANModel) Predict(ctx context.Context, x mat.Matrix) ([]int, error) {
	labels, _, err := m.predict(ctx, "HDBSCAN.Predict", x)
	return labels, err
}

// ApproximatePredict returns the label and probability that each row of x would have if the hierarchy
// stayed as it is. A row is attached to whichever of its 2 x MinSamples nearest training rows is at the least
// mutual reachability distance.
func (m *HDBSCANModel) ApproximatePredict(ctx context.Context, x mat.Matrix) (labels []int, probabilities []float64, err error) {
	return m.predict(ctx, "HDBSCAN.ApproximatePredict", x)
}

func (m *HDBSCANModel) predict(ctx context.Context, method string, x mat.Matrix) (labels []int, probabilities []float64, err error) {
	labels, err = query.Matrix(ctx, method, query.OrZero(m).takes(), x, func(input *data.Matrix, n int) ([]int, error) {
		k := min(2*m.settings.MinSamples, len(m.cores))
		labels, probabilities = make([]int, n), make([]float64, n)
		return labels, m.corpus.EachNearest(ctx, method, input, k, func(first int, knn ops.Neighbors) error {
			return parallel.Each(ctx, len(knn.Rows)/k, func(i int) {
				labels[first+i], probabilities[first+i] = m.attach(knn.Rows[i*k:][:k], knn.Keys[i*k:][:k])
			})
		})
	})
	if err != nil {
		return nil, nil, err
	}
	return labels, probabilities, nil
}

// attach places a new row in the condensed tree, as the hdbscan package's approximate_predict does. Of its nearest
// training rows, given with their keys, the anchor is the one at the least mutual reachability.
func (m *HDBSCANModel) attach(rows []int32, keys []float64) (label int, probability float64) {
	core, weight, anchor := 0.0, math.Inf(1), rows[0]
	if m.settings.MinSamples > 1 {
		core = keys[m.settings.MinSamples-2] // the new row counts itself
	}
	keyAlpha := m.settings.keyAlpha(m.corpus.Metric)
	for i, row := range rows {
		if w := max(keys[i], keyAlpha*core, keyAlpha*m.cores[row]); w < weight {
			weight, anchor = w, row
		}
	}
	f := &m.flat
	// It falls out of the anchor's cluster with the anchor or, if it is farther off, earlier: perhaps from an
	// ancestor.
	cluster, lambda := f.rowClusters[anchor], m.settings.Alpha/m.corpus.Metric.Distance(weight)
	for cluster > 0 && lambda < f.rowLambdas[anchor] && lambda <= f.births[cluster] {
		cluster = f.parents[cluster]
	}
	return f.membership(cluster, min(lambda, f.rowLambdas[anchor]))
}
