// Package smo is the outer loop of the solver of support vector machines, for every back end.
//
// It is a decomposition method with shrinking, as in Joachims, "Making large-scale SVM learning practical" (1999). The back end
// takes rounds on working sets; this package sizes them, sets aside the variables that have settled, and judges the result.
package smo

import (
	"math"
	"math/rand/v2"

	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// Settings is what the problems of a fit share.
type Settings struct {
	Tol       float64 // of the gap
	MaxIter   int     // the most steps of one problem; zero is defaultMaxIter
	Shrinking bool
	// Norms has a number for each row of the input, such that no kernel value is greater in magnitude than the product of its
	// rows' numbers. Nil is all ones.
	Norms []float64
}

// defaultMaxIter is LIBSVM's bound on the steps of a problem with this many rows.
func defaultMaxIter(rows int) int { return max(10_000_000, 100*rows) }

// Problem is one machine to fit.
type Problem struct {
	// Dual has the targets as its residuals, and no Coef. The solver takes it over.
	ops.Dual
	// HeldOut is other rows, whose decision values are wanted.
	HeldOut []int32
}

// Solution is a fitted machine, whose decision value is Intercept plus the sum of Coef times the kernel values with Support.
type Solution struct {
	Support   []int32 // rows, in no order
	Coef      []float64
	Intercept float64
	Steps     int
	Converged bool
	Decisions []float64 // of the rows HeldOut
}

// Solver returns the stages of a problem, and calls finish when they have all been run.
func (s Settings) Solver(p Problem, finish func(Solution)) ops.SMOSolver {
	n := len(p.Rows)
	// In a random order, each bucket is a fair sample even of sorted rows.
	rand.New(rand.NewPCG(0, 0)).Shuffle(n, func(i, j int) {
		p.Rows[i], p.Rows[j] = p.Rows[j], p.Rows[i]
		for _, values := range [...][]float64{p.Residual, p.Lower, p.Upper} {
			values[i], values[j] = values[j], values[i]
		}
	})
	p.Coef = hostmemory.Make[float64](n)
	if s.MaxIter == 0 {
		s.MaxIter = defaultMaxIter(n)
	}
	// A round costs as much as many steps, so rounds that each take very few need a bound of their own.
	state := &solver{Settings: s, variables: newVariables(p.Dual), heldOut: p.HeldOut, finish: finish, roundsLeft: max(s.MaxIter, defaultMaxIter(n)) / 64}
	state.next = state.iterate
	return func() (ops.SMOStage, error) { return state.next() }
}

type solver struct {
	Settings
	variables
	heldOut []int32
	finish  func(Solution)

	next              ops.SMOSolver // what follows the stage that is running
	steps, roundsLeft int
	stepsWithAll      int     // the steps when every variable was last active
	stalled           bool    // whether the last stage took no step
	size              float64 // the greatest length so far of the coefficients times their Norms
}

// iterate tests the optimality conditions, and chooses the next stage.
func (s *solver) iterate() (ops.SMOStage, error) {
	at, err := s.survey()
	if err != nil {
		return ops.SMOStage{}, err
	}
	reached := at.up-at.down < s.Tol
	if !s.isShrunk() {
		s.stepsWithAll = s.steps
	}
	// Slow progress may be towards the optimum of the wrong variables, and by now a look at them all is cheap in comparison.
	overdue := s.steps-s.stepsWithAll > 32*len(s.all.Rows)
	switch ended := reached || at.withinRoundOff || s.stalled; {
	case (ended || overdue) && s.isShrunk():
		updates, apply := s.unshrink()
		s.stalled, s.next = false, func() (ops.SMOStage, error) {
			apply()
			return s.iterate()
		}
		if len(updates) == 0 {
			return s.next()
		}
		return ops.SMOStage{Updates: updates}, nil
	case ended || s.steps >= s.MaxIter || s.roundsLeft <= 0:
		// The round-off of huge targets cannot undo a gap far below zero. That of huge coefficients spoils the decision values too.
		return s.conclude(at, reached && max(min(at.up-at.down, 0)+at.roundOff, at.cancellation) < s.Tol), nil
	case s.Shrinking:
		s.shrink(at.up, at.down)
	}
	rounds := s.plan(at.support)
	s.next = func() (ops.SMOStage, error) {
		s.steps, s.roundsLeft, s.stalled = s.steps+rounds.Steps, s.roundsLeft-rounds.Count, rounds.Steps == 0
		return s.iterate()
	}
	return ops.SMOStage{Rounds: rounds}, nil
}

// plan sizes the next rounds. The working set grows with the support vectors, since a machine that has few would spend most of its time
// on the kernel values of a large set.
func (s *solver) plan(support int) *ops.SMORounds {
	n := len(s.active.Rows)
	r := &ops.SMORounds{Dual: s.active, Count: 4, MaxSteps: s.MaxIter - s.steps, Tol: s.Tol}
	slots := min(max(64, support, s.steps/32), ops.MaxSlots)
	if n <= min(4*slots, ops.MaxSlots) { // a set that is never renewed costs less than several that are a little smaller
		slots = n
	}
	if r.Buckets = parallel.CeilDiv(slots, ops.BucketSlots); slots == ops.MaxSlots {
		r.Count = max(8, n/(2*ops.MaxSlots)) // about a quarter of the variables get a slot
	}
	r.Count = min(r.Count, r.MaxSteps) // each takes at least one step
	return r
}

// state is what a pass over the active variables shows.
type state struct {
	up, down       float64 // the greatest rate up and the least rate down
	roundOff       float64 // about how wrong their difference may be
	cancellation   float64 // the part of that which the coefficients cause
	withinRoundOff bool    // whether round-off could explain every violation of the optimality conditions
	support        int     // the number of coefficients that are not zero
}

func (s *solver) survey() (state, error) {
	d, at := &s.active, state{up: math.Inf(-1), down: math.Inf(1)}
	squares := 0.0
	for i, c := range d.Coef {
		if c != 0 {
			term := c * s.norm(i)
			squares, at.support = squares+float64(term*term), at.support+1
		}
	}
	s.size = max(s.size, math.Sqrt(squares))
	var upError, downError, upNorm, downNorm float64
	sureUp, sureDown := at.up, at.down
	for i, residual := range d.Residual {
		if !(math.Abs(residual) < ops.Blocked*0x1p-60) {
			return at, valid.ErrOverflow
		}
		// A residual is a sum whose terms cancel, and the choice of a pair sees only its leading 43 bits.
		roundOff := float64(0x1p-51*s.size*s.norm(i)) + float64(0x1p-42*math.Abs(residual))
		up, down := d.Rates(i)
		if up > at.up {
			at.up, upError, upNorm = up, roundOff, s.norm(i)
		}
		if down < at.down {
			at.down, downError, downNorm = down, roundOff, s.norm(i)
		}
		if up-roundOff > sureUp {
			sureUp = up - roundOff
		}
		if down+roundOff < sureDown {
			sureDown = down + roundOff
		}
	}
	at.roundOff, at.cancellation, at.withinRoundOff = upError+downError, 0x1p-51*s.size*(upNorm+downNorm), sureUp <= sureDown
	return at, nil
}

func (s *solver) norm(active int) float64 {
	if s.Norms == nil {
		return 1
	}
	return s.Norms[s.active.Rows[active]]
}

// conclude collects the solution, and asks for any decision values.
func (s *solver) conclude(at state, converged bool) ops.SMOStage {
	solution := Solution{Intercept: s.intercept(at), Steps: s.steps, Converged: converged}
	s.store()
	for i, c := range s.all.Coef {
		if c != 0 {
			solution.Support, solution.Coef = append(solution.Support, s.all.Rows[i]), append(solution.Coef, c)
		}
	}
	negated := hostmemory.Repeat([]float64{-solution.Intercept}, len(s.heldOut))
	s.next = func() (ops.SMOStage, error) {
		for i := range negated {
			negated[i] = -negated[i]
		}
		solution.Decisions = negated
		s.finish(solution)
		return ops.SMOStage{}, nil
	}
	if len(s.heldOut) == 0 || len(solution.Support) == 0 {
		stage, _ := s.next()
		return stage
	}
	return ops.SMOStage{Updates: []ops.ResidualUpdate{{Rows: s.heldOut, Residual: negated, Changed: solution.Support, Changes: solution.Coef}}}
}

// intercept is LIBSVM's: the mean rate of the free variables, or without any the middle of the range that the others allow.
func (s *solver) intercept(at state) float64 {
	total, free := 0.0, 0.0
	for i := range s.active.Rows {
		if s.active.IsFree(i) {
			rate, _ := s.active.Rates(i)
			total, free = total+rate, free+1
		}
	}
	if free == 0 {
		return (at.up + at.down) / 2
	}
	return total / free
}
