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
	contents.Names = new(Names)
	same, err := Encode(contents)
	require.NoError(t, err)
	assert.Equal(t, plain, same)
	assert.NotContains(t, string(plain), "names")
	want := Names{Columns: []string{"a", "é"}, Classes: []string{"oak"}}
	contents.Names = &want
	named, err := Encode(contents)
	require.NoError(t, err)
	values, seed, contents.Names = nil, 0, new(Names)
	require.NoError(t, Decode(named, contents))
	assert.Equal(t, want, *contents.Names)
	assert.Equal(t, uint64(1<<64-1), seed)
	assert.Equal(t, []float64{1, 2}, values)
	const header = `{"estimator": "E", "params": 1, "attributes": {}, "names": `
	require.NoError(t, Decode(frame(header+`{}}`, nil), contents))
	err = Decode(frame(header+`3}`, nil), contents)
	assert.ErrorIs(t, err, ErrDamaged, "names that are a number")
}
