package ops

import (
	"math"

	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/num/rng"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/sys/hugepage"
)

// Mixture is the passes over dense rows that a Gaussian mixture needs. All arithmetic is float64. A value that is not
// usable is an error from any pass that scores the rows, and so is a row whose every score overflows.
type Mixture interface {
	Gatherer
	// Moments is the expectation step, and the sums for the maximisation step. A sequence of calls repeats to the bit on
	// one device, for any number of cores. Every call must have the same weights.
	Moments(MomentRequest) (MixtureMoments, error)
	// Memberships answers for each row, with the same bits everywhere.
	Memberships(*Gaussians, MembershipsWanted) (Memberships, error)
}

// Gaussians is the components of a mixture, as the passes take them. A row's score for a component is its log density
// there plus the log of the component's weight: Bias - |y|^2 / 2, where y is the row less the mean, times either the
// Factors or the Scales. [simd.Whiten] and [simd.LogNormal] define the arithmetic.
type Gaussians struct {
	Width   int       // the columns, which zeros pad to a multiple of simd.TriangleStrip
	Bias    []float64 // for each component
	Means   []float64 // components x Width
	Scales  []float64 // components x Width, or nil
	Factors []float64 // a simd.Triangle for each component, or nil

	// If Whitening is not nil, the rows are first mapped to Whitening (x - Origin), so that components which share a
	// covariance need only Scales.
	Origin    []float64
	Whitening simd.Triangle
}

// Factor returns a component's triangle.
func (g *Gaussians) Factor(component int) simd.Triangle {
	size := simd.TriangleSize(g.Width)
	return g.Factors[component*size:][:size]
}

// Products returns about how many multiply-adds it takes to score a row.
func (g *Gaussians) Products() int { return len(g.Factors) + len(g.Whitening) + 3*len(g.Means) }

// Responsibility is a rule that shares a row among the components.
type Responsibility int

// The rules.
const (
	Posterior Responsibility = iota // the softmax of its scores
	Greatest                        // all to the first component with the greatest score
	AtRandom                        // in proportion to [RandomShare], with no scores
)

// RandomShare is a uniform number above 0 and at most 1, for a row of all ranks' and a component.
func RandomShare(seed uint64, row, component, components int) float64 {
	return float64(rng.SplitMix64(seed, uint64(row)*uint64(components)+uint64(component))>>11+1) * 0x1p-53
}

// NegligibleResponsibility is the least that counts in a moment. Well-separated rows then cost one component's work.
const NegligibleResponsibility = 0x1p-64

// MomentRequest asks for each component's moments of the rows, weighted by its responsibility for them.
type MomentRequest struct {
	Rule      Responsibility
	Gaussians *Gaussians // nil for AtRandom
	Seed      uint64
	FirstRow  int // the number of the first row among all, which a back end adds to its own for AtRandom

	Components int
	Centers    []float64 // components x cols: the moments are about these, so that they need not cancel
	Full       bool      // whether to sum the products of different columns
	Weights    *Weights

	// Spare is an earlier result's Values, which this one may overwrite. Faulting in new memory can take as long as a GPU's pass.
	Spare []float64
}

// MixtureMoments is the result of a [MomentRequest]. Results for ranges of rows add up.
type MixtureMoments struct {
	// Values has the weighted sum of the rows' log densities, which means something only for Posterior. Then comes each
	// component's part: see Of.
	Values []float64
	Cols   int
	Stride int // the length of a part
}

// Length returns that of the result's Values.
func (r MomentRequest) Length() int { return 1 + r.Components*r.stride() }

func (r MomentRequest) stride() int {
	cols := len(r.Centers) / r.Components
	if r.Full {
		return 1 + cols + cols*cols
	}
	return 1 + 2*cols
}

// NewResult returns a result whose Values are whatever the memory held.
func (r MomentRequest) NewResult() MixtureMoments {
	return MixtureMoments{Values: hugepage.Reuse(r.Spare, r.Length()), Cols: len(r.Centers) / r.Components, Stride: r.stride()}
}

// Of returns a component's total weight, its sums of x - centre, and those of their squares. With Full, the last is the
// cols x cols products, which are zero above the diagonal.
func (m MixtureMoments) Of(component int) (mass float64, sums, squares []float64) {
	part := m.Values[1+component*m.Stride:][:m.Stride]
	return part[0], part[1:][:m.Cols], part[1+m.Cols:]
}

// Square returns a component's sum of squares for one column.
func (m MixtureMoments) Square(component, col int) float64 {
	_, _, squares := m.Of(component)
	if len(squares) > m.Cols {
		return squares[col*m.Cols+col]
	}
	return squares[col]
}

// IsFinite reports whether every sum is. The squares bound the other moments.
func (m MixtureMoments) IsFinite() bool {
	for i := range (len(m.Values) - 1) / m.Stride * m.Cols {
		if !valid.Finite(m.Square(i/m.Cols, i%m.Cols)) {
			return false
		}
	}
	return valid.Finite(m.Values[0])
}

// MembershipsWanted selects the parts of Memberships to compute.
type MembershipsWanted struct{ Labels, LogDensities, Probabilities bool }

// Memberships is what a mixture says of each row.
type Memberships struct {
	Labels        []int32 // the first component with the greatest score
	LogDensities  []float64
	Probabilities []float64 // rows x components
}

// Make returns room for the parts that are wanted.
func (w MembershipsWanted) Make(rows, components int) (m Memberships) {
	if w.Labels {
		m.Labels = hugepage.Unzeroed[int32](rows)
	}
	if w.LogDensities {
		m.LogDensities = hugepage.Unzeroed[float64](rows)
	}
	if w.Probabilities {
		m.Probabilities = hugepage.Unzeroed[float64](rows * components)
	}
	return m
}

// LogSumExp finishes a log density from a row's greatest score, and the total of the exponentials of its scores less
// that. A GPU leaves this to the host, since its logarithm rounds differently.
func LogSumExp(greatest, total float64) float64 { return greatest + math.Log(total) }
