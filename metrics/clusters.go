package metrics

import (
	"cmp"
	"context"
	"math"
	"math/big"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator/classes"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// AdjustedRandScore returns how far two clusterings agree about pairs of rows: 1 if they are the same
// but for their names, and about 0 by chance. -1 is a label like any other.
func AdjustedRandScore(yTrue, yPred []int) (_ float64, err error) {
	defer name("AdjustedRandScore", &err)
	if _, err := paired(len(yTrue), "yPred", len(yPred), nil); err != nil {
		return 0, err
	}
	a, b := classes.Encode(yTrue), classes.Encode(yPred)
	cells := make([]int, len(yTrue))
	for row := range cells {
		cells[row] = int(a.Codes[row])*len(b.Labels) + int(b.Codes[row])
	}
	inA, inB, inBoth := pairs(a.Counts...), pairs(b.Counts...), pairs(classes.Encode(cells).Counts...)
	if inA == inBoth && inB == inBoth {
		return 1, nil
	}
	// Products of pair counts overflow, and their difference cancels.
	chance := new(big.Rat).Mul(big.NewRat(inA, pairs(len(yTrue))), big.NewRat(inB, 1))
	excess, maxExcess := big.NewRat(inBoth, 1), big.NewRat(inA+inB, 2)
	score, _ := excess.Quo(excess.Sub(excess, chance), maxExcess.Sub(maxExcess, chance)).Float64()
	return score, nil
}

// pairs counts the pairs within groups of these sizes.
func pairs(sizes ...int) (count int64) {
	for _, size := range sizes {
		count += int64(size) * int64(size-1) / 2
	}
	return count
}

// SilhouetteScore returns the mean of [SilhouetteSamples], and runs as that does.
func SilhouetteScore(ctx context.Context, x mat.Matrix, labels []int, metric data.Metric, opts ...data.FitOption) (_ float64, err error) {
	defer name("SilhouetteScore", &err)
	samples, err := silhouettes(ctx, "SilhouetteScore", x, labels, metric, opts)
	if err != nil {
		return 0, err
	}
	return floats.SumCompensated(samples) / float64(len(samples)), nil
}

// SilhouetteSamples returns (b - a) / max(a, b) for each row, where a is its mean distance to the rest
// of its cluster and b is the least such mean over the other clusters. A row alone in its cluster
// scores 0. There must be at least two clusters, and fewer than rows.
//
// The metric cannot be [data.InnerProduct]. It runs on the CPU, in time quadratic in the rows, and so fails
// under [accel.RequireGPU]. It takes [data.WithProgress].
func SilhouetteSamples(ctx context.Context, x mat.Matrix, labels []int, metric data.Metric, opts ...data.FitOption) (_ []float64, err error) {
	defer name("SilhouetteSamples", &err)
	return silhouettes(ctx, "SilhouetteSamples", x, labels, metric, opts)
}

func silhouettes(ctx context.Context, function string, x mat.Matrix, labels []int, metricName data.Metric, opts []data.FitOption) ([]float64, error) {
	metric, metricErr := ops.MetricOf(metricName, data.Euclidean, data.Cosine, data.Manhattan)
	input, err := matrixOf("X", x)
	if err = cmp.Or(metricErr, err); err != nil {
		return nil, err
	}
	rows, _ := input.Dims()
	if len(labels) != rows {
		return nil, &data.ShapeError{What: "number of labels", Got: len(labels), Want: rows}
	}
	clusters := classes.Encode(labels)
	if k := len(clusters.Labels); k < 2 || k == rows {
		return nil, invalid("there are %d clusters of %d rows, but must be at least 2, and fewer than the rows", k, rows)
	}
	return overPairs(ctx, function, input, opts, func(host matrix.Host, given data.FitOptions) ([]float64, error) {
		return measureSilhouettes(ctx, host, clusters, metric, given)
	})
}

func measureSilhouettes(ctx context.Context, host matrix.Host, clusters classes.Encoded, metric ops.Metric, given data.FitOptions) ([]float64, error) {
	// With each cluster's rows together, a row needs one running sum, however many clusters there are.
	order := rowNumbers(host.Rows)
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(clusters.Codes[a], clusters.Codes[b]) })
	s, scores := newPairwise(host, order, metric), make([]float64, host.Rows)
	err := eachTile(ctx, host.Rows, given, func(start, end int) {
		var sums, own, nearest [tile]float64
		for i := range nearest {
			nearest[i] = math.Inf(1)
		}
		cluster, passed := int32(0), 0
		s.scan(ctx, start, end, func(_ int, keys []float64) {
			for i, key := range keys {
				sums[i] += metric.Distance(key)
			}
			if passed++; passed < clusters.Counts[cluster] {
				return
			}
			for i := range keys {
				if clusters.Codes[order[start+i]] == cluster {
					own[i] = sums[i] / float64(max(passed-1, 1))
				} else {
					nearest[i] = min(nearest[i], sums[i]/float64(passed))
				}
			}
			cluster, passed, sums = cluster+1, 0, [tile]float64{}
		})
		for i, row := range order[start:end] {
			if clusters.Counts[clusters.Codes[row]] > 1 && nearest[i] != own[i] {
				scores[row] = (nearest[i] - own[i]) / max(nearest[i], own[i])
			}
		}
	})
	if err != nil {
		return nil, err
	}
	return scores, nil
}
