//go:build !amd64

package sq

const useAVX2, useVNNI = false, false

// These are assembly on amd64, and are behind the constants above.

func embedColumnsAVX2(*float32, *byte, bool, int, float64, *float64, float64)       {}
func butterfliesAVX2(*float32, int, int)                                            {}
func greatestResidualAVX2(_, _ *float32, _ int) float32                             { return 0 }
func roundResidualsAVX2(_ *int8, _, _ *float32, _ int, _ float32) (_, _ int32)      { return 0, 0 }
func prefetchLines(*byte, int)                                                      {}
func score1AVX2(_, _ *float32, _ *uint16, _ *int8, _ int, _, _ *uint32, _, _ int)   {}
func score4AVX2(_, _ *float32, _ *uint16, _ *int8, _ int, _, _ *uint32, _, _ int)   {}
func score1AVX512(_, _ *float32, _ *uint16, _ *int8, _ int, _, _ *uint32, _, _ int) {}
func score8AVX512(_, _ *float32, _ *uint16, _ *int8, _ int, _, _ *uint32, _, _ int) {}
