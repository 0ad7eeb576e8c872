package dataio_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/dataio"
	"github.com/gpuaccel/gpuaccel/internal/testing/expect"
)

// sample is what testdata/generate.py saves.
var sample = mat.NewDense(2, 3, []float64{0, 1, 2, 3, 100, 127})

func withHeader(text string, body []byte) []byte {
	return slices.Concat(binary.LittleEndian.AppendUint16([]byte("\x93NUMPY\x01\x00"), uint16(len(text))), []byte(text), body)
}

func npy(descr, fortran, shape string, body []byte) []byte {
	return withHeader(fmt.Sprintf("{'descr': '%s', 'fortran_order': %s, 'shape': %s, }\n", descr, fortran, shape), body)
}

func read(t *testing.T, content []byte) (*data.Matrix, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "x.npy")
	require.NoError(t, os.WriteFile(path, content, 0o600))
	return dataio.ReadNPY(path)
}

// readArray reads a file whose body is the stored elements, in a byte order.
func readArray(t *testing.T, descr, fortran, shape string, order binary.ByteOrder, stored any) *data.Matrix {
	t.Helper()
	body, err := binary.Append(nil, order, stored)
	require.NoError(t, err)
	m, err := read(t, npy(descr, fortran, shape, body))
	require.NoError(t, err, "%s with fortran_order %s", descr, fortran)
	return m
}

func TestReadsWhatNumPyWrote(t *testing.T) {
	for _, name := range []string{"float32", "float64", "float16_big_fortran", "int32_version2", "uint8_version3"} {
		got, err := dataio.ReadNPY("testdata/" + name + ".npy")
		require.NoError(t, err)
		assert.True(t, mat.Equal(got, sample), "%s: got %v", name, mat.Formatted(got))
		assert.Equal(t, name == "float32", got.IsFloat32(), name)
	}
}

func TestWritesWhatNumPyWrites(t *testing.T) {
	strided := mat.NewDense(2, 4, []float64{0, 1, 2, -1, 3, 100, 127, -1}).Slice(0, 2, 0, 3)
	x32, err := data.FromSlice(2, 3, []float32{0, 1, 2, 3, 100, 127})
	require.NoError(t, err)
	for name, write := range map[string]func(path string) error{
		"float64.npy": func(path string) error { return dataio.WriteNPY(path, strided) },
		"float32.npy": func(path string) error { return dataio.WriteNPY(path, x32) },
		"labels.npy":  func(path string) error { return dataio.WriteNPYLabels(path, []int{2, -1, 0}) },
	} {
		path := filepath.Join(t.TempDir(), name)
		require.NoError(t, write(path))
		assert.Equal(t, fileBytes(t, "testdata/"+name), fileBytes(t, path), name)
	}
}

func TestReadsEveryDtype(t *testing.T) {
	for _, c := range []struct {
		code   string
		stored any
		want   []float64
	}{
		{"b1", []uint8{0, 1, 255}, []float64{0, 1, 1}},
		{"i1", []int8{-128, 127}, []float64{-128, 127}},
		{"i2", []int16{-32768, 258}, []float64{-32768, 258}},
		{"i4", []int32{-1 << 31, 258}, []float64{-1 << 31, 258}},
		{"i8", []int64{-1 << 63, 258}, []float64{-1 << 63, 258}},
		{"u1", []uint8{255, 1}, []float64{255, 1}},
		{"u2", []uint16{65535, 258}, []float64{65535, 258}},
		{"u4", []uint32{1 << 31, 258}, []float64{1 << 31, 258}},
		{"u8", []uint64{1 << 63, 258}, []float64{1 << 63, 258}},
		{"f2", []uint16{1, 0x3c00, 0xc100, 0x7bff, 0xfc00}, []float64{0x1p-24, 1, -2.5, 65504, math.Inf(-1)}},
		{"f4", []float32{0.1, -3}, []float64{float64(float32(0.1)), -3}},
		{"f8", []float64{0.1, 5e-324}, []float64{0.1, 5e-324}},
	} {
		for mark, order := range map[string]binary.ByteOrder{"<": binary.LittleEndian, ">": binary.BigEndian, "=": binary.NativeEndian} {
			got := readArray(t, mark+c.code, "False", fmt.Sprintf("(%d,)", len(c.want)), order, c.stored)
			assert.True(t, mat.Equal(got, mat.NewDense(len(c.want), 1, c.want)), "%s%s: got %v, want %v", mark, c.code, mat.Formatted(got.T()), c.want)
			assert.Equal(t, c.code == "f4", got.IsFloat32(), mark+c.code)
		}
	}
	got := readArray(t, "<f2", "False", "(1,)", binary.LittleEndian, []uint16{0x7e00}).At(0, 0)
	assert.True(t, math.IsNaN(got), "a float16 NaN became %v", got)
}

func TestArraysOfSeveralChunks(t *testing.T) {
	checkSeveralChunks(t, 1001, 137)
	checkSeveralChunks(t, 16001, 67)
}

func checkSeveralChunks(t *testing.T, rows, cols int) {
	stored, values := make([]int32, rows*cols), make([]float64, rows*cols)
	for i := range stored {
		stored[i], values[i] = int32(i), float64(i)
	}
	for fortran, want := range map[string]mat.Matrix{"False": mat.NewDense(rows, cols, values), "True": mat.NewDense(cols, rows, values).T()} {
		for descr, body := range map[string]any{">i4": stored, ">f8": values} {
			got := readArray(t, descr, fortran, fmt.Sprintf("(%d, %d)", rows, cols), binary.BigEndian, body)
			assert.True(t, mat.Equal(got, want), "%s with fortran_order %s is misread", descr, fortran)
		}
		path := filepath.Join(t.TempDir(), "x.npy")
		require.NoError(t, dataio.WriteNPY(path, want))
		got, err := dataio.ReadNPY(path)
		require.NoError(t, err)
		assert.True(t, mat.Equal(got, want), "a %T did not come back", want)
	}
}

func TestReadsOtherWritersHeaders(t *testing.T) {
	got, err := read(t, withHeader(`{"shape":(1L,2L),"fortran_order":False,"descr":"|u1"}`, []byte{4, 5}))
	require.NoError(t, err)
	assert.True(t, mat.Equal(got, mat.NewDense(1, 2, []float64{4, 5})), "got %v", mat.Formatted(got))
}

func TestRefusesBadFiles(t *testing.T) {
	for cause, content := range map[string][]byte{
		"file is empty":       nil,
		"not a .npy file":     []byte("a,b\n1,2\n"),
		".npz":                []byte("PK\x03\x04 and so on"),
		"version 4.0":         []byte("\x93NUMPY\x04\x00"),
		"4294967295 bytes":    []byte("\x93NUMPY\x02\x00\xff\xff\xff\xff"),
		"header is damaged":   withHeader("{'descr': '<f8'}", nil),
		"structured":          withHeader("{'descr': [('a', '<f8')], 'fortran_order': False, 'shape': (1,)}", nil),
		`"<c16"`:              npy("<c16", "False", "(1,)", nil),
		`"|O"`:                npy("|O", "False", "(1,)", nil),
		"shape is ()":         npy("<f8", "False", "()", nil),
		"reshape":             npy("<f8", "False", "(1, 2, 3)", nil),
		"shape is (-1, 2)":    npy("<f8", "False", "(-1, 2)", nil),
		"from 1 to":           npy("<f8", "False", "(4294967296, 4294967296)", nil),
		"memory can address":  npy("<f8", "False", "(2147483647, 2147483647)", nil),
		"0 rows":              npy("<f8", "False", "(0, 3)", nil),
		"claims 100000 x 999": npy("<f8", "False", "(100000, 999)", make([]byte, 8)),
		"more follows":        npy("<f8", "False", "(1,)", make([]byte, 16)),
	} {
		var err error
		used := expect.Allocated(func() { _, err = read(t, content) })
		assert.LessOrEqual(t, used, uint64(1<<20), "bytes allocated, for %s", cause)
		assert.ErrorContains(t, err, cause, cause)
		assert.ErrorContains(t, err, "x.npy", cause)
	}
	whole := fileBytes(t, "testdata/int32_version2.npy")
	for length := 1; length < len(whole); length++ {
		_, err := read(t, whole[:length])
		assert.ErrorContains(t, err, "truncated", "the first %d bytes", length)
	}
	_, err := dataio.ReadNPY("testdata/absent.npy")
	assert.ErrorIs(t, err, fs.ErrNotExist)
	assert.ErrorIs(t, dataio.WriteNPY(filepath.Join(t.TempDir(), "x.npy"), nil), data.ErrEmpty)
}

func TestReadsFloatsWithNoSecondCopy(t *testing.T) {
	const size = 4 << 20
	content := npy("<f4", "False", "(1024, 1024)", make([]byte, size))
	var err error
	used := expect.Allocated(func() { _, err = read(t, content) })
	require.NoError(t, err)
	assert.LessOrEqual(t, used, uint64(size+size/10), "bytes allocated")
}

func TestReadsAPipe(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs /dev/fd")
	}
	throughPipe := func(content []byte) (*data.Matrix, error) {
		r, w, err := os.Pipe()
		require.NoError(t, err)
		defer r.Close()
		_, err = w.Write(content)
		require.NoError(t, errors.Join(err, w.Close()))
		return dataio.ReadNPY(fmt.Sprintf("/dev/fd/%d", r.Fd()))
	}
	got, err := throughPipe(fileBytes(t, "testdata/float64.npy"))
	require.NoError(t, err)
	assert.True(t, mat.Equal(got, sample), "got %v", mat.Formatted(got))
	_, err = throughPipe(npy("<f8", "False", "(1000000000, 1000000)", nil))
	assert.ErrorContains(t, err, "truncated", "a header that claims too much")
}

func FuzzReadNPY(f *testing.F) {
	for _, path := range testFiles(f, "*.npy") {
		f.Add(fileBytes(f, path))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		m, err := read(t, content)
		assert.Equal(t, err == nil, m != nil, "there must be a matrix or an error; the error is %v", err)
		rows, cols := m.Dims()
		assert.LessOrEqual(t, rows*cols, len(content), "more elements than bytes")
	})
}
