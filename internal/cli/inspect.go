package cli

import (
	"context"
	"encoding/json"
	"io"
	"strings"

	"github.com/spf13/pflag"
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

// describe gives a step's parameters and attributes, with the names that the training file had.
func (m *model) describe(i int) (params, attributes []field) {
	params, attributes = m.steps[i].describe(m.steps[i].model, m.names.Classes)
	for j, f := range attributes {
		if labels, ok := f.value.([]int); ok && f.name == "classes" && m.names.Classes != nil {
			attributes[j].value = classNames(labels, m.names.Classes)
		}
	}
	if i == 0 && m.names.Columns != nil {
		attributes = append(attributes, field{"feature_names_in", m.names.Columns})
	}
	if m.steps[i].task.NeedsTarget() && m.names.Targets != nil {
		attributes = append(attributes, field{"target_names", m.names.Targets})
	}
	return params, attributes
}

type description struct {
	Estimator  string         `json:"estimator"`
	Params     map[string]any `json:"params"`
	Attributes map[string]any `json:"attributes"`
}

// description names a pipeline and its parameters as fit takes them.
func (m *model) description() description {
	d := description{m.name(), map[string]any{}, map[string]any{}}
	for i, prefix := range prefixes(m.stepNames()) {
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
