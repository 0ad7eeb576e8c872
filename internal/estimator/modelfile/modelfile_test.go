package modelfile

import (
	"bytes"
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type toy struct {
	seed       uint64
	score      float64
	weights    []float64
	rows, cols int
	ids        []int32
	absent     []float32
}

func (m *toy) contents() Contents {
	return Contents{Estimator: "Toy", Params: &m.seed, Attributes: &m.score, Arrays: []Array{
		Bind("weights", &m.weights, &m.rows, &m.cols), Bind("absent", &m.absent), Bind("ids", &m.ids),
	}}
}

var sample = toy{seed: math.MaxUint64, score: 0.1, weights: []float64{5e-324, -math.Pi}, rows: 1, cols: 2, ids: []int32{-1, 7, 0}}

func encoded(t testing.TB) []byte {
	t.Helper()
	b, err := Encode(sample.contents())
	require.NoError(t, err)
	return b
}

func frame(header string, body []byte) []byte {
	return seal(append(startFrame([]byte(header), len(body)), body...))
}

func withArrays(list string, bodyBytes int) []byte {
	return frame(`{"estimator":"Toy","params":1,"attributes":2,"arrays":[`+list+`]}`, make([]byte, bodyBytes))
}

// expectOnly checks that both ways of reading b give one cause and none of the others.
func expectOnly(t *testing.T, b []byte, want error) {
	t.Helper()
	_, _, readErr := Read(bytes.NewReader(b))
	for _, err := range []error{readErr, Decode(b, new(toy).contents())} {
		for _, cause := range []error{ErrForeign, ErrTruncated, ErrDamaged, ErrNewer} {
			require.Equal(t, errors.Is(want, cause), errors.Is(err, cause), "%q: got %v, want %v", b, err, want)
		}
	}
}

func TestRoundTrip(t *testing.T) {
	b, estimator, err := Read(bytes.NewReader(encoded(t)))
	require.NoError(t, err)
	require.Equal(t, "Toy", estimator)
	var got toy
	require.NoError(t, Decode(b, got.contents()))
	clear(b)
	assert.Equal(t, sample, got)
}

func TestEveryCutAndEveryFlippedBit(t *testing.T) {
	whole := encoded(t)
	for i := range whole {
		expectOnly(t, whole[:i], ErrTruncated)
		want := ErrDamaged
		if i < len(magic) {
			want = ErrForeign
		}
		for bit := range 8 {
			b := slices.Clone(whole)
			b[i] ^= 1 << bit
			expectOnly(t, b, want)
		}
	}
	expectOnly(t, append(whole, 0), ErrDamaged)
}

func TestPreambles(t *testing.T) {
	for _, c := range []struct {
		at    int
		value uint32
		want  error
	}{
		{versionAt, 2, ErrNewer}, {versionAt, 0, ErrDamaged}, {headerBytesAt, math.MaxUint32, ErrDamaged},
		{fileBytesAt, 3, ErrDamaged}, {fileBytesAt + 4, 1 << 30, ErrTruncated}, {fileBytesAt + 4, 1 << 31, ErrDamaged},
	} {
		b := encoded(t)
		le.PutUint32(b[c.at:], c.value)
		seal(b[:preambleBytes-checksumBytes])
		expectOnly(t, seal(b[:len(b)-checksumBytes]), c.want)
	}
}

func TestHeadersThatDoNotFit(t *testing.T) {
	const ids = `{"name":"ids","dtype":"int32","shape":[2]}`
	for cause, b := range map[string][]byte{
		"end of JSON":             frame(`{"estimator":`, nil),
		"cannot unmarshal":        frame(`{"estimator":"Toy","params":-1,"attributes":2}`, nil),
		"dimension of 2,":         withArrays(ids, 7),
		"no array":                withArrays(ids, 9),
		"twice":                   withArrays(ids+","+ids, 16),
		"dimension of -1":         withArrays(`{"name":"ids","dtype":"int32","shape":[-1]}`, 8),
		"dimension of 2147483647": withArrays(`{"name":"weights","dtype":"float64","shape":[2147483647,2147483647]}`, 8),
		"unknown type":            withArrays(`{"name":"ids","dtype":"text","shape":[1]}`, 8),
		"must be int32":           withArrays(`{"name":"ids","dtype":"int64","shape":[1]}`, 8),
		"must be float64 in 2":    withArrays(`{"name":"weights","dtype":"float64","shape":[1]}`, 8),
	} {
		err := Decode(b, new(toy).contents())
		assert.ErrorIs(t, err, ErrDamaged, cause)
		assert.ErrorContains(t, err, cause)
	}
	assert.ErrorContains(t, Decode(frame(`{"estimator":"PCA"}`, nil), new(toy).contents()), `"PCA"`, "another estimator")
}

func TestSkipsUnknownArrays(t *testing.T) {
	var got toy
	err := Decode(withArrays(`{"name":"later","dtype":"int64","shape":[1]},{"name":"ids","dtype":"int32","shape":[2]}`, 16), got.contents())
	require.NoError(t, err)
	assert.Len(t, got.ids, 2)
}

func TestRefusesToWriteWhatCannotBeRead(t *testing.T) {
	for _, m := range []toy{{score: math.NaN()}, {weights: make([]float64, 3), rows: 1, cols: 2}} {
		_, err := Encode(m.contents())
		assert.Error(t, err, "encoded %+v", m)
	}
}

// The fuzzer's bytes are given right checksums, or it would get no further than those.
func FuzzDecode(f *testing.F) {
	text, body, _ := openFrame(encoded(f))
	f.Add(string(text), body)
	f.Fuzz(func(t *testing.T, text string, body []byte) {
		var m toy
		if Decode(frame(text, body), m.contents()) == nil {
			assert.Len(t, m.weights, m.rows*m.cols)
			assert.LessOrEqual(t, 8*len(m.weights)+4*len(m.ids), len(body))
		}
	})
}
