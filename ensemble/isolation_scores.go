package ensemble

import (
	"context"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/ensemble/internal/isolation"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// detector is trees whose output is a row's mean path length.
type detector struct {
	trees
	samples int
	offset  float64
}

// MaxSamples returns how many rows each tree drew.
func (d *detector) MaxSamples() int { return d.samples }

// Offset returns the score below which a row is an outlier.
func (d *detector) Offset() float64 { return d.offset }

// ScoreSamples returns the negated anomaly score of each row of x, from -1 for the most unusual up to 0. Rows that are no
// easier to isolate than the average score -0.5 or more.
func (d *detector) ScoreSamples(ctx context.Context, method string, takes query.Input, x mat.Matrix) ([]float64, error) {
	return d.scoresLess(ctx, method, takes, x, 0)
}

// DecisionFunction returns ScoreSamples less Offset, which is negative for outliers.
func (d *detector) DecisionFunction(ctx context.Context, method string, takes query.Input, x mat.Matrix) ([]float64, error) {
	return d.scoresLess(ctx, method, takes, x, d.offset)
}

// Predict returns -1 for each row of x that is an outlier, and 1 for the others.
func (d *detector) Predict(ctx context.Context, method string, takes query.Input, x mat.Matrix) ([]int, error) {
	decisions, err := d.scoresLess(ctx, method, takes, x, d.offset)
	if err != nil {
		return nil, err
	}
	return estimator.OutlierLabels(decisions), nil
}

func (d *detector) scoresLess(ctx context.Context, method string, takes query.Input, x mat.Matrix, offset float64) ([]float64, error) {
	return query.Matrix(ctx, method, takes, x, func(input *data.Matrix, _ int) ([]float64, error) {
		values, err := d.answers(ctx, method, input, ops.Scores)
		if err != nil {
			return nil, err
		}
		return values, d.toScores(ctx, values, offset)
	})
}

// toScores replaces mean path lengths by scores less offset. It runs on the host, where the exponential has the same bits
// whichever back end walked the trees.
func (d *detector) toScores(ctx context.Context, values []float64, offset float64) error {
	average := isolation.AveragePathLength(d.samples)
	return parallel.Each(ctx, len(values), func(i int) { values[i] = anomalyScore(values[i], average) - offset })
}

// anomalyScore is -2^(-pathLength/average), written so that an average path gives exactly -0.5. So does a forest of single rows.
func anomalyScore(pathLength, average float64) float64 {
	if average == 0 {
		return -0.5
	}
	return max(-1, -0.5*math.Exp(math.Ln2*(1-pathLength/average)))
}

// scoreOfRow is ScoreSamples for one row, on the calling goroutine, with no log and no allocation.
//
//gen:export ScoreSamplesRow
func scoreOfRow[T matrix.Float](d *detector, method string, x []T) (float64, error) {
	var pathLength [1]float64
	if err := answerRow(&d.trees, method, ops.Scores, pathLength[:], x); err != nil {
		return 0, err
	}
	return anomalyScore(pathLength[0], isolation.AveragePathLength(d.samples)), nil
}

// marginOfRow is DecisionFunction for one row, and runs as ScoreSamplesRow does.
//
//gen:export DecisionFunctionRow
func marginOfRow[T matrix.Float](d *detector, method string, x []T) (float64, error) {
	score, err := scoreOfRow(d, method, x)
	if err != nil {
		return 0, err
	}
	return score - d.offset, nil
}

// verdictOfRow is Predict for one row, and runs as ScoreSamplesRow does.
//
//gen:export PredictRow
func verdictOfRow[T matrix.Float](d *detector, method string, x []T) (int, error) {
	decision, err := marginOfRow(d, method, x)
	if err != nil {
		return 0, err
	}
	return estimator.OutlierLabel(decision), nil
}
