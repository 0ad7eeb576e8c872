package cluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/modelfile"
	"github.com/gpuaccel/gpuaccel/internal/estimator/param"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/num/centroid"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// seedingSettings points at the settings that KMeans and MiniBatchKMeans share: how to choose the first centres.
type seedingSettings struct {
	clusters *int
	init     *Init
	centers  *mat.Matrix
	runs     *int

	randomRuns int // the default of runs for Random
}

// describe returns the part of a descriptor that both estimators have.
func (m *centroids) describe(s seedingSettings) estimator.Spec {
	clusters, centersGiven := m.clusters(), func() bool { return *s.centers != nil }
	return estimator.Spec{
		Task: estimator.Clustering, Accepts: query.Sparse,
		Params: param.List{
			{Name: "n_clusters", Field: s.clusters, Default: 8, Unless: centersGiven, Range: param.Positive},
			{Name: "init", Field: s.init, Default: KMeansPlusPlus, Unless: centersGiven, Choices: param.Words(KMeansPlusPlus, Random)},
			{Name: "init", Field: s.centers, Role: param.Bulk},
			{Name: "n_init", Field: s.runs, Range: param.Positive, Also: []param.Spelling{{JSON: "auto"}}},
		},
		State: []estimator.Attribute{
			estimator.Matrix("cluster_centers", &m.centers, &clusters, &m.cols),
			estimator.Stored(estimator.BindSetting("init", s.centers), bindLabels(&m.outcome.Labels)), estimator.Derived("labels", m.Labels),
			estimator.Scalar("inertia", &m.outcome.Inertia), estimator.Scalar("n_iter", &m.iterations),
			estimator.Scalar("converged", &m.converged).Hidden(),
		},
		Resolve: func(ctx context.Context, _ int) error { return s.resolve(ctx, m.cols) },
		Advise: func(bool) (warning string, _ error) {
			if centersGiven() && *s.runs > 1 {
				warning = fmt.Sprintf("init gives the centres, so there is one run, not n_init=%d", *s.runs)
			}
			return warning, nil
		},
	}
}

// resolve fills in the number of runs, and checks and copies centres that are given.
func (s seedingSettings) resolve(ctx context.Context, cols int) error {
	if *s.centers == nil {
		if *s.init == Random {
			*s.runs = cmp.Or(*s.runs, s.randomRuns)
		}
		*s.runs = cmp.Or(*s.runs, 1)
		return nil
	}
	values, gotRows, gotCols, err := s.ownCenters(ctx)
	switch {
	case *s.init != "":
		return &data.SettingError{Field: "Init", Value: fmt.Sprintf("%q", *s.init), Want: "empty when InitCenters is given"}
	case err != nil:
		return err
	case *s.clusters != 0 && gotRows != *s.clusters:
		return &data.ShapeError{What: "number of rows in InitCenters", Got: gotRows, Want: *s.clusters}
	case gotCols != cols:
		return &data.ShapeError{What: "number of columns in InitCenters", Got: gotCols, Want: cols}
	}
	*s.centers, *s.clusters, *s.runs = mat.NewDense(gotRows, cols, values), gotRows, 1
	return valid.Check("InitCenters", matrix.HostOf(gotRows, cols, cols, values))
}

// ownCenters returns the given centres as values that the caller cannot change. A *mat.Dense was copied with the other settings.
func (s seedingSettings) ownCenters(ctx context.Context) (values []float64, rows, cols int, err error) {
	if dense, ok := (*s.centers).(*mat.Dense); ok && dense != nil && !dense.IsEmpty() {
		raw := dense.RawMatrix()
		return raw.Data, raw.Rows, raw.Cols, nil
	}
	return estimator.HostCopy(ctx, "InitCenters", *s.centers)
}

// bindLabels saves labels as int32, though the model keeps them in the narrowest type that fits.
func bindLabels(labels *ops.Labels) modelfile.Array {
	return modelfile.Convert("labels", 1, func() (wide []int32, _ []int) {
		if *labels != nil {
			wide = make([]int32, (*labels).Len())
			(*labels).CopyTo(wide)
		}
		return wide, []int{len(wide)}
	}, func(wide []int32, _ []int) error {
		*labels = ops.LabelsOf[int32](wide)
		return nil
	})
}

// restore checks that centres and labels which were loaded or given are ones that a fit could have made.
func (m *centroids) restore(clusters, maxIter int) error {
	labels, _ := m.outcome.Labels.(ops.LabelsOf[int32])
	outOfRange := slices.IndexFunc(labels, func(label int32) bool { return label < 0 || int(label) >= clusters })
	given := m.iterations == 0 && labels == nil && m.outcome.Inertia == 0 // as NewKMeansModel makes them
	switch found := m.clusters(); {
	case found != clusters:
		return fmt.Errorf("it has %d centres for %d clusters", found, clusters)
	case outOfRange >= 0:
		return fmt.Errorf("row %d has label %d, and there are %d clusters", outOfRange, labels[outOfRange], clusters)
	case m.outcome.Inertia < 0:
		return fmt.Errorf("its inertia is %v", m.outcome.Inertia)
	case m.iterations < 1 && !given || m.iterations > maxIter:
		return fmt.Errorf("it ran %d iterations of at most %d", m.iterations, maxIter)
	}
	m.outcome.Labels, m.described = ops.Narrowest(labels, clusters), centroid.NewCache(m.centers)
	return valid.Check("centers", matrix.HostOf(clusters, m.cols, m.cols, m.centers))
}
