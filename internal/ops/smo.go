package ops

// SMO is sequential minimal optimisation of support vector machines over the input's rows.
type SMO interface {
	// Run takes solvers through all their stages, several side by side. sizes bounds the rows that each uses. It calls start
	// for each in its turn, and may call that, and different solvers, from several goroutines at once. Between stages it calls
	// report, on the caller's goroutine.
	Run(sizes []int, start func(solver int) SMOSolver, report func()) error
}

// SMOSolver is the outer loop of one problem. Each call follows the completion of the last stage that it returned.
// A zero stage ends the problem.
type SMOSolver func() (SMOStage, error)

// SMOStage is work that a solver asks for. At most one field is set.
type SMOStage struct {
	Rounds  *SMORounds
	Updates []ResidualUpdate
}

// IsEnd reports whether the stage is zero.
func (s SMOStage) IsEnd() bool { return s.Rounds == nil && s.Updates == nil }

// Dual is the dual problem of a support vector machine, with a variable for each of some rows:
//
//	minimise c'Kc/2 - y'c + Epsilon |c|_1, with Lower <= c <= Upper and sum(c) = 0
//
// A classifier has y = ±1, no Epsilon, and one bound at zero.
type Dual struct {
	Rows         []int32
	Coef         []float64 // c
	Residual     []float64 // y - Kc
	Lower, Upper []float64
	Epsilon      float64
}

// Blocked is the offset of a direction in which a variable cannot move. Unlike infinity, it stays a number with an index in its low bits.
const Blocked = 1e300

// Offsets returns what to add to a variable's residual for the objective's rate of descent as it rises, and its rate of ascent as
// it falls. At the optimum no variable's first rate exceeds another's second, and the intercept lies between the two.
// The greatest such excess is the gap.
func Offsets(coef, lower, upper, epsilon float64) (up, down float64) {
	up, down = -epsilon, epsilon
	if coef < 0 {
		up = epsilon
	} else if coef > 0 {
		down = -epsilon
	}
	if coef >= upper {
		up = -Blocked
	}
	if coef <= lower {
		down = Blocked
	}
	return up, down
}

// Rates returns the residual of a variable plus each of its [Offsets].
func (d *Dual) Rates(i int) (up, down float64) {
	up, down = Offsets(d.Coef[i], d.Lower[i], d.Upper[i], d.Epsilon)
	return d.Residual[i] + up, d.Residual[i] + down
}

// IsFree reports whether a variable is at neither a bound nor zero.
func (d *Dual) IsFree(i int) bool {
	c := d.Coef[i]
	return c != 0 && d.Lower[i] < c && c < d.Upper[i]
}

// SMORounds improves a Dual in place, to the same bits on every back end. A round has three parts.
//
//  1. The variables are cut into Buckets equal ranges, each with BucketSlots slots in the working set. The first round fills them
//     all, and later ones the lower and the upper half in turn. Even slots take the bucket's variable with the greatest rate up that
//     has no slot, and odd ones that with the least rate down; the first wins a tie. So the set holds the pair that sets the gap.
//  2. Conjugate SMO steps improve the working set, until its gap has fallen to a quarter, or to three quarters of Tol.
//  3. A ResidualUpdate applies the changes, in the order of the slots.
//
// If there is a slot for every variable, they take the slots in order and keep them, and the steps go on to three quarters of Tol.
// The rounds end early once the gap is under Tol, or MaxSteps are taken.
type SMORounds struct {
	Dual
	Buckets, Count, MaxSteps int
	Tol                      float64

	Steps int // is set to the number taken
}

// IsWhole reports whether the working set holds every variable.
func (r *SMORounds) IsWhole() bool { return len(r.Rows) <= r.Buckets*BucketSlots }

// The sizes of a round. kernels/smo/smo.cuh has the same.
const (
	BucketSlots = 8
	MaxBuckets  = 64
	MaxSlots    = MaxBuckets * BucketSlots
	RoundSteps  = 4096 // the most in a round
)

// ResidualUpdate subtracts from the Residual of each of Rows its kernel values with the Changed rows, times their Changes.
// Each run of KernelTile products is summed by a chain of fused multiply-adds, and subtracted in turn.
type ResidualUpdate struct {
	Rows     []int32
	Residual []float64
	Changed  []int32
	Changes  []float64
}
