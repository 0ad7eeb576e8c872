package cli

import (
	"errors"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/gpuaccel/gpuaccel/cluster"
	"github.com/gpuaccel/gpuaccel/estimators"
	"github.com/gpuaccel/gpuaccel/metrics"
)

// silhouette estimates the mean silhouette of the rows that are not noise.
func (s *scoring) silhouette() (float64, error) {
	rows, weights := sampleOfClusters(s.labels, s.sampleSize)
	if len(rows) == 0 {
		return 0, errors.New("every row is noise")
	}
	labels, errLabels := estimators.Take(s.labels, rows)
	x, errRows := hostRows(s.ctx, s.x, rows)
	if err := errors.Join(errLabels, errRows); err != nil {
		return 0, s.fail(err)
	}
	scores, err := metrics.SilhouetteSamples(s.ctx, x, labels, s.distance())
	if err != nil {
		return 0, err
	}
	return stat.Mean(scores, weights), nil
}

// sampleOfClusters draws a stratified sample, without noise, and weighs each row by how many of its cluster it stands for.
// Even a tiny cluster must be in it, since that may be the nearest one to all the other rows.
func sampleOfClusters(labels []int, size int) (rows []int, weights []float64) {
	candidates := slices.DeleteFunc(shuffledRows(len(labels)), func(row int) bool { return labels[row] == cluster.Noise })
	sizes, taken := map[int]int{}, map[int]int{}
	for _, row := range candidates {
		sizes[labels[row]]++
	}
	// A quarter of the sample is shared equally. A cluster gives at least two rows, since a row that is alone scores zero.
	least, spare := max(2, size/4/max(len(sizes), 1)), size
	for _, count := range sizes {
		spare -= min(count, least)
	}
	for _, row := range candidates {
		if taken[labels[row]] >= least {
			if spare <= 0 {
				continue
			}
			spare--
		}
		rows = append(rows, row)
		taken[labels[row]]++
	}
	slices.Sort(rows)
	for _, row := range rows {
		weights = append(weights, float64(sizes[labels[row]])/float64(taken[labels[row]]))
	}
	return rows, weights
}
