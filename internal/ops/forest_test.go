package ops

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestFeatureDrawIsAFairPermutation(t *testing.T) {
	const nodes = 40000
	for _, features := range []int{1, 2, 3, 5, 16, 17, 28, 300} {
		together := make([]int, features) // how far apart the first two features are
		for node := range nodes {
			draw := DrawFeatures(ChildKey(uint64(node), 0), features)
			together[(draw.At(0)-draw.At(min(1, features-1))+features)%features]++
			if node < 100 {
				seen := map[int]bool{}
				for i := range features {
					require.Less(t, draw.At(i), features)
					seen[draw.At(i)] = true
				}
				require.Len(t, seen, features)
			}
		}
		for _, count := range together[1:] {
			want := float64(nodes) / float64(features-1)
			require.InDelta(t, want, count, 0.1*want+50, "%d features", features)
		}
	}
}
