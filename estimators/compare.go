package estimators

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/internal/estimator/folds"
	"github.com/gpuaccel/gpuaccel/internal/scorers"
)

// Scores has, under the name of each scorer, its score on each split. A split whose rows leave it undefined has NaN.
type Scores map[string][]float64

// Mean returns the mean of a scorer over the splits that define it, or NaN for a name that s lacks.
func (s Scores) Mean(name string) float64 { return folds.Mean(s[name]) }

// Std returns the standard deviation that goes with [Scores.Mean].
func (s Scores) Std(name string) float64 { return folds.Std(s[name]) }

// Comparison is the outcome of [Compare].
type Comparison[M any] struct {
	// Scores has those of each candidate.
	Scores []Scores
	// BestIndex is the candidate with the greatest mean by the first scorer, the first of those that tie.
	BestIndex int
	// BestModel is that candidate, fitted to all the rows.
	BestModel M
}

// CrossValidate is [CrossValScore] for several ready-made scorers, which share one fit and its predictions for each split.
// They are given by scikit-learn's names, such as "accuracy", "roc_auc" and "neg_mean_squared_error". With none, it
// uses "accuracy" or "r2".
func CrossValidate[E int | float64, M any](ctx context.Context, settings Supervised[[]E, M], x mat.Matrix, y []E, splits []Split, scoring []string, opts ...FitOption) (Scores, error) {
	result, err := compare(ctx, "CrossValidate", []Supervised[[]E, M]{settings}, x, y, splits, scoring, opts, false)
	if err != nil {
		return nil, err
	}
	return result.Scores[0], nil
}

// Compare is [CrossValidate] for each candidate, followed by a fit of the best to all the rows. With [Any], the
// candidates may be of different families.
func Compare[S Supervised[[]E, M], E int | float64, M any](ctx context.Context, candidates []S, x mat.Matrix, y []E, splits []Split, scoring []string, opts ...FitOption) (*Comparison[M], error) {
	return compare(ctx, "Compare", candidates, x, y, splits, scoring, opts, true)
}

func compare[S Supervised[[]E, M], E int | float64, M any](ctx context.Context, method string, candidates []S, x mat.Matrix, y []E, splits []Split, scoring []string, opts []FitOption, refit bool) (*Comparison[M], error) {
	chosen, err := scorersNamed[E](scoring)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", method, err)
	}
	s := supervisedSearch(candidates, y)
	s.metrics, s.score = len(chosen), func(ctx context.Context, model any, test folds.Part) (scores []score) {
		rows := scoredRows(model, test.X, folds.Take(y, test.Rows), test.Options.Weights)
		for _, metric := range chosen {
			scores = append(scores, newScore(measure(ctx, rows, metric)))
		}
		return scores
	}
	found, err := s.run(ctx, method, x, splits, opts, refit)
	if err != nil {
		return nil, err
	}
	result := &Comparison[M]{BestIndex: found.best, BestModel: found.model}
	for candidate := range candidates {
		result.Scores = append(result.Scores, byName(chosen, found.scores, candidate))
	}
	return result, nil
}

func byName(chosen []scorers.Metric, scores [][][]float64, candidate int) Scores {
	named := Scores{}
	for i, metric := range chosen {
		named[metric.ScorerName()] = scores[i][candidate]
	}
	return named
}

// Candidate is the settings of any classifier, if Y is []int, or of any regressor, if it is []float64. [Any] makes one.
type Candidate[Y any] = Supervised[Y, Predictor[Y]]

// Any hides the type of the model that some settings fit, so that one slice can hold different families and pipelines.
// A type assertion gets it back.
func Any[Y any, M Predictor[Y]](settings Supervised[Y, M]) Candidate[Y] {
	if isNil(settings) {
		return nil
	}
	return anyFamily[Y, M]{settings}
}

type anyFamily[Y any, M Predictor[Y]] struct{ settings Supervised[Y, M] }

func (a anyFamily[Y, M]) Fit(ctx context.Context, x mat.Matrix, y Y, opts ...FitOption) (Predictor[Y], error) {
	model, err := a.settings.Fit(ctx, x, y, opts...)
	if err != nil {
		return nil, err
	}
	return model, nil
}

// String lets a program print which candidate won.
func (a anyFamily[Y, M]) String() string { return fmt.Sprintf("%T%+v", a.settings, a.settings) }

// RandomCandidates returns n settings from draw, which makes any search of them a randomised one, as scikit-learn's
// RandomizedSearchCV. A seed gives the same ones each time, and a greater n only adds to them.
func RandomCandidates[S any](n int, seed uint64, draw func(*rand.Rand) S) (candidates []S) {
	random := rand.New(rand.NewPCG(seed, 0))
	for i := 0; i < n && draw != nil; i++ {
		candidates = append(candidates, draw(random))
	}
	return candidates
}

// LogUniform draws a number between two positive ones, so that each power of ten is as likely as any other. That suits
// a penalty. Other bounds, or no generator, give NaN, which a fit refuses.
func LogUniform(random *rand.Rand, low, high float64) float64 {
	if random == nil || !(low > 0 && high >= low) {
		return math.NaN()
	}
	from, to := math.Log(low), math.Log(high)
	return min(max(math.Exp(from+float64(random.Float64()*(to-from))), low), high)
}
