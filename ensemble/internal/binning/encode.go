package binning

import (
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// maxCells bounds the sums of one column, of which every core has a copy.
const maxCells = 1 << 22

// encode returns a column's target encodings: the mean target of each category, shrunk towards that of all (Micci-Barreca, 2001).
//
// They are cross-fitted: a training row gets the mean in the other folds, so its own target never reaches its feature. If
// those have none of its category it is missing, as an unseen one will be, and so the trees learn what to do with those.
func (e *encoder) encode(x ops.Table, c column) ([]feature, error) {
	c = c.repeated(maxCells / (e.Groups * e.Width))
	tallies, err := x.Tally([]ops.Binning{{Interval: ops.Operand{Col: c.col}.Everything(), Keys: c.codes}}, e.Terms)
	if err != nil {
		return nil, err
	}
	features := make([]feature, max(e.classes, 1))
	for output := range features {
		f := &features[output]
		f.Col, f.Lookup = c.col, missingTable(c.tableLength())
		for range folds {
			f.Folds = append(f.Folds, missingTable(len(f.Lookup)))
		}
		totals := e.totals(tallies[0], c, output)
		mean, smoothing := shrinkage(totals, c.rows)
		set := func(to *float64, weight, sum int64) {
			if weight > 0 {
				*to = (float64(sum) + float64(smoothing*mean)) / (float64(weight) + smoothing)
			}
		}
		var weight, squares float64
		for _, total := range totals {
			w := float64(total.weight)
			weight, squares = weight+w, squares+float64(w*w)
		}
		if weight > 0 {
			f.signalToNoise = squares / weight / smoothing // the weight of a typical row's category, over that of the prior
		}
		for slot, total := range totals {
			code := int(c.codes[slot])
			set(&f.Lookup[code], total.weight, total.sum)
			for fold, table := range f.Folds {
				own := e.momentsAt(tallies[0], c.codes.Slots(), output, fold, slot)
				set(&table[code], total.weight-own.weight, total.sum-own.sum)
			}
		}
	}
	return features, nil
}

// totals returns one output's moments of each category, over all the folds.
func (e *encoder) totals(tally []int64, c column, output int) []moments {
	totals := make([]moments, len(c.codes))
	for fold := range folds {
		for slot := range totals {
			totals[slot] = totals[slot].plus(e.momentsAt(tally, c.codes.Slots(), output, fold, slot))
		}
	}
	return totals
}

// repeated keeps up to limit of the commonest categories, and none that has only one row. The rest will be missing.
func (c column) repeated(limit int) column {
	kept := column{col: c.col}
	for _, slot := range greatest(c.rows, limit) {
		if c.rows[slot] > 1 {
			kept.codes, kept.rows = append(kept.codes, c.codes[slot]), append(kept.rows, c.rows[slot])
		}
	}
	return kept
}

// shrinkage returns the mean of all categories, and the weight that it counts for in each. That is the empirical Bayes
// estimate: the variance within categories over that between them, by a one-way analysis of variance with random effects.
func shrinkage(categories []moments, rows []int64) (mean, smoothing float64) {
	const minRows, maxRows = 1, 1000
	var all moments
	var count float64
	for i, m := range categories {
		all, count = all.plus(m), count+float64(rows[i])
	}
	weight, freedom := float64(all.weight), float64(len(categories)-1)
	mean = float64(all.sum) / weight
	var between, within, concentration float64 // the first two are sums of squares
	for _, m := range categories {
		w := float64(m.weight)
		own := float64(m.sum) / w
		between += float64(w * (own - mean) * (own - mean))
		within += float64(m.squares) - float64(own*float64(m.sum))
		concentration += float64(w*w) / weight
	}
	noise := max(within, 0) / (count - freedom - 1) // the variance within, times a row's mean weight
	signal := (between - float64(freedom*noise)) / (weight - concentration)
	if perRow := weight / count; signal > 0 {
		return mean, min(max(noise/signal, minRows*perRow), maxRows*perRow)
	}
	return mean, maxRows * weight / count
}
