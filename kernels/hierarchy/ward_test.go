package hierarchy_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	cpuhierarchy "github.com/gpuaccel/gpuaccel/fallback/hierarchy"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/testrows"
	"github.com/gpuaccel/gpuaccel/kernels/hierarchy"
	"github.com/gpuaccel/gpuaccel/kernels/internal/launch"
)

// checkSearches compares both back ends with brute force, from some of the rows, after others have grown or gone.
func checkSearches(t *testing.T, rows [][]float64, queryStep int) {
	slices.SortFunc(rows, slices.Compare)
	cols, random := len(rows[0]), rand.New(rand.NewPCG(1, 1))
	c := &ops.Centroids{
		Cols: cols, Anchors: slices.Concat(rows...), Offsets: make([]float64, len(rows)*cols), Sizes: slices.Repeat([]int32{1}, len(rows)),
		Origin: rows[len(rows)/2], Leads: []int{0, cols - 1},
	}
	ctx := gputest.GPU(t)
	device, err := gpu.Chosen(ctx)
	require.NoError(t, err)
	require.NoError(t, gpu.Run(ctx, device, func(s *gpu.Session) error {
		searches := []ops.WardSearch{cpuhierarchy.OpenWard(ctx, c, parallel.NewTeam()), hierarchy.OpenWard(s, c, parallel.NewTeam())}
		var live, queries []int32
		for slot := range int32(len(rows)) {
			switch _, offset := c.Row(slot); random.IntN(8) {
			case 0:
				c.Sizes[slot] = 0
				continue
			case 1, 2:
				c.Sizes[slot], offset[random.IntN(cols)] = 2+random.Int32N(50), random.Float64()
			}
			if len(live)%queryStep == 0 {
				queries = append(queries, int32(len(live)))
			}
			live = append(live, slot)
		}
		want, costs := make([]ops.Candidates, len(queries)), c.NewCosts()
		for i, place := range queries {
			want[i].Clear()
			for _, other := range live {
				if other != live[place] {
					want[i].Insert(costs.Candidate(live[place], other), live[place])
				}
			}
		}
		for backEnd, search := range searches {
			got := make([]ops.Candidates, len(queries))
			require.NoError(t, search.Nearest(got, live, queries))
			for i := range want {
				require.Equal(t, want[i], got[i], "back end %d, query %d", backEnd, i)
			}
		}
		return nil
	}))
}

func TestSmallSearchesAreExact(t *testing.T) {
	for _, trait := range testrows.Traits {
		t.Run(trait.Name, func(t *testing.T) { checkSearches(t, trait.Rows(700, 5), 15) })
	}
	t.Run("lengths from 1e-170 to 1e140", func(t *testing.T) {
		rows := testrows.Traits[1].Rows(1300, 3)
		for i, row := range rows {
			floats.Scale(math.Pow10(i%311-170), row)
		}
		checkSearches(t, rows, 30)
	})
	t.Run("fewer than a list", func(t *testing.T) { checkSearches(t, testrows.Traits[0].Rows(5, 3), 1) })
	t.Run("split among warps, in short launches", func(t *testing.T) {
		usual := launch.Longest
		defer func() { launch.Longest = usual }()
		launch.Longest = 0
		checkSearches(t, testrows.Traits[2].Rows(1200, 250), 30)
	})
}

func TestLargeSearchesAreExact(t *testing.T) {
	gputest.RequireReal(t)
	for _, trait := range testrows.Traits {
		for _, cols := range []int{3, 32, 700} {
			t.Run(trait.Name, func(t *testing.T) { checkSearches(t, trait.Rows(200_000/(cols+10), cols), 50) })
		}
	}
}
