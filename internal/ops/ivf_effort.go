package ops

import (
	"math"
	"slices"
)

// CalibratedFile is an inverted file, with the efforts at which searches of it reached some recall. It is immutable.
type CalibratedFile struct {
	*InvertedFile
	Efforts []Effort // by increasing K
	// Filtered is Efforts for a scope that is uneven. A query may then be far from every row that it may return, and
	// its nearest are spread over more lists. It is measured on half of the rows, and is empty unless the build expected filters.
	Filtered []Effort
}

// Effort is a search for K rows, and the recall that it reached. Its Candidates have room for the query's own row.
type Effort struct {
	K, Candidates, Budget int
	Recall                float64
}

// MeasuredRecall returns the recall at a k that the file was calibrated for. It is 1 for a nil file, which means exact search.
func (f *CalibratedFile) MeasuredRecall(k int) float64 {
	if f == nil {
		return 1
	}
	return f.Efforts[slices.IndexFunc(f.Efforts, func(e Effort) bool { return e.K == k })].Recall
}

// Probe returns the effort for k rows of a scope. It reports false where exact search is needed, or is cheaper.
func (f *CalibratedFile) Probe(k int, scope *Scope) (Probe, bool) {
	efforts := f.Efforts
	if scope.IsUneven {
		efforts = f.Filtered
	}
	next := slices.IndexFunc(efforts, func(e Effort) bool { return e.K >= k })
	if next < 0 {
		return Probe{}, false
	}
	p := Probe{K: k, Candidates: efforts[next].Candidates, Budget: efforts[next].Budget, Scope: scope}
	if next > 0 && k < efforts[next].K {
		p.Candidates, p.Budget = interpolate(efforts[next-1], efforts[next], k)
	}
	rows := len(f.Rows.Of)
	if scope.IsUneven { // at worst a query needs a fixed share of the scope
		p.Budget = max(p.Budget, int(int64(p.Budget)*2*int64(scope.Rows)/int64(rows)))
	}
	return p, p.ScannedRows(rows) < float64(scope.Rows)
}

// interpolate returns an effort for a k between two others that errs upwards. It uses only square roots, which are the same bits
// on every machine.
func interpolate(below, above Effort, k int) (candidates, budget int) {
	// A budget grows as a power of k, and so is convex in its logarithm, for which the eighth root stands in: the chord lies above it.
	fourthRoot := func(k int) float64 { return math.Sqrt(math.Sqrt(float64(k))) }
	from, at, to := math.Sqrt(fourthRoot(below.K)), math.Sqrt(fourthRoot(k)), math.Sqrt(fourthRoot(above.K))
	chord := func(a, b int) int { return a + int(math.Ceil((at-from)/(to-from)*float64(b-a))) }
	// A steep rise may instead be a step, at the size of the rows' tightest clusters, and k may be past it.
	pastStep := int(float64(above.Budget) * fourthRoot(k) / fourthRoot(above.K))
	return min(k+chord(below.Candidates-below.K, above.Candidates-above.K), MaxCandidates), max(chord(below.Budget, above.Budget), pastStep)
}

// ScannedRows returns about how many of a file's rows a query scores. Half of a budget goes to the lists' fixed costs,
// and rows that are not allowed are scored too, unless their whole list can be skipped.
func (p Probe) ScannedRows(rows int) float64 {
	return min(float64(rows), float64(p.Budget)/2*float64(rows)/float64(max(p.Scope.Rows, 1)))
}

// isUneven reports whether the lists' counts of allowed rows vary more than if those were drawn at random, by Pearson's
// chi-squared statistic. Adding 1 to each variance keeps a few stray rows from counting.
func isUneven(counts, sizes []int32, share float64) bool {
	statistic := 0.0
	for list, size := range sizes {
		expected := float64(share * float64(size))
		excess := float64(counts[list]) - expected
		statistic += excess * excess / (float64(expected*(1-share)) + 1)
	}
	lists := float64(len(sizes))
	return statistic-lists > math.Sqrt(32*lists) // four standard deviations
}
