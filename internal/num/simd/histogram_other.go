//go:build !amd64

package simd

// These are declared by assembly on amd64, and are behind useAVX2 everywhere.

func gatherTermsAVX2(*Cell, *[2]float32, *int, int, *[2]float32)                 {}
func addTermsAVX2(*Cells, int, *byte, int, *int, *Cell, int, *byte, int, *int)   {}
func addRareTermsAVX2(*Cells, uint64, *byte, int, *int, *Cell, int, *[64]byte)   {}
func unpackCellsAVX2(_, _ *int64, _ *Cell, _ int, _ int64)                       {}
func partitionAMD64(_, _, _ *uint16, _ int, _ *byte, _ *[256]byte) int           { return 0 }
func greatestScoreAVX2(_, _ *int64, _ int, _ *[2]int64, _, _, _ float64) float64 { return 0 }
func binomialAVX2(_, _, _, _, _ *float32, _ int)                                 {}
func softmaxAVX2(_, _, _ *float32, _, _, _ int)                                  {}
func multinomialAVX2(_, _, _, _, _, _ *float32, _ float32, _ int)                {}
func weighAVX2(_ *[2]float32, _, _, _ *float32, _ int, _ *[2][8]float32)         {}
func sumLossesAVX2(_ *[3][4]int64, _, _ *float32, _ float32, _ int)              {}
