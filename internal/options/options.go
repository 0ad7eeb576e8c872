// Package options is what data.FitOption values write to.
package options

// Fit is the options of one call.
type Fit struct {
	Weights  []float64 // nil for equal weights
	Progress func(stage string, done, total int)
	// Communicator is a data.Communicator, or nil for a process that fits alone.
	Communicator interface {
		Rank() int
		Size() int
		AllGather(message []byte) ([][]byte, error)
		AllSum(values []int64) error
	}
}

// Collect applies options in order, skipping nil ones.
func Collect[Option ~func(*Fit)](list []Option) Fit {
	var fit Fit
	for _, apply := range list {
		if apply != nil {
			apply(&fit)
		}
	}
	return fit
}

// Report tells the progress callback, if there is one.
func (f Fit) Report(stage string, done, total int) {
	if f.Progress != nil {
		f.Progress(stage, done, total)
	}
}
