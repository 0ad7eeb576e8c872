package ops

import (
	"math"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
)

// Inference passes the rows of a matrix through one [Ensemble] and its [Link]. NaN is a missing value, and the first other
// value that is not [valid.Usable] gives a [data.ValueError]. Results are in host memory, and are the same bits on every back end.
type Inference interface {
	// Answer returns Answer.Width numbers for each row, or [valid.ErrOverflow] if the link makes one infinite.
	Answer(a Answer) ([]float64, error)
	// Labels returns the entry of classes that [Link.Class] picks for each row.
	Labels(classes []int) ([]int, error)
}

// Answer is what a query wants for each row.
type Answer int

// The answers.
const (
	Scores        Answer = iota // each output's sum, over the link's Divisor
	Predictions                 // [Link.Apply] of the scores
	Probabilities               // [Link.Probabilities] of the scores
)

// Width returns how many numbers a row gets from an ensemble with this many outputs.
func (a Answer) Width(outputs int) int {
	if a == Probabilities && outputs == 1 {
		return 2
	}
	return outputs
}

// CheckTreeRow returns a [data.ValueError] for the first value that is neither missing nor [valid.Usable].
func CheckTreeRow[T matrix.Float](x []T) error {
	// Squares that sum to less than the limit clear most rows at a few values a cycle.
	var a, b, c, d T
	rest := x
	for ; len(rest) >= 4; rest = rest[4:] {
		a, b, c, d = a+rest[0]*rest[0], b+rest[1]*rest[1], c+rest[2]*rest[2], d+rest[3]*rest[3]
	}
	if !(float64(a+b+c+d) < valid.MaxMagnitude) {
		rest = x
	}
	for i, v := range rest {
		if math.Abs(float64(v)) > valid.MaxMagnitude {
			return &data.ValueError{Input: "X", Col: len(x) - len(rest) + i, Value: float64(v)}
		}
	}
	return nil
}
