package cli

import (
	"encoding/csv"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/dataio"
	"github.com/gpuaccel/gpuaccel/internal/matrix/column"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
)

// cellsIn returns a column of a file as text.
func cellsIn(t *testing.T, path, name string) (cells []string) {
	t.Helper()
	table, err := tableIn(t, path).Select(name)
	require.NoError(t, err)
	exact, fault := column.Verbatim(column.Of(table).All())
	require.Nil(t, fault, "%s of %s", name, path)
	for row := range table.NumRows() {
		var elements []string
		for j := range exact[0].Width {
			elements = append(elements, string(exact[0].AppendCell(nil, row, j)))
		}
		cells = append(cells, strings.Join(elements, " "))
	}
	return cells
}

// firstCells returns the first column of CSV, as another program would read it.
func firstCells(t *testing.T, text string) (cells []string) {
	t.Helper()
	records, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	require.NoError(t, err)
	for _, record := range records {
		cells = append(cells, record[0])
	}
	return cells
}

func TestKeptCellsStayAsTyped(t *testing.T) {
	workspace(t)
	for _, ids := range [][]string{
		{"00742", "9007199254740993", "+15550100", "TRUE"},
		{"00742", "00743", "01000", "12345"},
		{"9007199254740993", "9007199254740995", "18446744073709551615", "1"},
		{"+15550100", "+15550101", "-5", "7"},
		{"TRUE", "FALSE", "True", "false"},
		{"1.10", "1.1", "1e3", "12E45"},
		{"17", "", "NA", "A-17"},
		{"17", "", "NA", "18"},
		{"17", "", "-4", "123456789012345"},
		{"1.10", "1.1", "1.0", "1"},
		{"", "", "", ""},
		{"03/04/2026", "2026-03-04", "$1.50", "a b"},
	} {
		text := "id,x\n"
		for row, id := range ids {
			text += fmt.Sprintf("%s,%d.5\n", id, row)
		}
		writeText(t, "d.csv", text)
		succeed(t, "fit KMeans d.csv --set n_clusters=2 --keep id --out m --result r.csv")
		assert.Equal(t, ids, firstCells(t, readText(t, "r.csv"))[1:], "--result")
		assert.Equal(t, ids, firstCells(t, succeed(t, "predict m d.csv --keep id")), "printed")
		for _, out := range []string{"o.tsv", "o.csv.gz", "o.parquet", "o.arrow", "o.arrows"} {
			succeed(t, "predict m d.csv --keep id --out "+out)
			assert.Equal(t, ids, cellsIn(t, out, "id"), out)
		}
	}
}

func TestKeptNumbersStayNumbers(t *testing.T) {
	workspace(t)
	writeText(t, "d.csv", "x,whole,go,python\n1,7,2,2.0\n2,-8,0.25,1e-05\n")
	succeed(t, "fit PCA d.csv --keep whole,go,python --result r.parquet")
	kept, err := tableIn(t, "r.parquet").Drop("pca")
	require.NoError(t, err)
	x, err := kept.Matrix()
	require.NoError(t, err)
	expectClose(t, reference.Elements(x), 7, 2, 2, -8, 0.25, 1e-5)
	assert.Equal(t, []int64{7, -8}, column.Of(kept).All()[0].Ints)
}

func TestAKeptColumnOfXStaysAsTyped(t *testing.T) {
	workspace(t)
	writeText(t, "d.csv", "x\n007\n1.50\n+9\n")
	succeed(t, "fit MinMaxScaler d.csv --out m")
	assert.Equal(t, []string{"007", "1.50", "+9"}, firstCells(t, succeed(t, "transform m d.csv --keep x")))
}

func TestEveryColumnarTypeCanBeKeptOrLeft(t *testing.T) {
	folder, err := filepath.Abs("../../dataio/testdata/columnar")
	require.NoError(t, err)
	workspace(t)
	for _, file := range []string{"kinds.parquet", "kinds.arrow"} {
		writeText(t, file, readText(t, filepath.Join(folder, file)))
		succeed(t, "fit StandardScaler --select decimal32,decimal64 --out m "+file)
		expectClose(t, attribute(t, "m", "mean"), 997.57/3, 997.57/3)
		table := tableIn(t, file)
		names := slices.DeleteFunc(table.Names(), func(name string) bool { return name == "decimal32" || name == "decimal64" })
		for _, out := range []string{"o.csv", "o.parquet", "o.arrow"} {
			succeed(t, "transform m "+file+" --keep "+strings.Join(names, ",")+" --out "+out)
			assert.Equal(t, []string{"9007199254740993", "", "-9223372036854775808", "7"}, cellsIn(t, out, "id"), out)
			assert.Equal(t, []string{"18446744073709551615", "", "1", "9007199254740993"}, cellsIn(t, out, "unsigned"), out)
			for _, name := range names {
				if out != "o.csv" || table.Kinds()[slices.Index(table.Names(), name)] != dataio.Vector {
					assert.Equal(t, cellsIn(t, file, name), cellsIn(t, out, name), "%s of %s in %s", name, file, out)
				}
			}
		}
	}
}

func TestKeptNamesNeverRepeatAResults(t *testing.T) {
	workspace(t)
	writeText(t, "d.csv", "pca_0,input_pca_0,x\na,b,1\nc,d,3\n")
	succeed(t, "fit PCA d.csv --keep pca_0,input_pca_0 --result r.csv")
	expectText(t, readText(t, "r.csv"), "input_pca_0,input_input_pca_0,pca_0 a,b,")
}
