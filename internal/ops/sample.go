package ops

// Sampler is a [Matrix] that can work on a few of its rows where they lie.
type Sampler interface {
	// Sample returns a matrix of the listed rows of this process, which increase. Its weights and targets
	// are those of the listed rows. It has Moments, Gram with one fold, Project and Loss, until it is released.
	Sample(own []int) (sample Matrix, release func(), err error)
}
