package cluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
)

// NewKMeansModel serves centres that were found elsewhere, one a row: the cluster_centers_ of
// scikit-learn's KMeans or MiniBatchKMeans. The model has the default settings but for NClusters, and
// no labels, inertia or iterations.
func NewKMeansModel(centers mat.Matrix) (*KMeansModel, error) {
	model, err := fromCenters(context.Background(), centers)
	if err != nil {
		return nil, fmt.Errorf("NewKMeansModel: %w", err)
	}
	return model, nil
}

func fromCenters(ctx context.Context, centers mat.Matrix) (*KMeansModel, error) {
	given, err := data.FromMatrix(centers)
	if err != nil {
		return nil, err
	}
	clusters, cols := given.Dims()
	values, err := data.ToSlice[float64](ctx, given)
	if err != nil {
		return nil, err
	}
	k, err := KMeans{NClusters: clusters}.resolve(ctx, cols)
	found := run{centers: slices.Clone(values), converged: true}
	return &KMeansModel{centroids{run: found, cols: cols}, k}, cmp.Or(err, valid.Check("centers", matrix.HostOf(clusters, cols, cols, values)))
}
