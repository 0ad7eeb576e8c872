package simd

import "golang.org/x/sys/cpu"

// vectorProducts returns the kernels that this processor can run, the fastest first.
func vectorProducts() (kernels []*productKernel) {
	if useAVX2 && cpu.X86.HasAVX512F && cpu.X86.HasAVX512DQ {
		kernels = append(kernels, &productKernel{"avx512", 8, [...]productTile{productTile1AVX512, productTile2AVX512, productTile3AVX512}})
	}
	if useAVX2 {
		kernels = append(kernels, &productKernel{"avx2", 4, [...]productTile{productTile1AVX2, productTile2AVX2, productTile3AVX2}})
	}
	return kernels
}
