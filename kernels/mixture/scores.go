package mixture

import (
	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
	"github.com/gpuaccel/gpuaccel/kernels/internal/input"
	"github.com/gpuaccel/gpuaccel/kernels/internal/launch"
)

// As in scores.cu.
const (
	tileRows                    = 32
	blockTiles, blockComponents = 4, 8
	threadComponents            = 4

	blockWarps = launch.BlockThreads / launch.WarpThreads
)

// scorer has the components on the device, and room for the scores of a panel.
type scorer struct {
	s                           *gpu.Session
	model                       gaussiansParam
	origin, whitening, whitened cuda.Ptr // zero if the rows are scored as they are
	tiles                       rowTilesParam
	scores                      panelScoresParam
	memory                      cuda.Ptr // of all those, for the caller to free
}

// scoringBytes returns a scorer's memory for each row.
func scoringBytes(g *ops.Gaussians, components int) int {
	return 8 * (components + g.Width + len(g.Origin))
}

func newScorer(s *gpu.Session, g *ops.Gaussians, components, panelRows int) *scorer {
	panelRows = parallel.RoundUp(panelRows, tileRows)
	c := &scorer{s: s, tiles: rowTilesParam{Width: g.Width}, scores: panelScoresParam{Components: components, Stride: panelRows}}
	arrays := launch.Slab{
		launch.Array(&c.scores.Values, 8*components*panelRows), launch.Array(&c.tiles.Values, 8*g.Width*panelRows), launch.Array(&c.whitened, 8*len(g.Origin)*panelRows),
	}
	uploads := []struct {
		to     *cuda.Ptr
		values []float64
	}{{&c.model.Bias, g.Bias}, {&c.model.Means, g.Means}, {&c.model.Scales, g.Scales}, {&c.model.Factors, g.Factors}, {&c.origin, g.Origin}, {&c.whitening, g.Whitening}}
	for _, u := range uploads {
		if u.values != nil {
			arrays = append(arrays, launch.Array(u.to, 8*len(u.values)))
		}
	}
	c.memory = arrays.Alloc(s)
	for _, u := range uploads {
		if u.values != nil {
			s.Upload(*u.to, gpu.Dense(u.values))
		}
	}
	return c
}

// score queues the scores of a panel.
func (c *scorer) score(b input.Block) {
	s, tiles, components := c.s, c.tiles, c.scores.Components
	tiles.Count = parallel.CeilDiv(b.Rows, tileRows)
	launchMixturePack(s, launch.Warps(tiles.Count*tiles.Width/4, blockWarps), mixturePackArgs{X: b.Param(), Limit: valid.MaxMagnitude, Tiles: tiles})
	if c.whitening != 0 {
		launchMixtureWhiten(s, launch.Warps(tiles.Count, blockWarps), mixtureWhitenArgs{Tiles: tiles, Origin: c.origin, Factor: c.whitening, Whitened: c.whitened})
		tiles.Values = c.whitened
	}
	args := mixtureScoreArgs{Tiles: tiles, G: c.model, Scores: c.scores}
	if c.model.Factors == 0 {
		launchMixtureScoreScales(s, launch.Warps(tiles.Count*parallel.CeilDiv(components, threadComponents), blockWarps), args)
		return
	}
	blocks := parallel.CeilDiv(tiles.Count, blockTiles) * parallel.CeilDiv(components, blockComponents)
	launchMixtureScoreFactors(s, cuda.Grid{Blocks: blocks, Threads: launch.BlockThreads}, args)
}
