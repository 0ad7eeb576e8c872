package simd

import "golang.org/x/sys/cpu"

var useAVX2 = cpu.X86.HasAVX2 && cpu.X86.HasFMA

var useAVX512 = useAVX2 && cpu.X86.HasAVX512F && cpu.X86.HasAVX512DQ

func vectorFilters() []*Filter {
	var filters []*Filter
	if useAVX2 && cpu.X86.HasAVX512F && cpu.X86.HasAVX512DQ && cpu.X86.HasAVX512VL && cpu.X86.HasAVX512VNNI {
		filters = append(filters, &Filter{Name: "avx512", Lanes: 16, TileRows: 12, track: trackAVX512, within: withinAVX512, top2: top2AVX512})
	}
	if useAVX2 {
		filters = append(filters, &Filter{Name: "avx2", Lanes: 8, TileRows: 6, track: trackAVX2, within: withinAVX2, top2: top2AVX2})
	}
	return filters
}

// vectorProducts returns the kernels that this processor can run, the fastest first.
func vectorProducts() (kernels []*productKernel) {
	if useAVX512 {
		kernels = append(kernels, &productKernel{"avx512", 8, [...]productTile{productTile1AVX512, productTile2AVX512, productTile3AVX512}})
	}
	if useAVX2 {
		kernels = append(kernels, &productKernel{"avx2", 4, [...]productTile{productTile1AVX2, productTile2AVX2, productTile3AVX2}})
	}
	return kernels
}

// vectorLanes returns the kernels that this processor can run, the fastest first.
func vectorLanes() (kernels []*laneKernel) {
	if useAVX512 {
		kernels = append(kernels, &laneKernel{"avx512", 8, 16, [...]laneSums{squaredLanesAVX512, absoluteLanesAVX512, productLanesAVX512}})
	}
	if useAVX2 {
		kernels = append(kernels, &laneKernel{"avx2", 4, 8, [...]laneSums{squaredLanesAVX2, absoluteLanesAVX2, productLanesAVX2}})
	}
	return kernels
}

// vectorChains returns the kernels that this processor can run, the fastest first.
func vectorChains() (kernels []*chainKernel) {
	if useAVX512 {
		kernels = append(kernels, &chainKernel{
			"avx512", chainTile{6, 4, [...]chainSums{squaredChains6AVX512, absoluteChains6AVX512, productChains6AVX512}},
			chainTile{1, 8, [...]chainSums{squaredChains1AVX512, absoluteChains1AVX512, productChains1AVX512}},
		})
	}
	if useAVX2 {
		kernels = append(kernels, &chainKernel{
			"avx2", chainTile{6, 1, [...]chainSums{squaredChains6AVX2, absoluteChains6AVX2, productChains6AVX2}},
			chainTile{1, 4, [...]chainSums{squaredChains1AVX2, absoluteChains1AVX2, productChains1AVX2}},
		})
	}
	return kernels
}

func vectorScreens() (kernels []screenKernel) {
	if useAVX512 {
		kernels = append(kernels, screenKernel{12, 2, screenAVX512})
	}
	if useAVX2 {
		kernels = append(kernels, screenKernel{6, 1, screenAVX2})
	}
	return kernels
}

func vectorThins() (kernels []thinKernel) {
	if useAVX2 && cpu.X86.HasAVX512F {
		kernels = append(kernels, thinKernel{8, thinDotsAVX512, thinRowsAVX512})
	}
	if useAVX2 {
		kernels = append(kernels, thinKernel{4, thinDotsAVX2, thinRowsAVX2})
	}
	return kernels
}

func vectorSparses() (kernels []sparseKernel) {
	if useAVX2 && cpu.X86.HasAVX512F && cpu.X86.HasAVX512DQ && cpu.X86.HasAVX512VL && cpu.X86.HasBMI2 {
		kernels = append(kernels, sparseKernel{64})
	}
	if useAVX2 {
		kernels = append(kernels, sparseKernel{32})
	}
	return kernels
}

// addRows takes dense matrices of up to sparseTileVectors vectors. Strides and the width are in bytes, and lastAhead is the position
// of the last index that it may read. Through a function value the arguments would escape to the heap.
func (k sparseKernel) addRows(single bool, out *byte, outStride int, offsets *int, rows int, indices *int32, values *byte, isFloat32 bool, b *byte, bStride, width, lastAhead int) {
	switch wide := k.vectorBytes == 64; {
	case wide && single:
		sparseRows32AVX512(out, outStride, offsets, rows, indices, values, isFloat32, b, bStride, width, lastAhead)
	case wide:
		sparseRows64AVX512(out, outStride, offsets, rows, indices, values, isFloat32, b, bStride, width, lastAhead)
	case single:
		sparseRows32AVX2(out, outStride, offsets, rows, indices, values, isFloat32, b, bStride, width, lastAhead)
	default:
		sparseRows64AVX2(out, outStride, offsets, rows, indices, values, isFloat32, b, bStride, width, lastAhead)
	}
}
