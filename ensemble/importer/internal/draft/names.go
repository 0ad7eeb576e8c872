package draft

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/matrix/column"
	"github.com/gpuaccel/gpuaccel/internal/matrix/schema"
)

// HowToName ends an error about the names of categories.
const HowToName = "give each categorical column's names with the category-names option (Options.Categories in Go), or an empty one to use codes"

// names returns the model's columns, categories and classes. It settles m.Categories.
func (m *Model) names(options Options) (names schema.Names, err error) {
	if err := m.nameClasses(options.ClassNames); err != nil {
		return names, err
	}
	names.Columns, names.Classes = m.Columns, m.ClassNames
	if m.Columns != nil && len(m.Columns) != m.Cols {
		return names, Damagedf("it has %d names for %d columns", len(m.Columns), m.Cols)
	}
	if m.Columns == nil && len(m.Categories)+len(options.Categories) == 0 {
		return names, nil
	}
	columns := m.Columns
	for col := len(columns); col < m.Cols; col++ {
		columns = append(columns, strconv.Itoa(col))
	}
	if options.Categories != nil {
		if m.Categories, err = byColumn(options.Categories, columns); err != nil {
			return names, err
		}
	}
	names.Schema = schema.OfNumbers(columns)
	names.Schema.Unnamed = m.Columns == nil
	for _, col := range slices.Sorted(maps.Keys(m.Categories)) {
		if f := &names.Schema.Fields[col]; len(m.Categories[col]) > 0 {
			f.Kind = schema.Category
			if f.Categories, err = asInTables(m.Categories[col], f.Name); err != nil {
				return names, err
			}
		}
	}
	return names, nil
}

// nameClasses replaces any labels or names that the file has, unless names is empty.
func (m *Model) nameClasses(names []string) error {
	var want string
	switch {
	case len(names) == 0:
		return nil
	case m.Classes == nil:
		want = "empty, since the model is a regressor"
	case len(names) != len(m.Classes):
		want = fmt.Sprintf("a name for each of the model's %d classes", len(m.Classes))
	case len(slices.Compact(slices.Sorted(slices.Values(names)))) != len(names):
		want = "names that differ"
	case slices.ContainsFunc(names, func(name string) bool { return name == "" || !utf8.ValidString(name) }):
		want = "UTF-8 text that is not empty"
	default:
		m.ClassNames = slices.Clone(names)
		for label := range m.Classes {
			m.Classes[label] = label
		}
		return nil
	}
	return &data.SettingError{Field: "ClassNames", Value: fmt.Sprintf("%.40q", names), Want: want}
}

func byColumn(categories map[string][]string, columns []string) (map[int][]string, error) {
	finder, found := column.NewFinder(columns), map[int][]string{}
	for _, key := range slices.Sorted(maps.Keys(categories)) {
		col, fault := finder.Find(key)
		if fault != nil { // perhaps because LightGBM has replaced the name's spaces
			col, fault = finder.Find(strings.ReplaceAll(key, " ", "_"))
		}
		if fault != nil {
			return nil, fmt.Errorf("the category-names option (Options.Categories in Go) lists %.80q, but %s", key, fault.Problem)
		}
		if _, twice := found[col]; twice {
			return nil, fmt.Errorf("the category-names option (Options.Categories in Go) lists column %.80q twice", columns[col])
		}
		found[col] = categories[key]
	}
	return found, nil
}

// asInTables returns categories as a table holds them, without the spaces around them that pandas keeps.
func asInTables(categories []string, name string) ([]string, error) {
	trimmed, first := make([]string, len(categories)), map[string]string{}
	for code, text := range categories {
		trimmed[code] = strings.TrimSpace(text)
		if !utf8.ValidString(text) {
			return nil, Unsupportedf("the category %.40q of column %.80q is not UTF-8; %s", text, name, HowToName)
		}
		if other, twice := first[trimmed[code]]; twice {
			return nil, Unsupportedf("column %.80q has the categories %.40q and %.40q, which a table does not tell apart; %s", name, other, text, HowToName)
		}
		first[trimmed[code]] = text
	}
	return trimmed, nil
}

// TextOf returns a category or a class that Python wrote as a JSON string, number or boolean.
func TextOf(value any) string {
	if truth, ok := value.(bool); ok {
		return map[bool]string{true: "True", false: "False"}[truth]
	}
	return fmt.Sprint(value)
}
