package forest

import (
	"context"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// BenchmarkGrow grows one full tree from noisy rows.
func BenchmarkGrow(b *testing.B) {
	for _, shape := range []struct{ rows, features, searched, bins, classes int }{
		{20_000, 28, 5, 255, 2}, {20_000, 14, 3, 16, 2}, {20_000, 14, 3, 16, 14}, {20_000, 14, 14, 255, 0}, {2000, 5000, 70, 255, 10},
	} {
		p := &ops.ForestProblem{
			Rows: shape.rows, Draws: shape.rows, Classes: shape.classes, Criterion: ops.Criterion(min(shape.classes, 1)), Unit: 1,
			MaxDepth: shape.rows, MaxFeatures: shape.searched, MinRows: 1, MinWeight: 1, SubsetRows: make([]int, shape.features),
		}
		for range shape.features {
			p.Features = append(p.Features, ops.Binned{Edges: make([]float64, shape.bins-1)})
		}
		random := rand.New(rand.NewPCG(1, 2))
		for row := range p.Rows {
			for range shape.features {
				p.Bins = append(p.Bins, uint8(random.IntN(shape.bins)))
			}
			y := int(p.Bins[row*shape.features]) + int(p.Bins[row*shape.features+1]) + random.IntN(shape.bins)
			p.Labels, p.Targets = append(p.Labels, int32(y*shape.classes/(3*shape.bins))), append(p.Targets, int64(y))
		}
		byFeature, err := transpose(context.Background(), p.Bins, p.Rows, shape.features)
		require.NoError(b, err)
		b.Run(fmt.Sprintf("%+v", shape), func(b *testing.B) {
			for g, tree := newGrower(context.Background(), p, p.Bins, byFeature), 0; b.Loop(); tree++ {
				g.grow(tree)
			}
		})
	}
}
