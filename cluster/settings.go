package cluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator/setting"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
)

// resolve checks the settings and fills in their defaults. The result shares nothing with the caller.
func (k KMeans) resolve(ctx context.Context, cols int) (KMeans, error) {
	err := cmp.Or(
		setting.Count("NClusters", k.NClusters), setting.Count("NInit", k.NInit), setting.Count("MaxIter", k.MaxIter),
		setting.NotNegative("Tol", k.Tol), checkInit(k.Init, k.InitCenters))
	if err != nil {
		return k, err
	}
	k.MaxIter, k.Tol = cmp.Or(k.MaxIter, 300), new(*cmp.Or(k.Tol, new(1e-4)))
	if k.InitCenters != nil {
		centers, err := copyCenters(ctx, k.InitCenters, k.NClusters, cols)
		if err != nil {
			return k, err
		}
		k.InitCenters, k.NClusters, k.NInit = centers, centers.RawMatrix().Rows, 1
		return k, nil
	}
	k.NClusters, k.Init = cmp.Or(k.NClusters, 8), cmp.Or(k.Init, KMeansPlusPlus)
	if k.Init == Random {
		k.NInit = cmp.Or(k.NInit, 10)
	}
	k.NInit = cmp.Or(k.NInit, 1)
	return k, nil
}

// resolve checks the settings and fills in their defaults. The result shares nothing with the caller.
func (k MiniBatchKMeans) resolve(ctx context.Context, cols int) (MiniBatchKMeans, error) {
	if k.Init == Random {
		k.NInit = cmp.Or(k.NInit, 3)
	}
	k.MaxIter, k.BatchSize = cmp.Or(k.MaxIter, 100), cmp.Or(k.BatchSize, 1024)
	k.MaxNoImprovement, k.ReassignmentRatio = new(*cmp.Or(k.MaxNoImprovement, new(10))), new(*cmp.Or(k.ReassignmentRatio, new(0.01)))
	shared, err := k.shared().resolve(ctx, cols)
	k.NClusters, k.Init, k.InitCenters, k.NInit = shared.NClusters, shared.Init, shared.InitCenters, shared.NInit
	return k, cmp.Or(err, setting.Count("BatchSize", k.BatchSize), setting.Count("InitSize", k.InitSize),
		setting.NotNegative("MaxNoImprovement", k.MaxNoImprovement), setting.NotNegative("ReassignmentRatio", k.ReassignmentRatio))
}

// shared returns the settings that KMeans has too.
func (k MiniBatchKMeans) shared() KMeans {
	return KMeans{
		NClusters: k.NClusters, Init: k.Init, InitCenters: k.InitCenters, NInit: k.NInit,
		MaxIter: k.MaxIter, Tol: &k.Tol, RandomState: k.RandomState,
	}
}

func cloneMatrix(m mat.Matrix) mat.Matrix {
	if m == nil {
		return nil
	}
	return mat.DenseCopyOf(m)
}

func checkInit(init Init, centers mat.Matrix) error {
	if init != "" && centers != nil {
		return &data.SettingError{Field: "Init", Value: fmt.Sprintf("%q", init), Want: "empty when InitCenters is given"}
	}
	return setting.OneOf("Init", init, KMeansPlusPlus, Random)
}

// copyCenters checks given centres against the columns of X, and the number of clusters unless that is zero.
func copyCenters(ctx context.Context, centers mat.Matrix, clusters, cols int) (*mat.Dense, error) {
	given, err := data.FromMatrix(centers)
	if err != nil {
		return nil, fmt.Errorf("InitCenters: %w", err)
	}
	gotRows, gotCols := given.Dims()
	if clusters != 0 && gotRows != clusters {
		return nil, &data.ShapeError{What: "number of rows in InitCenters", Got: gotRows, Want: clusters}
	}
	if gotCols != cols {
		return nil, &data.ShapeError{What: "number of columns in InitCenters", Got: gotCols, Want: cols}
	}
	values, err := data.ToSlice[float64](ctx, given)
	if err != nil {
		return nil, fmt.Errorf("InitCenters: %w", err)
	}
	return mat.NewDense(gotRows, cols, slices.Clone(values)), valid.Check("InitCenters", matrix.HostOf(gotRows, cols, cols, values))
}
