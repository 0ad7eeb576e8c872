package ops

import "github.com/gpuaccel/gpuaccel/internal/sys/parallel"

// Labels is each row's cluster. It is a LabelsOf[int32], or a LabelsOf the narrower type that LabelBytes gives.
type Labels interface {
	Len() int
	Ints() []int
	CopyTo(wide []int32)
}

// LabelBytes returns the size of the narrowest type that holds so many clusters.
func LabelBytes(clusters int) int {
	switch {
	case clusters <= 1<<8:
		return 1
	case clusters <= 1<<16:
		return 2
	default:
		return 4
	}
}

// Narrowest returns labels in the type that LabelBytes gives, or nil if there are none.
func Narrowest(labels Labels, clusters int) Labels {
	switch wide, isWide := labels.(LabelsOf[int32]); {
	case !isWide:
		return labels
	case len(wide) == 0:
		return nil
	case LabelBytes(clusters) == 1:
		return LabelsOf[uint8](parallel.Convert[uint8](wide))
	case LabelBytes(clusters) == 2:
		return LabelsOf[uint16](parallel.Convert[uint16](wide))
	default:
		return labels
	}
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
