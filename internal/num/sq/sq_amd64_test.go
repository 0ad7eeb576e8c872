package sq

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/gpuaccel/gpuaccel/internal/num/simd"
)

// onEachProcessor runs a test as it would go on this processor, and on each that has fewer instructions.
func onEachProcessor(t *testing.T, test func(t *testing.T)) {
	defer func(avx2, vnni bool) { useAVX2, useVNNI = avx2, vnni }(useAVX2, useVNNI)
	if useVNNI {
		t.Run("vnni", test)
	}
	if useVNNI = false; useAVX2 {
		t.Run("avx2", test)
	}
	useAVX2 = false
	t.Run("go", test)
}

// scoreAll checks every score and hit of some queries against a tile of members, all embedded in this processor's order.
// The definitions get the same vectors in their own order.
func scoreAll(t require.TestingT, queries, members, centers [][2][]float32, bits int) {
	center, dim := centers[0], len(centers[0][0])
	tiles, panel := NewTiles(2, dim, bits), NewPanel(dim)
	for lane, member := range members {
		tiles.Set(Lanes+lane, member[1], center[1], true, make([]int8, dim))
	}
	want := make([][]float32, len(queries))
	for i, query := range queries {
		own, other := make([]int8, dim), make([]int8, dim)
		terms := Quantize(own, query[0], center[0], 8)
		for _, member := range members {
			memberTerms, product := Quantize(other, member[0], center[0], bits), int32(0)
			for col := range own {
				product += int32(own[col]) * int32(other[col])
			}
			want[i] = append(want[i], Score(terms, memberTerms, product))
		}
		panel.Set(i, query[1], center[1], &tiles)
		panel.Limits[i] = want[i][i%len(members)]
	}
	panel.Score(len(queries), &tiles, 1, 2)
	for i, scores := range want {
		require.Equal(t, scores, panel.Scores[i][:len(members)])
		for lane, score := range scores {
			require.Equal(t, score <= panel.Limits[i], panel.Hits[i]>>lane&1 == 1)
		}
	}
}

func embedBoth[T simd.Float](x []T, factor float64, origin []float64, scale float64) [2][]float32 {
	stale := slices.Repeat([]float32{float32(math.NaN())}, Dim(len(x)))
	both := [2][]float32{stale, slices.Clone(stale)}
	Embed(both[0], x, factor, origin, scale)
	EmbedUnordered(both[1], x, factor, origin, scale)
	return both
}

func TestScoresFollowTheDefinitions(t *testing.T) {
	onEachProcessor(t, func(t *testing.T) {
		rapid.Check(t, func(t *rapid.T) {
			random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
			origin := make([]float64, rapid.IntRange(1, 460).Draw(t, "cols"))
			// The extremes give residuals that count as zero, and values that are clamped.
			scale := rapid.SampledFrom([]float64{0.5, 0.5, 0.5, 0x1p-63, 0x1p40, 0x1p200}).Draw(t, "scale")
			for col := range origin {
				origin[col] = random.NormFloat64()
			}
			draw := func(count int) (vectors [][2][]float32) {
				for i := range count {
					wide, narrow := make([]float64, len(origin)), make([]float32, len(origin))
					for col := range wide {
						wide[col], narrow[col] = random.NormFloat64(), float32(random.NormFloat64())
					}
					if i%2 == 0 {
						vectors = append(vectors, embedBoth(wide, 0.7, origin, scale))
					} else {
						vectors = append(vectors, embedBoth(narrow, 1.3, origin, scale))
					}
				}
				return vectors
			}
			queries, members := rapid.IntRange(1, PanelRows).Draw(t, "queries"), rapid.IntRange(1, Lanes).Draw(t, "members")
			scoreAll(t, draw(queries), draw(members), draw(1), rapid.SampledFrom([]int{8, 4}).Draw(t, "bits"))
		})
	})
}

// The greatest codes in the longest vectors would show a sum that saturates or overflows.
func TestExtremeCodesAreExact(t *testing.T) {
	const dim = 1 << 16
	constant := func(v float32) [2][]float32 {
		values := slices.Repeat([]float32{v}, dim)
		return [2][]float32{values, values}
	}
	signs := [][2][]float32{constant(1), constant(-1), constant(0)}
	onEachProcessor(t, func(t *testing.T) {
		for _, bits := range []int{8, 4} {
			scoreAll(t, signs, signs, signs[2:], bits)
			scoreAll(t, signs[:1], signs, signs[2:], bits)
		}
	})
}
