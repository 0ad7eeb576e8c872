package cluster

import (
	"context"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
)

// NewKMeansModel serves centres that were found elsewhere, one a row: the cluster_centers_ of
// scikit-learn's KMeans or MiniBatchKMeans. The model has no labels, inertia or iterations, and its
// settings start a fit from these centres.
func NewKMeansModel(centers mat.Matrix) (*KMeansModel, error) {
	given, err := data.FromMatrix(centers)
	_, cols := given.Dims()
	var settings KMeans
	if err == nil {
		settings, err = KMeans{InitCenters: given}.resolve(context.Background(), cols)
	}
	if err != nil {
		return nil, fmt.Errorf("NewKMeansModel: %w", err)
	}
	found := run{centers: settings.InitCenters.(*mat.Dense).RawMatrix().Data, converged: true}
	return &KMeansModel{centroids{run: found, cols: cols}, settings}, nil
}
