package ops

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
