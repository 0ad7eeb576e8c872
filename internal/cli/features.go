package cli

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/dataio"
	"github.com/gpuaccel/gpuaccel/internal/matrix/column"
)

// features is X, and the columns of DATA that make it.
type features struct {
	x     *data.Matrix
	table *dataio.Table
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
		positions = slices.DeleteFunc(in.dataColumns(), func(position int) bool { return in.roles[position] != "" })
	}
	dropped, err := in.find("--drop", in.flags.dropped)
	return slices.DeleteFunc(positions, func(position int) bool { return slices.Contains(dropped, position) }), err
}

func (in *input) features() (features, error) {
	positions, err := in.chosen()
	if err != nil {
		return features{}, err
	}
	return in.featuresAt(positions, true)
}

// featuresAt makes X from the columns at these positions. If optional, they were the user's to choose, and an
// error says how to drop those that are not numbers.
func (in *input) featuresAt(positions []int, optional bool) (f features, err error) {
	if len(positions) == 0 {
		return f, fmt.Errorf("%s has no other column left for X", in.set.Path())
	}
	var unusable []string
	for _, c := range in.columns(positions) {
		if c.Kind == column.Text || c.Kind == column.Other {
			unusable = append(unusable, c.Name)
		}
	}
	f.table = in.table(positions)
	if f.x, err = f.table.Matrix(); err != nil && optional && len(unusable) > 0 && len(unusable) < len(positions) {
		err = fmt.Errorf("%w\nTo leave out the columns that are not numbers, add --drop %s", err, shellWord(strings.Join(unusable, ",")))
	}
	return f, err
}

// featuresFor finds the columns that a model was fitted to: by name where both sides have names, and otherwise in order.
func (in *input) featuresFor(m *model) (features, error) {
	positions, err := in.chosen()
	if err != nil {
		return features{}, err
	}
	byName := m.names.Columns != nil && !in.set.Unnamed()
	if byName {
		if positions, err = in.match(m.names.Columns, positions); err != nil {
			return features{}, err
		}
	}
	f, err := in.featuresAt(positions, !byName)
	if err != nil {
		return f, err
	}
	if _, cols := f.x.Dims(); cols != m.whole.NFeaturesIn() {
		return f, fmt.Errorf("the number of columns in %s is %d, but must be %d, as in the fit; --select and --drop choose among them",
			in.set.Path(), cols, m.whole.NFeaturesIn())
	}
	return f, nil
}

// match returns the positions of the columns that the model was fitted to, found by name. If --select lists
// columns of other names, those stand in for them, in order.
func (in *input) match(wanted []string, chosen []int) ([]int, error) {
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
	names := column.Names(in.columns(candidates))
	found, fault := column.Find(names, wanted)
	switch {
	case fault == nil && len(slices.Compact(slices.Sorted(slices.Values(found)))) == len(found):
		for i, position := range found {
			found[i] = candidates[position]
		}
		return found, nil
	case in.flags.selected != nil:
		for i, name := range names {
			if place, fault := column.Find(wanted, []string{name}); fault == nil && place[0] != i && len(names) == len(wanted) {
				return nil, usagef("--select puts %q in the place of %q; the order of the fit is %s", name, wanted[i], listed(wanted))
			}
		}
		return chosen, nil
	}
	return nil, fmt.Errorf("%s %s\nRename its columns, or list with --select those that stand for %s", in.set.Path(), mismatch(wanted, names), listed(wanted))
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
		return "has names that repeat, or that differ only in case, so the model's columns cannot be told apart"
	}
	text := "lacks columns that the model was fitted to: " + listed(missing)
	if meant, found := closest(missing[0], without(present, wanted)); found {
		text += fmt.Sprintf("; is %q meant to be %q?", meant, missing[0])
	}
	return text
}

// locate rewrites an error about a value in X to give its place in the file.
func (f features) locate(err error) error {
	bad, ok := errors.AsType[*data.ValueError](err)
	if !ok || bad.Input != "X" || bad.Col < 0 {
		return err
	}
	set, inFile := column.Of(f.table), *bad
	inFile.Input = set.Path()
	for _, c := range set.All() {
		if inFile.Col >= c.Width {
			inFile.Col -= c.Width
			continue
		}
		place := c.Name
		if !set.Unnamed() {
			place = strconv.Quote(c.Name)
		}
		if c.Kind == column.Vector {
			place += fmt.Sprintf(", element %d", inFile.Col)
		}
		return reworded{err, strings.Replace(inFile.Error(), fmt.Sprintf(", column %d:", inFile.Col), ", column "+place+":", 1)}
	}
	return err
}
