package xgboost

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"

	"github.com/gpuaccel/gpuaccel/ensemble/importer/internal/draft"
	"github.com/gpuaccel/gpuaccel/ensemble/importer/internal/ubjson"
)

// reader converts one decoded file.
type reader struct {
	*learner
	version  version
	typed    []ubjson.Array
	fileSize int

	outputs  int
	setWords atomic.Int64 // of all the trees' sets of categories so far
}

func (r *reader) model(ctx context.Context, options draft.Options) (*draft.Model, error) {
	f, err := r.forest()
	if err != nil {
		return nil, err
	}
	m := &draft.Model{Columns: r.FeatureNames}
	if len(m.Columns) == 0 {
		m.Columns = nil
	}
	m.Source, m.Objective, m.Cols = "XGBoost "+r.version.String(), r.Objective.Name, r.Params.Features
	r.outputs = max(r.Params.Classes, r.Params.Targets, 1)
	switch {
	case m.Cols > draft.MaxCols:
		return nil, draft.Unsupportedf("it takes %d columns, and the limit is %d", m.Cols, draft.MaxCols)
	case m.Cols < 1 || r.outputs > r.fileSize:
		return nil, draft.Damagedf("it claims %d columns and %d outputs", m.Cols, r.outputs)
	}
	wrapper, err := wrapperOf(r.Attributes)
	if err == nil {
		err = r.setObjective(m, wrapper)
	}
	if err == nil && options.Categories == nil {
		m.Categories, err = r.categories(f, m.Columns)
	}
	if err != nil {
		return nil, err
	}
	return m, r.setTrees(ctx, m, f, wrapper, options)
}

func (r *reader) forest() (*forest, error) {
	switch b := &r.Booster; {
	case b.Name == "gblinear":
		return nil, draft.Unsupportedf("its booster is gblinear, which has no trees; give its coef_ and intercept_ to a model of package linear")
	case b.Name != "gbtree" && b.Name != "dart":
		return nil, draft.Unsupportedf("its booster is %.40q, and only gbtree and dart can be imported", b.Name)
	case b.Inner.Model != nil:
		if b.Weights != nil {
			b.Inner.Model.Weights = b.Weights
		}
		return b.Inner.Model, nil
	case b.Model == nil:
		return nil, draft.Unsupportedf(`it has settings and no trees, as XGBoost's save_config writes; call save_model("model.json") instead`)
	default:
		return b.Model, nil
	}
}

func (r *reader) setTrees(ctx context.Context, m *draft.Model, f *forest, w wrapper, options draft.Options) (err error) {
	d, count := arrays{typed: r.typed}, len(f.Trees)
	outputs, weights := d.ints("tree_info", f.Outputs, count), d.floats("weight_drop", f.Weights, anyLength)
	starts := d.ints("iteration_indptr", f.Starts, anyLength)
	if starts == nil { // before XGBoost 2.0
		perRound := r.outputs * max(1, min(cmp.Or(f.Params.Parallel, w.parallelTrees), count))
		for start := 0; start <= count; start += perRound {
			starts = append(starts, int64(start))
		}
	}
	switch {
	case d.err != nil:
		return draft.Damagedf("%w", d.err)
	case count != f.Params.Trees || len(weights) > count:
		return draft.Damagedf("it has %d trees, but num_trees is %d and there are %d weights", count, f.Params.Trees, len(weights))
	case len(starts) == 0 || starts[0] != 0 || starts[len(starts)-1] != int64(count) || !slices.IsSorted(starts):
		return draft.Damagedf("its %d trees do not make whole rounds", count)
	}
	if err := options.Keep(m, cmp.Or(w.rounds, len(starts)-1), len(starts)-1); err != nil {
		return err
	}
	m.Trees, err = draft.ReadTrees(ctx, int(starts[m.Iterations]), func(i int, t *draft.Tree) error {
		weight := 1.0
		if i < len(weights) {
			weight = float64(weights[i])
		}
		t.Output = int(outputs[i])
		return r.readTree(t, f.Trees[i], i, weight)
	})
	return err
}
