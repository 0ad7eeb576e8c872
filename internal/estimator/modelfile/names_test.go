package modelfile

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestNamesLeaveTheModelAsItWas(t *testing.T) {
	values, seed := []float64{1, 2}, uint64(1<<64-1)
	contents := Contents{Estimator: "E", Params: &seed, Attributes: new(struct{}), Arrays: []Array{Bind("v", &values)}}
	plain, err := Encode(contents)
	require.NoError(t, err)
	same, err := WithNames(plain, Names{})
	require.NoError(t, err)
	assert.Equal(t, plain, same)
	assert.NotContains(t, string(plain), "names")
	want := Names{Columns: []string{"a", "é"}, Classes: []string{"oak"}}
	named, err := WithNames(plain, want)
	require.NoError(t, err)
	got, err := NamesOf(named)
	require.NoError(t, err)
	assert.Equal(t, want, got)
	values, seed = nil, 0
	require.NoError(t, Decode(named, contents))
	assert.Equal(t, uint64(1<<64-1), seed)
	assert.Equal(t, []float64{1, 2}, values)
	_, err = NamesOf(seal(startFrame([]byte(`{"names": 3}`), 0)))
	assert.ErrorIs(t, err, ErrDamaged, "names that are a number")
}
