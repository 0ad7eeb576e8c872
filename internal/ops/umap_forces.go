package ops

import "math"

// Forces describes UMAP's layout: stochastic gradient descent with negative sampling. It differs from umap-learn's
// in being deterministic in parallel. Both back ends follow this scheme to the bit, in float32 with no fused operations.
//
// A walk is one vertex going through its own edges. It updates its own position as it goes, and sees the others
// as they were when the walk began. An edge of weight w is sampled in that fraction of the epochs. It attracts the
// vertex: twice as hard in a fit, where the other end would have pulled too, but never past that end, or small
// groups would leapfrog out of the embedding. Then Negatives vertices drawn at random repel it.
//
// The last edges of a walk have the most effect on where it ends. So each epoch begins at a random edge, and a fit
// deals the edges out to EpochParts walks, so that groups of vertices can move together as they do in a serial run.
// A vertex of high degree stops after MostWalked edges, which keeps its ratio of attraction to repulsion, and
// balances the load.
type Forces struct {
	Dims, Epochs, Negatives int
	LearningRate            float64
	Seed                    uint64
	Curves                  *Curves
}

// EpochParts is the number of walks that each vertex makes in an epoch of a fit.
const EpochParts = 4

// MostWalked is the most edges that a vertex visits in an epoch, in a graph of k neighbours.
func MostWalked(k int) int { return 4 * max(k, 16) }

// Step is the learning rate of an epoch.
func (f Forces) Step(epoch int) float32 {
	return float32(f.LearningRate * (1 - float64(epoch)/float64(f.Epochs)))
}

// Due returns one if an edge of this weight is sampled in this epoch, and otherwise zero.
func Due(weight float32, epoch int) int {
	rate := int32(weight * (1 << 16))
	return int(uint32(int32(epoch+1)*rate&0xffff-rate) >> 31)
}

// Curves is look-up tables of the attractive and repulsive force divided by the distance, indexed by the leading
// bits of the squared distance. A look-up is faster than a power and a division, and the same on every
// processor. Its steps of 2% vanish in the noise of the sampling.
type Curves struct{ Pull, Push [curveSteps]float32 }

const (
	curveShift = 18
	curveSteps = 1 << (31 - curveShift)
)

// CurveStep returns the index of a squared distance in Curves.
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

// Golden is 2^64 over the golden ratio: SplitMix64's increment.
const Golden = 0x9e3779b97f4a7c15

// Mix is SplitMix64 as a counter-based generator: it returns the random bits of a key at a counter.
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

// Draw advances one walk's linear congruential generator, and returns a number below n.
func Draw(state uint64, n int) (next uint64, drawn int) {
	next = state*6364136223846793005 + 1442695040888963407
	return next, int(next >> 32 * uint64(n) >> 32)
}
