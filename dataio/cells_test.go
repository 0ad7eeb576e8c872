package dataio_test

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/dataio"
)

type cells = dataio.CellOptions

// describe prints each field of a matrix as name:kind[cells], with _ for a missing value.
func describe(m *data.Matrix, err error) string {
	if err != nil {
		return err.Error()
	}
	var fields []string
	rows, _ := m.Dims()
	for j, f := range m.Schema() {
		values := make([]string, rows)
		for i := range values {
			switch v := m.At(i, j); {
			case math.IsNaN(v):
				values[i] = "_"
			case f.Kind == data.Category:
				values[i] = f.Categories[int(v)]
			case f.Kind == data.Time:
				values[i] = strings.TrimSuffix(time.UnixMicro(int64(math.Round(v*1e6))).UTC().Format("2006-01-02T15:04:05.999"), "T00:00:00")
			default:
				values[i] = fmt.Sprint(v)
			}
		}
		fields = append(fields, fmt.Sprintf("%s:%s%s%v", f.Name, f.Kind, f.Format, values))
	}
	return strings.Join(fields, " ")
}

func withCells(t *testing.T, text string, o cells) (*dataio.Table, error) {
	t.Helper()
	table, err := readContent(t, t.TempDir(), []byte(text), options{KeepEmptyRows: true})
	require.NoError(t, err)
	return table.WithCells(o)
}

func readWithSchema(t *testing.T, text string, o cells) (*data.Matrix, error) {
	t.Helper()
	table, err := withCells(t, text, o)
	if err != nil {
		return nil, err
	}
	return table.MatrixWithSchema()
}

// lines is a table of a counter and the column x.
func lines(x ...string) string {
	text := "n;x\n"
	for i, cell := range x {
		text += fmt.Sprintf("%d.5;%s\n", i, cell)
	}
	return text
}

func numbered(format string, count int) (texts []string) {
	for i := range count {
		texts = append(texts, fmt.Sprintf(format, i))
	}
	return texts
}

var schemaCases = []struct {
	text    string
	options cells
	want    string
}{
	// Missing values.
	{text: lines("1", "", "NA", "N/A", "?", "null", "NaN", "None", "#N/A", "na", " NULL ", `"NA"`, "2"), want: "x:number[1 _ _ _ _ _ _ _ _ _ _ _ 2]"},
	{text: lines("a", "", "NA", "?", "None", "none", "Na"), want: "x:category[a _ _ _ _ none Na]"},
	{text: lines("NA", "", "?"), want: "x:number[_ _ _]"},
	{text: lines("ZA", `"NA"`, "NA"), want: "x:category[ZA NA _]"},
	{text: "\"n\",\"x\"\n1,\"ZA\"\n2,\"NA\"\n", want: "x:category[ZA _]"},
	{text: "a,x\n1,ZA\nNA,NA\n3,\n", options: cells{Missing: []string{}}, want: "a:number[1 _ 3] x:category[ZA NA _]"},
	{text: "a,x\n-999.0,unknown\n2,b\nunknown,NA\n", options: cells{Missing: []string{"-999", "unknown"}}, want: "a:number[_ 2 _] x:category[_ b NA]"},
	{text: lines("-999", "2"), options: cells{Missing: []string{"-999"}}, want: "x:number[_ 2]"},

	// Rows of missing values.
	{text: "a,b\n1.5,2\n,\n9.5,9\n", want: "a:number[1.5 _ 9.5] b:number[2 _ 9]"},
	{text: ",\n\na,b\n,\n1.5,2\n\n\"\",\"\"\n9.5,9\n,\n\n,\n", want: "a:number[_ 1.5 _ 9.5] b:number[_ 2 _ 9]"},
	{text: "a\tb\n1\tx\n\t\n3\ty\n", want: "a:number[1 _ 3] b:category[x _ y]"},
	{text: "x\n1\n\n3\n\n", want: "x:number[1 _ 3]"},
	{text: "x\r\r\n1\r\r\n3\r\r\n", want: "x:number[1 3]"},

	// Categories and booleans.
	{text: "a,x\n39, State-gov\n50, ?\n38,\" Private \"\n", want: "x:category[State-gov _ Private]"},
	{text: lines("TRUE", "false", "", "True"), want: "x:boolean[1 0 _ 1]"},
	{text: lines("true", "false", "maybe"), want: "x:category[true false maybe]"},
	{text: lines("A", "K", "Q", "7"), want: "x:category[A K Q 7]"},
	{text: lines(append(numbered("%d", 60), numbered("PC-%d", 20)...)...), want: "x:category[0 1 "},
	{text: lines("1-2", "10-19", "2012-13", "09:00-11:00", "10.1.2.3", "May", "20260304-1234"), want: "x:category[1-2 "},
	{text: lines("02134", "2134", "NA"), want: "x:number[2134 2134 _]"},
	{text: lines("02134", "2134", "NA"), options: cells{Categories: []string{"X"}}, want: "x:category[02134 2134 _]"},
	{text: lines("1"), options: cells{Categories: []string{"y"}}, want: `column "y": there is no such column`},
	{text: "a,a,a.1,a\n1,2,3,4\n", want: "a:number[1] a.2:number[2] a.1:number[3] a.3:number[4]"},

	// Files with no header.
	{text: "p,k,s\np,x,s\ne,x,y\n", want: "0:category[p p e] 1:category[k x x] 2:category[s s y]"},
	{text: "text,spam\nhello,ham\nwin,spam\n", want: "text:category[hello win] spam:category[ham spam]"},
	{text: "18.0   8   130.0\t\"ford torino\"\n25.0   4   ?\t\"ford pinto\"\n", want: "0:number[18 25] 1:number[8 4] 2:number[130 _] 3:category[ford torino ford pinto]"},

	// Numbers.
	{text: lines("1", "NA", "oops", "4"), want: `line 4, column "x": "oops" is not a number; correct it, add it to the missing option`},
	{text: lines("NA", "NA", "NA", "1", "oops"), want: `line 6, column "x": "oops" is not a number`},
	{text: lines(append(numbered("%d.25", 6), strings.Fields(strings.Repeat("unknown ", 9))...)...), want: `line 8, column "x": "unknown" is not a number`},
	{text: lines("5.1", "TRUE", "4"), want: `line 3, column "x": "TRUE" is not a number`},
	{text: lines("1", "-inf"), want: `line 3, column "x": "-inf" is not a finite number`},
	{text: lines("1.5 kg", "2.25 kg"), want: `line 2, column "x": "1.5 kg" is not a number`},
	{text: lines("$1,200", "-$3.50", "($12)", "7", ""), want: "x:number[1200 -3.5 -12 7 _]"},
	{text: lines("1.200,50 €", "3,00 €", "2.000 €"), want: "x:number[1200.5 3 2000]"},
	{text: lines("45.1%", "-3 %", "0"), want: "x:number[0.451 -0.03 0]"},
	{text: lines("(12)", "1 200", "5-"), want: "x:number[-12 1200 -5]"},
	{text: lines("45%", "45"), want: `line 3, column "x": "45" is not in the unit of "45%"`},
	{text: lines("$5", "€5"), want: `line 3, column "x": "€5" is not in the unit of "$5"`},
	{text: lines("NA", "1,234"), want: `line 3, column "x": "1,234" may have a decimal mark or a thousands separator`},
	{text: "a;b\n1.234,5;x\nNA;x\n2.000;x\n", want: "a:number[1234.5 _ 2000]"},
	{text: "x\n12 %\n13 %\n", want: "x:number[0.12 0.13]"},
	{text: "k,v\na,1\nb,2\nTotal,3\n", want: "line 4, column \"k\": this line is the total"},
	{text: "k,v\na,1\nb,2\nTotal,7\n", want: "v:number[1 2 7]"},

	// Times.
	{text: lines("2026-03-04", "", "2026-03-04T10:00:00.5+01:00", "NaT"), want: "x:time[2026-03-04 _ 2026-03-04T09:00:00.5 _]"},
	{text: lines("03/04/2026", "25/12/2026"), want: "x:timedmy[2026-04-03 2026-12-25]"},
	{text: lines("3/4/26 1:05 PM", "12/25/26 12:00 AM"), want: "x:timemdy[2026-03-04T13:05:00 2026-12-25]"},
	{text: lines("13:45", "9:05:30 pm"), want: "x:time[1970-01-01T13:45:00 1970-01-01T21:05:30]"},
	{text: "x\n4 March 2026\n5 May 2026\n", want: "x:time[2026-03-04 2026-05-05]"},
	{text: "x\nMarch 4, 2026\nMay 5, 2026\n", want: "x:time[2026-03-04 2026-05-05]"},
	{text: "2026-01-01,a\n2026-01-02,b\n", want: "0:time[2026-01-01 2026-01-02] 1:category[a b]"},
	{text: lines("Sun Oct 03 02:35:22 +0100 2021"), want: "x:time[2021-10-03T01:35:22]"},
	{text: lines("01/01/2026"), want: "x:time[2026-01-01]"},
	{text: lines("01/01/2026", "03/04/2026"), want: `line 3, column "x": "03/04/2026" is ambiguous, and no other row shows the date's format; set the time-format option to DD/MM/YYYY or MM/DD/YYYY`},
	{text: lines("25/03/26"), want: "set the time-format option to DD/MM/YYYY or YY/MM/DD"},
	{text: lines("03.04.2026"), options: cells{TimeFormats: map[string]string{"": "%d.%m.%Y"}}, want: "n:number[0.5] x:timedmy[2026-04-03]"},
	{text: lines("03/04/2026"), options: cells{TimeFormats: map[string]string{"": "dmy", "x": "01/02/2006"}}, want: "x:timemdy[2026-03-04]"},
	{text: lines("20260304"), want: "x:number[2.0260304e+07]"},
	{text: lines("20260304"), options: cells{TimeFormats: map[string]string{"x": "YYYYMMDD"}}, want: "x:timeymd[2026-03-04]"},
	{text: lines("25/12/2026"), options: cells{TimeFormats: map[string]string{"x": "MM/DD/YYYY"}}, want: `"25/12/2026" is not a date or time like 12/31/2026`},
	{text: lines("1"), options: cells{TimeFormats: map[string]string{"x": "European"}}, want: `the time format is "European", but must be like DD/MM/YYYY`},
	{text: lines("25/12/2026", "12/25/2026"), want: `line 3, column "x": "12/25/2026" has its day and month in another order than "25/12/2026"`},
	{text: lines("2026-03-04", "soon", "2026-03-05"), want: `line 3, column "x": "soon" is not a date or time`},
	{text: lines("2026-03-04", "2026-02-30"), want: `line 3, column "x": "2026-02-30" is not a valid date or time`},
	{text: lines("4. März 2026"), want: `"4. März 2026" is not a valid date or time`},
	{text: lines("2026-03-04 10:00 IST"), want: "is not a valid date or time"},
	{text: lines("2026-03-04", "10:00"), want: "are not both dates, or both times of day"},
	{text: lines("2026-03-04", "soon"), options: cells{Categories: []string{"x"}}, want: "x:category[2026-03-04 soon]"},
}

func TestRealCellsAreReadOrExplained(t *testing.T) {
	for _, c := range schemaCases {
		assert.Contains(t, describe(readWithSchema(t, c.text, c.options)), c.want, "%q", c.text)
	}
}

func TestALaterFileIsReadAsTheFitWas(t *testing.T) {
	fit, err := readWithSchema(t, "day,zip,land,ok,left,age\n25/12/2026,007,NA,true,2026-01-01,-999\n03/04/2026,A1,ZA,false,,30\n",
		cells{Categories: []string{"zip"}, Missing: []string{"-999"}})
	require.NoError(t, err)
	like := cells{Like: fit.Schema()}
	const want = "day:timedmy[2026-04-03] zip:category[007] land:category[NA] ok:boolean[_] left:time[_] age:number[_]"
	assert.Equal(t, want, describe(readWithSchema(t, "day,zip,land,ok,left,age\n03/04/2026,007,NA,,,-999\n", like)))
	assert.Equal(t, "ZIP:category[_] other:number[7]", describe(readWithSchema(t, "ZIP,other\n,007\n", like)))
	assert.Contains(t, describe(readWithSchema(t, "03/04/2026,007,NA,1,,5\n", like)), "0:timedmy[2026-04-03] 1:category[007] 2:category[NA] 3:boolean[1]")
	assert.Contains(t, describe(readWithSchema(t, "age,n\nold,1\n", like)), `line 2, column "age": "old" is not a number`)
	assert.Contains(t, describe(readWithSchema(t, "day,n\n12/25/2026,1\n", like)), "is not a date or time like 31/12/2026")
}

func TestALaterFileMayRespellCategories(t *testing.T) {
	fit, err := readWithSchema(t, "grade,size,ok\n1,1.0,True\n2,2.0,maybe\n02,2,False\n", cells{Categories: []string{"grade", "size"}})
	require.NoError(t, err)
	assert.Equal(t, "grade:category[2 02 3.0 002] size:category[1.0 2 2.0 _] ok:category[True False MAYBE _]",
		describe(readWithSchema(t, "grade,size,ok\n2.0,1,TRUE\n02,2,false\n3.0,2.0,MAYBE\n002,,\n", cells{Like: fit.Schema()})))
}

func TestARowOfCategoriesIsNotLostAsAHeader(t *testing.T) {
	fit, err := readWithSchema(t, "red,s\nblue,m\nred,m\nblue,s\n", cells{})
	require.NoError(t, err)
	read := func(text string, o options) string {
		table, err := readContent(t, t.TempDir(), []byte(text), o)
		require.NoError(t, err)
		table, err = table.WithCells(cells{Like: fit.Schema()})
		require.NoError(t, err)
		return describe(table.MatrixWithSchema())
	}
	assert.Contains(t, read("red,s\nblue,m\n", options{}), `column "red": its name is one of the model's categories, so the first line may be data; set the header option`)
	assert.Equal(t, "0:category[red blue] 1:category[s m]", read("red,s\nblue,m\n", options{Header: new(false)}))
	assert.Equal(t, "red:category[blue] s:category[m]", read("red,s\nblue,m\n", options{Header: new(true)}))
	assert.Equal(t, "colour:category[blue] size:category[m]", read("colour,size\nblue,m\n", options{}))
}

func TestALargeFileIsJudgedAsAWhole(t *testing.T) {
	const rows = 100_000
	first := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	text := []byte("when,id,kind,v\n")
	for i := range rows { // only the last day or so shows which comes first
		text = fmt.Appendf(text, "%s,u%06d,k%d,%d\n", first.Add(time.Duration(i)*11*time.Second).Format("02/01/2006 15:04:05"), rows-1-i, i%7, i)
	}
	m, err := parseTable(t, t.TempDir(), text).MatrixWithSchema()
	require.NoError(t, err)
	for i := range rows {
		if got := [...]float64{m.At(i, 0) - float64(first.Unix()), m.At(i, 1), m.At(i, 2)}; got != [...]float64{float64(11 * i), float64(rows - 1 - i), float64(i % 7)} {
			require.Failf(t, "misread", "row %d is %v", i, got)
		}
	}
	_, err = parseTable(t, t.TempDir(), append(text, "01/01/2026,u,k,oops\n"...)).MatrixWithSchema()
	var cell *data.ColumnError
	require.ErrorAs(t, err, &cell)
	assert.Equal(t, [2]int{rows, rows + 2}, [2]int{cell.Row, cell.Line})
}
