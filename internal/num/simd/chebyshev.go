package simd

//go:generate go run -C ../../../tools ./asmgen -group chebyshev -out ../internal/num/simd/chebyshev_amd64.s -stubs ../internal/num/simd/chebyshev_stubs_amd64.go -pkg simd

// ChebyshevStep overwrites previous with sums scale + (shift z + (drive rhs - previous)), where each product is rounded. Those four
// arrays have a row for each scale, and a column for each drive. There is at least one row, and the columns are a multiple of eight.
func ChebyshevStep(previous, z, rhs, sums, scales, drives []float32, shift float32) {
	last := len(scales)*len(drives) - 1
	if _, _, _, _ = previous[last], z[last], rhs[last], sums[last]; useAVX2 {
		chebyshevAVX2(&previous[0], &z[0], &rhs[0], &sums[0], &scales[0], &drives[0], len(scales), len(drives)/8, shift)
		return
	}
	chebyshevGo(previous, z, rhs, sums, scales, drives, shift)
}

func chebyshevGo(previous, z, rhs, sums, scales, drives []float32, shift float32) {
	for row, scale := range scales {
		for col, drive := range drives {
			i := row*len(drives) + col
			previous[i] = float32(sums[i]*scale) + (float32(shift*z[i]) + (float32(drive*rhs[i]) - previous[i]))
		}
	}
}
