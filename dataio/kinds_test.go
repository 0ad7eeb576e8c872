package dataio_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/dataio"
	"github.com/gpuaccel/gpuaccel/internal/matrix/column"
	"github.com/gpuaccel/gpuaccel/internal/testing/expect"
)

const (
	money     = "-2.50|∅|0.07|1000.00"
	asMoney   = "number [-2.5 NaN 0.07 1000]"
	words     = "b|∅||é"
	asWords   = `category ["b" "é"] [0 NaN NaN 1]`
	dates     = "1969-12-31|∅|2024-02-29|9999-12-31"
	asDates   = "time [-86400 NaN 1.7091648e+09 2.534022144e+11]"
	asMoments = "time [-1 NaN 1.709208e+09 2.534022144e+11]"
	onlyKept  = "convert or drop the column"
)

// kinds has the columns of kinds in testdata/generate_columnar.py: their exact cells, and what a matrix with a schema makes of them.
var kinds = map[string][2]string{
	"id":          {"9007199254740993|∅|-9223372036854775808|7", "number [9.007199254740992e+15 NaN -9.223372036854776e+18 7]"},
	"unsigned":    {"18446744073709551615|∅|1|9007199254740993", "number [1.8446744073709552e+19 NaN 1 9.007199254740992e+15]"},
	"small":       {"255|∅|0|1", "number [255 NaN 0 1]"},
	"float":       {"0.1|∅|-1|2", "number [0.1 NaN -1 2]"},
	"flag":        {"true|∅|false|true", "boolean [1 NaN 0 1]"},
	"decimal32":   {money, asMoney},
	"decimal64":   {money, asMoney},
	"decimal128":  {"10000000000000000000000000000000000001|∅|-1|0", "number [1e+37 NaN -1 0]"},
	"decimal256":  {money, asMoney},
	"string":      {words, asWords},
	"large":       {words, asWords},
	"view":        {words, asWords},
	"coded":       {words, asWords},
	"runs":        {"b|∅|c|c", `category ["b" "c"] [0 NaN 1 1]`},
	"binary":      {`\xff00|∅|plain|\x5c783431`, "[1 NaN 2 0]"},
	"fixed":       {`\x0001|∅|ab|\xfeff`, "[0 NaN 2 1]"},
	"uuid":        {"00000000-0000-0000-0000-000000000001|∅|80000000-0000-0000-0000-000000000000|ffffffff-ffff-ffff-ffff-ffffffffffff", "[0 NaN 1 2]"},
	"date32":      {dates, asDates},
	"date64":      {dates, asDates},
	"seconds":     {"1969-12-31T23:59:59|∅|2024-02-29T12:00:00|9999-12-31T00:00:00", asMoments},
	"zoned":       {"1969-12-31T23:59:59Z|∅|2024-02-29T12:00:00Z|9999-12-31T00:00:00Z", asMoments},
	"nanoseconds": {"1969-12-31T23:59:59.999999999|∅|2024-02-29T12:00:00.123456789|1970-01-01T00:00:00", "time [-1e-09 NaN 1.7092080001234567e+09 0]"},
	"clock32":     {"00:00:00|∅|01:01:01|23:59:59", "time [0 NaN 3661 86399]"},
	"clock64":     {"00:00:00.000000001|∅|01:01:01|00:00:00", "time [1e-09 NaN 3661 0]"},
	"duration":    {"-1.500000000|∅|9007199.254740993|0.000000000", "number [-1.5 NaN 9.007199254740993e+06 0]"},
	"interval":    {`{"months":1,"days":2,"nanoseconds":3}|∅|{"months":0,"days":0,"nanoseconds":0}|{"months":0,"days":1,"nanoseconds":0}`, onlyKept},
	"nothing":     {"∅|∅|∅|∅", "number [NaN NaN NaN NaN]"},
	"vector":      {"[1,2]|∅|[3,4]|[5,6]", "number [1 2 NaN NaN 3 4 5 6]"},
	"holes":       {"[1,2]|∅|[null,4]|[5,6]", "number [1 2 NaN NaN NaN 4 5 6]"},
	"ids":         {"[1]|∅|[9007199254740993]|[3]", "number [1 NaN 9.007199254740992e+15 3]"},
	"ragged":      {"[]|∅|[1.5]|[2,3]", `row 2, column "ragged": the list has 1`},
	"prices":      {"[-2.50]|∅|[0.07]|[1000.00]", asMoney},
	"tags":        {`["a\"",null]|∅|[]|["c"]`, onlyKept},
	"grid":        {"[[1],null,[]]|∅|[]|[[2,3],[4]]", onlyKept},
	"map":         {`[{"key":"k","value":1},{"key":"l","value":null}]|∅|[]|[{"key":"m","value":2}]`, onlyKept},
	"struct":      {`{"on":"2024-02-29","in":[{"x":true,"y":18446744073709551615},null]}|∅|{"on":null,"in":null}|{"on":null,"in":[]}`, onlyKept},
}

func columnNamed(t *testing.T, table *dataio.Table, name string) []column.Column {
	t.Helper()
	chosen, err := table.Select(name)
	require.NoError(t, err)
	return column.Of(chosen).All()
}

// exactCells prints a column as it would be kept, or the fault.
func exactCells(t *testing.T, table *dataio.Table, name string) string {
	t.Helper()
	exact, fault := column.ForWriting(columnNamed(t, table, name))
	if fault != nil {
		return fault.Problem
	}
	text, cells := exact[0].AsText(), slices.Repeat([]string{"∅"}, table.NumRows())
	for row := range cells {
		if !text.IsNull(row) {
			cells[row] = string(text.AppendCell(nil, row, 0))
		}
	}
	return strings.Join(cells, "|")
}

// asFeature prints a column's kind, categories and values in a matrix with a schema, or the fault.
func asFeature(t *testing.T, table *dataio.Table, name string) string {
	t.Helper()
	host, s, fault := column.GatherWithSchema(columnNamed(t, table, name), false)
	if fault != nil {
		return fmt.Sprintf("row %d, column %q: %s", fault.Row, fault.Column, fault.Problem)
	}
	values := fmt.Sprint(host.Float64s)
	if host.Float32s != nil {
		values = fmt.Sprint(host.Float32s)
	}
	return strings.Replace(fmt.Sprintf("%s %q %s", s.Fields[0].Kind, s.Fields[0].Categories, values), " [] ", " ", 1)
}

func TestEveryKindIsAFeatureOrSaysWhyNot(t *testing.T) {
	for _, path := range testFiles(t, "columnar/kinds*") {
		table := readTable(t, path)
		for _, name := range table.Names() {
			require.Contains(t, kinds, name)
			assert.Contains(t, asFeature(t, table, name), kinds[name][1], "%s, column %s", path, name)
			chosen, err := table.Select(name)
			assert.Regexp(t, "a value is null|holds text|drop the column", show(chosen, err), "Matrix of %s, column %s", path, name)
		}
	}
	assert.Len(t, readTable(t, "testdata/columnar/kinds.arrows").Names(), len(kinds))
}

func TestEveryKindIsKeptExactly(t *testing.T) {
	for _, path := range testFiles(t, "columnar/kinds*") {
		table := readTable(t, path)
		copies := map[string]*dataio.Table{"as read": table}
		for _, format := range []dataio.Format{dataio.Parquet, dataio.Arrow, dataio.ArrowStream} {
			again := filepath.Join(t.TempDir(), "again")
			require.NoError(t, dataio.WriteAs(t.Context(), again, format, newTable(t, dataio.TableColumns(table))))
			copies[string(format)] = readTable(t, again)
		}
		for format, written := range copies {
			require.Equal(t, table.Names(), written.Names())
			for _, name := range table.Names() {
				assert.Equal(t, kinds[name][0], exactCells(t, written, name), "%s, %s, column %s", path, format, name)
			}
			for _, name := range []string{"id", "unsigned", "flag", "date64", "seconds", "zoned", "clock32", "vector"} {
				if slices.Contains(table.Names(), name) {
					assert.Equal(t, kinds[name][1], asFeature(t, written, name), "%s, %s: column %s keeps its type", path, format, name)
				}
			}
		}
	}
}

func TestKeptCellsInCSV(t *testing.T) {
	chosen, err := readTable(t, "testdata/columnar/kinds.parquet").Select("id", "unsigned", "decimal32", "binary", "zoned", "duration", "tags")
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "x.csv")
	require.NoError(t, dataio.Write(t.Context(), path, chosen))
	assert.Equal(t, []string{
		`9007199254740993,18446744073709551615,-2.50,\xff00,1969-12-31T23:59:59Z,-1.500000000,"[""a\"""",null]"`, ",,,,,,NA",
	}, strings.Split(string(fileBytes(t, path)), "\n")[1:3])
}

// FuzzColumnarUse reads the columns in a mask, uses each as a feature, and writes them all.
func FuzzColumnarUse(f *testing.F) {
	for _, path := range testFiles(f, "columnar/kinds*", "tables/sample_delta*", "tables/sample_views*") {
		f.Add(fileBytes(f, path), ^uint64(0))
		f.Add(fileBytes(f, path), uint64(0xaaaaaaaaaaaaaaaa))
	}
	path := filepath.Join(f.TempDir(), "x")
	f.Fuzz(func(t *testing.T, content []byte, mask uint64) { useColumnar(t, path, content, mask) })
}

func useColumnar(t *testing.T, path string, content []byte, mask uint64) {
	require.NoError(t, os.WriteFile(path, content, 0o600))
	used := expect.Allocated(func() {
		table, err := dataio.Read(column.WithWanted(t.Context(), func(names []string) (chosen []bool) {
			for j := range names {
				chosen = append(chosen, mask>>(j%64)&1 == 1)
			}
			return chosen
		}), path, options{MaxBytes: 1 << 20})
		if err != nil {
			return
		}
		for _, c := range column.Of(table).All() {
			if host, _, fault := column.GatherWithSchema([]column.Column{c}, false); fault == nil {
				assert.Equal(t, table.NumRows(), host.Rows, "rows of column %q as a feature", c.Name)
			}
			if exact, fault := column.Verbatim([]column.Column{c}); fault == nil {
				text := exact[0].AsText()
				require.Equal(t, table.NumRows(), text.Rows, "rows of column %q as text", c.Name)
				text.AppendCSV(nil, text.Rows-1, 0)
			}
		}
	})
	assert.LessOrEqual(t, used, 64<<20+2000*uint64(len(content)), "bytes allocated for a file of %d", len(content))
}

// readOnly reads the named columns.
func readOnly(t *testing.T, path string, o options, wanted ...string) (*dataio.Table, error) {
	return dataio.Read(column.WithWanted(t.Context(), func(names []string) (chosen []bool) {
		for _, name := range names {
			chosen = append(chosen, slices.Contains(wanted, name))
		}
		return chosen
	}), path, o)
}

func TestEachColumnCanBeReadAlone(t *testing.T) {
	for _, path := range testFiles(t, "columnar/kinds*") {
		all := readTable(t, path).Names()
		for j, name := range append(all, "none") {
			table, err := readOnly(t, path, options{}, name)
			require.NoError(t, err, "%s, column %s", path, name)
			require.Equal(t, all, table.Names())
			assert.Contains(t, exactCells(t, table, all[(j+1)%len(all)]), "not among the columns to read")
			if assert.Equal(t, 4, table.NumRows()); name != "none" {
				assert.Equal(t, kinds[name][0], exactCells(t, table, name), "%s, column %s", path, name)
			}
		}
	}
}

func TestAnUnusedColumnCostsNothing(t *testing.T) {
	const rows = 1000
	wide := newTable(t, dataio.VectorColumn("wide", ramp(t, rows, 1000)), dataio.MatrixColumns([]string{"x"}, ramp(t, rows, 1)))
	for _, name := range []string{"x.parquet", "x.arrow", "x.arrows"} {
		path := filepath.Join(t.TempDir(), name)
		require.NoError(t, dataio.Write(t.Context(), path, wide))
		used := expect.Allocated(func() {
			table, err := readOnly(t, path, options{MaxBytes: 100_000}, "x")
			require.NoError(t, err, name)
			x, err := table.Floats("x")
			require.NoError(t, err)
			assert.Equal(t, []float64{0, 1, rows - 1}, []float64{x[0], x[1], x[rows-1]})
		})
		assert.Less(t, used, uint64(1<<20), "bytes allocated beside a column of 4 MB in %s", name)
	}
}
