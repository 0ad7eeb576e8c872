// Package conformance is the checks that every estimator must pass, as scikit-learn's estimator_checks are.
// An estimator is enrolled by its descriptor, which also says which options it must honour or refuse. Its
// model's methods are found by their names and signatures.
package conformance

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/memres"
)

// Case is settings to check an estimator with, in place of its zero ones. An estimator may have several.
// The rows have [Cols] columns, and lie in three groups around [Centers]. For an estimator that accepts more
// than numbers they are a table, with a column or some cells of each form that it accepts.
type Case struct {
	Settings any    // a value with a method Fit
	Variant  string // tells apart cases of one type
	Fit      string // another method to fit with, such as "FitMulti"

	// Unfinished is settings that stop before they converge. Nil means Settings with a MaxIter of 1, if
	// it has that field.
	Unfinished any
	// OrderMatters says that the fit draws or splits rows by their position, so shuffling or repeating
	// them gives another answer.
	OrderMatters bool
	// CountsRows says that in a table, the fit judges rare categories or places missing values by their number of rows, so
	// that weights are not the same as repeats.
	CountsRows bool
	// Tolerance is how far equivalent fits may differ, as a fraction of their greatest answer. Zero means 1e-9.
	Tolerance float64
	// Refuses is the forms that the descriptor accepts, but that these settings do not. With query.Sparse, they make sparse rows dense.
	Refuses query.Forms
	// Lacks is the model's queries that these settings do not support.
	Lacks []string
	// Wide is settings for sparse rows of very many columns, if Settings would make a model as large as the dense rows.
	Wide any
	// NonNegative gives the rows their absolute values, for an estimator of counts.
	NonNegative bool
	// Classes gives a transformer that takes a target labels, in place of numbers.
	Classes bool
	// OptionalTarget says that such a transformer also fits without one.
	OptionalTarget bool
	// Slow keeps the case off the stand-in driver unless GPUACCEL_TEST_LONG is set.
	Slow bool
}

// Run puts each of a package's models, which are zero, through every check on each back end.
func Run(t *testing.T, models []estimator.Model, cases []Case) {
	eachCase(t, models, cases, func(s suite) {
		s.run("parameters", (*suite).everySettingHasAParameter)
		s.run("comparable", (*suite).newSettingsAreNotComparable)
		s.run("methods", (*suite).noMethodIsPassedOver)
		gputest.EachBackend(s.T, func(ctx context.Context, t *testing.T) {
			s := s.in(t)
			s.onGPU = strings.HasSuffix(t.Name(), "/gpu")
			if s.quick = s.onGPU && !gputest.Thorough(t); s.Slow {
				s.skipIfQuick()
			}
			memory := memres.Statistics(memres.Default())
			s.ctx = memres.WithResource(ctx, memory)
			s.model = s.fit(s.train)
			assert.Zero(s, memory.Bytes().Current, "bytes of device memory that the model holds")
			s.runEach(checks)
		})
	})
}

type check struct {
	name string
	run  func(*suite)
}

func (s *suite) runEach(checks []check) {
	for _, check := range checks {
		s.run(check.name, func(s *suite) {
			s.skipIfCorpus(check.name)
			memory := memres.Statistics(memres.Default())
			check.run(s.with(memres.WithResource(s.ctx, memory)))
			assert.Zero(s, memory.Bytes().Current, "bytes of device memory still held")
		})
	}
}

var checks = []check{
	{"weights", (*suite).weightsAreRepeats},
	{"row order", (*suite).orderDoesNotMatter},
	{"batches", (*suite).batchesDoNotMatter},
	{"layouts", (*suite).layoutsAgree},
	{"sparse", (*suite).sparseGivesTheDenseAnswer},
	{"workers", (*suite).workersChangeNoBits},
	{"back ends", (*suite).backEndsAgree},
	{"no kernels", (*suite).autoDoesWithoutKernels},
	{"sharing", (*suite).nothingIsShared},
	{"files", (*suite).filesAnswerTheSame},
	{"names", (*suite).columnsAreMatchedByName},
	{"forms", (*suite).otherFormsAreRefused},
	{"results", (*suite).resultsAreDescribed},
	{"convergence", (*suite).convergenceIsReported},
	{"progress", (*suite).progressIsNotIgnored},
	{"ranks", (*suite).communicatorIsNotIgnored},
	{"devices", (*suite).devicesAreAsDeclared},
	{"streaming", (*suite).streamingIsAsDeclared},
	{"cancellation", (*suite).cancellationStops},
	{"bad fits", (*suite).badFitsAreNamed},
	{"bad queries", (*suite).badQueriesAreNamed},
	{"not fitted", (*suite).unfittedModelsRefuse},
}

// suite is one case in one test. Each subtest has a copy, which it may change.
type suite struct {
	Case
	*testing.T
	spec        estimator.Spec
	forms       query.Forms // that train and test hold
	sparse      bool        // whether they are given as sparse rows
	ctx         context.Context
	onGPU       bool
	quick       bool // on the stand-in without GPUACCEL_TEST_LONG, where slow checks are skipped
	train, test sample
	model       reflect.Value // zero at first, and then fitted to train
}

// eachCase runs a subtest for each case of each model, or for its zero settings if it has no case.
func eachCase(t *testing.T, models []estimator.Model, cases []Case, test func(suite)) {
	require.NotEmpty(t, models)
	for _, c := range cases {
		require.True(t, slices.ContainsFunc(models, c.isFor), "a case has settings of type %T, which no model of this package has", c.Settings)
	}
	for _, model := range models {
		spec := estimator.Describe(model)
		own := slices.DeleteFunc(slices.Clone(cases), func(c Case) bool { return !c.isFor(model) })
		if len(own) == 0 {
			own = []Case{{Settings: reflect.Zero(reflect.TypeOf(spec.Settings).Elem()).Interface()}}
		}
		for _, c := range own {
			run := func(name string, forms query.Forms) {
				t.Run(strings.TrimSpace(name+" "+c.Variant), func(t *testing.T) {
					s := suite{Case: c.withDefaults(), T: t, spec: spec, forms: forms, model: reflect.ValueOf(model)}
					s.train, s.test = s.shaped(draw(1, 45)), s.shaped(draw(2, 7))
					test(s)
				})
			}
			if forms := spec.Accepts & query.AnyTable &^ c.Refuses; forms == 0 || spec.Task == estimator.Encoding {
				run(spec.Name, forms)
			} else { // plain numbers take another path
				run(spec.Name, 0)
				run(spec.Name+" of a table", forms)
			}
		}
	}
}

func (c Case) isFor(model estimator.Model) bool {
	return reflect.TypeOf(c.Settings) == reflect.TypeOf(estimator.Describe(model).Settings).Elem()
}

func (c Case) withDefaults() Case {
	c.Fit, c.Tolerance = cmp.Or(c.Fit, "Fit"), cmp.Or(c.Tolerance, 1e-9)
	settings := reflect.New(reflect.TypeOf(c.Settings)).Elem()
	settings.Set(reflect.ValueOf(c.Settings))
	if maxIter := settings.FieldByName("MaxIter"); c.Unfinished == nil && maxIter.IsValid() {
		maxIter.SetInt(1)
		c.Unfinished = settings.Interface()
	}
	return c
}

// in returns a copy that reports to t.
func (s suite) in(t *testing.T) *suite {
	s.T = t
	return &s
}

// with returns a copy whose calls use ctx.
func (s suite) with(ctx context.Context) *suite {
	s.ctx = ctx
	return &s
}

func (s *suite) run(name string, check func(*suite)) {
	s.Run(name, func(t *testing.T) { check(s.in(t)) })
}

func (s *suite) supports(wanted estimator.Support) bool { return s.spec.Supports.Has(wanted) }

func (s *suite) skipIfQuick() {
	if s.quick {
		s.Skip("slow on the stand-in; set GPUACCEL_TEST_LONG")
	}
}

// shorten switches to the settings that stop soonest, for a check that fits many times or to many rows.
func (s *suite) shorten() {
	if s.Unfinished != nil {
		s.Settings = s.Unfinished
	}
}
