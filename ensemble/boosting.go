package ensemble

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/gpuaccel/gpuaccel/ensemble/internal/binning"
	"github.com/gpuaccel/gpuaccel/ensemble/internal/boost"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// history is how a boosted model's fit went.
type history struct {
	iterations int
	scores     boost.Scores
}

// NIter returns the number of iterations, which early stopping can make less than MaxIter.
func (h *history) NIter() int { return h.iterations }

// TrainScore returns the negative mean loss of the training rows, before the first iteration and after each. It is nil
// unless early stopping was on.
func (h *history) TrainScore() []float64 { return slices.Clone(h.scores.Training) }

// ValidationScore is TrainScore for the rows that early stopping held out, and is nil if it held out none.
func (h *history) ValidationScore() []float64 { return slices.Clone(h.scores.Validation) }

func (h *history) attributes() []estimator.Attribute {
	return []estimator.Attribute{
		estimator.Derived("n_iter", h.NIter), estimator.Derived("do_early_stopping", func() bool { return h.scores.Training != nil }),
		estimator.Vector("train_score", &h.scores.Training), estimator.Vector("validation_score", &h.scores.Validation),
	}
}

func (h *history) check(t *trees, maxIter int) error {
	if h.iterations = t.NTrees() / t.outputs(); h.iterations > maxIter || t.NTrees()%t.outputs() != 0 {
		return fmt.Errorf("it has %d trees for %d outputs and at most %d iterations", t.NTrees(), t.outputs(), maxIter)
	}
	return cmp.Or(
		estimator.CheckOptional("train_score", h.scores.Training, h.iterations+1, estimator.Unbounded),
		estimator.CheckOptional("validation_score", h.scores.Validation, h.iterations+1, estimator.Unbounded),
	)
}

var lossLinks = map[ops.TreeLoss]ops.LinkFunc{
	ops.PoissonLoss: ops.ExpLink, ops.GammaLoss: ops.ExpLink, ops.BinomialLoss: ops.SigmoidLink, ops.MultinomialLoss: ops.SoftmaxLink,
}

func (s boostingSettings) holdout() boost.Holdout {
	return boost.Holdout{Enabled: s.EarlyStopping, Size: *s.ValidationFraction, Seed: s.RandomState}
}

// limit returns a limit on the size of a tree, for which anything below 1 means none.
func limit(setting int) int {
	if setting < 1 {
		return boost.Unlimited
	}
	return min(setting, boost.Unlimited)
}

func (s boostingSettings) fit(ctx context.Context, p estimator.Problem, targets *boost.Targets, t *trees, h *history) error {
	categorical, monotone, err := s.columnRules(p, targets.Loss)
	if err != nil {
		return err
	}
	bins := binning.Problem{
		Input: p.Input, Schema: p.Schema, Categorical: categorical, MaxBins: s.MaxBins,
		Classes: len(targets.Labels), Targets: targets.Values, Weights: targets.Weights,
	}
	problem := boost.Problem{
		Targets: targets, Rows: p.Rows, Cols: p.Cols, LearningRate: s.LearningRate, L2: s.L2Regularization, MaxIter: s.MaxIter,
		MaxLeaves: limit(s.MaxLeafNodes), MaxDepth: limit(s.MaxDepth), MinRows: s.MinSamplesLeaf,
		Columns:  boost.Columns{Groups: s.InteractionCst, PerPath: s.MaxInteractions, Fraction: s.FeatureFraction},
		Stopping: boost.Stopping{Patience: s.NIterNoChange, Tol: s.Tol}, Seed: s.RandomState,
		Report: func(done int) { p.Report("boosting", done, s.MaxIter) },
	}
	return estimator.Solve(ctx, p, backend.Boosting(), problem.Work(), func(x ops.Boosting) error {
		features, err := binning.Choose(ctx, x, bins)
		if err != nil {
			return err
		}
		for f := range features {
			features[f].Monotone = monotone[features[f].Col]
		}
		r, err := problem.Solve(ctx, x, features)
		if err != nil {
			return err
		}
		t.setTrees(r.Ensemble, ops.Link{Func: lossLinks[targets.Loss]}, r.Gains)
		*h = history{t.NTrees() / t.outputs(), r.Scores}
		return nil
	})
}
