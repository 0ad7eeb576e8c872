package ivf_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/internal/estimator/ivf"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

type savedCase struct {
	*ops.CalibratedFile
	settings ivf.Settings
	shape    matrix.Shape
}

func soundCase() savedCase {
	return savedCase{&ops.CalibratedFile{
		InvertedFile: &ops.InvertedFile{
			Bits: 8, Origin: []float64{1, 2}, Scale: 0.5,
			Rows:   ops.Lists{Centers: []float64{1, 2, 3, 4, 5, 6}, Of: []int32{2, 0, 0, 2, 2}, Sizes: []int32{2, 0, 3}},
			Groups: ops.Lists{Centers: []float64{1, 2, 5, 6}, Of: []int32{0, 0, 1}, Sizes: []int32{2, 1}},
		},
		Efforts:  []ops.Effort{{K: 1, Candidates: 4, Budget: 2, Recall: 0.95}, {K: 3, Candidates: 5, Budget: 3, Recall: 0.92}},
		Filtered: []ops.Effort{{K: 3, Candidates: 5, Budget: 4, Recall: 0.91}},
	}, ivf.Settings{Recall: 0.9, K: 3}, matrix.Shape{Rows: 5, Cols: 2}}
}

func TestASoundFileIsRestored(t *testing.T) {
	c := soundCase()
	for _, file := range []*ops.CalibratedFile{c.CalibratedFile, nil} {
		restored, err := ivf.NewSaved(file).Restore(c.shape, c.settings)
		require.NoError(t, err)
		assert.Equal(t, file, restored)
	}
}

func TestAnUnsoundFileIsRefused(t *testing.T) {
	for cause, damages := range map[string][]func(c *savedCase){
		"cannot have": {func(c *savedCase) { c.settings.Recall = 0 }, func(c *savedCase) { c.settings.Metric = ops.Manhattan }},
		"origin": {
			func(c *savedCase) { c.shape.Cols = 3 }, func(c *savedCase) { c.Origin[1] = math.NaN() },
			func(c *savedCase) { c.Scale = 0 }, func(c *savedCase) { c.Scale = math.Inf(1) },
		},
		"centres": {
			func(c *savedCase) { c.Rows.Centers[5] = math.Inf(1) }, func(c *savedCase) { c.Groups.Centers[0] = math.NaN() },
			func(c *savedCase) { c.Groups = ops.Lists{} },
		},
		"each of": {
			func(c *savedCase) { c.Rows.Of[0] = 3 }, func(c *savedCase) { c.Rows.Of[4] = -1 },
			func(c *savedCase) { c.shape.Rows = 6 }, func(c *savedCase) { c.Groups.Of = c.Groups.Of[:2] },
		},
		"groups are": {func(c *savedCase) { c.Groups.Of[0] = 1 }, func(c *savedCase) { c.settings.Metric = ops.InnerProduct }},
		"impossible effort": {
			func(c *savedCase) { c.Efforts[0].K = 3 }, func(c *savedCase) { c.Efforts[1].Candidates = 3 },
			func(c *savedCase) { c.Efforts[1].Candidates = ops.MaxCandidates + 1 }, func(c *savedCase) { c.Efforts[0].Budget = 0 },
			func(c *savedCase) { c.Filtered[0].Recall = math.NaN() }, func(c *savedCase) { c.Filtered[0].Budget = math.MaxInt32 },
		},
		"not calibrated for": {func(c *savedCase) { c.settings.K = 2 }, func(c *savedCase) { c.Efforts = nil }},
	} {
		for i, damage := range damages {
			c := soundCase()
			damage(&c)
			_, err := ivf.NewSaved(c.CalibratedFile).Restore(c.shape, c.settings)
			assert.ErrorContains(t, err, cause, "damage %d", i)
		}
	}
}
