package boosting

import (
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// frequentBins is the most frequent bin of each feature of a panel that is sparse, as one-hot columns and counts are. Its
// histograms skip those bins, and find them from the total. That changes the time, never a sum.
type frequentBins = [simd.RareFeatures]uint8

// findFrequentBins judges each panel by a sample of the rows.
func (b *booster) findFrequentBins() (panels []*frequentBins) {
	// These are the costs of a row and of a rare bin, where that of a dense panel's feature is 1.
	const sampled, rowCost, rareCost = 256, 10, 2
	rows := min(sampled, b.x.Rows)
	for first := 0; first < len(b.Features); first += panelFeatures {
		frequent, features, rare := new(frequentBins), min(panelFeatures, len(b.Features)-first), 0
		for f := range features {
			var counts [ops.HistogramBins]int
			for i := range rows {
				counts[b.bins.ByRow[i*b.x.Rows/rows*b.bins.RowStride+first+f]]++
			}
			most := slices.Max(counts[:])
			frequent[f], rare = uint8(slices.Index(counts[:], most)), rare+rows-most
		}
		if rowCost*rows+rareCost*rare >= features*rows {
			frequent = nil
		}
		panels = append(panels, frequent)
	}
	return panels
}

// fillFrequentBins adds to each feature's most frequent bin what its cells lack of the total.
func (b *booster) fillFrequentBins(cells []simd.Cells, p *panel, total simd.Cell) {
	for f, bin := range b.frequent[p.first/panelFeatures][:p.features] {
		have := plus(cells[f][ops.MissingBin], cells[f][:len(b.Features[p.first+f].Edges)+1])
		cells[f][bin][0] += total[0] - have[0]
		cells[f][bin][1] += total[1] - have[1]
	}
}

func plus(start simd.Cell, cells []simd.Cell) simd.Cell {
	gradient, rest := start[0], start[1]
	for i := range cells {
		gradient, rest = gradient+cells[i][0], rest+cells[i][1]
	}
	return simd.Cell{gradient, rest}
}
