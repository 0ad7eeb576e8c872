package ops

import "math"

// Forces is how a layout moves. kernels/cuda/umap_layout.cu and package fallback follow this scheme
// to the bit, in float32 with no fused operations.
//
// Each vertex walks its own edges from its own moving position, and sees the others as they were when
// the walk began. An edge of weight w is due in that fraction of the epochs. It pulls the vertex, twice
// as hard in a fit, where the other end would have pulled too, but never past that end, or small groups
// would leapfrog out of the map. From there Negatives vertices drawn at random push it.
//
// A walk forgets its first steps. So each epoch begins at a random edge, lest the last ones rule, and a fit
// deals the edges out to EpochParts walks, so that groups of vertices can move as they do in a serial run.
// A hub stops after MostWalked edges, which leaves its balance of forces as it was, and the cores balanced.
type Forces struct {
	Dims, Epochs, Negatives int
	LearningRate            float64
	Seed                    uint64
	Curves                  *Curves
}

// EpochParts is the walks of each vertex in an epoch of a fit.
const EpochParts = 4

// MostWalked is the most edges that a vertex looks at in an epoch, where each chose k neighbours.
func MostWalked(k int) int { return 4 * max(k, 16) }

// Step is the learning rate of an epoch.
func (f Forces) Step(epoch int) float32 {
	return float32(f.LearningRate * (1 - float64(epoch)/float64(f.Epochs)))
}

// Due returns one if an edge acts in this epoch, and otherwise zero.
func Due(weight float32, epoch int) int {
	rate := int32(weight * (1 << 16))
	return int(uint32(int32(epoch+1)*rate&0xffff-rate) >> 31)
}

// Curves tabulates each force, over the distance, by the leading bits of the squared distance. A
// look-up is faster than a power and a division, and the same on every processor. Its steps of 2%
// vanish in the noise of the sampling.
type Curves struct{ Pull, Push [curveSteps]float32 }

const (
	curveShift = 18
	curveSteps = 1 << (31 - curveShift)
)

// CurveStep returns the place of a squared distance in Curves.
func CurveStep(squared float32) uint32 { return math.Float32bits(squared) >> curveShift % curveSteps }

// NewCurves returns the forces under which points at distance d have the membership 1 / (1 + a d^2b).
func NewCurves(a, b, repulsion float64) *Curves {
	const infinity, strongest = 0x7f800000 >> curveShift, 1e30
	c := new(Curves)
	for i := range uint32(infinity) {
		squared := float64(math.Float32frombits(i<<curveShift | 1<<(curveShift-1)))
		odds := a * math.Exp(b*math.Log(squared))
		c.Pull[i] = -float32(min(b/(1+1/odds)/squared*2, strongest))
		c.Push[i] = float32(min(b/(1+odds)*repulsion/(0.001+squared)*2, strongest))
	}
	return c
}

// Golden is 2^64 over the golden ratio, whose multiples lie far apart.
const Golden = 0x9e3779b97f4a7c15

// Mix returns the random bits that a key has at a counter. It is SplitMix64.
func Mix(key, counter uint64) uint64 {
	z := key + (counter+1)*Golden
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}

// Noise is uniform from -1 to 1.
func Noise(key uint64, counter int) float32 {
	return float32(float32(int32(Mix(key, uint64(counter))>>40)-1<<23) * 0x1p-23)
}

// Draw advances the short stream of one walk, and returns a number below n.
func Draw(state uint64, n int) (next uint64, drawn int) {
	next = state*6364136223846793005 + 1442695040888963407
	return next, int(next >> 32 * uint64(n) >> 32)
}
