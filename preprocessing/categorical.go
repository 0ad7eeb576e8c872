package preprocessing

import (
	"fmt"
	"math"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/param"
	"github.com/gpuaccel/gpuaccel/internal/estimator/tabular"
	"github.com/gpuaccel/gpuaccel/internal/estimator/transformer"
	"github.com/gpuaccel/gpuaccel/internal/matrix/schema"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/preprocessing/internal/categories"
)

// UnknownPolicy is what an encoder does with a category that its fit did not have.
type UnknownPolicy string

// The policies.
const (
	// UnknownError refuses the row.
	UnknownError UnknownPolicy = "error"
	// UnknownIgnore makes a OneHotEncoder give zeros.
	UnknownIgnore UnknownPolicy = "ignore"
	// UnknownInfrequent makes a OneHotEncoder count it among the rare categories, or give zeros if there are none.
	UnknownInfrequent UnknownPolicy = "infrequent_if_exist"
	// UnknownUseValue makes an OrdinalEncoder give its UnknownValue.
	UnknownUseValue UnknownPolicy = "use_encoded_value"
)

// categorical is the model of an encoder that takes every column for categories.
type categorical struct {
	mapping
	saved   categories.Saved
	samples float64              // the weight of the training rows
	grouped []categories.Grouped // of each column
}

func categoriesParam(field *[][]string) param.Param {
	return param.Param{Name: "categories", Field: field, Also: []param.Spelling{{JSON: "auto", Value: [][]string(nil)}}}
}

func rarityParams(minFrequency *float64, maxCategories *int) param.List {
	return param.List{
		{Name: "min_frequency", Field: minFrequency, Range: param.Positive, Also: param.OrNull()},
		{Name: "max_categories", Field: maxCategories, Range: param.AtLeast(1), Also: param.OrNull()},
	}
}

// state returns the attributes that all these encoders save, and then others.
func (m *categorical) state(others ...estimator.Attribute) []estimator.Attribute {
	return append([]estimator.Attribute{
		estimator.Scalar("n_features_in", &m.cols).Hidden(), estimator.Scalar("n_samples_seen", &m.samples).Hidden(), m.saved.Attribute(),
	}, others...)
}

// planFind is the plan of a fit that only finds the categories, and then calls finish.
func (m *categorical) planFind(p estimator.Problem, given [][]string, unknown UnknownPolicy, finish func() error) transformer.Plan {
	return m.planPasses(p, 1, func(x ops.Table) error {
		if _, err := m.find(x, p, given, unknown == UnknownError); err != nil {
			return err
		}
		return finish()
	})
}

// find learns the categories of each column, but for those that given has a list for. If strict, the rows may have no others.
func (m *categorical) find(x ops.Table, p estimator.Problem, given [][]string, strict bool) ([]categories.Column, error) {
	if given != nil && len(given) != p.Cols {
		return nil, &data.ShapeError{What: "number of lists in Categories", Got: len(given), Want: p.Cols}
	}
	fields := p.Schema.Columns(p.Cols)
	columns, err := categories.Count(x, p.Rows, fields, tabular.Columns(p.Cols), p.Rows)
	if err == nil {
		err = categories.Weigh(x, p.Rows, columns, p.Weights)
	}
	if err != nil {
		return nil, err
	}
	m.saved, m.samples = categories.Saved{}, columns[0].Rows()
	for col, c := range columns {
		switch {
		case given != nil && len(given[col]) > 0:
			c, err = listed(c, &fields[col], given[col], strict)
		case strict: // a row of no weight must still be encoded
			c = c.Sorted(&fields[col])
		default:
			c = c.Weighty().Sorted(&fields[col])
		}
		if err != nil {
			return nil, err
		}
		columns[col] = c
		m.saved.Add(c)
	}
	// The schema gains the given categories that no row has.
	p.SetSchema(p.Schema.Edited(func(col int, f *schema.Field) { f.Categories = fields[col].Categories }))
	return columns, nil
}

func listed(found categories.Column, f *schema.Field, texts []string, strict bool) (categories.Column, error) {
	c, unlisted, err := found.Given(f, texts)
	switch {
	case err != nil:
		return c, &data.ColumnError{Column: f.Name, Row: -1, Problem: "in its Categories, " + err.Error()}
	case strict && len(unlisted) > 0:
		what := fmt.Sprintf("the category %.80q, which is", categories.Text(f, unlisted[0]))
		if math.IsNaN(unlisted[0]) {
			what = "missing values, which are"
		}
		return c, &data.ColumnError{Column: f.Name, Row: -1, Problem: "it has " + what + " not in its Categories; list that, or set HandleUnknown"}
	}
	return c, nil
}

// restore checks the saved categories, and groups those of each column. It returns a field for each column.
func (m *categorical) restore(group func(categories.Column) categories.Grouped) ([]schema.Field, error) {
	if m.cols != m.saved.Len() {
		return nil, &data.ShapeError{What: "length of n_categories", Got: m.saved.Len(), Want: m.cols}
	}
	fields := m.columns()
	columns, err := m.saved.Columns(fields, tabular.Columns(m.cols))
	m.grouped = nil
	for _, c := range columns {
		m.grouped = append(m.grouped, group(c))
	}
	return fields, err
}

// rarity returns the rule for the settings MinFrequency and MaxCategories.
func (m *categorical) rarity(minFrequency float64, maxCategories int) categories.Rarity {
	if minFrequency < 1 {
		minFrequency *= m.samples
	}
	return categories.Rarity{MinCount: minFrequency, MaxGroups: maxCategories}
}

// texts returns a list for each column.
func (m *categorical) texts(list func(categories.Grouped, *schema.Field) []string) (lists [][]string) {
	fields := m.columns()
	for col, g := range m.grouped {
		lists = append(lists, list(g, &fields[col]))
	}
	return lists
}

// Categories returns those of each column, in the order of their encodings. Numbers are spelled out, and a missing value is "".
func (m *categorical) Categories() [][]string { return m.texts(categories.Grouped.Texts) }
