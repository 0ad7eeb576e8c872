package ops

import (
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// Margins is the part of [Matrix] for linear support vector machines.
type Margins interface {
	// MarginLoss prepares for many evaluations. The caller closes it.
	MarginLoss(MarginTruth) MarginLoss
}

// MarginTruth is the ground truth that a [Margin] compares each row's score with. Any field may be nil.
type MarginTruth struct {
	Weights *Weights
	Classes []int32
	Targets []float64 // subtracted from every score
}

// Slice returns the truth of count rows from first on.
func (t MarginTruth) Slice(first, count int) MarginTruth {
	if t.Weights = t.Weights.Slice(first, count); t.Classes != nil {
		t.Classes = t.Classes[first:][:count]
	}
	if t.Targets != nil {
		t.Targets = t.Targets[first:][:count]
	}
	return t
}

// Margin is the loss of one output: Huber's function of the distance d from a row's score to an interval. That is d²/2 up to
// a distance of Width, and continues as a straight line. An infinite Width gives the squared hinge and the squared epsilon-insensitive loss,
// and a small one approaches a multiple of the plain ones.
type Margin struct {
	Class     int        // its rows have the interval Own
	Own, Rest ScoreRange // without classes, every row has Rest
	Width     float64
}

// ScoreRange is the scores that cost nothing. Either end may be infinite. Weight multiplies the loss.
type ScoreRange struct{ Low, High, Weight float64 }

// Excess returns by how much a score is above the interval, or as a negative number below it.
func (i *ScoreRange) Excess(score float64) float64 { return score - min(max(score, i.Low), i.High) }

// Of returns a row's interval.
func (m *Margin) Of(classes []int32, row int) *ScoreRange {
	if classes != nil && int(classes[row]) == m.Class {
		return &m.Own
	}
	return &m.Rest
}

// MarginLoss evaluates several independent losses in one pass over the rows.
type MarginLoss interface {
	// At returns the weighted sum of each margin's loss. Each has a vector, its coefficients and then its bias, which is
	// overwritten by the gradient.
	At(margins []Margin, vectors [][]float64) (values []float64, err error)
	Close()
}

// PackVectors copies the vectors of a [MarginLoss] to one slice: the coefficients of each, and then the biases.
func PackVectors(vectors [][]float64) []float64 {
	cols := len(vectors[0]) - 1
	packed := hostmemory.Make[float64](len(vectors) * (cols + 1))
	for k, v := range vectors {
		copy(packed[k*cols:], v[:cols])
		packed[len(vectors)*cols+k] = v[cols]
	}
	return packed
}

// OnHost is a [Matrix] in host memory, whose rows a solver may visit one at a time.
type OnHost interface {
	// HostRows returns all the rows, whose values are unchecked.
	HostRows() *matrix.Storage
}
