package neighbors

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/ivf"
	"github.com/gpuaccel/gpuaccel/internal/estimator/param"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// describeApproximation adds approximate search to the descriptor of an exact one.
func (m *NearestNeighborsModel) describeApproximation(exact estimator.Spec) estimator.Spec {
	spec, saved := exact, ivf.NewSaved(m.file())
	spec.Params = append(spec.Params,
		param.Param{Name: "recall", Field: &m.settings.Recall, Range: param.Fraction, OmitDefault: true},
		param.Param{Name: "compress", Field: &m.settings.Compress, OmitDefault: true},
		param.OnlyDefault("radius", json.Number("1.0")), // a search is given its own
	)
	if spec.State = append(spec.State, estimator.Stored(saved.Arrays("index_")...)); m.settings.Recall > 0 {
		spec.State = append(spec.State, estimator.Derived("measured_recall", m.MeasuredRecall))
	}
	spec.Resolve = func(ctx context.Context, rows int) error {
		return cmp.Or(exact.Resolve(ctx, rows), m.settings.checkApproximation())
	}
	spec.Restore = func() error {
		if err := exact.Restore(); err != nil {
			return err
		}
		file, err := saved.Restore(m.shape(), m.settings.approximation())
		m.corpus = m.corpus.WithFile(file)
		return err
	}
	return spec
}

func (n NearestNeighbors) checkApproximation() error {
	switch {
	case n.Recall > 0 && n.Metric == data.Manhattan:
		return &data.SettingError{Field: "Recall", Value: n.Recall, Want: "0 for the Manhattan distance, which has only exact search"}
	case n.Compress && n.Recall == 0:
		return &data.SettingError{Field: "Compress", Value: true, Want: "false unless Recall is set, since exact search has no compressed form"}
	default:
		return nil
	}
}

func (n NearestNeighbors) approximation() ivf.Settings {
	return ivf.Settings{Metric: estimator.Metric(n.Metric), Recall: n.Recall, K: n.NNeighbors, Compress: n.Compress}
}

// fitApproximately builds the index from the rows where they are, and meanwhile copies them.
func (m *NearestNeighborsModel) fitApproximately(ctx context.Context, p estimator.Problem, settings ivf.Settings) error {
	settings.Report, p.Report = p.Report, func(string, int, int) {}
	building, stop := context.WithCancel(ctx)
	defer stop()
	copied := make(chan error, 1)
	go func() {
		err := hostmemory.Catch(func() error { return m.copyRows(ctx, p, m.settings.Metric) })
		if copied <- err; err != nil {
			stop()
		}
	}()
	file, placement, err := ivf.Build(building, p.Method, p.Input.Own, settings)
	if err = cmp.Or(<-copied, err, ctx.Err()); err != nil {
		return err
	}
	m.corpus, m.placement = m.corpus.WithFile(file), placement
	return nil
}

// file returns the inverted file, or nil if every search is exact.
func (t *training) file() *ops.CalibratedFile {
	if t.corpus == nil {
		return nil
	}
	return t.corpus.File()
}

func (t *training) measuredRecall() float64 {
	if t.corpus == nil {
		return 0
	}
	return t.file().MeasuredRecall(t.k)
}

// MeasuredRecall returns the share of their NNeighbors true neighbours that the fit's trial queries found. It is 1 if
// the model searches exactly.
func (m *NearestNeighborsModel) MeasuredRecall() float64 {
	if m == nil {
		return 0
	}
	return m.measuredRecall()
}

// MeasuredRecall is as [NearestNeighborsModel.MeasuredRecall]. It is 0 after Close.
func (x *Index) MeasuredRecall() float64 {
	recall, _ := whileOpen(x, "Index.MeasuredRecall", func(t *training, _ string) (float64, error) { return t.measuredRecall(), nil })
	return recall
}
