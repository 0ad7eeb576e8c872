package param_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator/param"
)

type word string

// settings has a field of each kind that a parameter can be tied to.
type settings struct {
	Count   int
	Rate    float64
	Tol     *float64
	Epochs  *int
	Method  word
	Alphas  []float64
	Weights map[int]float64
	Bounds  [2]float64
	Start   mat.Matrix
}

func (s *settings) params() param.List {
	return param.List{
		{Name: "count", Field: &s.Count, Default: 8, Range: param.AtLeast(2), Also: []param.Spelling{{JSON: "all", Value: -1}}},
		{Name: "rate", Field: &s.Rate, Default: 1, Range: param.Positive},
		{Name: "tol", Field: &s.Tol, Default: 1e-4, Range: param.Fraction},
		{Name: "epochs", Field: &s.Epochs, Range: param.Positive},
		{Name: "method", Field: &s.Method, Default: "fast", Choices: param.Words[word]("fast", "exact")},
		{Name: "alphas", Field: &s.Alphas, Range: param.NotNegative},
		{Name: "weights", Field: &s.Weights, Range: param.NotNegative},
		{Name: "bounds", Field: &s.Bounds, Default: [2]float64{0, 1}},
		{Name: "start", Field: &s.Start, Role: param.Bulk},
		param.IgnoredFlag("copy"),
	}
}

func (s *settings) resolve() error { return s.params().Resolve(s) }

func TestUnsetFieldsTakeTheirDefaults(t *testing.T) {
	s := settings{Alphas: []float64{}}
	require.NoError(t, s.resolve())
	assert.Equal(t, settings{Count: 8, Rate: 1, Tol: new(1e-4), Method: "fast", Bounds: [2]float64{0, 1}}, s)
}

// A model file records -0 as it was given, and must be written back unchanged.
func TestNegativeZeroKeepsItsSign(t *testing.T) {
	s := settings{Rate: math.Copysign(0, -1)}
	require.NoError(t, param.List{{Name: "rate", Field: &s.Rate, Range: param.NotNegative}}.Resolve(&s))
	assert.True(t, math.Signbit(s.Rate))
}

func TestGivenValuesStay(t *testing.T) {
	given := settings{Count: -1, Rate: 5e-324, Tol: new(0.0), Epochs: new(1), Method: "exact", Alphas: []float64{0}, Bounds: [2]float64{-1, 0}}
	s := given
	require.NoError(t, s.resolve())
	assert.Equal(t, given, s)
}

func TestBadValuesAreNamed(t *testing.T) {
	nan, inf := math.NaN(), math.Inf(1)
	for _, c := range []struct {
		given       settings
		field, want string
	}{
		{settings{Count: 1}, "Count", "an integer of at least 2, or zero for the default"},
		{settings{Epochs: new(0)}, "Epochs", "an integer of at least 1"},
		{settings{Rate: nan}, "Rate", "a finite number above 0, or zero for the default"},
		{settings{Rate: inf}, "Rate", "a finite number above 0, or zero for the default"},
		{settings{Tol: new(1.5)}, "Tol", "a number from 0 to 1"},
		{settings{Tol: new(nan)}, "Tol", "a number from 0 to 1"},
		{settings{Alphas: []float64{1, nan}}, "Alphas[1]", "a finite number of at least 0"},
		{settings{Weights: map[int]float64{9: nan, 4: -1, 0: 1}}, "Weights[4]", "a finite number of at least 0"},
		{settings{Bounds: [2]float64{1, 1}}, "Bounds", "finite and increasing"},
		{settings{Bounds: [2]float64{0, nan}}, "Bounds", "finite and increasing"},
		{settings{Bounds: [2]float64{0, inf}}, "Bounds", "finite and increasing"},
	} {
		var bad *data.SettingError
		require.ErrorAs(t, c.given.resolve(), &bad, c.field)
		assert.Equal(t, c.field, bad.Field)
		assert.Equal(t, c.want, bad.Want, c.field)
	}
	err := (&settings{Method: "slow"}).resolve()
	assert.ErrorIs(t, err, data.ErrInvalidInput)
	assert.Regexp(t, "Method.*slow.*fast.*exact", err)
}

func TestTheEndsOfARange(t *testing.T) {
	closed, open := param.Between(1, 2), param.Range{Min: 1, Max: 2, OpenMin: true, OpenMax: true}
	for _, v := range []float64{0.5, 1, 1.5, 2, 2.5, math.NaN(), math.Inf(-1)} {
		assert.Equal(t, v == 1 || v == 1.5 || v == 2, closed.Contains(v), "%v in the closed range", v)
		assert.Equal(t, v == 1.5, open.Contains(v), "%v in the open range", v)
	}
}

func TestResolvedSettingsShareNothingWithTheCallers(t *testing.T) {
	fresh := func() settings {
		return settings{
			Count: 2, Rate: 1, Method: "fast", Bounds: [2]float64{0, 1},
			Tol: new(0.5), Epochs: new(3), Alphas: []float64{1}, Weights: map[int]float64{0: 1}, Start: mat.NewDense(1, 1, []float64{1}),
		}
	}
	callers := fresh()
	s := callers
	require.NoError(t, s.resolve())
	*callers.Tol, *callers.Epochs, callers.Alphas[0], callers.Weights[0] = 9, 9, 9, 9
	callers.Start.(*mat.Dense).Set(0, 0, 9)
	assert.Equal(t, fresh(), s)
}

func TestGoName(t *testing.T) {
	var s settings
	var names []string
	for _, p := range s.params() {
		names = append(names, p.GoName(&s))
	}
	assert.Equal(t, []string{"Count", "Rate", "Tol", "Epochs", "Method", "Alphas", "Weights", "Bounds", "Start", ""}, names)
}
