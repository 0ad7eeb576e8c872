package scorers

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
	"github.com/gpuaccel/gpuaccel/metrics"
)

// ofRanks averages a metric of one class against the rest, over the classes for which these rows define it. Of two
// classes only the greater counts.
func ofRanks(score func([]int, []float64, ...data.FitOption) (float64, error), average metrics.Average) func(*Rows, context.Context) (float64, error) {
	return func(r *Rows, ctx context.Context) (float64, error) {
		histograms, err := r.rankRows(ctx)
		if err != nil {
			return 0, err
		}
		var sum, total float64
		var undefined error
		for _, h := range histograms {
			value, err := score(h.asRows())
			if errors.Is(err, metrics.ErrUndefined) {
				undefined = err
				continue
			} else if err != nil {
				return 0, err
			}
			weight := 1.0
			if average == metrics.Weighted {
				weight = simd.Sum(h.positives)
			}
			sum, total = sum+float64(weight*value), total+weight
		}
		if total == 0 {
			return 0, undefined
		}
		return sum / total, nil
	}
}

// histogram is how one class's rows rank among the rest. Only the order of the other rows against its own matters, so
// they are counted in bins, and all the classes together take memory in proportion to the rows.
type histogram struct {
	keys      []float64 // the distinct keys of the class's own rows, increasing
	positives []float64 // the weight of its own rows at each
	negatives []float64 // that of the other rows: [2i] below keys[i] and above any lesser key, and [2i+1] equal to it
}

func (h *histogram) add(key, weight float64, positive bool) {
	switch i, equal := slices.BinarySearch(h.keys, key); {
	case positive:
		h.positives[min(i, len(h.keys)-1)] += weight
	case equal:
		h.negatives[2*i+1] += weight
	default:
		h.negatives[2*i] += weight
	}
}

// asRows returns a weighted row for each bin, which has the same curves as the rows that were counted.
func (h *histogram) asRows() (labels []int, ranks []float64, _ data.FitOption) {
	labels, ranks = hostmemory.Make[int](len(h.negatives)+len(h.positives)), hostmemory.Make[float64](len(h.negatives) + len(h.positives))[:0]
	for bin := range h.negatives {
		ranks = append(ranks, float64(bin))
	}
	for i := range h.positives {
		labels[len(ranks)], ranks = 1, append(ranks, float64(2*i+1))
	}
	return labels, ranks, data.WithWeights(slices.Concat(h.negatives, h.positives))
}

// rankRows makes two passes: the first finds each class's bins, and the second fills them.
func (r *Rows) rankRows(ctx context.Context) ([]histogram, error) {
	if r.histograms != nil {
		return r.histograms, nil
	}
	truth := r.allClasses()
	columns, histograms, skipped := Columns(truth.Labels, ClassesOf(r.Model)), make([]histogram, len(truth.Labels)), 0
	if len(histograms) == 2 {
		skipped = 1
	}
	keyOf := func(keys []float64, class int) float64 {
		if columns[class] < 0 { // the fit never saw it, so all rows tie
			return 0
		}
		return keys[columns[class]]
	}
	var whole *mat.Dense // the keys, if one batch holds them all
	eachBatch := func(use func(first int, keys *mat.Dense) error) error {
		return r.eachBatch(ctx, func(first int, x *data.Matrix) (err error) {
			keys := whole
			if keys == nil {
				keys, err = rankingKeys(ctx, r.Model, x)
			}
			if x == r.X {
				whole = keys
			}
			if err != nil {
				return err
			}
			return use(first, keys)
		})
	}
	err := eachBatch(func(first int, keys *mat.Dense) error {
		for i := range keys.RawMatrix().Rows {
			if class := int(truth.Codes[first+i]); class >= skipped {
				histograms[class].keys = append(histograms[class].keys, keyOf(keys.RawRowView(i), class))
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	for class := range histograms {
		h := &histograms[class]
		slices.Sort(h.keys)
		h.keys = slices.Compact(h.keys)
		h.positives, h.negatives = hostmemory.Make[float64](len(h.keys)), hostmemory.Make[float64](2*len(h.keys)+1)
	}
	err = eachBatch(func(first int, keys *mat.Dense) error {
		block := min(64, parallel.CeilDiv(len(histograms), parallel.Workers()))
		return parallel.Blocks(ctx, parallel.Workers(), len(histograms), block, func(_, start, end int) {
			for i := range keys.RawMatrix().Rows {
				row, weight, own := keys.RawRowView(i), r.weights.At(first+i), int(truth.Codes[first+i])
				for class := max(start, skipped); class < end; class++ {
					histograms[class].add(keyOf(row, class), weight, class == own)
				}
			}
		})
	})
	if err != nil {
		return nil, err
	}
	r.histograms = histograms[skipped:]
	return r.histograms, nil
}

// rankingKeys returns a column for each class, which orders the rows as their exact probabilities of that class would.
// Computed probabilities do not: they round to 1 once the log-odds pass 37, and to 0 below -745.
func rankingKeys(ctx context.Context, model any, x *data.Matrix) (*mat.Dense, error) {
	scores, decision, err := Confidence(ctx, model, x)
	if err != nil || !decision {
		return scores, err
	}
	rows, cols := scores.Dims()
	keys := mat.NewDense(rows, max(cols, 2), nil)
	err = parallel.Blocks(ctx, parallel.Workers(), rows, 1+1<<14/cols, func(_, start, end int) {
		for row := start; row < end; row++ {
			if z, dst := scores.RawRowView(row), keys.RawRowView(row); cols == 1 {
				dst[0], dst[1] = -z[0], z[0]
			} else {
				softmaxKeys(dst, z)
			}
		}
	})
	return keys, cmp.Or(err, checkResponse(model, "the softmax of DecisionFunction", keys, x, max(cols, 2)))
}

// softmaxKeys gives a class its log-odds if it is likelier than the rest together, and otherwise its log-probability.
// The first is positive and the second negative, so the key increases with the probability throughout.
func softmaxKeys(dst, logits []float64) {
	top := floats.MaxIdx(logits)
	copy(dst, logits)
	dst[top] = math.Inf(-1)
	logOdds := logits[top] - logSumExp(dst)
	logTop := -math.Log1p(math.Exp(-logOdds))
	for class, z := range logits {
		dst[class] = z - logits[top] + logTop
	}
	if logOdds > 0 {
		dst[top] = logOdds
	}
}

// logSumExp overwrites the values, so that it can use the vector units.
func logSumExp(values []float64) float64 {
	const negligible = -700
	greatest := floats.Max(values)
	if math.IsInf(greatest, 0) {
		return greatest
	}
	for i, v := range values {
		values[i] = max(v-greatest, negligible)
	}
	simd.Exp(values)
	return greatest + math.Log(simd.Sum(values))
}
