package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gpuaccel/gpuaccel/dataio"
	"github.com/gpuaccel/gpuaccel/internal/matrix/column"
	"github.com/gpuaccel/gpuaccel/internal/sys/wording"
)

// input is the table DATA, and which of its columns the flags have taken for targets, weights or output.
type input struct {
	flags  *inputFlags
	status *status
	set    *column.Set
	names  []string
	rows   int            // of the file
	taken  []int          // the rows of the file that set has, or nil for all
	roles  map[int]string // the flag that took a column out of X, by its position
}

// find returns the positions of the columns that a flag's values list.
func (in *input) find(flag string, values []string) (positions []int, err error) {
	for _, value := range values {
		names := strings.Split(value, ",")
		if _, err := in.position(value); err == nil { // a name may have commas of its own
			names = []string{value}
		}
		for _, name := range names {
			position, err := in.position(name)
			if err != nil {
				return nil, usagef("%s: %w", flag, err)
			}
			if slices.Contains(positions, position) {
				return nil, usagef("%s lists the column %q twice", flag, name)
			}
			positions = append(positions, position)
		}
	}
	return positions, nil
}

// position finds a column by its name, or else by its number, which does not count pandas' index.
func (in *input) position(name string) (int, error) {
	found, fault := column.Find(in.names, []string{name})
	if fault == nil {
		return found[0], nil
	}
	numbered := in.dataColumns()
	number, err := strconv.Atoi(strings.TrimSpace(name))
	switch isNumber := err == nil; {
	case isNumber && number >= 0 && number < len(numbered):
		return numbered[number], nil
	case isNumber || in.set.Unnamed():
		return 0, fmt.Errorf("%s has no column %s; it has columns 0 to %d", in.set.Path(), name, len(numbered)-1)
	case slices.ContainsFunc(in.names, func(other string) bool { return strings.EqualFold(other, name) }):
		return 0, fmt.Errorf("%s has several columns named %q; give a position, counted from zero", in.set.Path(), name)
	}
	return 0, fmt.Errorf("%s has no column %q; %s", in.set.Path(), name, suggest(name, in.names, "it has"))
}

func (in *input) dataColumns() (positions []int) {
	for position, c := range in.set.All() {
		if !c.Index {
			positions = append(positions, position)
		}
	}
	return positions
}

func (in *input) columns(positions []int) (chosen []column.Column) {
	for _, position := range positions {
		c := in.set.All()[position]
		c.Index = false
		chosen = append(chosen, c)
	}
	return chosen
}

func (in *input) table(positions []int) *dataio.Table {
	return column.Wrap[dataio.Table](in.set.With(in.columns(positions)))
}

// source returns the columns that a flag lists, which then leave X, or else the file that it names.
func (in *input) source(ctx context.Context, flag string, values []string) (*dataio.Table, error) {
	positions, err := in.find(flag, values)
	if err != nil {
		if _, notData := dataio.FormatOf(values[0]); len(values) > 1 || notData != nil && !isFile(values[0]) {
			return nil, err
		}
		return in.companion(ctx, flag, values[0])
	}
	for _, position := range positions {
		if other, taken := in.roles[position]; taken {
			return nil, usagef("the column %q cannot serve both %s and %s", in.names[position], other, flag)
		}
		in.roles[position] = flag
	}
	return in.table(positions), nil
}

// companion reads a file that has a row for each row of DATA.
func (in *input) companion(ctx context.Context, flag, path string) (*dataio.Table, error) {
	options := in.flags.optionsFor(path)
	options.Lines = false // only DATA has documents
	table, err := readTable(ctx, path, options)
	if _, misused := errors.AsType[usageError](err); misused {
		return nil, err
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	if table.NumRows() != in.rows {
		return nil, fmt.Errorf("%s: %s has %s, but %s has %d", flag, path, wording.Count(table.NumRows(), "row"), in.set.Path(), in.rows)
	}
	if slices.ContainsFunc(column.Of(table).All(), isSVMLightFeatures) { // it can only be meant for its labels
		table, _ = table.Select(column.LabelName)
	}
	return takeRows(table, in.taken).WithCells(dataio.CellOptions{Missing: in.flags.cells.missing})
}

const keepFlag = "--keep"

// keep returns the columns to copy to the output, as they were typed. They are left out of X, unless --select or the model names them.
func (in *input) keep(values []string) ([]column.Column, error) {
	positions, err := in.find(keepFlag, values)
	if err != nil {
		return nil, err
	}
	for _, position := range positions {
		if in.roles[position] == "" {
			in.roles[position] = keepFlag
		}
	}
	kept, fault := column.Verbatim(in.columns(positions))
	if fault != nil {
		return nil, fmt.Errorf("%s: %w", keepFlag, in.explain(in.set, fault))
	}
	return kept, nil
}
