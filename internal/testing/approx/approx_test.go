package approx

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"
)

type recorder struct{ failed bool }

func (r *recorder) Errorf(string, ...any) {}
func (r *recorder) FailNow()              { r.failed = true }

func TestWhatPasses(t *testing.T) {
	nan, inf, loose := math.NaN(), math.Inf(1), Tolerance{Abs: 1, Rel: 0.1}
	for _, c := range []struct {
		want, got []float64
		passes    bool
	}{
		{[]float64{10, inf}, []float64{12, inf}, true},
		{[]float64{10}, []float64{12.5}, false},
		{[]float64{nan}, []float64{nan}, false},
		{[]float64{1}, []float64{nan}, false},
		{[]float64{nan}, []float64{1}, false},
		{[]float64{inf}, []float64{1}, false},
		{[]float64{1}, nil, false},
	} {
		var r recorder
		Slices(&r, c.want, c.got, loose)
		require.Equal(t, c.passes, !r.failed, "want %v, got %v", c.want, c.got)
	}
}
