package neighbors

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/classes"
	"github.com/gpuaccel/gpuaccel/internal/estimator/modelfile"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/metrics"
)

// KNeighborsClassifier is the settings of classification by a vote of the nearest training rows. The
// zero value is scikit-learn's default.
type KNeighborsClassifier struct {
	// NNeighbors is how many rows vote. Zero means 5.
	NNeighbors int
	// Weights is how much each vote counts. Empty means [Uniform].
	Weights Weights
	// Metric is how distance is measured. Empty means [data.Euclidean].
	Metric data.Metric
}

// KNeighborsClassifierModel is the result of [KNeighborsClassifier.Fit]. It never changes, holds no
// device memory, and is safe for concurrent use.
type KNeighborsClassifierModel struct {
	training
	voters
	settings KNeighborsClassifier
}

func (m *KNeighborsClassifierModel) describe() estimator.Spec {
	s := &m.settings
	spec := m.training.describe("KNeighborsClassifier", &s.NNeighbors, &s.Weights, &s.Metric)
	spec.Task = estimator.Classification
	spec.State = append(spec.State, estimator.Stored(modelfile.BindInts("classes", &m.classes), modelfile.Bind("y", &m.codes)), estimator.Derived("classes", m.Classes))
	spec.Restore = func() error {
		switch n := len(m.classes); {
		case !slices.IsSorted(m.classes) || len(slices.Compact(slices.Clone(m.classes))) < n:
			return errors.New("its classes are not increasing integers")
		case n > m.rows.Rows || slices.ContainsFunc(m.codes, func(code int32) bool { return code < 0 || int(code) >= n }):
			return errors.New("its labels do not fit its classes")
		}
		return cmp.Or(m.restore(s.Metric), checkTargets(len(m.codes), m.rows.Rows))
	}
	return spec
}

// voters is the training rows' labels.
type voters struct {
	classes []int
	codes   []int32 // positions in classes
}

// Fit checks and copies the rows of x and their labels. It takes [data.WithProgress].
//
// The model's Placement is the back end that Fit was given. Fit only copies to the host, and each query is placed
// by itself.
func (k KNeighborsClassifier) Fit(ctx context.Context, x mat.Matrix, y []int, opts ...data.FitOption) (*KNeighborsClassifierModel, error) {
	m := &KNeighborsClassifierModel{settings: k}
	return estimator.Fit(ctx, m, "Fit", x, opts, func(ctx context.Context, p estimator.Problem) error {
		if err := checkTargets(len(y), p.Rows); err != nil {
			return err
		}
		encoded := classes.Encode(y)
		m.voters = voters{encoded.Labels, encoded.Codes}
		return m.copyRows(ctx, p, m.settings.Metric)
	})
}

func (m *KNeighborsClassifierModel) orZero() *KNeighborsClassifierModel {
	if m == nil || m.corpus == nil {
		return &KNeighborsClassifierModel{training: training{name: "KNeighborsClassifier"}}
	}
	return m
}

// Classes returns the distinct labels, in increasing order.
func (m *KNeighborsClassifierModel) Classes() []int { return slices.Clone(m.orZero().classes) }

// KNeighbors is as [NearestNeighborsModel.KNeighbors].
func (m *KNeighborsClassifierModel) KNeighbors(ctx context.Context, x mat.Matrix, k int) (Neighbors, error) {
	return m.orZero().kNeighbors(ctx, x, k)
}

// Predict returns the label that wins each row's vote, the least among those that tie.
func (m *KNeighborsClassifierModel) Predict(ctx context.Context, x mat.Matrix) ([]int, error) {
	m = m.orZero()
	return m.predict(ctx, &m.training, x)
}

// PredictProba returns each class's share of each row's vote, a column for each of Classes.
func (m *KNeighborsClassifierModel) PredictProba(ctx context.Context, x mat.Matrix) (*mat.Dense, error) {
	m = m.orZero()
	return m.predictProba(ctx, &m.training, x)
}

// PredictRow is Predict for one row, on the calling goroutine, with no log. After the first call it
// does not allocate.
func (m *KNeighborsClassifierModel) PredictRow(x []float64) (int, error) {
	return classifyRow(m.orZero(), "KNeighborsClassifier.PredictRow", x)
}

// PredictRow32 is PredictRow for float32.
func (m *KNeighborsClassifierModel) PredictRow32(x []float32) (int, error) {
	return classifyRow(m.orZero(), "KNeighborsClassifier.PredictRow32", x)
}

// PredictProbaRow is PredictProba as PredictRow is Predict. It fills dst, which has a place for each class.
func (m *KNeighborsClassifierModel) PredictProbaRow(dst, x []float64) error {
	return shareRow(m.orZero(), "KNeighborsClassifier.PredictProbaRow", dst, x)
}

// PredictProbaRow32 is PredictProbaRow for float32.
func (m *KNeighborsClassifierModel) PredictProbaRow32(dst []float64, x []float32) error {
	return shareRow(m.orZero(), "KNeighborsClassifier.PredictProbaRow32", dst, x)
}

// Score returns the accuracy of Predict against y. It takes [data.WithWeights].
func (m *KNeighborsClassifierModel) Score(ctx context.Context, x mat.Matrix, y []int, opts ...data.FitOption) (float64, error) {
	const method = "KNeighborsClassifier.Score"
	return query.Matrix(method, m.orZero().NFeaturesIn(), x, func(input *data.Matrix, rows int) (float64, error) {
		if err := checkTargets(len(y), rows); err != nil {
			return 0, err
		}
		labels, err := m.labels(ctx, &m.training, method, input, rows)
		if err != nil {
			return 0, err
		}
		return metrics.AccuracyScore(y, labels, opts...)
	})
}

func (v voters) tally(b ballot, votes []float64) {
	for i, row := range b.rows {
		votes[v.codes[row]] += b.weights[i]
	}
}

func (v voters) share(b ballot, shares []float64) {
	clear(shares)
	v.tally(b, shares)
	for class := range shares {
		shares[class] /= b.total
	}
}

// winner compares shares rather than votes, so that it agrees with PredictProba. It leaves votes zeroed.
func (v voters) winner(b ballot, votes []float64) int {
	v.tally(b, votes)
	best, most := int32(0), 0.0
	for _, row := range b.rows {
		code := v.codes[row]
		if share := votes[code] / b.total; share > most || share == most && code < best {
			best, most = code, share
		}
		votes[code] = 0
	}
	return v.classes[best]
}

func (v voters) labels(ctx context.Context, t *training, method string, input *data.Matrix, rows int) ([]int, error) {
	labels := make([]int, rows)
	return labels, t.poll(ctx, method, input, len(v.classes), func(i int, b ballot, votes []float64) { labels[i] = v.winner(b, votes) })
}

func (v voters) predict(ctx context.Context, t *training, x mat.Matrix) ([]int, error) {
	method := t.name + ".Predict"
	return query.Matrix(method, t.shape().Cols, x, func(input *data.Matrix, rows int) ([]int, error) {
		return v.labels(ctx, t, method, input, rows)
	})
}

func (v voters) predictProba(ctx context.Context, t *training, x mat.Matrix) (*mat.Dense, error) {
	method := t.name + ".PredictProba"
	return query.Matrix(method, t.shape().Cols, x, func(input *data.Matrix, rows int) (*mat.Dense, error) {
		proba := mat.NewDense(rows, len(v.classes), nil)
		return proba, t.poll(ctx, method, input, 0, func(i int, b ballot, _ []float64) { v.share(b, proba.RawRowView(i)) })
	})
}

func classifyRow[T matrix.Float](m *KNeighborsClassifierModel, method string, x []T) (label int, err error) {
	err = pollRow(&m.training, method, x, len(m.classes), func(b ballot, votes []float64) { label = m.winner(b, votes) })
	return label, err
}

func shareRow[T matrix.Float](m *KNeighborsClassifierModel, method string, dst []float64, x []T) error {
	if err := checkDestination(method, dst, len(m.classes)); err != nil {
		return err
	}
	return pollRow(&m.training, method, x, 0, func(b ballot, _ []float64) { m.share(b, dst) })
}
