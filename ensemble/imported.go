package ensemble

import (
	"slices"

	"github.com/gpuaccel/gpuaccel/ensemble/internal/imported"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// ImportedClassifierModel is a classifier from XGBoost or LightGBM, which package ensemble/importer reads, or a tree model that
// the Python module saved from scikit-learn. It has no settings, and cannot be fitted again. docs/importing.md and docs/python.md
// say how its answers compare with those libraries'.
type ImportedClassifierModel struct {
	boostedClassifier
	origin
}

func (m *ImportedClassifierModel) describe() estimator.Spec {
	return estimator.Spec{
		Task: estimator.Classification, Accepts: query.Missing | query.Categories,
		State: append(m.attributes(&m.trees), m.state()...), Restore: m.restore,
		Adopt: func(read any) error {
			model := read.(*imported.Model)
			m.classes = model.Classes
			m.adopt(&m.trees, model)
			return m.restore()
		},
	}
}

// ImportedRegressorModel is any other model from those libraries: it gives one or more numbers for a row, such as
// values, quantiles, ranking scores or the probabilities of several labels. It is otherwise as [ImportedClassifierModel].
type ImportedRegressorModel struct {
	multiRegressor
	origin
}

func (m *ImportedRegressorModel) describe() estimator.Spec {
	return estimator.Spec{
		Task: estimator.Regression, Accepts: query.Missing | query.Categories,
		State: append(m.attributes(&m.trees), m.state()...), Restore: m.restore,
		Adopt: func(read any) error {
			m.adopt(&m.trees, read.(*imported.Model))
			return m.restore()
		},
	}
}

// origin is what an imported model remembers of its file.
type origin struct{ from imported.Origin }

// Objective returns the loss that the model was trained with, as its library names it.
func (o *origin) Objective() string { return o.from.Objective }

// NIter returns the number of boosting rounds that were imported.
func (o *origin) NIter() int { return o.from.Iterations }

func (o *origin) adopt(t *trees, model *imported.Model) {
	o.from, t.cols = model.Origin, model.Cols
	t.setTrees(model.Ensemble, model.Link, model.Gains)
}

func (o *origin) attributes(t *trees) []estimator.Attribute {
	return []estimator.Attribute{
		estimator.Scalar("source", &o.from.Source), estimator.Scalar("objective", &o.from.Objective),
		estimator.Scalar("n_iter", &o.from.Iterations), estimator.Scalar("n_iter_in_file", &o.from.FileIterations),
		estimator.Derived("coded_features", func() []int { return codedColumns(&t.ensemble) }),
	}
}

// codedColumns returns the columns that hold categories which have no names, only numbers.
func codedColumns(e *ops.Ensemble) (cols []int) {
	isCoded := make([]bool, len(e.Inputs))
	for i := range e.Trees {
		for _, n := range e.Trees[i].Nodes {
			if n.IsLeaf() || n.Test&ops.Categorical == 0 || isCoded[n.Test.Input()] {
				continue
			}
			if in := e.Inputs[n.Test.Input()]; in.Lookup == nil {
				isCoded[n.Test.Input()], cols = true, append(cols, in.Col)
			}
		}
	}
	slices.Sort(cols)
	return slices.Compact(cols)
}
