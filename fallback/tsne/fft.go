package tsne

import "github.com/gpuaccel/gpuaccel/internal/ops"

// complexes is the same element of several lines, which are transformed together.
type complexes struct{ re, im [vectorLanes]float32 }

// cachedLength is the longest line that stays in the first-level cache. A longer one is done a half at a time.
const cachedLength = 256

// transform is the radix-2 FFT, by decimation in frequency. It leaves the frequencies in bit-reversed order.
func transform(line []complexes) {
	half := len(line) / 2
	if len(line) > cachedLength {
		forwardStage(line, half)
		transform(line[:half])
		transform(line[half:])
		return
	}
	for ; half > 0; half /= 2 {
		forwardStage(line, half)
	}
}

// transformBack undoes transform, by decimation in time, but leaves the values times the length.
func transformBack(line []complexes) {
	if half := len(line) / 2; len(line) > cachedLength {
		transformBack(line[:half])
		transformBack(line[half:])
		backwardStage(line, half)
		return
	}
	for half := 1; half < len(line); half *= 2 {
		backwardStage(line, half)
	}
}

func forwardStage(line []complexes, half int) {
	twiddles := ops.LoadMeshTables().Twiddles[half : 2*half]
	if useAssembly {
		forwardStageAVX2(&line[0].re[0], len(line)/(2*half), half, &twiddles[0])
		return
	}
	for ; len(line) > 0; line = line[2*half:] {
		for j, w := range twiddles {
			a, b := &line[j], &line[j+half]
			for l := range vectorLanes {
				re, im := a.re[l]-b.re[l], a.im[l]-b.im[l]
				a.re[l], a.im[l] = a.re[l]+b.re[l], a.im[l]+b.im[l]
				b.re[l], b.im[l] = float32(re*w[0])-float32(im*w[1]), float32(re*w[1])+float32(im*w[0])
			}
		}
	}
}

func backwardStage(line []complexes, half int) {
	twiddles := ops.LoadMeshTables().Twiddles[half : 2*half]
	if useAssembly {
		backwardStageAVX2(&line[0].re[0], len(line)/(2*half), half, &twiddles[0])
		return
	}
	for ; len(line) > 0; line = line[2*half:] {
		for j, w := range twiddles {
			a, b := &line[j], &line[j+half]
			for l := range vectorLanes {
				re, im := float32(b.re[l]*w[0])+float32(b.im[l]*w[1]), float32(b.im[l]*w[0])-float32(b.re[l]*w[1])
				b.re[l], b.im[l] = a.re[l]-re, a.im[l]-im
				a.re[l], a.im[l] = a.re[l]+re, a.im[l]+im
			}
		}
	}
}
