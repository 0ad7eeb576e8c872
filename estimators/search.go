package estimators

import (
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/folds"
	"github.com/gpuaccel/gpuaccel/metrics"
)

// Scorer judges a model on held-out rows, their targets and their weights, which may be nil. Greater is
// better. x may be a device matrix, and lasts only for the call. A nil Scorer is the model's Score method.
// [Accuracy], [ROCAUC], [R2] and others are ready-made.
//
// An error that matches [metrics.ErrUndefined] makes the score of that split NaN. Any other ends the search.
type Scorer[Y, M any] func(ctx context.Context, model M, x *Matrix, y Y, weights []float64) (float64, error)

// SearchResult is the outcome of a grid search.
type SearchResult[M any] struct {
	// Scores has each candidate's score on each split, and MeanScores their means. A split whose rows leave the score
	// undefined has NaN, and is left out of the means.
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
// fits and the scores, and [WithProgress] counts the fits. Other options go to the fits.
func CrossValScore[E, M any](ctx context.Context, settings Supervised[[]E, M], x mat.Matrix, y []E, splits []Split, scorer Scorer[[]E, M], opts ...FitOption) ([]float64, error) {
	s := supervisedSearch([]Supervised[[]E, M]{settings}, y)
	s.score = scoreByFunction[M](y, scorer)
	found, err := s.run(ctx, "CrossValScore", x, splits, opts, false)
	if err != nil {
		return nil, err
	}
	return found.scores[0][0], nil
}

// GridSearch is [CrossValScore] for each candidate, followed by a fit of the best to all the rows.
// x is uploaded at most once.
func GridSearch[S Supervised[[]E, M], E, M any](ctx context.Context, candidates []S, x mat.Matrix, y []E, splits []Split, scorer Scorer[[]E, M], opts ...FitOption) (*SearchResult[M], error) {
	s := supervisedSearch(candidates, y)
	s.score = scoreByFunction[M](y, scorer)
	return searchResult(s.run(ctx, "GridSearch", x, splits, opts, true))
}

// GridSearchUnsupervised is [GridSearch] for settings that take no targets. In their place the scorer
// gets the numbers of the held-out rows. A nil scorer is the model's Score, by which KMeans does better the more clusters
// it has; to choose their number, use [Silhouette].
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
	return searchResult(search[M]{
		candidates: len(candidates), missing: hasNil(candidates), targets: -1, metrics: 1,
		fit: func(ctx context.Context, candidate int, train folds.Part) (M, error) {
			return candidates[candidate].Fit(ctx, train.X, train.FitOptions()...)
		},
		score: func(ctx context.Context, model any, test folds.Part) []score {
			fitted, _ := model.(M)
			return []score{newScore(scorer(ctx, fitted, test.X, test.Rows, test.Options.Weights))}
		},
	}.run(ctx, "GridSearchUnsupervised", x, splits, opts, true))
}

func searchResult[M any](found outcome[M], err error) (*SearchResult[M], error) {
	if err != nil {
		return nil, err
	}
	result := &SearchResult[M]{Scores: found.scores[0], BestIndex: found.best, BestModel: found.model}
	for _, scores := range result.Scores {
		result.MeanScores = append(result.MeanScores, folds.Mean(scores))
	}
	return result, nil
}

// supervisedSearch returns a search that lacks only its score.
func supervisedSearch[S Supervised[[]E, M], E, M any](candidates []S, y []E) search[M] {
	classes, _ := any(y).([]int)
	return search[M]{
		candidates: len(candidates), missing: hasNil(candidates), targets: len(y), classes: classes, metrics: 1,
		fit: func(ctx context.Context, candidate int, train folds.Part) (M, error) {
			return candidates[candidate].Fit(ctx, train.X, folds.Take(y, train.Rows), train.FitOptions()...)
		},
	}
}

func scoreByFunction[M, E any](y []E, scorer Scorer[[]E, M]) func(context.Context, any, folds.Part) []score {
	scorer = orOwnScore(scorer)
	return func(ctx context.Context, model any, test folds.Part) []score {
		if _, standIn := model.(folds.Constant); standIn { // a Scorer takes only the candidates' own type
			return []score{{err: fmt.Errorf("%w: %w: the training rows have one class", data.ErrInvalidInput, metrics.ErrUndefined)}}
		}
		fitted, _ := model.(M)
		return []score{newScore(scorer(ctx, fitted, test.X, folds.Take(y, test.Rows), test.Options.Weights))}
	}
}

func orOwnScore[Y, M any](scorer Scorer[Y, M]) Scorer[Y, M] {
	if scorer != nil {
		return scorer
	}
	return func(ctx context.Context, model M, x *Matrix, y Y, weights []float64) (float64, error) {
		own, err := withMethod[supervisedScorer[Y]](model, "Score; give a Scorer")
		if err != nil {
			return 0, err
		}
		return own.Score(ctx, x, y, WithWeights(weights))
	}
}

func hasNil[S any](candidates []S) bool {
	return slices.ContainsFunc(candidates, func(settings S) bool { return isNil(settings) })
}

// isNil also finds a nil pointer to the library's settings, whose Fit would panic. A third party's may work.
func isNil(settings any) bool {
	v := reflect.ValueOf(settings)
	return !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil() && estimator.IsOwn(settings)
}

// score is one metric of one model.
type score struct {
	value float64
	err   error
}

func newScore(value float64, err error) score {
	if err == nil && (math.IsNaN(value) || math.IsInf(value, 1)) {
		err = fmt.Errorf("%w: its score is %v", data.ErrInvalidInput, value)
	}
	return score{value, err}
}

func (s score) isUndefined() bool { return errors.Is(s.err, metrics.ErrUndefined) }
