// Package estimators is the front door: one import for a first program.
//
//	X, err := estimators.FromRows(rows)
//	model, err := estimators.KMeans{NClusters: 8}.Fit(ctx, X)
//	labels, err := model.Predict(ctx, X)
//
// Each estimator here is an alias, whose fields and methods are documented in its own package: see
// "go doc cluster.KMeans" and "go doc cluster.KMeansModel". Other choices can be written as
// scikit-learn's strings, as in KMeans{Init: "random"}.
//
// The rest of the package combines estimators and chooses among them:
//
//   - [Pipe], [PipeSupervised] and [ColumnTransformer] join steps into one estimator.
//   - [Save] and [Load] keep any model in a file, and [NewRecordModel] serves it one record at a time.
//   - [TrainTestSplit], [KFold], [GroupKFold] and [TimeSeriesSplit] divide the rows.
//   - [CrossValScore] measures settings by a [Scorer], such as [Accuracy] or [R2], and [GridSearch] picks the best.
//     [CrossValidate] and [Compare] do so by several scorers at once.
//   - [CalibratedClassifierCV] corrects a classifier's probabilities, and [PermutationImportance] ranks a model's inputs.
//
// Calls run on the CPU until acceleration is turned on, with GPUACCEL_ENABLED=1 or package accel.
package estimators

//go:generate go run ../internal/estimator/gen ..
//go:generate go run ../internal/catalog/supportgen ../python/estimators.txt ../docs/support.md

import (
	"context"
	"encoding"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/cluster"
	"github.com/gpuaccel/gpuaccel/data"
)

type (
	// Matrix is [data.Matrix].
	Matrix = data.Matrix
	// FitOption is [data.FitOption].
	FitOption = data.FitOption
	// Progress is [data.Progress].
	Progress = data.Progress
	// Metric is [data.Metric].
	Metric = data.Metric
)

// The values of [data.Metric].
const (
	Euclidean    = data.Euclidean
	Cosine       = data.Cosine
	InnerProduct = data.InnerProduct
	Manhattan    = data.Manhattan
)

// Noise is [cluster.Noise]: the label of a row that is in no cluster.
const Noise = cluster.Noise

// Unsupervised is settings that fit a model of type M to rows alone.
type Unsupervised[M any] interface {
	Fit(ctx context.Context, x mat.Matrix, opts ...FitOption) (M, error)
}

// Supervised is settings that fit a model of type M to rows and their targets: []float64 for
// regression, and []int for classification.
type Supervised[Y, M any] interface {
	Fit(ctx context.Context, x mat.Matrix, y Y, opts ...FitOption) (M, error)
}

// Model is what every fitted model has. A nil model answers as a zero one: its attributes are empty,
// and its queries give [data.ErrNotFitted].
type Model interface {
	NFeaturesIn() int
	Placement() accel.Placement
	encoding.BinaryMarshaler
}

// Transformer is a model that maps rows to new ones.
type Transformer interface {
	Transform(ctx context.Context, x mat.Matrix) (*Matrix, error)
}

// Predictor is a model that predicts a Y: []float64, or []int for classes and clusters.
type Predictor[Y any] interface {
	Predict(ctx context.Context, x mat.Matrix) (Y, error)
}

// FromRows is [data.FromRows]: it copies rows of equal length into a matrix.
func FromRows[T float32 | float64](rows [][]T) (*Matrix, error) { return data.FromRows(rows) }

// FromSlice is [data.FromSlice]: it views values, row after row, as a matrix.
func FromSlice[T float32 | float64](rows, cols int, values []T) (*Matrix, error) {
	return data.FromSlice(rows, cols, values)
}

// FromDocuments is [data.FromDocuments]: it makes the corpus that a text vectoriser takes.
func FromDocuments(documents []string) (*Matrix, error) { return data.FromDocuments(documents) }

// ToSlice is [data.ToSlice]: it returns the elements of m, row after row, and may share its memory.
func ToSlice[T float32 | float64](ctx context.Context, m *Matrix) ([]T, error) {
	return data.ToSlice[T](ctx, m)
}

// ToDevice is [data.ToDevice]: it copies x to the GPU. The caller closes the result.
func ToDevice(ctx context.Context, x mat.Matrix) (*Matrix, error) { return data.ToDevice(ctx, x) }

// WithWeights is [data.WithWeights]: it gives each row a weight.
func WithWeights(weights []float64) FitOption { return data.WithWeights(weights) }

// WithTarget is [data.WithTarget]: it gives each row's class or number to a transformer that learns from it.
func WithTarget[E int | float64](y []E) FitOption { return data.WithTarget(y) }

// WithProgress is [data.WithProgress]: it has report called as a fit advances.
func WithProgress(report func(Progress)) FitOption { return data.WithProgress(report) }
