// Package approx is the tests' one comparison of computed numbers. NaN never passes it, where testify's
// InDelta and InEpsilon take two NaNs for equal.
package approx

import (
	"fmt"
	"math"

	"github.com/stretchr/testify/require"
)

// Tolerance lets a value differ from the wanted one by Abs + Rel |want|, as NumPy's isclose does. The
// zero value asks for equality.
type Tolerance struct{ Abs, Rel float64 }

// Holds reports whether got is close enough to want. An infinity is close only to itself.
func (tol Tolerance) Holds(want, got float64) bool {
	if math.IsInf(want, 0) || math.IsInf(got, 0) {
		return got == want
	}
	return math.Abs(got-want) <= tol.Abs+tol.Rel*math.Abs(want)
}

// Equal ends the test unless got is close enough to want.
func Equal(t require.TestingT, want, got float64, tol Tolerance, msgAndArgs ...any) {
	if h, ok := t.(interface{ Helper() }); ok {
		h.Helper()
	}
	Slices(t, []float64{want}, []float64{got}, tol, msgAndArgs...)
}

// Slices ends the test unless got is as long as want, and each of its values is close enough.
func Slices[T float32 | float64](t require.TestingT, want, got []T, tol Tolerance, msgAndArgs ...any) {
	if h, ok := t.(interface{ Helper() }); ok {
		h.Helper()
	}
	if len(got) != len(want) {
		require.Fail(t, fmt.Sprintf("got %d values, want %d", len(got), len(want)), msgAndArgs...)
		return
	}
	for i := range want {
		if !tol.Holds(float64(want[i]), float64(got[i])) {
			require.Fail(t, fmt.Sprintf("value %d of %d is %v, want %v within %+v", i, len(got), got[i], want[i], tol), msgAndArgs...)
			return
		}
	}
}
