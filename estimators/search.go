package estimators

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/backend/ranks"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// Scorer judges a model on held-out rows, their targets and their weights, which may be nil. Greater is
// better. x may be a device matrix, and lasts only for the call. A nil Scorer is the model's Score method.
type Scorer[Y, M any] func(ctx context.Context, model M, x *Matrix, y Y, weights []float64) (float64, error)

// SearchResult is the outcome of a grid search.
type SearchResult[M any] struct {
	// Scores has each candidate's score on each split, and MeanScores their means.
	Scores     [][]float64
	MeanScores []float64
	// BestIndex is the candidate with the greatest mean, the first of those that tie.
	BestIndex int
	// BestModel is that candidate, fitted to all the rows.
	BestModel M
}

// CrossValScore fits the settings to the training rows of each split, and scores the model on its test
// rows. x is uploaded at most once.
//
// Nil splits are five folds in order, stratified if y is []int. [WithWeights] weighs rows in both the
// fits and the scores, and [WithProgress] counts the fits.
func CrossValScore[E, M any](ctx context.Context, settings Supervised[[]E, M], x mat.Matrix, y []E, splits []Split, scorer Scorer[[]E, M], opts ...FitOption) ([]float64, error) {
	result, err := supervisedSearch([]Supervised[[]E, M]{settings}, y, scorer).run(ctx, "CrossValScore", x, splits, opts, false)
	if err != nil {
		return nil, err
	}
	return result.Scores[0], nil
}

// GridSearch is [CrossValScore] for each candidate, followed by a fit of the best to all the rows.
// x is uploaded at most once.
func GridSearch[S Supervised[[]E, M], E, M any](ctx context.Context, candidates []S, x mat.Matrix, y []E, splits []Split, scorer Scorer[[]E, M], opts ...FitOption) (*SearchResult[M], error) {
	return supervisedSearch(candidates, y, scorer).run(ctx, "GridSearch", x, splits, opts, true)
}

// GridSearchUnsupervised is [GridSearch] for settings that take no targets. In their place the scorer
// gets the numbers of the held-out rows.
func GridSearchUnsupervised[S Unsupervised[M], M any](ctx context.Context, candidates []S, x mat.Matrix, splits []Split, scorer Scorer[[]int, M], opts ...FitOption) (*SearchResult[M], error) {
	if scorer == nil {
		scorer = func(ctx context.Context, model M, x *Matrix, _ []int, weights []float64) (float64, error) {
			own, err := withMethod[unsupervisedScorer](model, "Score; give a Scorer")
			if err != nil {
				return 0, err
			}
			return own.Score(ctx, x, WithWeights(weights))
		}
	}
	return search[M]{
		candidates: len(candidates), missing: hasNil(candidates), targets: -1, score: scorer,
		fit: func(ctx context.Context, candidate int, x *Matrix, _ []int, weights []float64) (M, error) {
			return candidates[candidate].Fit(ctx, x, WithWeights(weights))
		},
	}.run(ctx, "GridSearchUnsupervised", x, splits, opts, true)
}

func supervisedSearch[S Supervised[[]E, M], E, M any](candidates []S, y []E, scorer Scorer[[]E, M]) search[M] {
	if scorer == nil {
		scorer = func(ctx context.Context, model M, x *Matrix, y []E, weights []float64) (float64, error) {
			own, err := withMethod[supervisedScorer[[]E]](model, "Score; give a Scorer")
			if err != nil {
				return 0, err
			}
			return own.Score(ctx, x, y, WithWeights(weights))
		}
	}
	classes, _ := any(y).([]int)
	return search[M]{
		candidates: len(candidates), missing: hasNil(candidates), targets: len(y), classes: classes,
		fit: func(ctx context.Context, candidate int, x *Matrix, rows []int, weights []float64) (M, error) {
			if rows == nil {
				return candidates[candidate].Fit(ctx, x, y, WithWeights(weights))
			}
			return candidates[candidate].Fit(ctx, x, take(y, rows), WithWeights(weights))
		},
		score: func(ctx context.Context, model M, x *Matrix, rows []int, weights []float64) (float64, error) {
			return scorer(ctx, model, x, take(y, rows), weights)
		},
	}
}

func hasNil[S any](candidates []S) bool {
	return slices.ContainsFunc(candidates, func(settings S) bool { return any(settings) == nil })
}

// search is a grid search, in which row numbers stand for targets. Nil rows are all of them.
type search[M any] struct {
	candidates int
	missing    bool  // some candidate is nil
	targets    int   // how many, or -1 without any
	classes    []int // if that is what they are
	fit        func(ctx context.Context, candidate int, x *Matrix, rows []int, weights []float64) (M, error)
	score      Scorer[[]int, M]
}

func (s search[M]) run(ctx context.Context, method string, x mat.Matrix, splits []Split, opts []FitOption, refit bool) (*SearchResult[M], error) {
	options, result := data.Options(opts...), &SearchResult[M]{}
	if err := ranks.Refuse(options); err != nil {
		return nil, fmt.Errorf("%s: %w", method, err)
	}
	input, err := data.FromMatrix(x)
	if n, _ := input.Dims(); err == nil {
		splits, err = s.check(n, splits, options.Weights)
	}
	if err == nil {
		err = backend.Stage(ctx, method, input, 2*s.candidates*len(splits), func(input *Matrix) (err error) {
			if result.Scores, err = s.scoreAll(ctx, input, splits, options); err != nil {
				return err
			}
			for _, scores := range result.Scores {
				result.MeanScores = append(result.MeanScores, stat.Mean(scores, nil))
			}
			if result.BestIndex = slices.Index(result.MeanScores, slices.Max(result.MeanScores)); refit {
				result.BestModel, err = s.fit(ctx, result.BestIndex, input, nil, options.Weights)
			}
			return err
		})
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", method, err)
	}
	return result, nil
}

// check returns the splits to use.
func (s search[M]) check(n int, splits []Split, weights []float64) ([]Split, error) {
	_, err := ops.NewWeights(weights, n)
	switch {
	case err != nil:
		return nil, err
	case s.candidates == 0 || s.missing:
		return nil, fmt.Errorf("%w: there are no settings, or some are nil", data.ErrInvalidInput)
	case s.targets >= 0 && s.targets != n:
		return nil, &data.ShapeError{What: "length of y", Got: s.targets, Want: n}
	case len(splits) == 0 && s.classes != nil:
		return KFold{}.Stratified(s.classes)
	case len(splits) == 0:
		return KFold{}.Split(n)
	}
	for i, split := range splits {
		if err := cmp.Or(checkRows(split.Train, n), checkRows(split.Test, n)); err != nil {
			return nil, fmt.Errorf("split %d: %w", i, err)
		}
	}
	return splits, nil
}

// scoreAll copies out the rows of one split at a time, for all the candidates.
func (s search[M]) scoreAll(ctx context.Context, x *Matrix, splits []Split, options data.FitOptions) ([][]float64, error) {
	scores := make([][]float64, s.candidates)
	for i, split := range splits {
		trainWeights, testWeights := take(options.Weights, split.Train), take(options.Weights, split.Test)
		err := withRows(ctx, x, split.Train, func(train *Matrix) error {
			return withRows(ctx, x, split.Test, func(test *Matrix) error {
				for candidate := range scores {
					model, err := s.fit(ctx, candidate, train, split.Train, trainWeights)
					if err != nil {
						return fmt.Errorf("candidate %d: %w", candidate, renumbered(err, split.Train))
					}
					score, err := s.score(ctx, model, test, split.Test, testWeights)
					if err == nil && (math.IsNaN(score) || math.IsInf(score, 1)) {
						err = fmt.Errorf("%w: its score is %v", data.ErrInvalidInput, score)
					}
					if err != nil {
						return fmt.Errorf("candidate %d: %w", candidate, renumbered(err, split.Test))
					}
					scores[candidate] = append(scores[candidate], score)
					options.Report("cross-validating", i*s.candidates+candidate+1, len(splits)*s.candidates)
				}
				return nil
			})
		})
		if err != nil {
			return nil, fmt.Errorf("split %d: %w", i, err)
		}
	}
	return scores, nil
}

// renumbered makes an error about a value name its row in the caller's input, not in the split.
func renumbered(err error, rows []int) error {
	bad, ok := errors.AsType[*data.ValueError](err)
	if !ok || bad.Input != "X" && bad.Input != "y" || bad.Row >= len(rows) {
		return err
	}
	return &data.ValueError{Input: bad.Input, Row: rows[bad.Row], Col: bad.Col, Value: bad.Value}
}

func withRows(ctx context.Context, x *Matrix, rows []int, use func(*Matrix) error) (err error) {
	taken, err := backend.Take(ctx, x, rows)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, taken.Close()) }()
	return use(taken)
}
