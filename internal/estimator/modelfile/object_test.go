package modelfile

import (
	"encoding/json"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAnObjectKeepsItsOrder(t *testing.T) {
	text, err := json.Marshal(&Object{{"z", new(uint64(math.MaxUint64))}, {"a", new("oak")}, {"m", new(*int)}})
	require.NoError(t, err)
	assert.Equal(t, `{"z":18446744073709551615,"a":"oak","m":null}`, string(text))

	text, err = json.Marshal(new(Object))
	require.NoError(t, err)
	assert.Equal(t, "{}", string(text))

	_, err = json.Marshal(&Object{{"tol", new(math.NaN())}})
	assert.ErrorContains(t, err, "NaN")
}

func TestAnObjectReadsOnlyItsOwnKeys(t *testing.T) {
	seed, absent := uint64(0), 7
	object := &Object{{"seed", &seed}, {"absent", &absent}}
	require.NoError(t, json.Unmarshal([]byte(`{"later":[1],"seed":18446744073709551615}`), object))
	assert.Equal(t, uint64(math.MaxUint64), seed)
	assert.Equal(t, 7, absent)

	assert.ErrorContains(t, json.Unmarshal([]byte(`{"seed":-1}`), object), "seed: ")
	assert.Error(t, json.Unmarshal([]byte(`[1]`), object))
}
