package simd

import "math"

// BinnedSum adds numbers that are not negative, of any range, to the same bits in any order. It is the reproducible summation of Demmel
// and Nguyen ("Parallel Reproducible Summation", 2015), with its bins in integers and its scale kept apart, as in an online log-sum-exp.
//
// The exponents are divided into bins of 32. It keeps the bin of the greatest term and the two below, and each term adds its digits in
// those. kernels/kernelsum/binned.cuh is its twin.
type BinnedSum struct {
	Level float64 // a multiple of 32, such that every term is under 2^(1 - Level)
	bins  [3]int64
}

// BinnedRange is how many powers of two below its Level a [BinnedSum] sees.
const BinnedRange = 96

// binRounders round a term, times 2^Level, to the units of each bin: 2^-30, 2^-62 and 2^-94.
var binRounders = [3]float64{0x1.8p22, 0x1.8p-10, 0x1.8p-42}

// powerSeries is the Taylor series of 2^r, from its highest power down.
var powerSeries = [...]float64{
	0x1.c3bd650fc2986p-36, 0x1.e8cac7351bb25p-32, 0x1.e4cf5158b8ecap-28, 0x1.b5253d395e7c4p-24, 0x1.62c0223a5c824p-20, 0x1.ffcbfc588b0c7p-17,
	0x1.430912f86c787p-13, 0x1.5d87fe78a6731p-10, 0x1.3b2ab6fba4e77p-7, 0x1.c6b08d704a0cp-5, 0x1.ebfbdff82c58fp-3, 0x1.62e42fefa39efp-1, 1,
}

// EmptySum returns a sum of no terms. It can take 2^31.
func EmptySum() BinnedSum { return BinnedSum{Level: math.MaxFloat64} }

// Admit makes room for a term of 2^-y.
func (s *BinnedSum) Admit(y float64) {
	if y < s.Level {
		level := 32 * math.Floor(y/32)
		for gap := min(s.Level-level, BinnedRange); gap > 0; gap -= 32 {
			s.bins = [3]int64{0, s.bins[0], s.bins[1]}
		}
		s.Level = level
	}
}

// Add adds a term that is under 2.
func (s *BinnedSum) Add(term float64) {
	if term > 0 {
		s.Admit(float64(max(0, 1022-int(math.Float64bits(term)>>52))))
		s.deposit(float64(term * math.Float64frombits(uint64(1023+int(s.Level))<<52)))
	}
}

func (s *BinnedSum) deposit(scaled float64) {
	for i, rounder := range &binRounders {
		rounded := scaled + rounder
		s.bins[i] += int64(math.Float64bits(rounded) - math.Float64bits(rounder))
		scaled -= rounded - rounder
	}
}

// AddPowers adds 2^-y for each y, of which the least has been admitted. Their number is a positive multiple of PanelRows.
func (s *BinnedSum) AddPowers(ys []float64) {
	var lanes [3][8]uint64
	switch {
	case useAVX512:
		addPowersAVX512(&lanes, &ys[0], len(ys)/64, s.Level, &powerSeries, &binRounders)
	case useAVX2:
		addPowersAVX2(&lanes, &ys[0], len(ys)/16, s.Level, &powerSeries, &binRounders)
	default:
		s.addPowersGo(ys)
		return
	}
	for i := range lanes {
		l := &lanes[i]
		s.bins[i] += int64(l[0] + l[1] + l[2] + l[3] + l[4] + l[5] + l[6] + l[7] - uint64(len(ys))*math.Float64bits(binRounders[i]))
	}
}

// addPowersGo gives each power the same digits at any level, since only the whole part of its exponent changes.
func (s *BinnedSum) addPowersGo(ys []float64) {
	const rounder = 0x1.8p52
	for _, y := range ys {
		x := max(s.Level-y, -128)
		shifted := x + rounder
		r, sum := x-(shifted-rounder), powerSeries[0]
		for _, c := range powerSeries[1:] {
			sum = math.FMA(sum, r, c)
		}
		s.deposit(math.Float64frombits(math.Float64bits(sum) + math.Float64bits(shifted)<<52))
	}
}

// Log returns the natural logarithm of the sum.
func (s *BinnedSum) Log() float64 {
	fraction, exponent := math.Frexp(float64(s.bins[0])*0x1p-30 + (float64(s.bins[1])*0x1p-62 + float64(s.bins[2])*0x1p-94))
	return math.FMA(float64(exponent)-s.Level, math.Ln2, math.Log(fraction))
}

// Exponents replaces each key by rate key + its offset, and returns the least of those. Their number is a positive multiple of PanelRows.
func Exponents(keys []float64, rate float64, offsets []float64) float64 {
	if offsets = offsets[:len(keys)]; useAVX2 {
		return exponentsAVX2(&keys[0], &offsets[0], len(keys)/16, rate)
	}
	least := math.Inf(1)
	for i, key := range keys {
		keys[i] = math.FMA(rate, key, offsets[i])
		least = min(least, keys[i])
	}
	return least
}
