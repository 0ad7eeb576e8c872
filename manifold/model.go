package manifold

import (
	"context"
	"errors"
	"slices"
	"sync"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/estimator/setting"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// UMAPModel is the result of [UMAP.Fit]. It never changes, holds no device memory, and is safe for
// concurrent use. Its methods return copies.
type UMAPModel struct {
	settings    resolved
	rows        matrix.Host
	embedding   []float32
	approximate bool
	placement   accel.Placement
	corpus      *backend.Corpus   // of the rows
	forces      func() ops.Forces // of Transform
}

func (m *UMAPModel) ready() *UMAPModel {
	settings := m.settings
	m.corpus = backend.NewCorpus(matrix.OnHost(m.rows), settings.metric)
	m.forces = sync.OnceValue(func() ops.Forces {
		f := settings.forces()
		f.Epochs, f.LearningRate, f.Seed = f.Epochs/3, f.LearningRate/4, settings.seed(seedTransform)
		return f
	})
	return m
}

// Settings returns the settings of the fit, with their defaults filled in, A and B among them.
func (m *UMAPModel) Settings() UMAP {
	r := query.OrZero(m).settings
	u := r.UMAP
	u.NEpochs, u.NegativeSampleRate = setting.Clone(u.NEpochs), setting.Clone(u.NegativeSampleRate)
	for _, field := range []**float64{&u.MinDist, &u.SetOpMixRatio, &u.LocalConnectivity, &u.RepulsionStrength, &u.TargetWeight} {
		*field = setting.Clone(*field)
	}
	if r.start != nil {
		u.InitEmbedding = matrixOf(slices.Clone(r.start), u.NComponents)
	}
	if r.given != nil {
		u.PrecomputedKNN = evenLists(r.given.Rows, slices.Clone(r.given.Keys), m.rows.Rows, r.given.K)
	}
	return u
}

// Embedding returns the position of each training row, in float32, or nil if the model is not fitted.
func (m *UMAPModel) Embedding() *data.Matrix {
	if m.NFeaturesIn() == 0 {
		return nil
	}
	return matrixOf(slices.Clone(m.embedding), m.settings.NComponents)
}

// ApproximateNeighbors reports whether the fit found its neighbours by NN-descent.
func (m *UMAPModel) ApproximateNeighbors() bool { return query.OrZero(m).approximate }

// NFeaturesIn returns the columns of the training rows.
func (m *UMAPModel) NFeaturesIn() int { return query.OrZero(m).rows.Cols }

// Placement returns where the model was fitted, and why.
func (m *UMAPModel) Placement() accel.Placement { return query.OrZero(m).placement }

// Transform places the rows of x in the embedding, in float32. A row's position depends on nothing
// but that row, on any back end, and one at no distance from a training row gets that row's. If x is a
// device matrix and the call runs on the GPU, so is the result, and the caller closes it.
func (m *UMAPModel) Transform(ctx context.Context, x mat.Matrix) (*data.Matrix, error) {
	const method = "UMAP.Transform"
	return query.Matrix(method, m.NFeaturesIn(), x, func(x *data.Matrix, rows int) (*data.Matrix, error) {
		var result *matrix.Storage
		r, forces := m.settings, m.forces()
		_, err := backend.RunMapper(ctx, method, x, backend.Training{Corpus: m.corpus}, m.transformWork(rows), func(mapper ops.UMAP) error {
			layout, err := mapper.Place(matrix.Of(x), r.smoothing(r.NNeighbors, max(*r.LocalConnectivity-1, 0)), m.embedding, forces)
			if err == nil {
				err = runEpochs(layout, forces.Epochs, data.FitOptions{})
			}
			if err == nil {
				result, err = layout.Positions(x.OnDevice())
			}
			return err
		})
		if err != nil {
			return nil, errors.Join(err, matrix.Wrap[data.Matrix](result).Close())
		}
		return matrix.Wrap[data.Matrix](result), nil
	})
}

func matrixOf[T matrix.Float](values []T, cols int) *data.Matrix {
	return matrix.Wrap[data.Matrix](matrix.OnHost(matrix.HostOf(len(values)/cols, cols, cols, values)))
}

// copyRows returns a dense copy in host memory. It leaves half the cores to the fit that runs beside it.
func copyRows(ctx context.Context, x *data.Matrix) (rows matrix.Host, err error) {
	t := matrix.Of(x)
	if x.OnDevice() {
		err = t.Use(func() error {
			return gpu.Run(ctx, t.Device(), func(s *gpu.Session) (err error) {
				rows, err = matrix.Download(s, t.Shape(), t.Values())
				return err
			})
		})
		return rows, err
	}
	return t.OnHost().Clone(ctx, (parallel.Workers()+1)/2)
}
