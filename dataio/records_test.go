package dataio_test

import (
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"math"
	"net/netip"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/dataio"
)

// cents is a decimal, which goes to a database as text.
type cents struct{ n int }

func (c cents) Value() (driver.Value, error) { return fmt.Sprintf("%d.%02d", c.n/100, c.n%100), nil }

// columnsOf describes each column of a table's matrix, or else gives the error.
func columnsOf(table *dataio.Table, err error) (lines []string) {
	var x *data.Matrix
	if err == nil {
		x, err = table.MatrixWithSchema()
	}
	if err != nil {
		return []string{err.Error()}
	}
	col := 0
	for _, f := range x.Schema() {
		line := fmt.Sprint(f.Name, " ", f.Kind)
		if f.Categories != nil {
			line += fmt.Sprint(" ", f.Categories)
		}
		for range f.Width {
			line, col = line+fmt.Sprint(" ", mat.Col(nil, col, x)), col+1
		}
		lines = append(lines, line)
	}
	return lines
}

func TestStructsMakeATable(t *testing.T) {
	type plan string
	type audit struct {
		Joined time.Time `json:"joined,omitzero"`
		Plan   int       `json:"plan"` // which the outer field hides
	}
	type customer struct {
		*audit
		Plan    plan   `json:"plan"`
		Secret  func() `json:"-"`
		note    string
		Seats   uint16
		Calls   *int
		Autopay *bool
		Zip     sql.NullString
		Left    sql.NullTime
		Fee     *cents
		Address netip.Addr
		Taste   []float32
	}
	records := []*customer{
		{
			audit: &audit{Joined: time.Unix(60, 5e8)}, Plan: "pro ", note: "x", Seats: 3, Calls: new(0), Autopay: new(true),
			Zip: sql.NullString{String: "02134", Valid: true}, Fee: &cents{1250}, Address: netip.IPv6Loopback(), Taste: []float32{1, 2},
		},
		{Left: sql.NullTime{Time: time.Unix(7, 0), Valid: true}},
	}
	want := []string{
		"joined time [60.5 NaN]", "plan category [pro] [0 NaN]", "Seats number [3 0]", "Calls number [0 NaN]", "Autopay boolean [1 NaN]",
		"Zip category [02134] [0 NaN]", "Left time [NaN 7]", "Fee number [12.5 NaN]", "Address category [::1] [0 NaN]", "Taste number [1 NaN] [2 NaN]",
	}
	table, err := dataio.FromRecords(records)
	require.Equal(t, want, columnsOf(table, err))

	table, err = table.DropMissing("Fee")
	require.NoError(t, err)
	fees, err := table.Floats("Fee")
	require.NoError(t, err)
	assert.Equal(t, []float64{12.5}, fees)
	zips, err := table.Labels("Zip")
	require.NoError(t, err)
	assert.Equal(t, dataio.Labels{Values: []int{0}, Names: []string{"02134"}}, zips)

	table, err = table.Select("joined", "Calls", "Autopay", "Fee")
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "customers.csv")
	require.NoError(t, dataio.Write(t.Context(), path, table))
	assert.Equal(t, "joined,Calls,Autopay,Fee\n1970-01-01T00:01:00.5Z,0,1,\"12.50\"\n", string(fileBytes(t, path)))
}

func TestAColumnOfRecordsIsJudgedByAllItsValues(t *testing.T) {
	type date struct{ *time.Time }
	categories := dataio.CellOptions{Categories: []string{"a"}}
	for _, c := range []struct {
		values  []any
		options dataio.CellOptions
		want    string
	}{
		{values: []any{nil, "", math.NaN()}, want: "a number [NaN NaN NaN]"},
		{values: []any{"1", "02"}, want: "a category [02 1] [1 0]"},
		{values: []any{1, "2.5", "NA", json.Number("4")}, want: "a number [1 2.5 NaN 4]"},
		{values: []any{[]byte("1"), []byte("02"), []byte(nil)}, want: "a number [1 2 NaN]"},
		{values: []any{[]byte("1"), []byte("02"), nil}, options: categories, want: "a category [02 1] [1 0 NaN]"},
		{values: []any{[]byte("1"), []byte("x")}, want: "a category [1 x] [0 1]"},
		{values: []any{int64(1<<53 + 1), int64(1 << 53)}, options: categories, want: "a category [9007199254740992 9007199254740993] [1 0]"},
		{values: []any{"1970-01-02", time.Unix(5, 0), nil}, want: "a time [86400 5 NaN]"},
		{values: []any{1, "2", "many"}, want: `"many" is not a number`},
		{values: []any{1, "2", "many"}, options: dataio.CellOptions{Missing: []string{"many"}}, want: "a number [1 2 NaN]"},
		{values: []any{1, "2", "many"}, options: categories, want: "a category [1 2 many] [0 1 2]"},
		{values: []any{1, "few", "many"}, want: "a category [1 few many] [0 1 2]"},
		{values: []any{time.Unix(5, 0), time.Unix(6, 0), 7}, want: `"7" is not a date`},
		{values: []any{nil, []any{1, nil}}, want: "a number [NaN 1] [NaN NaN]"},
		{values: []any{&[]float32{1, 2}, (*[]float32)(nil), &[2]int{3, 4}}, want: "a number [1 NaN 3] [2 NaN 4]"},
		{values: []any{date{new(time.Unix(5, 0))}, date{}, &date{}}, want: "a time [5 NaN NaN]"},
		{values: []any{[]int{1, 2}, []int{1}}, want: "the list has 1 numbers"},
		{values: []any{3, []int{1, 2}}, want: "must be a list of 2 numbers"},
		{values: []any{[]string{"x"}}, want: `"x" is not a number`},
		{values: []any{[]int{}}, want: "lists are empty"},
		{values: []any{1, map[string]int{}}, want: "its type is map[string]int"},
	} {
		var records []map[string]any
		for _, value := range c.values {
			records = append(records, map[string]any{"a": value})
		}
		table, err := dataio.FromRecords(records)
		require.NoError(t, err, "a column is at fault only if it is used")
		assert.Contains(t, columnsOf(table.WithCells(c.options))[0], c.want, "%v", c.values)
	}
	assert.Equal(t, []string{"a number [NaN 2]", "b number [1 NaN]"}, columnsOf(dataio.FromRecords([]map[string]float64{{"b": 1}, {"a": 2}})))
}

func TestJSONLinesMayQuoteSomeOfTheirNumbers(t *testing.T) {
	const lines = `{"a": 1}` + "\n" + `{"a": "2.5"}` + "\n{}\n"
	assert.Equal(t, []string{"a number [1 2.5 NaN]"}, columnsOf(readContent(t, t.TempDir(), []byte(lines), options{})))
	assert.Contains(t, columnsOf(readContent(t, t.TempDir(), []byte(lines+`{"a": "many"}`), options{}))[0], `line 4, column "a": "many" is not a number`)
}

func TestWhatIsNoRecordIsRefused(t *testing.T) {
	type left struct{ ID int }
	type right struct{ ID int }
	type both struct {
		left
		right
	}
	for want, records := range map[string][]any{
		"0 rows": nil,
		"record 1: invalid input: the record is nil": {left{}, (*left)(nil)},
		"not a []float64":         {[]float64{1}},
		"not a map[int]int":       {map[int]int{}},
		"no exported fields":      {time.Now()},
		"two fields of that name": {both{}},
		"needs a name":            {map[string]int{"": 1}},
	} {
		_, err := dataio.FromRecords(records)
		assert.ErrorContains(t, err, want)
		assert.ErrorIs(t, err, data.ErrInvalidInput, want)
	}
}

func TestMatrixSaysWhenASchemaWouldHelp(t *testing.T) {
	_, err := parseTable(t, t.TempDir(), []byte("a,b\n1,x\n2,y\n")).Matrix()
	assert.ErrorContains(t, err, "MatrixWithSchema")
	assert.ErrorAs(t, err, new(*data.ColumnError))
	_, err = parseTable(t, t.TempDir(), []byte("a,b\n1,1\n2,2\n3,x\n")).Matrix()
	require.ErrorContains(t, err, "not a number")
	assert.NotContains(t, err.Error(), "MatrixWithSchema")
}
