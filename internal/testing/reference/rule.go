package reference

import (
	"fmt"
	"math"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
)

// Rule says when a result matches the expected one. NaN and infinities never do.
type Rule struct {
	Compare           string // close, exact, partition, edges, at_least or at_most
	Rtol, Atol, Bound float64
	Skip              []int // positions whose value depends on how a tie is broken
	MaxMismatch       int   `json:"max_mismatch"`
}

// Check returns an error that describes the first mismatch, if there are too many.
func (r Rule) Check(got, want []float64) error {
	if r.Compare == "edges" {
		r.Compare = "close"
		got, want = alignEdges(got, want)
	}
	if len(got) != len(want) || len(got) == 0 {
		return fmt.Errorf("got %d values, want %d", len(got), len(want))
	}
	// A partition matches under any one-to-one renaming of its labels that keeps noise, -1, as it is.
	renamed, taken := map[float64]float64{-1: -1}, map[float64]bool{-1: true}
	var mismatches []int
	for i, g := range got {
		if math.IsNaN(g) || math.IsInf(g, 0) {
			return fmt.Errorf("value %d is %v", i, g)
		}
		if slices.Contains(r.Skip, i) {
			continue
		}
		var matches bool
		switch w := want[i]; r.Compare {
		case "close":
			matches = approx.Tolerance{Abs: r.Atol, Rel: r.Rtol}.Holds(w, g)
		case "exact":
			matches = g == w
		case "partition":
			if _, named := renamed[g]; !named && !taken[w] {
				renamed[g], taken[w] = w, true
			}
			name, named := renamed[g]
			matches = named && name == w
		case "at_least":
			matches = g >= r.Bound
		case "at_most":
			matches = g <= r.Bound
		default:
			return fmt.Errorf("unknown comparison %q", r.Compare)
		}
		if !matches {
			mismatches = append(mismatches, i)
		}
	}
	if len(mismatches) > r.MaxMismatch {
		i := mismatches[0]
		return fmt.Errorf("%d of %d values break the rule %+v; value %d is %v, want %v", len(mismatches), len(got), r, i, got[i], want[i])
	}
	return nil
}

// alignEdges turns two lists of (from, to, weight) into the weights of every edge that either has.
func alignEdges(a, b []float64) (inA, inB []float64) {
	places := map[[2]float64]int{}
	for side, list := range [][]float64{a, b} {
		for edge := range slices.Chunk(list, 3) {
			place, seen := places[[2]float64(edge)]
			if !seen {
				place, inA, inB = len(inA), append(inA, 0), append(inB, 0)
				places[[2]float64(edge)] = place
			}
			[][]float64{inA, inB}[side][place] += edge[2]
		}
	}
	return inA, inB
}
