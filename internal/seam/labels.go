package seam

import "github.com/gpuaccel/gpuaccel/internal/parallel"

// Labels is each row's cluster, in whichever LabelsOf suited the back end.
type Labels interface {
	Len() int
	Ints() []int
	CopyTo(wide []int32)
}

// LabelsOf is labels in one type of integer.
type LabelsOf[T parallel.Label] []T

// Len returns the number of rows.
func (l LabelsOf[T]) Len() int { return len(l) }

// Ints returns a copy of the labels.
func (l LabelsOf[T]) Ints() []int { return parallel.Widen(l) }

// CopyTo writes the labels to the start of wide.
func (l LabelsOf[T]) CopyTo(wide []int32) {
	for row, label := range l {
		wide[row] = int32(label)
	}
}
