package schema

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"
)

// Names is what a model remembers of its training table. It is also the key "names" of a model file.
type Names struct {
	// Columns is the name of each field of X. Format version 1 began with only these, and no widths, so a model that
	// was fitted to vectors may have Columns and no Schema.
	Columns []string `json:"columns,omitempty"`
	Targets []string `json:"targets,omitempty"`
	Classes []string `json:"classes,omitempty"` // the text that each label stands for, from label 0
	Schema  *Schema  `json:"schema,omitempty"`  // of X
}

// IsEmpty reports whether there is nothing to remember.
func (n Names) IsEmpty() bool {
	return len(n.Columns)+len(n.Targets)+len(n.Classes) == 0 && n.Schema == nil
}

// Or returns n, with each part that it lacks taken from other.
func (n Names) Or(other Names) Names {
	if n.Columns == nil && n.Schema == nil {
		n.Columns, n.Schema = other.Columns, other.Schema
	}
	if n.Targets == nil {
		n.Targets = other.Targets
	}
	if n.Classes == nil {
		n.Classes = other.Classes
	}
	return n
}

// ToSave returns n as a file holds it: without a Schema that Columns implies.
func (n Names) ToSave() (Names, error) {
	implied := n.Columns != nil
	for _, f := range n.Schema.All() {
		implied = implied && f.Kind == Number && f.Width == 1 && !f.Unused && f.Missing == nil
		// JSON would replace the bad bytes, and the category would then match no row.
		if i := slices.IndexFunc(f.Categories, func(text string) bool { return !utf8.ValidString(text) }); i >= 0 {
			return n, fmt.Errorf("the category %.80q of column %.80q is not UTF-8, so it cannot be saved", f.Categories[i], f.Name)
		}
	}
	if implied {
		n.Schema = nil
	}
	return n, nil
}

// Restored undoes ToSave for a model that takes cols columns, and checks the result.
func (n Names) Restored(cols int) (Names, error) {
	if n.Schema == nil {
		if len(n.Columns) == cols {
			n.Schema = OfNumbers(n.Columns)
		}
		return n, nil
	}
	var differ error
	if !slices.Equal(n.Columns, n.Schema.Names()) {
		differ = errors.New("the schema and the columns have different names")
	}
	return n, cmp.Or(n.Schema.Check(cols), differ)
}
