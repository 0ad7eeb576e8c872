package dataio_test

import (
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/dataio"
)

func stringsOf(t *testing.T, table *dataio.Table, name string) []string {
	t.Helper()
	texts, err := table.Strings(name)
	require.NoError(t, err)
	return texts
}

func TestStringsAreTheCellsAsTyped(t *testing.T) {
	table := parseTable(t, t.TempDir(), []byte("id,note\n007,NA\n1.50,\" a, b\"\n,NA\n"))
	assert.Equal(t, []string{"007", "1.50", ""}, stringsOf(t, table, "id"))
	assert.Equal(t, []string{"NA", " a, b", "NA"}, stringsOf(t, table, "note"))
	assert.Equal(t, []string{"Rome", "Oslo", "", "Lima"}, stringsOf(t, readTable(t, "testdata/columnar/parts"), "city"))
	_, err := table.Strings("nite")
	assert.ErrorContains(t, err, "no such column")
}

func TestEachLineIsADocument(t *testing.T) {
	dir, want := t.TempDir(), []string{`an "oak, 1`, "", " NA ", "café"}
	for _, content := range [][]byte{
		[]byte("an \"oak, 1\n\n NA \ncafé"),
		[]byte("\xef\xbb\xbfan \"oak, 1\r\n\r\n NA \r\ncafé\r\n"),
		[]byte("an \"oak, 1\r\r NA \rcaf\xe9\r"),
		zipped(t, []byte("an \"oak, 1\n\n NA \ncafé\n")),
	} {
		table, err := readContent(t, dir, content, options{Lines: true})
		require.NoError(t, err)
		assert.Equal(t, want, stringsOf(t, table, "text"), "%q", content)
		corpus, err := table.MatrixWithSchema()
		require.NoError(t, err)
		assert.Equal(t, data.Text, corpus.Schema()[0].Kind)
	}
	_, err := readContent(t, dir, []byte("oak\n"), options{Lines: true, SkipLines: 2})
	assert.ErrorIs(t, err, data.ErrEmpty)
	_, err = readContent(t, dir, []byte("oak\n"), options{Lines: true, Header: new(true)})
	assert.ErrorContains(t, err, "has no delimiter")
	for _, path := range []string{"testdata/columnar/parts", "testdata/columnar/parts/part-2.parquet"} {
		_, err = dataio.Read(t.Context(), path, options{Lines: true})
		assert.ErrorContains(t, err, "cannot be read as lines")
	}
}

func TestAFolderOfTextFilesIsACorpus(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, fstest.MapFS{
		"10.txt": {Data: []byte("caf\xe9")}, "9.TXT": {Data: []byte("a,b\n1,2\n")}, "empty.txt": {}, ".DS_Store": {Data: []byte{0}},
		"sub/notes.md": {Data: []byte("\xff\xfeo\x00a\x00k\x00")},
	}))
	table := readTable(t, dir)
	assert.Equal(t, []string{"text"}, table.Names())
	assert.Equal(t, []string{"9.TXT", "10.txt", "empty.txt", "sub/notes.md"}, stringsOf(t, table, "path"))
	assert.Equal(t, []string{"a,b\n1,2\n", "café", "", "oak"}, stringsOf(t, table, "text"))

	table, err := dataio.Read(t.Context(), filepath.Join(dir, "sub"), options{Encoding: "utf-16le"})
	require.NoError(t, err)
	assert.Equal(t, []string{"oak"}, stringsOf(t, table, "text"))

	require.NoError(t, os.WriteFile(filepath.Join(dir, "binary.txt"), []byte("some \x00 bytes"), 0o600))
	_, err = dataio.Read(t.Context(), dir, options{})
	assert.ErrorContains(t, err, "binary.txt: it is not text")
	assert.ErrorContains(t, err, "NUL byte in line 1")
}

const jsonLines = `{"id": 9007199254740993, "msg": "a, \"b\"\n\u00e9", "v": [1, 2.5], "ok": true, "at": "1970-01-02", "tags": ["x"], "mixed": 1}

{"msg": "first", "v": [ 3, null ], "id": 2, "ok": null, "msg": "NA", "x": -1.5e1, "mixed": "a", "big": 18446744073709551615}
{"v": null, "ok": false, "tags": {"a": 1}}
`

func TestJSONLines(t *testing.T) {
	for _, content := range [][]byte{[]byte(jsonLines), zipped(t, []byte("\xef\xbb\xbf\r\n"+jsonLines))} {
		table := parseTable(t, t.TempDir(), content)
		assert.Equal(t, []string{"at", "big", "id", "mixed", "msg", "ok", "tags", "v", "x"}, table.Names())
		assert.Equal(t, []string{"a, \"b\"\né", "NA", ""}, stringsOf(t, table, "msg"))
		assert.Equal(t, []string{"9007199254740993", "2", ""}, stringsOf(t, table, "id"))
		for name, want := range map[string]string{
			"v": "number [1 2.5 3 NaN NaN NaN]", "ok": "boolean [1 NaN 0]", "at": "time [86400 NaN NaN]", "x": "number [NaN -15 NaN]",
		} {
			assert.Equal(t, want, asFeature(t, table, name))
		}
		for name, want := range map[string]string{"tags": `["x"]|∅|{"a": 1}`, "mixed": "1|a|∅", "big": "∅|18446744073709551615|∅"} {
			assert.Equal(t, want, exactCells(t, table, name))
		}
	}
}

func TestJSONLinesNamesAFaultyLine(t *testing.T) {
	dir := t.TempDir()
	for _, line := range []string{`{"v": [1`, `[1]`, `{"v": [1]} {"v": [2]}`, `{"v": NaN}`, `panic: oops`, `null`} {
		_, err := readContent(t, dir, []byte("{\"v\": [1]}\n\n"+line+"\n"), options{})
		assert.ErrorContains(t, err, "line 3 is not one JSON object", line)
	}
	assert.Contains(t, show(readContent(t, dir, []byte("{\"v\": [1]}\n\n{\"v\": [1, 2]}\n"), options{})), "line 3")
	_, err := readContent(t, dir, []byte("{}\n"), options{})
	assert.ErrorIs(t, err, data.ErrEmpty)
}

func TestJSONIsNeverReadAsCSV(t *testing.T) {
	dir := t.TempDir()
	for _, content := range []string{"[\n {\"a\": 1},\n {\"a\": 2}\n]\n", `[{"a":1},{"a":2}]`, "{\n \"a\": 1\n}\n", "{\"a\":NaN}\n{\"a\":2}\n"} {
		_, err := readContent(t, dir, []byte(content), options{})
		assert.ErrorContains(t, err, "line 1 is not one JSON object", content)
	}
	for content, skip := range map[string]int{"{\"a\":1}\r{\"a\":2}\r": 0, "started\r\n\r\n{\"a\":1}\n{\"a\":2}\n": 2} {
		table, err := readContent(t, dir, []byte(content), options{SkipLines: skip})
		require.NoError(t, err)
		assert.Equal(t, []string{"1", "2"}, stringsOf(t, table, "a"))
	}
	assert.Equal(t, "1 x 2 table [{a}, b]", parseTable(t, dir, []byte("{a},b\n1,2\n")).String())
}

func TestAFolderOfTextFilesLosesNoDocument(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, fstest.MapFS{"_SUCCESS": {}, "_posts/b.md": {Data: []byte("b")}}))
	assert.Equal(t, []string{"b"}, stringsOf(t, readTable(t, dir), "text"))
	require.NoError(t, os.CopyFS(dir, fstest.MapFS{"_index.md": {Data: []byte("a")}, "c.txt": {Data: []byte("c")}, "d.txt": {Data: []byte("d")}}))
	assert.Equal(t, []string{"a", "b", "c", "d"}, stringsOf(t, readTable(t, dir), "text"))

	require.NoError(t, os.CopyFS(dir, fstest.MapFS{"logo.png": {Data: []byte("x")}}))
	_, err := dataio.Read(t.Context(), dir, options{})
	assert.ErrorContains(t, err, "logo.png: it does not end in .txt or .md")
}
