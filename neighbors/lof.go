package neighbors

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/modelfile"
	"github.com/gpuaccel/gpuaccel/internal/estimator/param"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/estimator/tabular"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// LocalOutlierFactor is the settings of outlier detection by how much less dense a row's surroundings are than those of its
// neighbours (Breunig, Kriegel, Ng and Sander, 2000). The zero value is scikit-learn's default.
//
// docs/outliers.md says how it treats a row that has as many copies as neighbours.
type LocalOutlierFactor struct {
	_ [0]func()
	// NNeighbors is how many neighbours a row is compared with, or all the other rows if there are fewer. Zero means 20.
	NNeighbors int
	// Metric is how distance is measured. Empty means [data.Euclidean]. The inner product is not a distance, and is refused.
	Metric data.Metric
	// Contamination, up to 0.5, is the share of the training rows to call outliers. Zero is scikit-learn's "auto": those
	// that score below -1.5.
	Contamination float64
	// Novelty keeps the training rows in the model, so that it can score new ones. Without it, the model has only the
	// training rows' scores and labels.
	Novelty bool
}

// LocalOutlierFactorModel is the result of [LocalOutlierFactor.Fit]. It never changes, holds no device memory, and is safe for
// concurrent use. Its methods return copies.
type LocalOutlierFactorModel struct {
	training `expose:"NSamplesFit"` // whose corpus is nil without Novelty
	densities
	settings LocalOutlierFactor
	scores   []float64
	offset   float64
}

// autoOffset is scikit-learn's offset where no contamination is given.
const autoOffset = -1.5

func (m *LocalOutlierFactorModel) describe() estimator.Spec {
	s, rows := &m.settings, m.savedRows()
	return estimator.Spec{
		Task: estimator.OutlierDetection, Supports: estimator.Devices | estimator.Streaming, Accepts: query.Sparse,
		Params: append(param.List{
			{Name: "n_neighbors", Field: &s.NNeighbors, Default: 20, Range: param.Positive}, estimator.MetricParam(&s.Metric),
			{Name: "contamination", Field: &s.Contamination, Range: param.Range{Max: 0.5, OpenMin: true}, Also: []param.Spelling{{JSON: "auto", Value: 0}}},
			{Name: "novelty", Field: &s.Novelty},
		}, estimator.SearchParams(&s.Metric)...),
		State: []estimator.Attribute{
			estimator.Vector("negative_outlier_factor", &m.scores), estimator.Scalar("offset", &m.offset), estimator.Scalar("n_features_in", &m.cols).Hidden(),
			estimator.Derived("n_neighbors", m.NNeighbors), estimator.Derived("n_samples_fit", m.NSamplesFit),
			estimator.Stored(modelfile.Bind("k_distances", &m.kDistances), modelfile.Bind("lrd", &m.lrd)), estimator.Stored(rows.Arrays("x32", "x64")...),
		},
		Restore: func() error { return m.restoreWith(rows) },
		Advise: func(wantsResult bool) (warning string, _ error) {
			if !s.Novelty && !wantsResult {
				warning = "the model can score new rows only with novelty=true; fit --result gives the scores of the training rows"
			}
			return warning, nil
		},
	}
}

func (m *LocalOutlierFactorModel) restoreWith(rows *modelfile.Rows) error {
	n := len(m.scores)
	if m.k = min(m.settings.NNeighbors, n-1); m.k < 1 || !(m.offset <= 0) {
		return errors.New("it must have the scores of at least two rows, and an offset that is not positive")
	}
	if err := estimator.CheckVector("negative_outlier_factor", m.scores, n, estimator.Unbounded); err != nil || !m.settings.Novelty {
		return err
	}
	if err := m.restore(rows, m.settings.Metric); err != nil {
		return err
	}
	if m.shape().Rows != n {
		return &data.ShapeError{What: "number of training rows", Got: m.shape().Rows, Want: n}
	}
	return cmp.Or(estimator.CheckVector("k_distances", m.kDistances, n, 0), estimator.CheckVector("lrd", m.lrd, n, math.SmallestNonzeroFloat64))
}

// fit finds the neighbours of each row of x, and scores it. It takes [data.WithProgress].
//
//gen:export Fit
func (m *LocalOutlierFactorModel) fit(ctx context.Context, p estimator.Problem) error {
	if m.k = min(m.settings.NNeighbors, p.Rows-1); m.k == 0 {
		return fmt.Errorf("%w: X has one row, which has no neighbours to be compared with", data.ErrInvalidInput)
	}
	if err := ops.CheckNeighbors(p.Rows, m.k); err != nil {
		return err
	}
	if err := m.copyRows(ctx, p, m.settings.Metric); err != nil {
		return err
	}
	var found ops.Neighbors
	err := estimator.Solve(ctx, p, backend.KNNGraph(m.corpus), backend.SearchWork(p.Shape, m.corpus.Metric, p.Rows, m.k), func(graph ops.KNNGraph) error {
		p.Report("searching", 0, 1)
		lists, _, err := graph.Search(ops.KNNRequest{K: m.k})
		if err == nil {
			found, err = lists.OnHost()
		}
		return err
	})
	if err != nil {
		return err
	}
	p.Report("searching", 1, 1)
	if m.kDistances, err = kDistances(ctx, p.Method, m.corpus, found); err != nil {
		return err
	}
	if err := m.scoreTrainingRows(ctx, found); err != nil {
		return err
	}
	if !m.settings.Novelty {
		m.corpus, m.densities = nil, densities{}
	}
	if m.offset = autoOffset; m.settings.Contamination > 0 {
		m.offset, err = quantile(ctx, m.scores, m.settings.Contamination)
	}
	return err
}

func (m *LocalOutlierFactorModel) scoreTrainingRows(ctx context.Context, found ops.Neighbors) error {
	n, k := len(m.kDistances), found.K
	m.lrd, m.scores = hostmemory.Make[float64](n), hostmemory.Make[float64](n)
	if err := eachList(ctx, found, func(row int) { m.lrd[row] = m.density(m.corpus.Metric, found.Rows[row*k:][:k], found.Keys[row*k:][:k]) }); err != nil {
		return err
	}
	return eachList(ctx, found, func(row int) { m.scores[row] = m.score(found.Rows[row*k:][:k], m.lrd[row]) })
}

// eachList visits the number of each query of a search, on all cores.
func eachList(ctx context.Context, found ops.Neighbors, visit func(query int)) error {
	return parallel.Blocks(ctx, parallel.Workers(), len(found.Rows)/found.K, 1+taskNeighbors/found.K, func(_, start, end int) {
		for query := start; query < end; query++ {
			visit(query)
		}
	})
}

// quantile is NumPy's, by a radix select on all cores.
func quantile(ctx context.Context, values []float64, fraction float64) (float64, error) {
	table, err := backend.Table().CPU(ctx, matrix.OnHost(matrix.HostOf(len(values), 1, 1, values)))
	if err != nil {
		return 0, err
	}
	found, err := tabular.Quantiles(table, tabular.Columns(1), fraction)
	if err != nil {
		return 0, err
	}
	return found[0][0], nil
}

// NNeighbors returns how many neighbours each row was compared with: the setting, or all the other rows.
func (m *LocalOutlierFactorModel) NNeighbors() int { return query.OrZero(m).k }

// NSamplesFit returns the number of training rows.
func (m *LocalOutlierFactorModel) NSamplesFit() int { return len(query.OrZero(m).scores) }

// NegativeOutlierFactor returns the score of each training row: near -1 for an ordinary one, and lower for an outlier.
func (m *LocalOutlierFactorModel) NegativeOutlierFactor() []float64 {
	return hostmemory.Clone(query.OrZero(m).scores)
}

// Offset returns the score below which a row is an outlier.
func (m *LocalOutlierFactorModel) Offset() float64 { return query.OrZero(m).offset }

// Labels returns -1 for each training row that is an outlier, and 1 for the others, as scikit-learn's fit_predict does.
func (m *LocalOutlierFactorModel) Labels() []int {
	decisions := m.NegativeOutlierFactor()
	floats.AddConst(-m.Offset(), decisions)
	return estimator.OutlierLabels(decisions)
}
