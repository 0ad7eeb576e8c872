package cluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/seam"
	"github.com/gpuaccel/gpuaccel/internal/table"
)

// FromCenters serves centres that were found elsewhere, one a row: the cluster_centers_ of
// scikit-learn's KMeans or MiniBatchKMeans. The model has no labels, inertia or iterations. NClusters
// is zero or the number of centres, and the other settings are only recorded.
func (k KMeans) FromCenters(centers mat.Matrix) (*KMeansModel, error) {
	model, err := k.fromCenters(context.Background(), centers)
	if err != nil {
		return nil, fmt.Errorf("KMeans.FromCenters: %w", err)
	}
	return model, nil
}

func (k KMeans) fromCenters(ctx context.Context, centers mat.Matrix) (*KMeansModel, error) {
	given, err := data.FromMatrix(centers)
	if err != nil {
		return nil, err
	}
	clusters, cols := given.Dims()
	if k.NClusters = cmp.Or(k.NClusters, clusters); k.NClusters != clusters {
		return nil, &data.ShapeError{What: "number of centres", Got: clusters, Want: k.NClusters}
	}
	values, err := data.ToSlice[float64](ctx, given)
	if err != nil {
		return nil, err
	}
	k, err = k.resolve(ctx, cols)
	found := run{centers: slices.Clone(values), converged: true}
	return &KMeansModel{centroids{run: found, cols: cols}, k}, cmp.Or(err, seam.CheckValues("centers", table.HostOf(clusters, cols, cols, values)))
}
