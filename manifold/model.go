package manifold

import (
	"context"
	"slices"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/param"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// UMAPModel is the result of [UMAP.Fit]. It never changes, holds no device memory, and is safe for
// concurrent use. Its methods return copies.
type UMAPModel struct {
	fitted
	perRow
	settings    UMAP
	rows        *matrix.Storage // on the host
	embedding   []float32
	approximate bool
	corpus      *backend.Corpus   // of the rows
	forces      func() ops.Forces // of Transform
	ties        func() tieFinder
	zeroRow     func() int // firstZeroRow
}

// ready derives what Transform needs from the stored state.
func (m *UMAPModel) ready() {
	settings := m.resolved()
	m.cols, m.corpus = m.rows.Shape().Cols, backend.NewCorpus(m.rows, settings.metric)
	m.forces = hostmemory.OnceValue(func() ops.Forces {
		f := settings.forces(settings.NNeighbors)
		f.Epochs, f.LearningRate, f.Seed = f.Epochs/3, f.LearningRate/4, settings.seed(seedTransform)
		return f
	})
	m.zeroRow, m.ties = hostmemory.OnceValue(m.firstZeroRow), hostmemory.OnceValue(func() tieFinder {
		finder, _ := newTieFinder(settings.metric, m.rows.Shape(), gatherOnHost(context.Background(), m.rows))
		return finder
	})
}

// Settings returns the settings of the fit, with their defaults filled in, A and B among them.
func (m *UMAPModel) Settings() UMAP {
	m = query.OrZero(m)
	u := m.settings
	param.Unshare(&u)
	if m.start != nil {
		u.InitEmbedding = matrixOf(slices.Clone(m.start), u.NComponents)
	}
	if m.given != nil {
		u.PrecomputedKNN = fixedLists(m.given.Rows, slices.Clone(m.given.Keys), m.rows.Shape().Rows, m.given.K)
	}
	return u
}

// FeatureNamesOut returns a name for each column that Transform gives: umap0, umap1 and so on.
func (m *UMAPModel) FeatureNamesOut() []string {
	return estimator.NumberedNames("UMAP", query.OrZero(m).settings.NComponents)
}

// Embedding returns the position of each training row, in float32, or nil if the model is not fitted.
func (m *UMAPModel) Embedding() *data.Matrix {
	if m.NFeaturesIn() == 0 {
		return nil
	}
	return matrixOf(slices.Clone(m.embedding), m.settings.NComponents)
}

// ApproximateNeighbors reports whether the fit found its neighbours by an approximate search.
func (m *UMAPModel) ApproximateNeighbors() bool { return query.OrZero(m).approximate }

func matrixOf[T matrix.Float](values []T, cols int) *data.Matrix {
	return matrix.Wrap[data.Matrix](matrix.OnHost(matrix.HostOf(len(values)/cols, cols, cols, values)))
}
