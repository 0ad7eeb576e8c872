package ops

import (
	"math"
	"time"

	"github.com/gpuaccel/gpuaccel/internal/matrix"
)

// Table is the passes over a matrix that imputers and encoders need. NaN in it is a missing value, and a column
// that no operand names is never read. All but the float64 sums of Summarize are the same bits everywhere.
type Table interface {
	Gatherer
	// Sample is Gather for many rows, at least one. It keeps their precision where it can.
	Sample(rows []int) (matrix.Host, error)
	// Summarize describes each operand, with sums about its origin, where a nil origin is zero. It returns a
	// [data.ValueError] for the first value that is neither missing nor [valid.Usable].
	Summarize(operands []Operand, origin []float64, weights *Weights) ([]Summary, error)
	// Distinct counts each distinct value in each interval, and gives up on one that has more than limit.
	Distinct(intervals []Interval, limit int) ([]ValueCounts, error)
	// Tally returns a histogram for each binning.
	Tally(binnings []Binning, terms Terms) ([][]int64, error)
	// Map sets the features side by side, as [MapRow] does and with its errors. The result has the rows' precision,
	// and is on the host or the device as they are. groups is nil, or has each row's group for a [Lookup].
	Map(features []Feature, groups []int32) (*matrix.Storage, error)
}

// MatrixAndTable is both operations over the same rows, for an algorithm that needs some passes of each.
type MatrixAndTable struct {
	Matrix Matrix
	Table  Table
}

// Operand is a number that is read from each row.
type Operand struct {
	Col  int
	Part Part
	// With Marked, a value that equals Marker in the matrix's precision is missing too.
	Marked bool
	Marker float64
}

// Read returns a value from an operand's column, or NaN for its marker.
func Read[T matrix.Float](o *Operand, v T) float64 {
	if o.Marked && v == T(o.Marker) {
		return math.NaN()
	}
	return float64(v)
}

// Part is the whole of a value, or a part of the date and time in UTC that it gives in seconds since 1970.
type Part int

// The parts.
const (
	Whole Part = iota
	Year
	Month   // from 1
	Day     // of the month, from 1
	Weekday // from 0 on Monday, as in pandas
	Hour
	Minute
)

// maxSeconds clamps a time to about three million years from 1970, where calendars still fit in integers.
const maxSeconds = 1e14

// Of returns that part of v. NaN stays, and -0 becomes 0, so that equal values have equal bits.
func (p Part) Of(v float64) float64 {
	if p == Whole {
		return v + 0
	}
	return p.ofTime(v)
}

func (p Part) ofTime(v float64) float64 {
	if math.IsNaN(v) {
		return v
	}
	const day, week = 24 * 3600, 7 * 24 * 3600
	seconds := int64(math.Floor(min(max(v, -maxSeconds), maxSeconds)))
	// The parts of a week need no calendar. 1970 began on a Thursday, and whole weeks are added so that the count is positive.
	switch sinceMonday := uint64(seconds + 3*day + week<<28); p {
	case Weekday:
		return float64(sinceMonday % week / day)
	case Hour:
		return float64(sinceMonday % day / 3600)
	case Minute:
		return float64(sinceMonday % 3600 / 60)
	case Year:
		return float64(time.Unix(seconds, 0).UTC().Year())
	case Month:
		return float64(time.Unix(seconds, 0).UTC().Month())
	default:
		return float64(time.Unix(seconds, 0).UTC().Day())
	}
}
