// Package conformance is the suite that every estimator joins. It finds a model's methods by their
// names and signatures, so an estimator is enrolled by its settings alone.
package conformance

import (
	"cmp"
	"context"
	"reflect"
	"strings"
	"testing"

	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/memres"
)

// Estimator is one entry in the suite. Its rows have [Cols] columns, and lie in three groups.
type Estimator struct {
	Settings any    // a value with a method Fit
	Variant  string // tells apart entries of one type
	Fit      string // another method to fit with, such as "FitMulti"

	// Unfinished is settings that stop before they converge. An estimator that has MaxIter needs them.
	Unfinished any
	// NoWeights says that Fit refuses weights.
	NoWeights bool
	// NoRanks says that Fit refuses a communicator.
	NoRanks bool
	// OrderMatters says that the fit draws or splits rows by their position, so shuffling or repeating
	// them gives another answer.
	OrderMatters bool
	// Tolerance is how far equivalent fits may differ, as a fraction of their greatest answer. Zero means 1e-9.
	Tolerance float64
	// Slow leaves the GPU to thorough runs.
	Slow bool
}

func (e Estimator) name() string { return reflect.TypeOf(e.Settings).Name() }

// Run puts an estimator through every check, on each back end.
func Run(t *testing.T, e Estimator) {
	e.Fit, e.Tolerance = cmp.Or(e.Fit, "Fit"), cmp.Or(e.Tolerance, 1e-9)
	t.Run(strings.TrimSpace(e.name()+" "+e.Variant), func(t *testing.T) {
		gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
			onGPU := strings.HasSuffix(t.Name(), "/gpu")
			quick := onGPU && !gputest.Thorough(t)
			if quick && e.Slow {
				t.Skip("set GPUACCEL_TEST_LONG")
			}
			memory := memres.Statistics(memres.Default())
			s := suite{Estimator: e, T: t, ctx: memres.WithResource(ctx, memory), onGPU: onGPU, quick: quick, train: draw(1, 45), test: draw(2, 7)}
			s.model = s.mustFit(s.train)
			for _, check := range checks {
				t.Run(check.name, func(t *testing.T) {
					s := s
					s.T = t
					check.run(&s)
					if held := memory.Bytes().Current; held != 0 {
						t.Errorf("%d bytes of device memory are still held", held)
					}
				})
			}
		})
	})
}

var checks = []struct {
	name string
	run  func(*suite)
}{
	{"weights", (*suite).weightsAreRepeats},
	{"row order", (*suite).orderDoesNotMatter},
	{"batches", (*suite).batchesDoNotMatter},
	{"layouts", (*suite).layoutsAgree},
	{"workers", (*suite).workersChangeNoBits},
	{"back ends", (*suite).backEndsAgree},
	{"sharing", (*suite).nothingIsShared},
	{"files", (*suite).filesAnswerTheSame},
	{"convergence", (*suite).convergenceIsReported},
	{"progress", (*suite).progressIsNotIgnored},
	{"ranks", (*suite).communicatorIsNotIgnored},
	{"cancellation", (*suite).cancellationStops},
	{"bad fits", (*suite).badFitsAreNamed},
	{"bad queries", (*suite).badQueriesAreNamed},
	{"not fitted", (*suite).unfittedModelsRefuse},
}

type suite struct {
	Estimator
	*testing.T
	ctx         context.Context
	onGPU       bool
	quick       bool // on the stand-in, which is slow
	train, test sample
	model       reflect.Value // fitted to train
}
