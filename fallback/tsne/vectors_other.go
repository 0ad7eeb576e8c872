//go:build !amd64

package tsne

var useAssembly = false

func attractAVX2(_, _, _ *float32, _ *int32, _ int)                                          {}
func repel2AVX2(_ *[4][8]float32, _ *[3][8]float32, _ *[8]int32, _ *float32, _ int32, _ int) {}
func repel3AVX2(_ *[4][8]float32, _ *[3][8]float32, _ *[8]int32, _ *float32, _ int32, _ int) {}
func forwardStageAVX2(_ *float32, _, _ int, _ *[2]float32)                                   {}
func backwardStageAVX2(_ *float32, _, _ int, _ *[2]float32)                                  {}
func scaleAVX2(_ *float32, _ *[8]float32, _ int)                                             {}
