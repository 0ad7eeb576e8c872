// Package rng is the random numbers that the CPU and the GPU must draw alike, in any order of threads.
// kernels/internal/launch/random.cuh is its twin.
package rng

// Golden is 2^64 over the golden ratio: SplitMix64's increment.
const Golden = 0x9e3779b97f4a7c15

// SplitMix64 returns the random bits of a key at a counter. It is the generator of Steele, Lea and Flood (2014).
func SplitMix64(key, counter uint64) uint64 {
	z := key + (counter+1)*Golden
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}

// Uniform returns the number from -1 to 1 of a key at a counter.
func Uniform(key uint64, counter int) float32 {
	return float32(float32(int32(SplitMix64(key, uint64(counter))>>40)-1<<23) * 0x1p-23)
}

// Draw advances a linear congruential generator, and returns a number below n.
func Draw(state uint64, n int) (next uint64, drawn int) {
	next = state*6364136223846793005 + 1442695040888963407
	return next, int(next >> 32 * uint64(n) >> 32)
}
