package column

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Set is columns of equal length. It is the inside of a dataio.Table.
type Set struct {
	columns []Column
	unnamed bool
	path    string
}

// NewSet wraps columns. If unnamed, their names are only their positions.
func NewSet(columns []Column, unnamed bool) *Set { return &Set{columns: columns, unnamed: unnamed} }

// From returns the set as read from a file.
func (s Set) From(path string) *Set { s.path = path; return &s }

// With returns a set of the same origin with other columns.
func (s Set) With(columns []Column) *Set { s.columns = columns; return &s }

// Path returns the file that the set came from, if any.
func (s *Set) Path() string { return s.path }

// Unnamed reports whether the names are only positions.
func (s *Set) Unnamed() bool { return s.unnamed }

// All returns every column.
func (s *Set) All() []Column { return s.columns }

// Data returns the columns that are not an index.
func (s *Set) Data() []Column {
	return slices.DeleteFunc(slices.Clone(s.columns), func(c Column) bool { return c.Index })
}

// Names returns the name of each column.
func Names(columns []Column) []string {
	names := make([]string, len(columns))
	for i := range columns {
		names[i] = columns[i].Name
	}
	return names
}

// Finder looks columns up by name. An exact match is preferred to one that ignores case and surrounding spaces.
// Failing both, underscores may stand for a column's spaces, as they do in the names that LightGBM saves.
type Finder struct {
	names                      []string
	exact, folded, underscored map[string][]int
}

func fold(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

// underscored folds a name so that it is the same before and after LightGBM has replaced its spaces. The names of a CSV
// file have lost those around them.
func underscored(name string) string {
	return strings.Trim(strings.ReplaceAll(fold(name), " ", "_"), "_")
}

// NewFinder indexes names.
func NewFinder(names []string) Finder {
	f := Finder{names, map[string][]int{}, map[string][]int{}, map[string][]int{}}
	for i, name := range names {
		f.exact[name], f.folded[fold(name)] = append(f.exact[name], i), append(f.folded[fold(name)], i)
		f.underscored[underscored(name)] = append(f.underscored[underscored(name)], i)
	}
	return f
}

// Find returns the position of a name.
func (f Finder) Find(name string) (int, *Fault) {
	matches := f.exact[name]
	if matches == nil {
		matches = f.folded[fold(name)]
	}
	if matches == nil && strings.Contains(name, "_") {
		matches = f.underscored[underscored(name)]
	}
	switch len(matches) {
	case 0:
		return 0, &Fault{Column: name, Row: -1, Problem: "there is no such column among " + list(f.names)}
	case 1:
		return matches[0], nil
	default:
		return 0, &Fault{Column: name, Row: -1, Problem: fmt.Sprintf("%d columns have that name; rename them", len(matches))}
	}
}

// Find returns the position of each wanted name, as a [Finder] does.
func Find(names, wanted []string) ([]int, *Fault) {
	finder, positions := NewFinder(names), make([]int, len(wanted))
	for i, name := range wanted {
		var fault *Fault
		if positions[i], fault = finder.Find(name); fault != nil {
			return nil, fault
		}
	}
	return positions, nil
}

// Distinct returns the names with each repeat renamed as pandas does it: a, a.1, a.2.
func Distinct(names []string) []string {
	distinct, uses := slices.Clone(names), make(map[string]int, len(names))
	for _, name := range names {
		uses[name] = 0
	}
	for i, name := range names {
		for taken := true; taken; uses[name]++ {
			if taken = uses[name] > 0; taken {
				distinct[i] = name + "." + strconv.Itoa(uses[name])
				_, taken = uses[distinct[i]]
			}
		}
	}
	return distinct
}

// RenameRepeats gives the columns [Distinct] names.
func (s *Set) RenameRepeats() {
	for i, name := range Distinct(Names(s.columns)) {
		c := &s.columns[i]
		if c.Name = name; c.Fault != nil {
			c.Fault.Column = name
		}
	}
}

func list(names []string) string {
	const shown = 12
	if len(names) > shown {
		return fmt.Sprintf("%.40q and %d more", names[:shown], len(names)-shown)
	}
	return fmt.Sprintf("%.40q", names)
}

var pandasIndex = regexp.MustCompile(`^(__index_level_\d+__|Unnamed: 0(\.\d+)*)$`)

// IsIndexName reports whether pandas gives that name to an index that had none.
func IsIndexName(name string) bool { return pandasIndex.MatchString(name) }

// MarkIndex marks the columns that are an index by their name or by pandas' metadata, which may be empty.
func MarkIndex(columns []Column, metadata string) {
	var pandas struct {
		Index []any `json:"index_columns"` // a name, or the description of a range
	}
	_ = json.Unmarshal([]byte(metadata), &pandas) // the data is readable without it
	listed := map[string]bool{}
	for _, entry := range pandas.Index {
		if name, ok := entry.(string); ok {
			listed[name] = true
		}
	}
	for i := range columns {
		columns[i].Index = listed[columns[i].Name] || IsIndexName(columns[i].Name)
	}
}
