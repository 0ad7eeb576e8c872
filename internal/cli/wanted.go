package cli

import (
	"slices"
	"strconv"
	"strings"

	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/matrix/column"
)

// needs is what a verb wants from DATA, which decides the columns to read.
type needs struct {
	sources []string // the values of flags that name columns or other files
	kept    []string // more columns, if DATA has them
	model   *model   // whose columns are X, or nil
	plan    plan     // to be fitted to them, or nil
	byRow   bool     // whether results go by the position of a row, so that none may be left out
}

// keepsEmptyRows reports whether a CSV line of empty cells is a row. It is only spacing if the estimator could not take it
// and no result would be shifted. Scalers pass missing values on, so the step after them decides.
func (n needs) keepsEmptyRows() bool {
	var specs []estimator.Spec
	for _, s := range n.plan {
		specs = append(specs, s.spec)
	}
	if n.model != nil {
		for _, s := range n.model.steps {
			specs = append(specs, s.spec())
		}
	}
	for _, spec := range specs {
		if spec.Task != estimator.Scaling {
			return n.byRow || spec.Accepts.Has(query.Missing) || spec.TakesCorpus()
		}
	}
	return n.byRow
}

// wanted chooses the columns to read. It errs towards more, and leaves the flags' mistakes to be reported later.
func (f *inputFlags) wanted(need needs) column.Wanted {
	return func(names []string) []bool {
		finder := column.NewFinder(names)
		required, allNamed := namedIn(finder, slices.Concat(need.sources, need.kept, f.selected))
		if !allNamed { // which column a position means depends on an index, which is not known yet
			return nil
		}
		var found [][]int
		// A file with no header calls its columns 0, 1 and so on, and those must not be taken for the model's names.
		if need.model != nil && need.model.names().Columns != nil && !slices.Contains(names, "0") {
			found = findFields(need.model.fields(), names)
		}
		chosen := slices.Repeat([]bool{f.selected == nil && found == nil}, len(names))
		dropped, _ := namedIn(finder, f.dropped)
		for _, position := range dropped {
			chosen[position] = false
		}
		for _, position := range slices.Concat(append(found, required)...) {
			chosen[position] = true
		}
		return chosen
	}
}

// namedIn returns the columns that a flag's values list by name, and whether none is listed by position.
func namedIn(finder column.Finder, values []string) (positions []int, allNamed bool) {
	allNamed = true
	for _, value := range values {
		names := strings.Split(value, ",")
		if _, fault := finder.Find(value); fault == nil {
			names = []string{value}
		}
		for _, name := range names {
			if position, fault := finder.Find(name); fault == nil {
				positions = append(positions, position)
			} else if _, err := strconv.Atoi(strings.TrimSpace(name)); err == nil {
				allNamed = false
			}
		}
	}
	return positions, allNamed
}
