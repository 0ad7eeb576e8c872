package cli

import (
	"context"
	"encoding/json"
	"io"
	"reflect"
	"strings"

	"github.com/spf13/pflag"

	"github.com/gpuaccel/gpuaccel/internal/estimator"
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
		text += section(s.name, fit) + section("Parameters", params) + section("Attributes", attributes) + "\n"
	}
	_, err = io.WriteString(stdout, strings.TrimSuffix(text, "\n"))
	return err
}

// describe gives a step's parameters and attributes under scikit-learn's names, with the names that the training
// file gave to columns and classes. It may copy large arrays.
func (m *model) describe(i int) (settings, attributes []field) {
	s := m.steps[i]
	// A model may keep a large setting in another form, so the parameters are read from a copy of its Settings.
	copied := estimator.Describe(s.blank())
	reflect.ValueOf(copied.Settings).Elem().Set(reflect.ValueOf(s.model).MethodByName("Settings").Call(nil)[0])
	p := params{classes: m.names.Classes}
	p.declare(copied.Params)
	for _, a := range estimator.Describe(s.model).State {
		if a.Show == nil {
			continue
		}
		value := a.Show()
		if labels, ok := value.([]int); ok && a.Name == "classes" && m.names.Classes != nil {
			value = classNames(labels, m.names.Classes)
		}
		attributes = append(attributes, field{a.Name, value})
	}
	attributes = append(attributes, field{"n_features_in", s.model.NFeaturesIn()})
	if i == 0 && m.names.Columns != nil {
		attributes = append(attributes, field{"feature_names_in", m.names.Columns})
	}
	if s.task.NeedsTarget() && m.names.Targets != nil {
		attributes = append(attributes, field{"target_names", m.names.Targets})
	}
	return p.current(), attributes
}

type description struct {
	Estimator  string         `json:"estimator"`
	Params     map[string]any `json:"params"`
	Attributes map[string]any `json:"attributes"`
}

// description names a pipeline and its parameters as fit takes them.
func (m *model) description() description {
	d := description{m.name(), map[string]any{}, map[string]any{}}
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
