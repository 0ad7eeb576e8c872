package main

import (
	"context"
	"encoding/json"
	"io"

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
	e, m, err := loadModel(path)
	if err != nil {
		return err
	}
	params, attributes := m.describe()
	if asJSON {
		return json.NewEncoder(stdout).Encode(struct {
			Estimator  string         `json:"estimator"`
			Params     map[string]any `json:"params"`
			Attributes map[string]any `json:"attributes"`
		}{e.name, object(params), object(attributes)})
	}
	fit := append([]field{{"fitted on", m.placement}}, m.summary...)
	_, err = io.WriteString(stdout, section(e.name, fit)+section("Parameters", params)+section("Attributes", attributes))
	return err
}
