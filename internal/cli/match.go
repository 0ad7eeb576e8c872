package cli

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/column"
	"github.com/gpuaccel/gpuaccel/internal/matrix/schema"
)

// featuresFor makes X for a saved model. It finds the columns by name where both sides have names, and otherwise in
// order, and reads them as the fit did.
func (in *input) featuresFor(m *model) (features, error) {
	positions, err := in.chosen()
	if err != nil {
		return features{}, err
	}
	fields, found := m.fields(), [][]int(nil)
	if m.names().Columns != nil && !in.set.Unnamed() {
		if found, err = in.match(fields, positions); err != nil {
			return features{}, err
		}
	}
	byName, columns := found != nil, in.columns(positions)
	if !byName {
		found = inOrder(fields, positions)
	}
	if found != nil {
		columns = in.asFields(fields, found)
	}
	in.renumberFor(m, columns)
	if cols, want := widthOf(columns), m.whole.NFeaturesIn(); cols != want && cols > 0 {
		err = fmt.Errorf("the number of columns in %s is %d, but must be %d, as in the fit; --select and --drop choose among them", in.set.Path(), cols, want)
		if byName || m.encodingSteps() > 0 {
			return features{}, err
		}
		return features{}, withDropAdvice(err, columns, isNotNumbers)
	}
	return in.featuresOf(columns, !byName)
}

// asFields returns the columns that were found for each field, ready to be read as it says. A field that the model
// ignores is all missing, whatever DATA has.
func (in *input) asFields(fields []schema.Field, found [][]int) (columns []column.Column) {
	for i, f := range fields {
		if f.Unused {
			rows := in.set.All()[0].Rows
			c := column.Column{Name: f.Name, Kind: column.Vector, Rows: rows, Width: f.Width}
			column.Store(&c, slices.Repeat([]float32{float32(math.NaN())}, rows*f.Width))
			columns = append(columns, c)
			continue
		}
		for _, c := range in.columns(found[i]) {
			c.Hint.Field = &fields[i]
			columns = append(columns, c)
		}
	}
	return columns
}

// inOrder gives each field the next of the positions, which may leave out those that the model ignores. It returns nil
// if their numbers differ.
func inOrder(fields []schema.Field, positions []int) [][]int {
	hasAll := len(positions) == len(fields)
	if len(fields) == 0 || !hasAll && len(positions) != len(usedNames(fields)) {
		return nil
	}
	found := make([][]int, len(fields))
	for i := range fields {
		if hasAll || !fields[i].Unused {
			found[i], positions = positions[:1], positions[1:]
		}
	}
	return found
}

func usedNames(fields []schema.Field) (names []string) {
	for i := range fields {
		if !fields[i].Unused {
			names = append(names, fields[i].Name)
		}
	}
	return names
}

// findFields returns the positions among names of each field that the model uses, or nil if one is lacking or two share
// a column. A vector may have been split into name_0, name_1 and so on, as CSV does.
func findFields(fields []schema.Field, names []string) [][]int {
	finder, found, taken := column.NewFinder(names), make([][]int, len(fields)), map[int]bool{}
	for i, f := range fields {
		if f.Unused {
			continue
		}
		parts := []string{f.Name}
		if _, fault := finder.Find(f.Name); fault != nil && f.Width > 1 {
			parts = make([]string, f.Width)
			for j := range parts {
				parts[j] = f.Name + "_" + strconv.Itoa(j)
			}
		}
		for _, name := range parts {
			position, fault := finder.Find(name)
			if fault != nil || taken[position] {
				return nil
			}
			found[i], taken[position] = append(found[i], position), true
		}
	}
	return found
}

// match finds a model's fields by name. It returns nil if --select lists columns of other names, which then stand in
// for them, in order.
func (in *input) match(fields []schema.Field, chosen []int) ([][]int, error) {
	candidates := chosen
	if in.flags.selected == nil {
		dropped, _ := in.find("--drop", in.flags.dropped) // already checked
		candidates = nil
		for position := range in.names {
			if role := in.roles[position]; (role == "" || role == keepFlag) && !slices.Contains(dropped, position) {
				candidates = append(candidates, position)
			}
		}
	}
	names, wanted := column.Names(in.columns(candidates)), usedNames(fields)
	found := findFields(fields, names)
	switch {
	case found != nil:
		for _, positions := range found {
			for j, position := range positions {
				positions[j] = candidates[position]
			}
		}
		return found, nil
	case in.flags.selected != nil:
		for i, name := range names {
			if place, fault := column.Find(wanted, []string{name}); fault == nil && place[0] != i && len(names) == len(wanted) {
				return nil, usagef("--select puts %q in the place of %q; the order of the fit is %s", name, wanted[i], listed(wanted))
			}
		}
		return nil, nil
	case len(fields) == 1 && fields[0].Kind == schema.Text && len(chosen) == 1 && in.set.All()[chosen[0]].Hint.Kind == schema.Text:
		return nil, nil // as in Go, a corpus may have any name
	}
	remedy := "Rename its columns, or list with --select those that stand for " + listed(wanted)
	if all := in.set.All(); len(all) == 1 && len(wanted) == 1 && all[0].Kind == column.Text && all[0].Lines != nil { // as is a file of one document a line
		remedy += ". If its first line is data, give --header false. " + linesRemedy
	}
	return nil, fmt.Errorf("%s %s\n%s", in.set.Path(), mismatch(wanted, names), remedy)
}

// mismatch says why the wanted columns are not among those present.
func mismatch(wanted, present []string) string {
	fold := func(name string) string { return strings.ToLower(strings.TrimSpace(name)) }
	without := func(names, others []string) []string {
		excluded := map[string]bool{}
		for _, name := range others {
			excluded[fold(name)] = true
		}
		return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return excluded[fold(name)] })
	}
	missing := without(wanted, present)
	if len(missing) == 0 {
		return "has names that differ only in case, so the model's columns cannot be told apart"
	}
	text := "lacks columns that the model was fitted to: " + listed(missing)
	if meant, found := closest(missing[0], without(present, wanted)); found {
		text += fmt.Sprintf("; is %q meant to be %q?", meant, missing[0])
	}
	return text
}

// outputsOf makes X from a file that transform wrote. Its columns are found by name if it has all the model's, and are
// otherwise taken in order.
func (in *input) outputsOf(m *model) (features, error) {
	positions, err := in.chosen()
	if err != nil {
		return features{}, err
	}
	columns := in.columns(positions)
	if names := m.outputNames(); names != nil {
		if found, fault := column.Find(column.Names(columns), names); fault == nil {
			for i, j := range found {
				found[i] = positions[j]
			}
			columns = in.columns(found)
		}
	}
	f, err := in.featuresOf(columns, true)
	if err == nil {
		err = query.Missing.Admit(matrix.SchemaOf(f.x))
	}
	return f, withDropAdvice(f.locate(err), columns, isNotNumbers)
}
