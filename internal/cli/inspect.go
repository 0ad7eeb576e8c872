package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/gpuaccel/gpuaccel/estimators"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/matrix/schema"
	"github.com/gpuaccel/gpuaccel/internal/sys/wording"
)

func inspectCommand() command {
	return command{
		name: "inspect", arguments: []string{"MODEL"}, purpose: "Show a saved model's parameters and attributes",
		details:  "Names and shapes are scikit-learn's, without the trailing underscore.",
		examples: []string{"gpuaccel inspect points.model", "gpuaccel inspect points.model --json | jq .attributes.cluster_centers"},
		define: func(flags *pflag.FlagSet) action {
			asJSON := flags.Bool("json", false, `print {"estimator", "params", "attributes"}, with every array in full`)
			return func(_ context.Context, args []string, stdout, _ io.Writer) error {
				return inspect(args[0], *asJSON, stdout)
			}
		},
	}
}

func inspect(path string, asJSON bool, stdout io.Writer) error {
	m, err := loadModel(path)
	if err != nil {
		return err
	}
	if asJSON {
		return json.NewEncoder(stdout).Encode(m.description())
	}
	text := ""
	for i, s := range m.steps {
		params, attributes := m.describe(i)
		fit := append([]field{{"fitted on", s.model.Placement()}}, summary(s.model)...)
		if s.isImported() {
			fit = importSummary(s)
		}
		fit = slices.DeleteFunc(fit, func(f field) bool { return linesOf(f.value) != nil }) // a report is among the attributes
		if columns := m.schema(); i == 0 && columns != nil {
			fit = append(fit, field{"takes", columns})
		}
		if text += section(s.name, fit); !s.isImported() {
			text += section("Parameters", params)
		}
		text += section("Attributes", m.withNamedImportances(i, attributes)) + "\n"
	}
	_, err = io.WriteString(stdout, strings.TrimSuffix(text, "\n"))
	return err
}

// describe gives a step's parameters and attributes under scikit-learn's names, with the names that the training
// file gave to columns and classes. It may copy large arrays.
func (m *model) describe(i int) (settings, attributes []field) {
	s, names := m.steps[i], m.names()
	if columns, ok := s.model.(*estimators.ColumnTransformerModel); ok {
		settings, attributes = describeColumns(columns)
	} else if !s.isImported() { // a model may keep a large setting in another form, so the parameters are read from a copy of its Settings
		copied, p := estimator.Describe(s.blank()), params{classes: names.Classes}
		reflect.ValueOf(copied.Settings).Elem().Set(reflect.ValueOf(s.model).MethodByName("Settings").Call(nil)[0])
		p.declare(copied.Params)
		settings = p.current()
	}
	for _, a := range s.spec().State {
		if a.Show == nil {
			continue
		}
		value := a.Show()
		if labels, ok := value.([]int); ok && a.Name == "classes" && names.Classes != nil {
			value = classNames(labels, names.Classes)
		}
		attributes = append(attributes, field{a.Name, value})
	}
	attributes = append(attributes, field{"n_features_in", s.model.NFeaturesIn()})
	if i == 0 && names.Columns != nil {
		attributes = append(attributes, field{"feature_names_in", names.Columns})
	} else if _, ok := s.model.(ranksColumns); ok && i > 0 { // or nothing would say which columns the importances are of
		attributes = append(attributes, field{"feature_names_in", m.columnNames(i)})
	}
	if clusters := estimators.ClusterNames(s.model); clusters != nil {
		attributes = append(attributes, field{"cluster_names", clusters})
	}
	if s.task.NeedsTarget() && names.Targets != nil {
		attributes = append(attributes, field{"target_names", names.Targets})
	}
	return settings, attributes
}

type description struct {
	Estimator  string         `json:"estimator"`
	Params     map[string]any `json:"params"`
	Attributes map[string]any `json:"attributes"`
	Schema     []shownField   `json:"schema,omitempty"`
}

// shownField is a field of X as a line of a report.
type shownField schema.Field

func (f shownField) String() string {
	text := f.Name + ": " + string(f.Kind)
	switch {
	case f.Unused:
		return text + ", not used"
	case f.Width > 1:
		return fmt.Sprintf("%s, %d wide", text, f.Width)
	case f.Categories != nil:
		return fmt.Sprintf("%s (%s)", text, wording.List(6, f.Categories))
	case f.Format != "":
		return fmt.Sprintf("%s (%s)", text, f.Format)
	}
	return text
}

// schema returns the fields of X, unless they are all plain numbers, of which feature_names_in says enough.
func (m *model) schema() (shown []shownField) {
	fields := m.names().Schema.All()
	if !slices.ContainsFunc(fields, func(f schema.Field) bool { return !f.Kind.IsNumeric() || f.Unused || f.Missing != nil }) {
		return nil
	}
	for _, f := range fields {
		shown = append(shown, shownField(f))
	}
	return shown
}

// description names a pipeline and its parameters as fit takes them.
func (m *model) description() description {
	d := description{m.name(), map[string]any{}, map[string]any{}, m.schema()}
	for i, prefix := range prefixes(namesOf(m.steps)) {
		if len(m.steps) == 1 {
			prefix = ""
		}
		params, attributes := m.describe(i)
		for name, value := range object(params) {
			d.Params[prefix+name] = value
		}
		for name, value := range object(attributes) {
			d.Attributes[prefix+name] = value
		}
	}
	return d
}
