//go:build !amd64

package simd

func vectorProducts() []*productKernel { return nil }

// Declared by assembly on amd64, and behind useAVX2 everywhere. As variables they would make their arguments escape.

func dotsAVX2(*float64, *byte, bool, int, int, int, *float64, int, *float64)    {}
func chainsAVX2(*[8]float64, *byte, bool, int, *float64, int, *[8]*float64)     {}
func shiftAVX2(*float64, int, *byte, bool, int, int, int, *float64)             {}
func toStripsAVX2(*float64, int, *float64, int, int, int, int)                  {}
func addScaledAVX2(_, _ *float64, _ int, _ float64)                             {}
func addRowsAVX2(*float64, *byte, bool, int, int, int, *float64, int, *float64) {}
func expAVX2(*float64, int)                                                     {}
func log1pAVX2(*float64, int)                                                   {}
func reduceAVX2(_ *float64, _, _, _ int, _, _, _, _ *float64)                   {}
func rotateAVX2(*[16]float64, *[2]float64, int)                                 {}
func reflectAVX2(*[16]float64, *float64, int)                                   {}

func addMomentsAVX2(_, _, _, _ *float64, _ *byte, _ bool, _, _, _ int, _, _ *float64) {}

func rescaleAVX2(_ *byte, _ int, _ *byte, _ bool, _, _, _ int, _, _, _ *float64, _, _ float64) int {
	return 0
}
