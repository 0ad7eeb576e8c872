package dataio_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/dataio"
)

// sample is what testdata/generate.py saves.
var sample = mat.NewDense(2, 3, []float64{0, 1, 2, 3, 100, 127})

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func withHeader(text string, body []byte) []byte {
	return slices.Concat(binary.LittleEndian.AppendUint16([]byte("\x93NUMPY\x01\x00"), uint16(len(text))), []byte(text), body)
}

func npy(descr, fortran, shape string, body []byte) []byte {
	return withHeader(fmt.Sprintf("{'descr': '%s', 'fortran_order': %s, 'shape': %s, }\n", descr, fortran, shape), body)
}

func read(t *testing.T, content []byte) (*data.Matrix, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "x.npy")
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return dataio.ReadNPY(path)
}

func TestReadsWhatNumPyWrote(t *testing.T) {
	for _, name := range []string{"float32", "float64", "float16_big_fortran", "int32_version2", "uint8_version3"} {
		got := must(dataio.ReadNPY("testdata/" + name + ".npy"))
		if !mat.Equal(got, sample) || got.IsFloat32() != (name == "float32") {
			t.Errorf("%s: got %v, float32 %v", name, mat.Formatted(got), got.IsFloat32())
		}
	}
}

func TestWritesWhatNumPyWrites(t *testing.T) {
	strided := mat.NewDense(2, 4, []float64{0, 1, 2, -1, 3, 100, 127, -1}).Slice(0, 2, 0, 3)
	single := must(data.FromSlice(2, 3, []float32{0, 1, 2, 3, 100, 127}))
	for name, write := range map[string]func(path string) error{
		"float64.npy": func(path string) error { return dataio.WriteNPY(path, strided) },
		"float32.npy": func(path string) error { return dataio.WriteNPY(path, single) },
		"labels.npy":  func(path string) error { return dataio.WriteNPYLabels(path, []int{2, -1, 0}) },
	} {
		path := filepath.Join(t.TempDir(), name)
		if err := write(path); err != nil {
			t.Fatal(err)
		}
		if got, want := must(os.ReadFile(path)), must(os.ReadFile("testdata/"+name)); !bytes.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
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
			got := must(read(t, npy(mark+c.code, "False", fmt.Sprintf("(%d,)", len(c.want)), must(binary.Append(nil, order, c.stored)))))
			if !mat.Equal(got, mat.NewDense(len(c.want), 1, c.want)) || got.IsFloat32() != (c.code == "f4") {
				t.Errorf("%s%s: got %v, want %v", mark, c.code, mat.Formatted(got.T()), c.want)
			}
		}
	}
	if got := must(read(t, npy("<f2", "False", "(1,)", []byte{0, 0x7e}))).At(0, 0); !math.IsNaN(got) {
		t.Errorf("a float16 NaN became %v", got)
	}
}

func TestArraysOfSeveralChunks(t *testing.T) {
	const rows, cols = 1001, 137
	stored, values := make([]int32, rows*cols), make([]float64, rows*cols)
	for i := range stored {
		stored[i], values[i] = int32(i), float64(i)
	}
	for fortran, want := range map[string]mat.Matrix{"False": mat.NewDense(rows, cols, values), "True": mat.NewDense(cols, rows, values).T()} {
		for descr, body := range map[string]any{">i4": stored, ">f8": values} {
			if got := must(read(t, npy(descr, fortran, "(1001, 137)", must(binary.Append(nil, binary.BigEndian, body))))); !mat.Equal(got, want) {
				t.Errorf("%s with fortran_order %s is misread", descr, fortran)
			}
		}
		path := filepath.Join(t.TempDir(), "x.npy")
		if err := dataio.WriteNPY(path, want); err != nil || !mat.Equal(must(dataio.ReadNPY(path)), want) {
			t.Errorf("the matrix did not come back; error %v", err)
		}
	}
}

func TestReadsOtherWritersHeaders(t *testing.T) {
	got := must(read(t, withHeader(`{"shape":(1L,2L),"fortran_order":False,"descr":"|u1"}`, []byte{4, 5})))
	if !mat.Equal(got, mat.NewDense(1, 2, []float64{4, 5})) {
		t.Errorf("got %v", mat.Formatted(got))
	}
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
		if used := allocated(func() { _, err = read(t, content) }); used > 1<<20 {
			t.Errorf("%s: allocated %d bytes", cause, used)
		}
		if err == nil || !strings.Contains(err.Error(), cause) || !strings.Contains(err.Error(), "x.npy") {
			t.Errorf("got %v, want the file's name and %q", err, cause)
		}
	}
	whole := must(os.ReadFile("testdata/int32_version2.npy"))
	for length := 1; length < len(whole); length++ {
		if _, err := read(t, whole[:length]); err == nil || !strings.Contains(err.Error(), "truncated") {
			t.Errorf("the first %d bytes: got %v", length, err)
		}
	}
	if _, err := dataio.ReadNPY("testdata/absent.npy"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file: got %v", err)
	}
	if err := dataio.WriteNPY(filepath.Join(t.TempDir(), "x.npy"), nil); !errors.Is(err, data.ErrEmpty) {
		t.Errorf("writing nil: got %v", err)
	}
}

func allocated(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestReadsFloatsWithNoSecondCopy(t *testing.T) {
	const size = 4 << 20
	content := npy("<f4", "False", "(1024, 1024)", make([]byte, size))
	if used := allocated(func() { must(read(t, content)) }); used > size+size/10 {
		t.Errorf("allocated %d bytes to read %d", used, size)
	}
}

func TestReadsAPipe(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs /dev/fd")
	}
	throughPipe := func(content []byte) (*data.Matrix, error) {
		r, w, err := os.Pipe()
		if err != nil {
			t.Fatal(err)
		}
		defer r.Close()
		must(w.Write(content))
		w.Close()
		return dataio.ReadNPY(fmt.Sprintf("/dev/fd/%d", r.Fd()))
	}
	if got := must(throughPipe(must(os.ReadFile("testdata/float64.npy")))); !mat.Equal(got, sample) {
		t.Errorf("got %v", mat.Formatted(got))
	}
	if _, err := throughPipe(npy("<f8", "False", "(1000000000, 1000000)", nil)); err == nil || !strings.Contains(err.Error(), "truncated") {
		t.Errorf("a false header: got %v", err)
	}
}

func FuzzReadNPY(f *testing.F) {
	for _, path := range must(filepath.Glob("testdata/*.npy")) {
		f.Add(must(os.ReadFile(path)))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		m, err := read(t, content)
		if rows, cols := m.Dims(); (err == nil) != (m != nil) || rows*cols > len(content) {
			t.Errorf("%d bytes gave %d x %d elements and error %v", len(content), rows, cols, err)
		}
	})
}
