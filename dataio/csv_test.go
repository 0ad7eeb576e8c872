package dataio_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/dataio"
)

func TestSavedFormsGiveTheCleanResult(t *testing.T) {
	dir := t.TempDir()
	want := mat.NewDense(4, 3, []float64{5.1, 3, -0.25, 4.9, 12, 1.375, 7, 1500, 2.5e-7, 6.25, -4, 10})
	classes := []string{"café", "b; c, d", "café", `5" nail`}
	property := func(t *rapid.T) {
		is := func(name string) bool { return rapid.Bool().Draw(t, name) }
		pick := func(name string, among ...string) string { return rapid.SampledFrom(among).Draw(t, name) }
		delimiter, mark, end := pick("delimiter", ",", ";", "\t", "|"), pick("mark", ".", ","), pick("end", "\n", "\r\n", "\r")
		pad, trailing := pick("pad", "", " "), pick("trailing", "", delimiter)
		header, labelled, quoteAll := is("header"), is("labelled"), is("quote all")
		index := header && is("index")
		line := func(first string, cells ...string) string {
			if !labelled {
				cells = cells[:3]
			}
			if index {
				cells = slices.Insert(cells, 0, first)
			}
			for i, c := range cells {
				if quoteAll || strings.ContainsAny(c, delimiter+`"`) {
					cells[i] = `"` + strings.ReplaceAll(c, `"`, `""`) + `"`
				}
			}
			return strings.Join(cells, delimiter+pad) + trailing + end
		}
		blank := func() string { return pick("blank", "", "", end, " "+end, strings.Repeat(delimiter, 2)+end) }
		text := pick("sep", "", "", "sep="+delimiter+end) + blank()
		titles := []string{"", "Flowers of 2024" + end, "Flowers" + strings.Repeat(delimiter, 2) + end}
		if header {
			titles = append(titles, "Flowers, measured"+end+"by me"+end, "Exported"+delimiter+"today"+end)
		}
		text += pick("title", titles...) + blank()
		if header {
			text += line("", pick("name", "length", " Length ", "LENGTH"), "größe", "depth", "kind")
		}
		for i := range 4 {
			var cells []string
			for _, v := range want.RawRowView(i) {
				cells = append(cells, strings.Replace(strconv.FormatFloat(v, 'g', -1, 64), ".", mark, 1))
			}
			if header || i > 0 { // inside the table, delimiters would make a row of missing values
				text += pick("gap", "", "", end, " "+end)
			}
			text += line(strconv.Itoa(i), append(cells, classes[i])...)
		}
		text = strings.TrimSuffix(text+blank(), pick("last", "", end))
		content, err := rapid.SampledFrom([]encoding.Encoding{
			unicode.UTF8, unicode.UTF8BOM, charmap.Windows1252, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
			unicode.UTF16(unicode.BigEndian, unicode.UseBOM), unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM),
		}).Draw(t, "encoding").NewEncoder().Bytes([]byte(text))
		require.NoError(t, err)
		if is("gzip") {
			content = zipped(t, content)
		}

		names := []string{"length", "Größe", "depth", "kind"}
		if !header {
			names = []string{"0", "1", "2", "3"}
		}
		table, err := readContent(t, dir, content, options{})
		require.NoError(t, err, "%q", text)
		if labelled {
			labels, err := table.Labels(names[3])
			require.NoError(t, err, "%q", text)
			require.Equal(t, dataio.Labels{Values: []int{2, 1, 2, 0}, Names: []string{classes[3], classes[1], classes[0]}}, labels, "%q", text)
			table, err = table.Drop(names[3])
			require.NoError(t, err, "%q", text)
		}
		require.Equal(t, header, table.HasNames(), "%q", text)
		require.Len(t, table.Names(), 3, "%q", text)
		table, err = table.Select(names[:3]...)
		require.NoError(t, err, "%q", text)
		got, err := table.Matrix()
		require.NoError(t, err, "%q", text)
		require.True(t, mat.Equal(got, want), "%q was read as\n%v", text, mat.Formatted(got))
	}
	for range 20 {
		rapid.Check(t, property)
	}
}

var csvCases = []struct {
	text    string
	options options
	want    string
}{
	{text: "1,2,3\n4,5,6\n", want: "[0 1 2] [1 2 3 4 5 6]"},
	{text: "1,5;2,5\n3,5;4\n", want: "[0 1] [1.5 2.5 3.5 4]"},
	{text: "# a,b\n1.0e+00,2.5e+00\n", want: "[a b] [1 2.5]"},
	{text: "  1.5   2\n -3\t 4 \n", want: "[0 1] [1.5 2 -3 4]"},
	{text: "unit price\n1.5\n2\n", want: "[unit price] [1.5 2]"},
	{text: "Prices, net\n\nprice\n1.5\n2\n", want: "[price] [1.5 2]"},
	{text: "Prices\n\nprice\n1.5\n2\n", want: "[price] [1.5 2]"},
	{text: "Prices, net\n\na,b\n1,2\n3,4\n", want: "[a b] [1 2 3 4]"},
	{text: "Unnamed: 0,a,ok\n0,1.5,True\n1,2,FALSE\n", want: "[a ok] [1.5 1 2 0]"},
	{text: ",0,1\n0,1.5,2\n1,3,4\n", want: "[0 1] [1.5 2 3 4]"},
	{text: ",a\n0,1.5\n1,2\n", want: "[a] [1.5 2]"},
	{text: "0,1,y\n1.5,2,3\n", want: "[0 1 y] [1.5 2 3]"},
	{text: "a,b,\n1,2\n3,4\n", want: "[a b] [1 2 3 4]"},
	{text: "a,b\n1,2,\n3,4,\n", want: "[a b] [1 2 3 4]"},
	{text: "PAR1,b\n1,2\n", want: "[PAR1 b] [1 2]"},
	{text: "\"a\nb\",c\n1,2\n", want: "[a\nb c] [1 2]"},

	// Thousands.
	{text: "a,b\n\"1,234.5\",1\n\"2,000\",2\n", want: "[a b] [1234.5 1 2000 2]"},
	{text: "a;b\n1.234.567;1\n-2.001;2\n", want: "[a b] [1.234567e+06 1 -2001 2]"},
	{text: "a;b\n1\u00a0234,5;1'000\n\u22122;3\n", want: "[a b] [1234.5 1000 -2 3]"},
	{text: "a;b\n1,234;0,5\n", want: "[a b] [1.234 0.5]"},
	{text: "a,b\n1.234,5\n", want: "[a b] [1.234 5]"},
	{text: "a,b\n\"1,234\",5\n", want: `line 2, column "a": "1,234" may have a decimal mark or a thousands separator; set the decimal option`},
	{text: "a,b\n\"1,234\",5.5\n", want: "set the decimal option"},
	{text: "a;b\n1.234;5\n", want: "set the decimal option"},
	{text: "a;b\n1,5;1\n1.234;5\n", want: `line 3, column "a": "1.234" may have`},
	{text: "a;b\n1,234;5\n", options: options{Decimal: '.'}, want: "[a b] [1234 5]"},
	{text: "a;b\n1,234;5\n", options: options{Decimal: ','}, want: "[a b] [1.234 5]"},
	{text: "a;b\n1,5;1\n2.5;5\n", want: `line 3, column "a": "2.5" does not have the column's decimal mark`},
	{text: "a;b\n1.5;1\n", options: options{Decimal: ','}, want: "does not have the column's decimal mark"},

	// One column with decimal commas.
	{text: "1,5\n2,25\n", want: `line 1, column 1: "1,5" may be one number or two`},
	{text: "price\n1,5\n2\n3,25\n", want: `line 2, column 1: "1,5" may be one number or two`},
	{text: "price\n1,5\n2\n3\n4\n", want: "[price] [1.5 2 3 4]"},
	{text: "1;2\n3.5,4\n5.5,6\n", want: "line 1 has 1 cells, and line 2 has 2"},
	{text: "price\n1,5\n2\n", options: options{Decimal: ','}, want: "[price] [1.5 2]"},
	{text: "1,5\n2,25\n", options: options{Delimiter: ','}, want: "[0 1] [1 5 2 25]"},
	{text: "price\n\"1,5\"\n2\n", want: "[price] [1.5 2]"},
	{text: "1.5,2\n3.25,4\n", want: "[0 1] [1.5 2 3.25 4]"},

	// Ambiguous headers.
	{text: "Sales, 2024\na,b\n1,2\n3,4\n", want: "[a b] [1 2 3 4]"},
	{text: "cat,oops\ndog,1\ncat,2\n", want: `line 1, column 2: "oops" is not a number, but the rest`},
	{text: "0,1,2\n1.5,2,3\n", want: `line 1, column 1: "0" and the numbers beside it may be names or data; set the header option`},
	{text: "0,1,2\n1.5,2,3\n", options: options{Header: new(true)}, want: "[0 1 2] [1.5 2 3]"},
	{text: "0,1,2\n1.5,2,3\n", options: options{Header: new(false)}, want: "[0 1 2] [0 1 2 1.5 2 3]"},
	{text: "0\n1.5\n2.5\n3.5\n4.5\n", want: "set the header option"},
	{text: "land,2019,2020\nA,5,6\nB,7,8\n", want: "set the header option"},
	{text: "1.5,oops,2\n1,2,3\n", want: `line 1, column 2: "oops" is not a number, but others on the line are`},
	{text: "a,b\n1,2,3\n4,5,6\n", want: "line 1 has 2 cells, and line 2 has 3"},
	{text: "x,y\na,b\n1,2\n3,4\n", want: "set the skip-lines option to 1"},
	{text: "x,y\na,b\n1,2\n3,4\n", options: options{SkipLines: 1}, want: "[a b] [1 2 3 4]"},
	{text: "a,b\n", want: "a header and no rows"},
	{text: "\n \n", want: "no table"},

	// Bad cells and lines.
	{text: "a,b\n1,2\n\n3,\n", want: `line 4, column "b": the cell is empty; fill it in`},
	{text: "1,2,\n4,5,6\n7,8,9\n", want: `line 1, column "2": the cell is empty`},
	{text: ",5,7\n4,5,6\n7,8,9\n", want: `line 1, column "0": the cell is empty`},
	{text: "a\n1\n\"\"\n2\n", want: `line 3, column "a": the cell is empty`},
	{text: "a,b\r1,2\r3,NaN\r", want: `line 3, column "b": "NaN" is not a number`},
	{text: "a,b\nNA,NA\n1,2\n", want: `line 2, column "a": "NA" is not a number`},
	{text: "a,b\n1,2\n1e999,0x10\n", want: `"1e999" is not a number`},
	{text: "a,b\n1,cat\n2,dog\n", want: `line 2, column "b": "cat" is not a number; drop the column, or use it as labels`},
	{text: "a,b,c\n1,2,3\n4,5\n6,7,8\n", want: "line 3 ends before column 3"},
	{text: "a,b\n1,2\n3,4,5\n6,7\n", want: "line 3 has more than the table's 2 cells"},
	{text: "a,b\n1,2\n3,\"4\n5,6\n", want: "line 3, cell 2: a quote is never closed"},
	{text: "a,b\n1,\"x\n2,y\n3,\"z\n", want: "line 2, cell 2: a quote is not closed"},
	{text: "é,b\n1,\xe9\n", want: "line 2 is not UTF-8"},
	{text: "\xc3\xa9,b\n1,2\n", options: options{Encoding: "Windows-1252"}, want: "[Ã© b] [1 2]"},
	{text: "a\x00\x00\x00b,\n", want: "it is not text"},
	{text: "PK\x03\x04", want: ".xlsx"},
	{text: "a,b\n1,2\n", options: options{Encoding: "ebcdic"}, want: "Encoding is ebcdic"},
	{text: "a,b\n1,2\n", options: options{Delimiter: '→'}, want: "Delimiter is"},
}

func TestCSVIsReadOrExplained(t *testing.T) {
	dir := t.TempDir()
	for _, c := range csvCases {
		assert.Contains(t, show(readContent(t, dir, []byte(c.text), c.options)), c.want, "%q", c.text)
	}
}

func TestNumbersAreRoundedAsStrconvDoes(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		texts := rapid.SliceOfN(rapid.StringMatching(`[-+]?[0-9]{1,12}(\.[0-9]{0,12})?([eE]-?[0-9]{1,2})?`), 1, 50).Draw(t, "texts")
		got, err := parseTable(t, dir, []byte("x\n"+strings.Join(texts, "\n"))).Floats("x")
		require.NoError(t, err)
		for i, text := range texts {
			want, err := strconv.ParseFloat(text, 64)
			require.NoError(t, err)
			require.Equal(t, want, got[i], text)
		}
	})
}

func TestTheFirstBadCellOfALargeFileIsNamed(t *testing.T) {
	text := []byte("a,note,b\n")
	for i := range 100_000 {
		b := strconv.Itoa(i)
		if i == 70_000 || i == 99_000 {
			b = "oops"
		}
		text = fmt.Appendf(text, "%d.5,\"two\nlines\",%s\n", i, b)
	}
	table := parseTable(t, t.TempDir(), text)
	a, err := table.Floats("a")
	require.NoError(t, err)
	require.Len(t, a, 100_000)
	assert.Equal(t, 99_999.5, a[99_999])

	_, err = table.Floats("b")
	var cell *data.ColumnError
	require.ErrorAs(t, err, &cell)
	assert.Equal(t, 70_000, cell.Row)
	assert.Equal(t, 140_002, cell.Line)
	assert.ErrorIs(t, err, data.ErrInvalidInput)
}
