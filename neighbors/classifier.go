package neighbors

import (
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
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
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
	training `expose:"NSamplesFit KNeighbors"`
	trainingLabels
	settings KNeighborsClassifier
}

func (m *KNeighborsClassifierModel) describe() estimator.Spec {
	s := &m.settings
	spec := m.training.describe(&s.NNeighbors, &s.Weights, &s.Metric)
	spec.Task = estimator.Classification
	spec.State = append(spec.State, estimator.Stored(modelfile.BindInts("classes", &m.classes), modelfile.Bind("y", &m.codes)), estimator.Derived("classes", m.Classes))
	restoreRows := spec.Restore
	spec.Restore = func() error {
		if err := restoreRows(); err != nil {
			return err
		}
		switch n := len(m.classes); {
		case !classes.AreIncreasing(m.classes):
			return errors.New("its classes are not increasing integers")
		case n > m.NSamplesFit() || slices.ContainsFunc(m.codes, func(code int32) bool { return code < 0 || int(code) >= n }):
			return errors.New("its labels do not fit its classes")
		}
		return checkTargets(len(m.codes), m.NSamplesFit())
	}
	return spec
}

type trainingLabels struct {
	classes []int
	codes   []int32 // positions in classes
}

// fit checks and copies the rows of x and their labels. It takes [data.WithClassNames] and [data.WithProgress].
//
// The copy is in host memory, whichever back end the model's Placement names. Each query is dispatched separately.
//
//gen:export Fit
func (m *KNeighborsClassifierModel) fit(ctx context.Context, p estimator.Problem, y []int) error {
	if err := checkTargets(len(y), p.Rows); err != nil {
		return err
	}
	encoded := classes.Encode(y)
	m.trainingLabels = trainingLabels{encoded.Labels, encoded.Codes}
	if err := estimator.CheckClassNames(m.names, m.classes); err != nil {
		return err
	}
	return m.copyRows(ctx, p, m.settings.Metric)
}

// Classes returns the distinct labels, in increasing order.
func (m *KNeighborsClassifierModel) Classes() []int { return slices.Clone(query.OrZero(m).classes) }

// ClassNames returns the text of each label, from label 0, if the model was fitted with [data.WithClassNames].
func (m *KNeighborsClassifierModel) ClassNames() []string {
	return slices.Clone(estimator.NamesOf(m).Classes)
}

// Predict returns the label that wins each row's vote, the least among those that tie.
func (m *KNeighborsClassifierModel) Predict(ctx context.Context, x mat.Matrix) ([]int, error) {
	m = query.OrZero(m)
	return m.predict(ctx, &m.training, "KNeighborsClassifier.Predict", x)
}

// PredictProba returns each class's share of each row's vote, a column for each of Classes.
func (m *KNeighborsClassifierModel) PredictProba(ctx context.Context, x mat.Matrix) (*mat.Dense, error) {
	m = query.OrZero(m)
	return m.predictProba(ctx, &m.training, "KNeighborsClassifier.PredictProba", x)
}

// Score returns the accuracy of Predict against y. It takes [data.WithWeights].
func (m *KNeighborsClassifierModel) Score(ctx context.Context, x mat.Matrix, y []int, opts ...data.FitOption) (float64, error) {
	const method = "KNeighborsClassifier.Score"
	return query.Score(ctx, method, query.OrZero(m).takes(), x, y, opts, metrics.AccuracyScore, func(input *data.Matrix, rows int) ([]int, error) {
		return m.classify(ctx, &m.training, method, input, rows)
	})
}

func (y trainingLabels) addVotes(near neighborhood, votes []float64) {
	for i, row := range near.rows {
		votes[y.codes[row]] += near.weights[i]
	}
}

func (y trainingLabels) probabilities(near neighborhood, proba []float64) {
	clear(proba)
	y.addVotes(near, proba)
	for class := range proba {
		proba[class] /= near.total
	}
}

// majorityClass returns the class with the greatest weighted vote. It compares probabilities rather than raw
// votes, so that rounding cannot make it disagree with PredictProba. It leaves votes zeroed.
func (y trainingLabels) majorityClass(near neighborhood, votes []float64) int {
	y.addVotes(near, votes)
	best, most := int32(0), 0.0
	for _, row := range near.rows {
		code := y.codes[row]
		if share := votes[code] / near.total; share > most || share == most && code < best {
			best, most = code, share
		}
		votes[code] = 0
	}
	return y.classes[best]
}

func (y trainingLabels) classify(ctx context.Context, t *training, method string, input *data.Matrix, rows int) ([]int, error) {
	labels := hostmemory.Make[int](rows)
	return labels, t.eachNeighborhood(ctx, method, input, len(y.classes), func(i int, near neighborhood, votes []float64) { labels[i] = y.majorityClass(near, votes) })
}

func (y trainingLabels) predict(ctx context.Context, t *training, method string, x mat.Matrix) ([]int, error) {
	return query.Matrix(ctx, method, t.takes(), x, func(input *data.Matrix, rows int) ([]int, error) {
		return y.classify(ctx, t, method, input, rows)
	})
}

func (y trainingLabels) predictProba(ctx context.Context, t *training, method string, x mat.Matrix) (*mat.Dense, error) {
	return query.Matrix(ctx, method, t.takes(), x, func(input *data.Matrix, rows int) (*mat.Dense, error) {
		if err := valid.HostResult(matrix.Shape{Rows: rows, Cols: len(y.classes)}); err != nil {
			return nil, err
		}
		proba := mat.NewDense(rows, len(y.classes), nil)
		return proba, t.eachNeighborhood(ctx, method, input, 0, func(i int, near neighborhood, _ []float64) { y.probabilities(near, proba.RawRowView(i)) })
	})
}

// classifyRow is Predict for one row, on the calling goroutine, with no log. After the first call it
// does not allocate.
//
//gen:export PredictRow
func classifyRow[T matrix.Float](m *KNeighborsClassifierModel, method string, x []T) (label int, err error) {
	err = rowNeighborhood(&m.training, method, x, len(m.classes), func(near neighborhood, votes []float64) { label = m.majorityClass(near, votes) })
	return label, err
}

// probaRow is PredictProba for one row, and runs as PredictRow does. It fills dst, which has a place for each class.
//
//gen:export PredictProbaRow
func probaRow[T matrix.Float](m *KNeighborsClassifierModel, method string, dst []float64, x []T) error {
	if err := query.Dst(method, len(dst), len(m.classes)); err != nil {
		return err
	}
	return rowNeighborhood(&m.training, method, x, 0, func(near neighborhood, _ []float64) { m.probabilities(near, dst) })
}
