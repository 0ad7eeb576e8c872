package conformance

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
)

func (s *suite) fitAndAsk(train sample) answers {
	s.Helper()
	return s.ask(s.fit(train), train, s.test)
}

func (s *suite) expected() answers { return s.ask(s.model, s.train, s.test) }

func (s *suite) weightsAreRepeats() {
	weighted := s.train.weighted()
	if !s.supports(estimator.Weights) {
		_, err := s.tryFit(weighted)
		if s.refused("weights", s.Fit, err, data.ErrInvalidInput) {
			assert.Contains(s, strings.ToLower(err.Error()), "weights")
		}
		return
	}
	got := s.fitAndAsk(weighted)
	if s.OrderMatters || s.CountsRows && s.forms != 0 {
		assert.NotEqual(s, s.expected(), got, "the weights changed nothing")
		return
	}
	var repeats []int
	for row, w := range weighted.weights {
		repeats = append(repeats, slices.Repeat([]int{row}, int(w))...)
	}
	s.agree("weights against repeats", s.Tolerance, got, s.fitAndAsk(s.train.pick(repeats...)))
}

func (s *suite) orderDoesNotMatter() {
	if s.OrderMatters {
		s.Skip("the fit depends on the rows' positions")
	}
	shuffled := s.train.pick(rand.New(rand.NewPCG(3, 0)).Perm(len(s.train.ids))...)
	if s.model.MethodByName("NClusters").IsValid() { // density clusters are numbered in the order of the rows
		s.agree("shuffled", 0, clustersOf(s.fit(shuffled), shuffled), clustersOf(s.model, s.train))
		return
	}
	s.agree("shuffled", s.Tolerance, s.fitAndAsk(shuffled), s.expected())
}

func (s *suite) batchesDoNotMatter() {
	if len(s.queries()) == 0 {
		s.Skip("the model has no queries")
	}
	whole := s.expected()
	for _, name := range s.queries() {
		if s.model.MethodByName(name).Type().Out(0).Kind() == reflect.Float64 { // a score of all the rows
			continue
		}
		for _, rows := range [][]int{{3}, {6, 0, 6, 2}} {
			result, err := apply(s.ctx, s.model, name, s.test.pick(rows...))
			require.NoError(s, err)
			var want [][]float64
			for _, row := range rows {
				want = append(want, whole[name][row])
			}
			s.agree(fmt.Sprint("rows ", rows), 0, answers{name: s.rowsOf(result.Interface())}, answers{name: want})
		}
		for _, form := range s.rowForms(name) {
			s.rowFormAgrees(form, whole[name])
		}
	}
}

func (s *suite) rowFormAgrees(name string, want [][]float64) {
	var got [][]float64
	for i := range want {
		result, err := callRow(s.model, name, len(want[i]), s.test.rows.RawRowView(i)...)
		require.NoError(s, err)
		got = append(got, slices.Concat(s.rowsOf(result.Interface())...))
	}
	if model, ok := s.model.Interface().(interface{ TransformRow(dst, x []float64) error }); ok && name == "TransformRow" && s.forms != 0 {
		dst := make([]float64, len(want[0]))
		assert.Zero(s, testing.AllocsPerRun(2, func() {
			for i := range want {
				_ = model.TransformRow(dst, s.test.rows.RawRowView(i)) // checked above
			}
		}), "allocations for a row")
	}
	tolerance := 0.0
	if strings.HasSuffix(name, "32") { // whose results may be float32
		tolerance = 1e-7
	} else if s.sparse { // the row is dense, and sums over sparse ones go in another order
		tolerance = 1e-13
	}
	s.agree("one row", tolerance, answers{name: got}, answers{name: want})
}

func (s *suite) workersChangeNoBits() {
	s.skipIfQuick()
	rows := 20_000 // several blocks of any parallel loop
	if s.Slow || len(s.queries()) == 0 || s.onGPU && !gputest.Large(s) {
		rows = 600
	}
	train := s.shaped(draw(4, rows))
	if s.supports(estimator.Weights) {
		train = train.weighted()
	}
	with := func(workers int) (reflect.Value, answers) {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(workers))
		model := s.fit(train)
		return model, s.ask(model, train, train.pick(count(40)...))
	}
	wantModel, want := with(1)
	for _, workers := range []int{2, 8} {
		model, got := with(workers)
		s.agree(fmt.Sprint(workers, " workers"), 0, got, want)
		s.sameDescription(model, wantModel)
	}
}

func (s *suite) backEndsAgree() {
	placement, _ := call(s.model, "Placement")
	if !s.onGPU {
		got := placement.Interface().(accel.Placement)
		assert.Equal(s, accel.CPU, got.Backend)
		assert.Equal(s, accel.Disabled, got.Reason)
		return
	}
	onCPU := s.with(gputest.CPU(s))
	s.agree("the GPU against the CPU", s.Tolerance, s.expected(), onCPU.fitAndAsk(s.train))
	s.agree("one model on both", 0, s.expected(), onCPU.expected())
}
