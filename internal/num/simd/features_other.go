//go:build !amd64

package simd

const useAVX2, useAVX512 = false, false

func vectorFilters() []*Filter         { return nil }
func vectorProducts() []*productKernel { return nil }
func vectorLanes() []*laneKernel       { return nil }
func vectorChains() []*chainKernel     { return nil }
func vectorScreens() []screenKernel    { return nil }
func vectorThins() []thinKernel        { return nil }
func vectorSparses() []sparseKernel    { return nil }

func (sparseKernel) addRows(bool, *byte, int, *int, int, *int32, *byte, bool, *byte, int, int, int) {}

// The rest of this file is declared by assembly on amd64, and is behind useAVX2 everywhere.
var (
	squaredDistance32AVX2 func(x *float32, center *float64, n int) float64
	squaredDistance64AVX2 func(x, center *float64, n int) float64
	addExactlyAVX2        func(pairs, residuals *float64, x *byte, isFloat32 bool, groups int, weight float64, errors bool) uint32
	quantizeAVX2          func(pairs *[2]int16, pairStride int, steps, norms *float32, x *byte, isFloat32 bool, rows, cols, stride int, list *int32, origin *byte, scale float64)

	scaledDistance32AVX2, absoluteDistance32AVX2, plainProduct32AVX2 func(x *float32, other *float64, n int, constant float64) float64
	scaledDistance64AVX2, absoluteDistance64AVX2, plainProduct64AVX2 func(x, other *float64, n int, constant float64) float64

	leafSquaresAVX2, leafLengthsAVX2, boxSquaresAVX2, boxLengthsAVX2 func(query, values *float64, width int, scale, limit float64, keys *float64) uint32
	pairSquaresAVX2, pairLengthsAVX2                                 func(outA, outB, a, b, rows *float32, rowBytes int, list *int32, quads int)
)

// As variables, these would make their arguments escape.

func dotsAVX2(*float64, *byte, bool, int, int, int, *float64, int, *float64)    {}
func chainsAVX2(*[8]float64, *byte, bool, int, *float64, int, *[8]*float64)     {}
func shiftAVX2(*float64, int, *byte, bool, int, int, int, *float64)             {}
func toStripsAVX2(*float64, int, *float64, int, int, int, int)                  {}
func addScaledAVX2(_, _ *float64, _ int, _ float64)                             {}
func addRowsAVX2(*float64, *byte, bool, int, int, int, *float64, int, *float64) {}
func sqrtAVX2(*float64, int)                                                    {}
func log1pAVX2(*float64, int)                                                   {}
func reduceAVX2(_ *float64, _, _, _ int, _, _, _, _ *float64)                   {}
func rotateAVX2(*[16]float64, *[2]float64, int)                                 {}
func reflectAVX2(*[16]float64, *float64, int)                                   {}

func overlapProductsAVX2(_, _ *float32, _, _ int, _ *byte, _ int, _ float32) (int, uint64) {
	return 0, 0
}
func overlapMinimaAVX2(_, _ *float32, _, _ int, _ *byte, _ int, _ float32) (int, uint64) { return 0, 0 }

func divideAVX2(_ *float64, _ *uint8, _ int, _, _, _ *[4]float64)                     {}
func joinAVX2(_ *float64, _ *uint8, _ int, _, _, _ *[4]float64, _, _ int, _ *float64) {}

func chebyshevAVX2(_, _, _, _, _, _ *float32, _, _ int, _ float32) {}

func addMomentsAVX2(_, _, _, _ *float64, _ *byte, _ bool, _, _, _ int, _, _ *float64) {}

func rescaleAVX2(_ *byte, _ int, _ *byte, _ bool, _, _, _ int, _, _, _ *float64, _, _ float64) int {
	return 0
}

func decayAVX2(_ *float64, _ int, _, _ float64)   {}
func decayAVX512(_ *float64, _ int, _, _ float64) {}
func expandAVX2(_, _ *float64, _ int, _ float64)  {}

func exponentsAVX2(_, _ *float64, _ int, _ float64) float64 { return 0 }

func addPowersAVX2(*[3][8]uint64, *float64, int, float64, *[13]float64, *[3]float64)   {}
func addPowersAVX512(*[3][8]uint64, *float64, int, float64, *[13]float64, *[3]float64) {}
func whitenAVX2(_, _, _, _ *float64, _ int)                                            {}
func whitenAVX512(_, _, _, _ *float64, _ int)                                          {}
func logNormalAVX2(_, _, _, _, _ *float64, _ int, _ float64)                           {}
func logNormalAVX512(_, _, _, _, _ *float64, _ int, _ float64)                         {}
func logCorrelatedAVX2(_, _, _, _, _, _ *float64, _ int, _ float64)                    {}
func logCorrelatedAVX512(_, _, _, _, _, _ *float64, _ int, _ float64)                  {}
func toTileAVX2(*float64, *byte, bool, int, int, int, *int32) float64                  { return 0 }
func countNonzeroAVX2(*float64, int) int                                               { return 0 }
func gatherRowsAVX2(*float64, int, *byte, bool, int, int, int, *int32)                 {}
func addDeviationsAVX2(_, _, _ *float64, _, _, _ int, _ *int32, _, _ *float64)         {}
func columnMaximaAVX2(_ *float64, _ *byte, _, _, _ int)                                {}
func scaleAboveAVX2(_, _, _, _ *float64, _ int)                                        {}
func deviationsAVX2(_ *float64, _ int, _ *float64, _ *byte, _ bool, _, _, _ int, _ *int32, _, _ *float64) {
}
func advanceAVX2(_, _, _, _, _ *float64, _ int, _, _ float64) uint64            { return 0 }
func partnerAVX2(_, _, _, _ *float64, _ int, _, _, _ float64) (uint64, float64) { return 0, 0 }
