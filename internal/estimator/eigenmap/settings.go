// Package eigenmap is what SpectralEmbedding and SpectralClustering share: the settings of an affinity, its graph, and the
// eigenvectors of that graph's Laplacian.
package eigenmap

import (
	"fmt"
	"math"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/param"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
)

// Settings points at an estimator's fields of these names.
type Settings struct {
	Affinity       *data.Affinity
	Gamma          *float64
	NNeighbors     *int
	ExactNeighbors *bool
	EigenTol       **float64
	RandomState    *uint64
}

// Params returns the parameters, given the defaults that differ between the estimators. A nil one is left to the caller.
func (s Settings) Params(affinity data.Affinity, gamma, neighbors any) param.List {
	return param.List{
		{Name: "affinity", Field: s.Affinity, Default: affinity, Choices: param.Words(data.NearestNeighborsAffinity, data.RBFAffinity, data.PrecomputedAffinity)},
		{Name: "gamma", Field: s.Gamma, Default: gamma, Range: param.Positive, Also: param.OrNull()},
		{Name: "n_neighbors", Field: s.NNeighbors, Default: neighbors, Range: param.Between(2, math.MaxInt32), Also: param.OrNull()},
		{Name: "exact_neighbors", Field: s.ExactNeighbors},
		{Name: "eigen_tol", Field: s.EigenTol, Default: 1e-6, Range: param.Range{Max: 1, OpenMax: true}, Also: []param.Spelling{{JSON: "auto"}}},
		param.RandomState(s.RandomState),
		ignoredSolver(), param.IgnoredJobs(),
	}
}

func ignoredSolver() param.Param {
	solver := param.IgnoredChoice("eigen_solver", "arpack", "lobpcg", "amg")
	solver.Also = param.OrNull()
	return solver
}

// Check refuses settings that do not suit this many rows.
func (s Settings) Check(rows int) error {
	switch neighbors := *s.NNeighbors; {
	case rows < 2:
		return fmt.Errorf("%w: X has %d row, and a graph needs at least 2", data.ErrInvalidInput, rows)
	case *s.Affinity != data.NearestNeighborsAffinity:
		return nil
	case neighbors > rows:
		return &data.SettingError{Field: "NNeighbors", Value: neighbors, Want: fmt.Sprintf("at most the number of rows in X, %d", rows)}
	default:
		return valid.Within("NNeighbors", neighbors, 2, math.MaxInt32/rows)
	}
}

// Outcome is what a model keeps of its eigenproblem.
type Outcome struct {
	Eigenvalues            []float64
	Iterations             int
	Converged, Approximate bool
}

// Attributes returns the outcome as a model's state.
func (o *Outcome) Attributes() []estimator.Attribute {
	return []estimator.Attribute{
		estimator.Vector("eigenvalues", &o.Eigenvalues), estimator.Scalar("n_iter", &o.Iterations),
		estimator.Scalar("converged", &o.Converged), estimator.Scalar("approximate_neighbors", &o.Approximate),
	}
}

// Check is for an outcome that was loaded, with this many eigenvalues.
func (o *Outcome) Check(count int) error {
	if o.Iterations < 0 {
		return fmt.Errorf("it has %d iterations", o.Iterations)
	}
	return estimator.CheckVector("eigenvalues", o.Eigenvalues, count, 0)
}
