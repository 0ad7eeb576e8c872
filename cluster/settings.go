package cluster

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/seam"
	"github.com/gpuaccel/gpuaccel/internal/table"
)

// resolve checks the settings and fills in their defaults. The result shares nothing with the caller.
func (k KMeans) resolve(ctx context.Context, cols int) (KMeans, error) {
	err := cmp.Or(
		checkCount("NClusters", k.NClusters), checkCount("NInit", k.NInit), checkCount("MaxIter", k.MaxIter),
		checkNotNegative("Tol", k.Tol), checkInit(k.Init, k.InitCenters))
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

func checkCount(field string, value int) error {
	if value < 0 {
		return &data.SettingError{Field: field, Value: value, Want: "positive, or zero for the default"}
	}
	return nil
}

func checkNotNegative(field string, value *float64) error {
	if value != nil && !(*value >= 0 && *value <= math.MaxFloat64) {
		return &data.SettingError{Field: field, Value: *value, Want: "finite and not negative"}
	}
	return nil
}

func checkInit(init Init, centers mat.Matrix) error {
	switch {
	case init != "" && centers != nil:
		return &data.SettingError{Field: "Init", Value: fmt.Sprintf("%q", init), Want: "empty when InitCenters is given"}
	case init != "" && init != KMeansPlusPlus && init != Random:
		return &data.SettingError{Field: "Init", Value: fmt.Sprintf("%q", init), Want: fmt.Sprintf("%q or %q", KMeansPlusPlus, Random)}
	default:
		return nil
	}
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
	return mat.NewDense(gotRows, cols, slices.Clone(values)), seam.CheckValues("InitCenters", table.HostOf(gotRows, cols, cols, values))
}
