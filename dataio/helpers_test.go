package dataio_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/dataio"
)

type options = dataio.ReadOptions

// The helpers take a rapid.TB, which testing.T, testing.F and rapid.T all satisfy.

// readContent reuses one file in dir.
func readContent(t rapid.TB, dir string, content []byte, o options) (*dataio.Table, error) {
	t.Helper()
	path := filepath.Join(dir, "x.dat")
	require.NoError(t, os.WriteFile(path, content, 0o600))
	return dataio.Read(context.Background(), path, o)
}

// parseTable is readContent for content that must be accepted with the default options.
func parseTable(t rapid.TB, dir string, content []byte) *dataio.Table {
	t.Helper()
	table, err := readContent(t, dir, content, options{})
	require.NoError(t, err, "%.1000q", content)
	return table
}

func readTable(t rapid.TB, path string) *dataio.Table {
	t.Helper()
	table, err := dataio.Read(context.Background(), path, options{})
	require.NoError(t, err)
	return table
}

func newTable(t rapid.TB, columns ...dataio.Column) *dataio.Table {
	t.Helper()
	table, err := dataio.NewTable(columns...)
	require.NoError(t, err)
	return table
}

func matrixOf(t rapid.TB, table *dataio.Table) *data.Matrix {
	t.Helper()
	m, err := table.Matrix()
	require.NoError(t, err)
	return m
}

func fileBytes(t rapid.TB, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return content
}

// testFiles returns the files under testdata that match a pattern, of which there must be some.
func testFiles(t rapid.TB, patterns ...string) (all []string) {
	t.Helper()
	for _, pattern := range patterns {
		paths, err := filepath.Glob("testdata/" + pattern)
		require.NoError(t, err)
		require.NotEmpty(t, paths, "no file matches %s", pattern)
		all = append(all, paths...)
	}
	return all
}

func zipped(t rapid.TB, content []byte) []byte {
	t.Helper()
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, err := w.Write(content)
	require.NoError(t, errors.Join(err, w.Close()))
	return out.Bytes()
}

// show prints the names and the matrix, or the error.
func show(table *dataio.Table, err error) string {
	var m *data.Matrix
	var values []float64
	if err == nil {
		m, err = table.Matrix()
	}
	if err == nil {
		values, err = data.ToSlice[float64](context.Background(), m)
	}
	if err != nil {
		return err.Error()
	}
	return fmt.Sprint(table.Names(), values)
}
