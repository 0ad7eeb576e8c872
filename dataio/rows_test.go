package dataio_test

import (
	"fmt"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/dataio"
	"github.com/gpuaccel/gpuaccel/internal/testing/expect"
)

func TestAMissingTargetIsNotAClass(t *testing.T) {
	text := lines("cat", "dog", "NA", "cat", "", "oops")
	table := parseTable(t, t.TempDir(), []byte(text))
	_, err := table.Labels("x")
	for _, part := range []string{`line 4, column "x": "NA" marks a missing value`, "DropMissing", "set the missing option"} {
		require.ErrorContains(t, err, part)
	}
	kept, err := table.DropMissing("x")
	require.NoError(t, err)
	assert.Equal(t, "{[0 1 0 2] [cat dog oops]} <nil>", fmt.Sprint(kept.Labels("x")))
	assert.Equal(t, "[0.5 1.5 3.5 5.5] <nil>", fmt.Sprint(kept.Floats("n")))

	table, err = withCells(t, text, cells{Missing: []string{"oops"}})
	require.NoError(t, err)
	_, err = table.Labels("x")
	require.ErrorContains(t, err, `line 6, column "x": the cell is empty`)
	kept, err = table.DropMissing()
	require.NoError(t, err)
	assert.Equal(t, "{[1 2 0 1] [NA cat dog]} <nil>", fmt.Sprint(kept.Labels("x")))

	_, err = parseTable(t, t.TempDir(), []byte(lines("NA", ""))).DropMissing("x")
	assert.ErrorIs(t, err, data.ErrEmpty)
}

func TestNoneIsAClassUnlessItIsChosenAsAMarker(t *testing.T) {
	text := lines("None", "Mild", "None", "Severe")
	assert.Equal(t, "{[1 0 1 2] [Mild None Severe]} <nil>", fmt.Sprint(parseTable(t, t.TempDir(), []byte(text)).Labels("x")))
	table, err := withCells(t, text, cells{Missing: []string{"None"}})
	require.NoError(t, err)
	_, err = table.Labels("x")
	assert.ErrorContains(t, err, "marks a missing value")
	_, err = parseTable(t, t.TempDir(), []byte(lines("1", "None", "2"))).Labels("x")
	assert.ErrorContains(t, err, "marks a missing value")
}

func TestLinesOfEmptyCellsAreSkippedWithAWarning(t *testing.T) {
	var log strings.Builder
	accel.SetLogger(slog.New(slog.NewTextHandler(&log, nil)))
	defer accel.SetLogger(nil)
	for text, want := range map[string]string{"a,b\n1.5,2\n,\n,\n9.5,9\n": "[a b] [1.5 2 9.5 9]", "a\n1.5\n\n\n9.5\n": "[a] [1.5 9.5]"} {
		log.Reset()
		assert.Equal(t, want, show(readContent(t, t.TempDir(), []byte(text), options{})))
		assert.Contains(t, log.String(), "count=2 first_line=3")
	}
}

func TestFloatsNeedANumberInEveryRow(t *testing.T) {
	for want, x := range map[string][]string{
		"[1200 -3] <nil>": {"$1,200", "($3)"},
		`line 3, column "x": "?" marks a missing value`:    {"1", "?"},
		`line 3, column "x": "-999" marks a missing value`: {"1", "-999"},
		`line 4, column "x": "oops" is not a number`:       {"1", "NA", "oops", "2"},
		`line 2, column "x": "a" is not a number`:          {"a", "NA", "b"},
	} {
		table, err := withCells(t, lines(x...), cells{Missing: []string{"-999"}})
		require.NoError(t, err)
		assert.Contains(t, fmt.Sprint(table.Floats("x")), want)
	}
}

func TestDroppedRowsLeaveNoTrace(t *testing.T) {
	table := parseTable(t, t.TempDir(), []byte("a;b;c;y\n1.234,5;oops;gone;NA\n2.000;1;k;1\n3;2;k;2\n4;bad;k;3\n"))
	kept, err := table.DropMissing("y")
	require.NoError(t, err)
	assert.Contains(t, describe(kept.MatrixWithSchema()), `line 5, column "b": "bad" is not a number`)
	assert.Equal(t, "[a y] [2000 1 3 2 4 3]", show(kept.Select("a", "y")), "a dropped row showed the decimal mark")
	kept, err = kept.Select("c")
	require.NoError(t, err)
	m, err := kept.MatrixWithSchema()
	require.NoError(t, err)
	assert.Equal(t, []string{"k"}, m.Schema()[0].Categories)

	assert.Contains(t, show(readContent(t, t.TempDir(), []byte("a,b\n1.5,2\n,\n9.5,9\n"), options{KeepEmptyRows: true})), `line 3, column "a": the cell is empty`)
}

func TestOnlyWantedColumnsAreRead(t *testing.T) {
	path := filepath.Join(t.TempDir(), "x.csv")
	read := func(text string, names ...string) string {
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		return show(dataio.ReadColumns(t.Context(), path, options{}, names...))
	}
	assert.Equal(t, "[c a.1] [3 2]", read("a,a,c\nx,2,3\n", "C", "a.1"))
	assert.Contains(t, read("a,b\n1,2\n", "c"), `no such column among ["a" "b"]`)
	assert.Equal(t, "[a] [1.234]", read("a;b\n1,234;0,5\n", "a"), "another column shows the decimal mark")
	assert.Contains(t, read("a\tb\n1.234\t0,5\n", "a"), "set the decimal option")

	const rows, cols = 5000, 100
	text := strings.Repeat(strings.Repeat("7,", cols-1)+"7\n", rows)
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	all := expect.Allocated(func() { readTable(t, path) })
	one := expect.Allocated(func() {
		_, err := dataio.ReadColumns(t.Context(), path, options{}, "5")
		require.NoError(t, err)
	})
	assert.Greater(t, int64(all-one), int64(8*rows*cols*9/10), "bytes saved")
}

func TestIdentifiersAreWrittenAsTyped(t *testing.T) {
	const text = "zip,big,phone,flag,mixed,price,hex,n\n00742,9007199254740993,+15550100,TRUE,NA,1.50,12e3,-1\n,7,-5,false,\"NA\",,1,2\n7,8,9,,x y,2.0,2,3\n"
	table := newTable(t, dataio.TableColumns(parseTable(t, t.TempDir(), []byte(text))))
	path := filepath.Join(t.TempDir(), "x.csv")
	require.NoError(t, dataio.Write(t.Context(), path, table))
	assert.Equal(t, strings.Replace(text, "x y", `"x y"`, 1), string(fileBytes(t, path)))

	for _, name := range []string{"x.parquet", "x.arrow"} {
		path := filepath.Join(t.TempDir(), name)
		require.NoError(t, dataio.Write(t.Context(), path, table))
		assert.Equal(t, "zip:category[00742 _ 7] big:category[9007199254740993 7 8] phone:category[+15550100 -5 9] flag:category[TRUE false _] "+
			"mixed:category[NA NA x y] price:category[1.50 _ 2.0] hex:category[12e3 1 2] n:number[-1 2 3]", describe(readTable(t, path).MatrixWithSchema()), name)
	}

	require.NoError(t, dataio.Write(t.Context(), path, parseTable(t, t.TempDir(), []byte("id,n\n007,1\n=1+1,2\n"))))
	assert.Equal(t, "id,n\n007,1\n\"'=1+1\",2\n", string(fileBytes(t, path)), "a formula is still escaped")
}

func TestAMatrixWithASchemaComesBack(t *testing.T) {
	noon := time.Date(2026, 3, 4, 12, 0, 0, 250e6, time.UTC)
	x, err := data.FromColumns(data.Column("v", []float64{1.5, -2, math.NaN()}), data.Column("land", []string{"NA", "=b", ""}),
		data.Column("day", []time.Time{noon.Truncate(24 * time.Hour), time.Unix(-86400, 0), {}}), data.Column("at", []time.Time{noon, time.Unix(0, 0), {}}))
	require.NoError(t, err)
	const want = "v:number[1.5 -2 _] land:category[NA =b _] day:time[2026-03-04 1969-12-31 _] at:time[2026-03-04T12:00:00.25 1970-01-01 _]"
	table := newTable(t, dataio.SchemaColumns(x))
	assert.Equal(t, want, describe(table.MatrixWithSchema()))
	for _, name := range []string{"x.csv", "x.tsv", "x.parquet", "x.arrow"} {
		path := filepath.Join(t.TempDir(), name)
		require.NoError(t, dataio.Write(t.Context(), path, table))
		assert.Equal(t, want, describe(readTable(t, path).MatrixWithSchema()), name)
	}
	kept, err := table.DropMissing("land")
	require.NoError(t, err)
	assert.Equal(t, strings.ReplaceAll(want, " _", ""), describe(kept.MatrixWithSchema()))

	flags, err := readWithSchema(t, "ok,at\ntrue,13:45\n,\nfalse,00:00:01\n", cells{})
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "x.csv")
	require.NoError(t, dataio.Write(t.Context(), path, newTable(t, dataio.SchemaColumns(flags))))
	assert.Equal(t, "ok,at\ntrue,13:45:00\n,NA\nfalse,00:00:01\n", string(fileBytes(t, path)))
	assert.Equal(t, "[x0 x1] [1 2]", show(dataio.NewTable(dataio.SchemaColumns(mat.NewDense(1, 2, []float64{1, 2})))))
}
