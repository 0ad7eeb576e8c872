// Package exact sums float64 values with no rounding at all, in a superaccumulator: a long fixed-point
// number of 32-bit limbs. An exact sum does not depend on order,
// so workers and back ends agree to the bit, and subtracting a value undoes adding it.
//
// kernels/kmeans/exact.cuh is its twin on the GPU; the two must give the same bits.
package exact

import (
	"math"
	"math/bits"
)

const (
	limbBits  = 32
	limbMask  = 1<<limbBits - 1
	lowestBit = -1074 // of any float64
)

// Window is the range of exponents that a sum covers: limb j is an int64 that counts units of 2^(32 (Low + j)).
// The spare upper half of each limb takes 2^31 deposits before a carry is due.
type Window struct{ Low, Limbs int }

// Everything is a window for any finite values.
var Everything = WindowFor(lowestBit, 1023-limbBits)

// WindowFor returns the window for up to 2^31 multiples of 2^low, each under 2^high in magnitude.
func WindowFor(low, high int) Window {
	first := max(low, lowestBit) >> 5
	return Window{Low: first, Limbs: (high+limbBits)>>5 - first + 1}
}

// split returns |v| as mantissa x 2^exponent.
func split(v float64) (mantissa uint64, exponent int) {
	raw := math.Float64bits(v)
	mantissa, biased := raw&(1<<52-1), int(raw>>52&0x7ff)
	if biased == 0 {
		return mantissa, lowestBit
	}
	return mantissa | 1<<52, biased + lowestBit - 1
}

// LowestBit returns the exponent of the greatest power of two that divides v, which is not zero.
func LowestBit(v float64) int {
	mantissa, exponent := split(v)
	return exponent + bits.TrailingZeros64(mantissa)
}

// Deposit adds v to a sum's limbs.
func (w Window) Deposit(limbs []int64, v float64) {
	if v == 0 {
		return
	}
	mantissa, exponent := split(v)
	position := exponent - w.Low*limbBits
	if position < 0 {
		mantissa, position = mantissa>>-position, 0 // the window ensures that only zero bits are shifted out
	}
	j, shift := position/limbBits, position%limbBits
	sign := int64(math.Float64bits(v))>>63 | 1
	low := mantissa << shift
	limbs[j] += sign * int64(low&limbMask)
	if digit := low >> limbBits; digit != 0 {
		limbs[j+1] += sign * int64(digit)
	}
	if digit := mantissa >> 1 >> (63 - shift); digit != 0 {
		limbs[j+2] += sign * int64(digit)
	}
}

// Carry leaves every limb but the last with 32 bits, and their sum as it was.
func (w Window) Carry(limbs []int64) {
	limbs = limbs[:w.Limbs]
	for j := range len(limbs) - 1 {
		limbs[j+1] += limbs[j] >> limbBits
		limbs[j] &= limbMask
	}
}

// Value carries between the limbs, in place, and returns their sum to about 100 bits.
// The result depends on the sum alone, and not on the window.
func (w Window) Value(limbs []int64) Pair {
	limbs = limbs[:w.Limbs]
	w.Carry(limbs)
	var sum Pair
	for j := len(limbs) - 1; j >= 0; j-- {
		if limbs[j] != 0 {
			// In two steps, because the unit alone may be out of range.
			half := math.Float64frombits(uint64(1023+(w.Low+j)*limbBits/2) << 52)
			var lost float64
			sum.Hi, lost = twoSum(sum.Hi, float64(float64(limbs[j])*half*half))
			sum.Lo += lost
		}
	}
	sum.Hi, sum.Lo = twoSum(sum.Hi, sum.Lo)
	return sum
}

// Pair is a double-double: the unevaluated sum Hi + Lo. It absorbs a run of values far faster than limbs do.
type Pair struct{ Hi, Lo float64 }

// Add adds v, and returns the part that did not fit, nearly always zero, for the caller to deposit.
func (p *Pair) Add(v float64) (residual float64) {
	if p.Hi, residual = twoSum(p.Hi, v); residual != 0 {
		p.Lo, residual = twoSum(p.Lo, residual)
	}
	return residual
}

// Drain moves a pair into limbs and leaves it zero.
func (w Window) Drain(limbs []int64, p *Pair) {
	w.Deposit(limbs, p.Hi)
	if p.Lo != 0 {
		w.Deposit(limbs, p.Lo)
	}
	*p = Pair{}
}

// Quotient returns a / b, corrected once, so that the mean of equal values is that value.
func Quotient(a, b Pair) float64 {
	q := a.Hi / b.Hi
	return q + math.FMA(-q, b.Lo, math.FMA(-q, b.Hi, a.Hi)+a.Lo)/b.Hi
}

// twoSum is Knuth's error-free addition: sum + lost is exactly a + b.
func twoSum(a, b float64) (sum, lost float64) {
	sum = a + b
	fromB := sum - a
	return sum, (a - (sum - fromB)) + (b - fromB)
}
