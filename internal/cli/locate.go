package cli

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/column"
)

// vectorizer is the step that turns any table into plain numbers.
const vectorizer = "TableVectorizer"

// fileRow returns the number that a row had before any were skipped.
func (in *input) fileRow(row int) int {
	if row >= 0 && row < len(in.taken) {
		return in.taken[row]
	}
	return row
}

// explain is the error for a fault in one of a set's columns.
func (in *input) explain(set *column.Set, fault *column.Fault) error {
	return in.renumber(fmt.Errorf("%s: %w", set.Path(), (*data.ColumnError)(fault)))
}

// renumber makes an error about a cell count the rows that were skipped.
func (in *input) renumber(err error) error {
	bad, ok := errors.AsType[*data.ColumnError](err)
	if !ok || in.taken == nil {
		return err
	}
	inFile := *bad
	inFile.Row = in.fileRow(bad.Row)
	return reworded{err, strings.Replace(err.Error(), bad.Error(), inFile.Error(), 1)}
}

// inTable returns the row of the table that a row of X came from.
func (f features) inTable(row int) int {
	if row >= 0 && row < len(f.rows) {
		return f.rows[row]
	}
	return row
}

// line returns a row's line in a text file, and otherwise 0.
func (f features) line(row int) int {
	for _, c := range column.Of(f.table).All() {
		if row >= 0 && row < len(c.Lines) {
			return int(c.Lines[row])
		}
	}
	return 0
}

// locate rewrites a model's error about a cell of X to give its place in the file.
func (f features) locate(err error) error {
	if bad, ok := errors.AsType[*data.ValueError](err); ok && bad.Input == "X" && bad.Col >= 0 && !isUnprepared(err) {
		return f.locateValue(err, *bad)
	}
	return f.locateNamed(err)
}

func isUnprepared(err error) bool {
	_, ok := errors.AsType[*query.UnpreparedError](err)
	return ok
}

// locateNamed is locate for an error that names its column. It serves any step, since steps keep the order of the rows.
func (f features) locateNamed(err error) error {
	bad, ok := errors.AsType[*data.ColumnError](err)
	if !ok || f.in == nil || strings.Contains(err.Error(), f.in.set.Path()+": ") {
		return err
	}
	row, problem := f.inTable(bad.Row), bad.Problem
	if unprepared, ok := errors.AsType[*query.UnpreparedError](err); ok {
		if problem = unprepared.Fault; row < 0 {
			row = f.firstWord(bad.Column)
		}
	}
	inFile := data.ColumnError{Column: bad.Column, Row: f.in.fileRow(row), Line: f.line(row), Problem: problem}
	return reworded{err, f.in.set.Path() + ": " + inFile.Error()}
}

// firstWord returns the first row in which a text file's column has something other than a number, or -1. It shows why
// the column was not taken for numbers.
func (f features) firstWord(name string) int {
	for _, c := range column.Of(f.table).All() {
		if c.Name == name && c.Source != nil && c.Fault != nil && c.Fault.Row >= 0 && !c.Missing()[c.Fault.Row] {
			return c.Fault.Row
		}
	}
	return -1
}

func (f features) locateValue(err error, bad data.ValueError) error {
	set := column.Of(f.table)
	for _, c := range set.All() {
		if bad.Col >= max(c.Width, 1) {
			bad.Col -= max(c.Width, 1)
			continue
		}
		row, name := fmt.Sprint("row ", f.in.fileRow(f.inTable(bad.Row))), c.Name
		if line := f.line(f.inTable(bad.Row)); line > 0 {
			row = fmt.Sprint("line ", line)
		}
		if !set.Unnamed() {
			name = strconv.Quote(c.Name)
		}
		if c.Kind == column.Vector {
			name += fmt.Sprintf(", element %d", bad.Col)
		}
		bad.Input = set.Path()
		return reworded{err, strings.Replace(bad.Error(), fmt.Sprintf("row %d, column %d:", bad.Row, bad.Col), row+", column "+name+":", 1)}
	}
	return err
}

// withPreparation adds, to the error for a column that a fit cannot take as it is, the pipeline that could.
func (f features) withPreparation(err error, steps []string) error {
	if !isUnprepared(err) {
		return err
	}
	others := slices.DeleteFunc(slices.Clone(steps), func(name string) bool { return name == vectorizer })
	err = fmt.Errorf("%w\nTo fill in missing values and encode categories and dates, give %s as the estimator", err, strings.Join(slices.Insert(others, 0, vectorizer), ","))
	notNumbers := map[string]bool{}
	for _, field := range matrix.SchemaOf(f.x).All() {
		notNumbers[field.Name] = !field.Kind.IsNumeric()
	}
	return withDropAdvice(err, column.Of(f.table).All(), func(c *column.Column) bool { return notNumbers[c.Name] })
}

// withRefit adds, to the error for a column that a saved model cannot take, how to get one that could.
func (m *model) withRefit(err error) error {
	if !isUnprepared(err) {
		return err
	}
	return fmt.Errorf("%w\nThe model has no step for that; mend DATA, or fit %s,%s instead", err, vectorizer, m.name())
}
