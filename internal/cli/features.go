package cli

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/dataio"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/column"
	"github.com/gpuaccel/gpuaccel/internal/matrix/schema"
)

// features is X, and the columns of DATA that make it.
type features struct {
	x     *data.Matrix
	table *dataio.Table
	in    *input
	rows  []int // those of table that x has, or nil for all
}

// chosen applies --select and --drop. Without --select, the columns that have a role are left out.
func (in *input) chosen() ([]int, error) {
	positions, err := in.find("--select", in.flags.selected)
	if err != nil {
		return nil, err
	}
	for _, position := range positions {
		if role := in.roles[position]; role != "" && role != keepFlag {
			return nil, usagef("the column %q cannot serve both %s and --select", in.names[position], role)
		}
	}
	if positions == nil {
		all := in.dataColumns()
		onlyDocuments := len(all) == 1 && in.set.All()[all[0]].Kind == column.Text // which --keep can only mean to copy as well
		positions = slices.DeleteFunc(all, func(position int) bool {
			return in.roles[position] != "" && (in.roles[position] != keepFlag || !onlyDocuments)
		})
	}
	dropped, err := in.find("--drop", in.flags.dropped)
	return slices.DeleteFunc(positions, func(position int) bool { return slices.Contains(dropped, position) }), err
}

// features makes X for a fit.
func (in *input) features(p plan) (features, error) {
	positions, err := in.chosen()
	if err != nil {
		return features{}, err
	}
	columns := in.columns(positions)
	switch {
	case !p[0].spec.TakesCorpus():
	case len(columns) > 1:
		return features{}, usagef("%s takes one column of documents, and there are %s; choose it with --select, or use %s for several. %s",
			p[0].name, listed(column.Names(columns)), vectorizer, linesRemedy)
	case len(columns) == 1 && in.flags.selected == nil && in.headerMayBeADocument(&columns[0]):
		return features{}, usagef("the first line of %s may be a document or the column's name. %s; if it is a name, give --header true", in.set.Path(), linesRemedy)
	case len(columns) == 1:
		columns[0].Hint.Kind = schema.Text
	}
	f, err := in.featuresOf(columns, in.set.Unnamed())
	return f, withDropAdvice(err, columns, func(c *column.Column) bool { return c.Kind == column.Other && c.Defect() != nil })
}

const linesRemedy = "If each line is a document, give --lines"

// headerMayBeADocument reports whether a file's only column was given a name that is more likely its first row.
func (in *input) headerMayBeADocument(c *column.Column) bool {
	const mostWords = 3
	return len(in.names) == 1 && c.Source != nil && c.Source.GuessedHeader() &&
		(len(strings.Fields(c.Name)) > mostWords || strings.EqualFold(filepath.Ext(in.set.Path()), ".txt"))
}

func (in *input) errNoColumns() error {
	return fmt.Errorf("%s has no other column left for X; to use one that is also kept, list it with --select", in.set.Path())
}

// featuresOf makes X, with its schema. If unnamed, a model takes the columns in order whatever they are called.
func (in *input) featuresOf(columns []column.Column, unnamed bool) (f features, err error) {
	if len(columns) == 0 {
		return f, in.errNoColumns()
	}
	f = features{table: column.Wrap[dataio.Table](in.set.With(columns)), in: in}
	// A bare array has nothing for a schema to say, and may have very many columns.
	if in.set.Unnamed() && !slices.ContainsFunc(columns, func(c column.Column) bool { return !isPlain(&c) }) {
		f.x, err = f.table.Matrix()
		return f, err
	}
	if f.x, err = f.table.MatrixWithSchema(); err == nil && unnamed {
		f.x = matrix.WithSchema(f.x, &schema.Schema{Fields: matrix.SchemaOf(f.x).Fields, Unnamed: true})
	}
	return f, in.renumber(err)
}

// isPlain reports whether a column is only numbers, and nothing says to take them for anything else.
func isPlain(c *column.Column) bool {
	if like := c.Hint.Field; like != nil && (like.Kind != schema.Number || like.Missing != nil) {
		return false
	}
	return c.Fault == nil && c.Numbering == nil && c.Type == column.Plain && c.Hint.Kind == "" && c.Hint.Missing == nil
}

// widthOf returns how many columns of a matrix these would make.
func widthOf(columns []column.Column) (cols int) {
	for i := range columns {
		cols += max(columns[i].Width, 1)
	}
	return cols
}

// withDropAdvice adds to an error how to leave out the columns that pass a test, unless none or all do.
func withDropAdvice(err error, columns []column.Column, unusable func(*column.Column) bool) error {
	var names []string
	for i := 0; err != nil && i < len(columns); i++ {
		if unusable(&columns[i]) {
			names = append(names, columns[i].Name)
		}
	}
	if len(names) == 0 || len(names) == len(columns) {
		return err
	}
	return fmt.Errorf("%w\nTo leave out the columns that are not numbers, add --drop %s", err, shellWord(strings.Join(names, ",")))
}

// isNotNumbers is a test for withDropAdvice.
func isNotNumbers(c *column.Column) bool { return c.Kind == column.Text || c.Kind == column.Other }
