package dataio_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/dataio"
)

// folderWith returns a copy of a folder in testdata/columnar, with more files.
func folderWith(t *testing.T, folder string, files map[string]string) string {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/columnar/"+folder)))
	for name, content := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	return dir
}

func TestPartsAreOneTable(t *testing.T) {
	table := readTable(t, folderWith(t, "parts", map[string]string{
		"_SUCCESS": "", "_metadata": "x", ".part-2.parquet.crc": "x", "part-2.crc": "x", "_temporary/0/part-1": "x", "part-0.parquet": "",
	}))
	assert.Equal(t, []string{"n", "city", "at", "extra"}, table.Names())
	assert.Equal(t, "1|9007199254740993|0.5|∅", exactCells(t, table, "n"))
	assert.Equal(t, "number [1 9.007199254740992e+15 0.5 NaN]", asFeature(t, table, "n"))
	assert.Equal(t, `category ["Lima" "Oslo" "Rome"] [2 1 NaN 0]`, asFeature(t, table, "city"))
	assert.Equal(t, "time [1 2 1e-09 NaN]", asFeature(t, table, "at"))
	assert.Contains(t, asFeature(t, table, "extra"), "part-2.parquet does not have it")
	assert.Contains(t, show(table.Select("n")), `row 3, column "n": a value is null`)
}

func TestPartitionsAreColumns(t *testing.T) {
	table := readTable(t, "testdata/columnar/hive")
	assert.Equal(t, []string{"x", "year", "shop"}, table.Names())
	assert.Equal(t, "number [2.5 1.5 3.5]", asFeature(t, table, "x"))
	assert.Equal(t, "number [9 10 NaN]", asFeature(t, table, "year"))
	assert.Equal(t, "007|a b|007", exactCells(t, table, "shop"))

	table, err := readOnly(t, "testdata/columnar/hive", options{}, "year")
	require.NoError(t, err)
	assert.Equal(t, "9|10|∅", exactCells(t, table, "year"))
	assert.Contains(t, exactCells(t, table, "x"), "not among the columns to read")

	part := string(fileBytes(t, "testdata/columnar/parts/part-10.parquet"))
	table = readTable(t, folderWith(t, "parts", map[string]string{"day=2024-01-01/p": part}))
	assert.Contains(t, asFeature(t, table, "day"), "part-2.parquet does not have it")
	table = readTable(t, filepath.Join(folderWith(t, "parts", map[string]string{
		"a/day=1970-01-02/ok=True/n=9/p": part, "a/day=1969-12-31/ok=false/n=9/p": part,
	}), "a"))
	assert.Equal(t, "time [-86400 86400]", asFeature(t, table, "day"))
	assert.Equal(t, "boolean [0 1]", asFeature(t, table, "ok"))
	assert.Equal(t, "number [0.5 0.5]", asFeature(t, table, "n"), "the files' own column")
}

func TestFoldersThatAreNotATable(t *testing.T) {
	part := fileBytes(t, "testdata/columnar/parts/part-2.parquet")
	for want, files := range map[string]map[string]string{
		"notes.txt: it is not Parquet":          {"notes.txt": "a,b\n1,2\n"},
		"part-3.parquet: the file is truncated": {"part-3.parquet": string(part[:len(part)/2])},
		"Delta Lake":                            {"_delta_log/0.json": "{}"},
	} {
		_, err := dataio.Read(t.Context(), folderWith(t, "parts", files), options{})
		assert.ErrorContains(t, err, want)
	}
	_, err := dataio.Read(t.Context(), t.TempDir(), options{})
	assert.ErrorIs(t, err, data.ErrEmpty)
	_, err = dataio.Read(t.Context(), "testdata/columnar/parts", options{MaxBytes: 2000})
	assert.ErrorContains(t, err, "max-bytes")

	dir := folderWith(t, "parts", nil)
	require.NoError(t, dataio.Write(t.Context(), filepath.Join(dir, "part-3.parquet"),
		newTable(t, dataio.LabelColumn("n", dataio.Labels{Values: []int{0}, Names: []string{"three"}}))))
	table := readTable(t, dir)
	assert.Contains(t, asFeature(t, table, "n"), `row 2, column "n": the column changes its type`)
	assert.Equal(t, "1|9007199254740993|three|0.5|∅", exactCells(t, table, "n"))
}
