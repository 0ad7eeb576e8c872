package data

// FitOption is an optional argument of a fit or a score, made by one of the With functions. A call that
// cannot honour one returns an error.
type FitOption func(*fitOptions)

// WithWeights gives each row a weight: scikit-learn's sample_weight. Weights are finite and not
// negative, and at least one is positive. Nil means equal weights.
func WithWeights(weights []float64) FitOption {
	return func(f *fitOptions) { f.Weights = weights }
}

// Progress is how far a fit has come.
type Progress struct {
	Stage string // such as "seeding" or "iterating"; a fit may go through its stages several times
	Done  int
	Total int // the most that Done can reach; a stage that converges ends sooner
}

// WithProgress has report called as a fit advances, on the goroutine that called Fit.
func WithProgress(report func(Progress)) FitOption {
	return func(f *fitOptions) { f.Progress = report }
}

// WithCommunicator fits one model to the rows of every rank, as if they were joined in order of rank.
// Each rank makes the same call, with its own rows, targets and weights; one that has none passes nil.
// An error on any rank is returned on all. Nil means this process alone. See docs/scaling.md.
func WithCommunicator(c Communicator) FitOption {
	return func(f *fitOptions) { f.Communicator = c }
}

// WithClassNames gives the text that each label stands for, from label 0. A classifier remembers it.
func WithClassNames(names []string) FitOption {
	return func(f *fitOptions) { f.ClassNames = names }
}

// WithTarget gives each row's class or number to a transformer that learns from it, such as a TargetEncoder.
// Other estimators ignore it. A supervised pipeline passes it to its steps by itself.
func WithTarget[E int | float64](y []E) FitOption {
	return func(f *fitOptions) { f.Target = y }
}

// FitOptions is what the options of one call chose.
type FitOptions struct {
	Weights      []float64      // from [WithWeights], unchecked; nil for equal weights
	Progress     func(Progress) // from [WithProgress], or nil
	Communicator Communicator   // from [WithCommunicator]; nil for a process that fits alone
	ClassNames   []string       // from [WithClassNames], or nil
	Target       any            // from [WithTarget]: a []int, a []float64 or nil
}

// fitOptions keeps programs from writing a FitOption of their own.
type fitOptions FitOptions

// Options applies opts in order, skipping nil ones. It is how an estimator of your own reads its options.
func Options(opts ...FitOption) FitOptions {
	var chosen fitOptions
	for _, apply := range opts {
		if apply != nil {
			apply(&chosen)
		}
	}
	return FitOptions(chosen)
}

// Report calls Progress, unless that is nil.
func (o FitOptions) Report(stage string, done, total int) {
	if o.Progress != nil {
		o.Progress(Progress{stage, done, total})
	}
}

// Communicator joins the processes that fit one model together, each to its own rows. Package mpi has one.
//
// Its operations are collective: every rank calls the same ones in the same order, and each returns
// once all have. One fit uses it at a time.
type Communicator interface {
	// Rank returns this process's number, from zero.
	Rank() int
	// Size returns the number of processes.
	Size() int
	// AllGather returns every rank's message, in order of rank. Their lengths may differ, or be zero.
	AllGather(message []byte) ([][]byte, error)
	// AllSum replaces each value by its sum over the ranks, which must all pass the same number of values.
	AllSum(values []int64) error
}
