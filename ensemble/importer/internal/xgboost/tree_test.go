package xgboost

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
)

func TestGreatestBelowIsTheLastNumberThatGoesLeft(t *testing.T) {
	check := func(t require.TestingT, threshold float32) {
		last := greatestBelow(threshold)
		require.Less(t, float32(last), threshold)
		require.GreaterOrEqual(t, float32(math.Nextafter(last, math.Inf(1))), threshold)
	}
	const least = math.SmallestNonzeroFloat32
	for _, threshold := range []float32{0, float32(math.Copysign(0, -1)), least, -least, 1, -1, 0x1p-126, math.MaxFloat32} {
		check(t, threshold)
	}
	gputest.Check(t, 2000, func(t *rapid.T) { check(t, rapid.Float32Range(-3e38, 3e38).Draw(t, "threshold")) })

	const overflow = 0x1p128 - 0x1p103 // the least number that rounds to infinity
	assert.Equal(t, math.Nextafter(overflow, 0), greatestBelow(float32(math.Inf(1))))
	assert.Equal(t, -overflow, greatestBelow(-math.MaxFloat32))
	assert.Equal(t, math.Inf(-1), greatestBelow(float32(math.Inf(-1))))
	assert.Equal(t, math.Inf(-1), greatestBelow(float32(math.NaN())))
}

func TestStandardJSONLeavesStringsAlone(t *testing.T) {
	assert.Equal(t, `["NaN","\\",null,"\"Infinity",-1e999,null]`, string(standardJSON([]byte(`["NaN","\\",NaN,"\"Infinity",-Infinity,NaN]`))))
}
