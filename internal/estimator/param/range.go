package param

import (
	"fmt"
	"math"
)

// Range is an interval of finite numbers.
type Range struct {
	Min, Max         float64
	OpenMin, OpenMax bool // leave out that end
}

// The common ranges.
var (
	Finite      = Range{Min: -math.MaxFloat64, Max: math.MaxFloat64}
	NotNegative = Range{Max: math.MaxFloat64}
	Positive    = Range{Max: math.MaxFloat64, OpenMin: true}
	Fraction    = Range{Max: 1}
)

// AtLeast is the numbers from least on.
func AtLeast(least float64) Range { return Range{Min: least, Max: math.MaxFloat64} }

// Between is the numbers from least to most.
func Between(least, most float64) Range { return Range{Min: least, Max: most} }

// Contains reports whether v is in the range, which NaN never is.
func (r Range) Contains(v float64) bool {
	return (v > r.Min || v == r.Min && !r.OpenMin) && (v < r.Max || v == r.Max && !r.OpenMax)
}

// Describe returns words that can follow "must be".
func (r Range) Describe(integer bool) string {
	if integer && r.OpenMin {
		r.Min++
	}
	switch unbounded := r.Max == math.MaxFloat64; {
	case r == Finite:
		return "a finite number"
	case integer && unbounded:
		return fmt.Sprintf("an integer of at least %.0f", r.Min)
	case integer:
		return fmt.Sprintf("an integer from %.0f to %.0f", r.Min, r.Max)
	case unbounded && r.OpenMin:
		return fmt.Sprintf("a finite number above %v", r.Min)
	case unbounded:
		return fmt.Sprintf("a finite number of at least %v", r.Min)
	case r.OpenMax:
		return fmt.Sprintf("a number between %v and %v", r.Min, r.Max)
	case r.OpenMin:
		return fmt.Sprintf("a number above %v, and at most %v", r.Min, r.Max)
	default:
		return fmt.Sprintf("a number from %v to %v", r.Min, r.Max)
	}
}
