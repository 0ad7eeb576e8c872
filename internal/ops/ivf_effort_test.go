package ops_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// evenFile has 200 lists of 320 consecutive rows. Its budgets grow as the fifth root of k.
func evenFile() *ops.CalibratedFile {
	f := &ops.CalibratedFile{
		InvertedFile: &ops.InvertedFile{Rows: ops.Lists{Sizes: make([]int32, 200)}},
		Efforts:      []ops.Effort{{K: 1, Candidates: 5, Budget: 1000}, {K: 10, Candidates: 16, Budget: 1585}, {K: 100, Candidates: 129, Budget: 2512}},
		Filtered:     []ops.Effort{{K: 10, Candidates: 20, Budget: 5000}},
	}
	for row := range 64_000 {
		f.Rows.Of = append(f.Rows.Of, int32(row/320))
		f.Rows.Sizes[row/320]++
	}
	return f
}

func scopeOf(f *ops.CalibratedFile, allows func(row int) bool) *ops.Scope {
	set := make(ops.RowSet, len(f.Rows.Of)/64)
	for row := range f.Rows.Of {
		if allows(row) {
			set[row/64] |= 1 << (row % 64)
		}
	}
	return f.NewScope(set)
}

func TestEffortsAreInterpolatedUpwardsAndNeverExtrapolated(t *testing.T) {
	f := evenFile()
	all := f.NewScope(nil)
	for k := 1; k <= 100; k++ {
		p, ok := f.Probe(k, all)
		require.True(t, ok)
		needed := 1000 * math.Pow(float64(k), 0.2)
		assert.GreaterOrEqual(t, float64(p.Budget), needed)
		assert.Less(t, float64(p.Budget), 1.05*needed)
		assert.GreaterOrEqual(t, p.Candidates, k+4+k/4)
	}
	_, ok := f.Probe(101, all)
	assert.False(t, ok)
}

func TestAScopeGetsTheEffortThatItsSizeAndShapeNeed(t *testing.T) {
	f, random := evenFile(), rand.New(rand.NewPCG(1, 1))
	for name, c := range map[string]struct {
		allows func(row int) bool
		budget int // zero for exact search
	}{
		"half, at random":       {func(int) bool { return random.IntN(2) == 0 }, 1585},
		"all but a few":         {func(row int) bool { return row%9000 != 0 }, 1585},
		"a hundredth":           {func(int) bool { return random.IntN(100) == 0 }, 0},
		"none":                  {func(int) bool { return false }, 0},
		"half of the lists":     {func(row int) bool { return row < 32_000 }, 5000},
		"some of half of them":  {func(row int) bool { return row < 32_000 && random.IntN(4) > 0 }, 5000},
		"all but a single list": {func(row int) bool { return row >= 320 }, 9950},
	} {
		p, ok := f.Probe(10, scopeOf(f, c.allows))
		if assert.Equal(t, c.budget > 0, ok, name) && ok {
			assert.Equal(t, c.budget, p.Budget, name)
		}
	}
}

func TestASteepRiseInEffortIsTakenForAStep(t *testing.T) {
	f := evenFile()
	f.Efforts[1].Budget, f.Efforts[2].Budget = 200, 10_000
	p, _ := f.Probe(11, f.NewScope(nil))
	assert.Greater(t, p.Budget, 5000)
}
