package scorers

import (
	"context"
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator/classes"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// ClassesOf returns the label of each column of a classifier's probabilities, or nil if it does not say.
func ClassesOf(model any) []int {
	if classifier, ok := model.(interface{ Classes() []int }); ok {
		return classifier.Classes()
	}
	return nil
}

// Probabilities returns a model's PredictProba, which it checks to have a row for each of x and a column for each class.
func Probabilities(ctx context.Context, model any, x *data.Matrix) (*mat.Dense, error) {
	classifier, ok := model.(interface {
		PredictProba(context.Context, mat.Matrix) (*mat.Dense, error)
	})
	if !ok {
		return nil, lacks(model, "PredictProba")
	}
	proba, err := classifier.PredictProba(ctx, x)
	if err != nil {
		return nil, err
	}
	return proba, checkResponse(model, "PredictProba", proba, x, len(ClassesOf(model)))
}

// Confidence returns a model's DecisionFunction if it has one, and otherwise its probabilities. Two classes have one column
// of decision values, for the second.
func Confidence(ctx context.Context, model any, x *data.Matrix) (scores *mat.Dense, decision bool, err error) {
	if classifier, ok := model.(interface {
		DecisionFunction(context.Context, mat.Matrix) (*mat.Dense, error)
	}); ok {
		// A pipeline has the method whether or not its last step does.
		if scores, err = classifier.DecisionFunction(classes.WithScorePerClass(ctx), x); err == nil {
			cols := len(ClassesOf(model))
			if cols == 2 {
				cols = 1
			}
			return scores, true, checkResponse(model, "DecisionFunction", scores, x, cols)
		} else if !errors.Is(err, errors.ErrUnsupported) {
			return nil, false, err
		}
	}
	refusal := err
	if scores, err = Probabilities(ctx, model, x); refusal != nil && errors.Is(err, errors.ErrUnsupported) {
		err = fmt.Errorf("%w; %w", refusal, err)
	}
	return scores, false, err
}

// checkResponse guards against a mistake in a model of the user's own.
func checkResponse(model any, method string, response *mat.Dense, x *data.Matrix, cols int) error {
	rows, _ := x.Dims()
	switch {
	case cols == 0:
		return lacks(model, "Classes")
	case response == nil || response.RawMatrix().Rows != rows || response.RawMatrix().Cols != cols:
		return fmt.Errorf("%w: the %s of a %T must have %d rows and %d columns", data.ErrInvalidInput, method, model, rows, cols)
	}
	for row := range rows {
		for col, v := range response.RawRowView(row) {
			if math.IsNaN(v) {
				return &data.ValueError{Input: method, Row: row, Col: col, Value: v}
			}
		}
	}
	return nil
}

// Columns returns the position of each of labels in classes, or -1 for one that it lacks.
func Columns(labels, classes []int) []int {
	positions := make(map[int]int, len(classes))
	for col, class := range classes {
		positions[class] = col + 1
	}
	columns := hostmemory.Make[int](len(labels))
	for i, label := range labels {
		columns[i] = positions[label] - 1
	}
	return columns
}
