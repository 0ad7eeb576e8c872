package data

import "github.com/gpuaccel/gpuaccel/internal/options"

// FitOption is an optional argument of a fit or a score, made by one of the With functions. A call that
// cannot honour one returns an error.
type FitOption func(*options.Fit)

// WithWeights gives each row a weight: scikit-learn's sample_weight. Weights are finite and not
// negative, and at least one is positive. Nil means equal weights.
func WithWeights(weights []float64) FitOption {
	return func(f *options.Fit) { f.Weights = weights }
}

// Progress is how far a fit has come.
type Progress struct {
	Stage string // such as "seeding" or "iterating"; a fit may go through its stages several times
	Done  int
	Total int // the most that Done can reach; a stage that converges ends sooner
}

// WithProgress has report called as a fit advances, on the goroutine that called Fit.
func WithProgress(report func(Progress)) FitOption {
	return func(f *options.Fit) {
		f.Progress = nil
		if report != nil {
			f.Progress = func(stage string, done, total int) { report(Progress{stage, done, total}) }
		}
	}
}

// WithCommunicator fits one model to the rows of every rank, as if they were joined in order of rank.
// Each rank makes the same call, with its own rows, targets and weights; one that has none passes nil.
// An error on any rank is returned on all. Nil means this process alone. See docs/scaling.md.
func WithCommunicator(c Communicator) FitOption {
	return func(f *options.Fit) { f.Communicator = c }
}
