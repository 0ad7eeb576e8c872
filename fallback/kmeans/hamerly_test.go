package kmeans

import (
	"math/rand/v2"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
)

// Bounds that ruled nothing out would still give the right labels, so this counts the searches.
func TestTightClustersFarApartAreProvenAndThenSkipped(t *testing.T) {
	const n, cols, clusters, spacing = 1200, 33, 12, 30
	random, values, centers := rand.New(rand.NewPCG(1, 1)), make([]float64, n*cols), make([]float64, clusters*cols)
	for i := range values {
		j := i / cols % clusters
		centers[j*cols+i%cols] = float64(j%2 + spacing*(j/2))
		values[i] = centers[j*cols+i%cols] + random.NormFloat64()
	}
	for _, kernel := range simd.Filters() {
		r, err := open(t.Context(), matrix.HostOf(n, cols, cols, values), values, kernel)
		require.NoError(t, err)
		p, searched := r.Lloyd(centers, nil).(*lloyd[float64]), atomic.Int64{}
		for range 2 {
			_, err = p.Step()
			require.NoError(t, err)
			p.Accept()
		}
		require.NoError(t, p.label(true, func(int, int, int) { searched.Add(1) }))
		assert.LessOrEqual(t, searched.Load(), int64(n/10), "%s: rows searched in the third step", kernel.Name)
	}
}
