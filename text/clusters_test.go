package text_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/text"
)

func TestClusterTerms(t *testing.T) {
	terms := []string{"the", "oak", "elm", "cod", "unused"}
	counts := mat.NewDense(6, 5, []float64{
		2, 1, 1, 0, 0,
		2, 1, 1, 0, 0,
		9, 0, 0, 1, 0,
		0, 0, 0, 0, 0,
		5, 0, 0, 0, 0,
		5, 1, 0, 0, 0,
	})
	labels := []int{0, 0, 1 << 30, 3, -1, -2}
	// With the noise there are four clusters, so A is 29 / 4. In the first, "elm" weighs 2 ln(1 + A/2) = 3.06, "oak" 2 ln(1 + A/3) = 2.46,
	// and "the" 4 ln(1 + A/23) = 1.10. In the second, "the" weighs 2.47 and "cod" 2.11.
	found, err := text.ClusterTerms(t.Context(), counts, terms, labels, 4)
	require.NoError(t, err)
	assert.Equal(t, map[int][]string{0: {"elm", "oak", "the"}, 1 << 30: {"the", "cod"}, 3: nil}, found)

	found, err = text.ClusterTerms(t.Context(), counts.Slice(0, 2, 0, 5), terms, []int{0, 0}, 2)
	require.NoError(t, err)
	assert.Equal(t, map[int][]string{0: {"the", "oak"}}, found, "a tie goes to the earlier column")

	found, err = text.ClusterTerms(t.Context(), counts, terms, []int{-1, -1, -1, -1, -1, -1}, 2)
	require.NoError(t, err)
	assert.Empty(t, found)
}

func TestClusterTermsRefuses(t *testing.T) {
	terms, labels := []string{"oak", "elm"}, []int{0}
	row := func(values ...float64) mat.Matrix { return mat.NewDense(1, len(values), values) }
	failure := func(_ map[int][]string, err error) error { return err }
	for cause, err := range map[string]error{
		"must not be negative":  failure(text.ClusterTerms(t.Context(), row(1, -1), terms, labels, 1)),
		"must be finite":        failure(text.ClusterTerms(t.Context(), row(1, math.NaN()), terms, labels, 1)),
		"number of columns":     failure(text.ClusterTerms(t.Context(), row(1), terms, labels, 1)),
		"number of labels is 0": failure(text.ClusterTerms(t.Context(), row(1, 1), terms, nil, 1)),
		"no terms":              failure(text.ClusterTerms(t.Context(), row(1, 1), nil, labels, 1)),
		"context":               failure(text.ClusterTerms(nil, row(1, 1), terms, labels, 1)), //nolint:staticcheck // nil is the bad input
		"n is 0":                failure(text.ClusterTerms(t.Context(), row(1, 1), terms, labels, 0)),
	} {
		assert.ErrorIs(t, err, data.ErrInvalidInput, cause)
		assert.ErrorContains(t, err, cause)
	}
}

func TestTypicalDocuments(t *testing.T) {
	counts := mat.NewDense(8, 3, []float64{
		0, 0, 0,
		1, 0, 0,
		1, 1, 0,
		1, 1, 0,
		0, 0, 1,
		0, 0, 0,
		0, 0, 5,
		0, 0, 1,
	})
	// A is 12 / 4, so the first cluster weighs (3 ln 2, 2 ln 2.5, ln(1 + 3/7)). Its cosines with rows 2, 1 and 4 are 0.97, 0.74 and 0.13.
	labels := []int{0, 0, 0, 0, 0, 1, 2, -1}
	for n, first := range map[int][]int{1: {2}, 9: {2, 1, 4}} {
		found, err := text.TypicalDocuments(t.Context(), counts, labels, n)
		require.NoError(t, err)
		assert.Equal(t, map[int][]int{0: first, 1: nil, 2: {6}}, found)
	}
	_, errCounts := text.TypicalDocuments(t.Context(), nil, labels, 1)
	_, errLabels := text.TypicalDocuments(t.Context(), counts, labels[1:], 1)
	_, errN := text.TypicalDocuments(t.Context(), counts, labels, 0)
	for _, err := range []error{errCounts, errLabels, errN} {
		assert.ErrorIs(t, err, data.ErrInvalidInput)
	}
}
