package simd

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestBranchingHasTheBitsOfItsGoTwin(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	draw := func(n int) (all [][4]float64) {
		for range n {
			all = append(all, [4]float64{r.Float64(), r.Float64(), r.Float64(), r.Float64()})
		}
		return all
	}
	var b Branching
	for i := range b {
		b[i].Left, b[i].Slope = draw(1)[0], draw(1)[0]
	}
	turns := []uint8{2, 0, 1, 1, 2}
	reach, got, want := draw(5), [2][][4]float64{draw(5), draw(5)}, [2][][4]float64{draw(5), draw(5)}
	b.Divide(turns, reach, got[0], got[1])
	b.divideGo(turns, reach, want[0], want[1])
	assert.Equal(t, want, got)

	for _, steps := range [][2]int{{0, 0}, {0, 1}, {1, 0}, {1, 1}} {
		left, right := draw(1+4*steps[0]), draw(1+4*steps[1])
		means, sums := [2][][4]float64{slices.Clone(reach), slices.Clone(reach)}, [2][]float64{{1, 2, 3, 4, 5}, {1, 2, 3, 4, 5}}
		b.Join(turns, means[0], left, right, sums[0])
		b.joinGo(turns, means[1], left, right, steps[0], steps[1], sums[1])
		assert.Equal(t, means[1], means[0])
		assert.Equal(t, sums[1], sums[0])
	}
}
