package inference

var useAssembly = true

// walkAssembly chooses the routine for a size of cell. They read without bounds checks: Ensemble.Check has proved every index.
// A table of functions would make the arguments escape.
func walkAssembly(cellBytes int, hasSets bool, leaves, start *uint32, nodes, keys *byte, sets *uint32, lastNumeric, groups, keyStride, startStride int) {
	switch {
	case cellBytes == 4 && !hasSets:
		walk32x1(leaves, start, nodes, keys, sets, lastNumeric, groups, keyStride, startStride)
	case cellBytes == 4:
		walk32x1Sets(leaves, start, nodes, keys, sets, lastNumeric, groups, keyStride, startStride)
	case cellBytes == 8 && !hasSets:
		walk64x1(leaves, start, nodes, keys, sets, lastNumeric, groups, keyStride, startStride)
	case cellBytes == 8:
		walk64x1Sets(leaves, start, nodes, keys, sets, lastNumeric, groups, keyStride, startStride)
	case cellBytes == 4*lanes && !hasSets:
		walk32x8(leaves, start, nodes, keys, sets, lastNumeric, groups, keyStride, startStride)
	case cellBytes == 4*lanes:
		walk32x8Sets(leaves, start, nodes, keys, sets, lastNumeric, groups, keyStride, startStride)
	case !hasSets:
		walk64x8(leaves, start, nodes, keys, sets, lastNumeric, groups, keyStride, startStride)
	default:
		walk64x8Sets(leaves, start, nodes, keys, sets, lastNumeric, groups, keyStride, startStride)
	}
}
