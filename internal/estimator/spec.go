// Package estimator is what all estimators share: the descriptor, the checks that begin every fit, and saving.
//
// A model's unexported method describe returns a [Spec]. Its checks, model file, command parameters, alias,
// loading, enrolment in the test suites and row in the manual follow from that, by the code here or by
// "go generate ./estimators". docs/adding-an-estimator.md walks through one.
package estimator

import (
	"context"
	"encoding"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/internal/estimator/param"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/matrix/schema"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// Spec is the descriptor of an estimator. It holds pointers to the fields of one model, so that one declaration serves
// to validate, inspect, save and load that model. Making one must not change the model.
type Spec struct {
	Task     Task
	Supports Support
	// Accepts is what X may hold beyond plain numbers. [Fit] refuses the rest, and names the step that would mend it.
	// Sparse rows are not refused, but made dense.
	Accepts query.Forms
	// HostOnly says that the estimator has no GPU form, and runs on the CPU in every mode.
	HostOnly bool
	// OneVsOne says that a classifier's DecisionFunction has a column for each pair of classes.
	OneVsOne bool
	Params   param.List
	// State is the fitted attributes, in the order of the model file.
	State []Attribute

	// Resolve, if set, runs after each parameter has been checked alone and given its default. It checks
	// them against each other, and fills in defaults that depend on others. rows is the number of training
	// rows, or zero for a model that is being loaded or built.
	Resolve func(ctx context.Context, rows int) error
	// Restore checks a State that did not come from a fit, and derives whatever else queries need.
	Restore func() error
	// Advise, if set, lets "gpuaccel fit" warn of, or refuse, settings that are valid but probably a mistake.
	// wantsResult is whether --result was given.
	Advise func(wantsResult bool) (warning string, err error)
	// Adopt is set for a model that is imported, not fitted. It fills a zero model from what its importer has read, and checks it.
	Adopt func(read any) error
	// Centers is set by KMeans, for the estimators that start from its centres. It returns those of each run, and works within the
	// caller's fit, since ranks cannot nest one fit in another.
	Centers func(context.Context, Problem, CenterRequest) ([][]float64, error)

	// Generated code fills in the rest.
	Name      string // of the settings type, which is scikit-learn's
	Settings  any    // points at the model's settings struct
	Cols      *int   // the columns that the model takes, or zero if it is not fitted
	Placement *accel.Placement
	Names     **schema.Names // what the model remembers of its training table, or nil
	Sparse    *bool          // where the model notes that it accepts sparse rows, so that a query need not make a Spec
	// Output is the model's method describeOutput, if it has one. Only a fitted model may be asked.
	Output func() Output
}

// CenterRequest is the settings of [Spec.Centers]. The others are KMeans' defaults.
type CenterRequest struct {
	Clusters, Runs int
	Init           string // a cluster.Init
	Iterate        bool   // without it, the centres are the rows that Init chooses
	Seed           uint64
}

// noteLayout completes a model that is being fitted, loaded or built.
func (s Spec) noteLayout() {
	if s.Sparse != nil {
		*s.Sparse = s.Accepts.Has(query.Sparse)
	}
}

// Output describes what a transformer gives, for the pipelines and ColumnTransformers that hold it.
type Output struct {
	Schema   *schema.Schema       // nil for plain numbers
	Features func() []ops.Feature // which compute it in one pass, or nil. Those of a scaler of sparse rows would be millions
	Sparse   bool                 // whether they are to give sparse rows
}

// Task is what an estimator is for. Its value is a heading in the command's help.
type Task string

// The tasks.
const (
	Clustering        Task = "clustering"
	Projection        Task = "projection"
	Embedding         Task = "embedding" // may be supervised by classes
	Scaling           Task = "scaling"
	Encoding          Task = "encoding" // turns a table into plain numbers, or derives more from them
	Regression        Task = "regression"
	Classification    Task = "classification"
	Search            Task = "search"
	OutlierDetection  Task = "outlier detection" // see [OutlierDetector]
	DensityEstimation Task = "density estimation"
)

// Tasks returns every task.
func Tasks() []Task {
	return []Task{Clustering, Projection, Embedding, Scaling, Encoding, Regression, Classification, Search, OutlierDetection, DensityEstimation}
}

// NeedsTarget reports whether Fit takes a y.
func (t Task) NeedsTarget() bool { return t == Regression || t == Classification }

// Support is a set of the things that a fit can do. [Fit] refuses the options of those that it lacks.
type Support uint

const (
	// Weights is data.WithWeights.
	Weights Support = 1 << iota
	// Ranks is data.WithCommunicator.
	Ranks
	// Devices is splitting the rows among several GPUs.
	Devices
	// Streaming is passing rows that do not fit on the GPU through it in blocks.
	Streaming
	// Target is data.WithTarget, for a transformer. Its FitTransform is cross-fitted, and so differs from Transform of the
	// training rows.
	Target

	// OfRowSums is the first four. A fit that reads X only through sums over its rows, as with ops.Matrix, gets them from its
	// operation.
	OfRowSums = Weights | Ranks | Devices | Streaming
)

// Has reports whether s includes all of wanted.
func (s Support) Has(wanted Support) bool { return s&wanted == wanted }

// Model is a pointer to a model of the library's own.
type Model interface {
	NFeaturesIn() int
	FeatureNamesIn() []string
	Placement() accel.Placement
	encoding.BinaryMarshaler
	encoding.BinaryUnmarshaler
	describeModel(Model) Spec
}

// Describe returns the descriptor of a model that is not nil.
func Describe(m Model) Spec { return m.describeModel(m) }

// Hook is embedded in every model, and takes no space. It lets this package reach the model's unexported
// descriptor through D, a generated type of the model's own package. A method of the model could not do
// that without being public, and a registry filled by init would link every estimator into each program.
type Hook[D interface{ Describe(Model) Spec }] struct{}

func (Hook[D]) describeModel(m Model) Spec { //nolint:unused // called through Model, which the linter misses for a generic type
	var describer D
	return describer.Describe(m)
}
