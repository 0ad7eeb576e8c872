package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/gpuaccel/gpuaccel/dataio"
)

// application is a call of one of a saved model's methods.
type application struct {
	method, out string
	backend     *backend
}

func applyCommand(name, purpose, exampleOutput string) command {
	return command{
		name: name, arguments: []string{"MODEL", "DATA"}, purpose: purpose,
		details: "MODEL is from 'gpuaccel fit --out'. DATA is a .npy file with the columns that X had in the fit.\n" +
			"Without --out, each row is printed on a line, with commas between its numbers.",
		examples: []string{
			fmt.Sprintf("gpuaccel %s saved.model new.npy", name),
			fmt.Sprintf("gpuaccel %s saved.model new.npy --out %s --backend cpu", name, exampleOutput),
		},
		define: func(flags *pflag.FlagSet) action {
			a := &application{method: name}
			flags.StringVar(&a.out, "out", "", "save the rows to a .npy `FILE`")
			a.backend = backendFlag(flags)
			return a.run
		},
	}
}

func (a *application) run(ctx context.Context, args []string, stdout, _ io.Writer) error {
	modelPath, dataPath := args[0], args[1]
	e, m, err := loadModel(modelPath)
	if err != nil {
		return err
	}
	call, ok := m.methods[a.method]
	if !ok {
		return usagef("%s is a %s model, which has no %s; use %s",
			modelPath, e.name, a.method, strings.Join(slices.Sorted(maps.Keys(m.methods)), " or "))
	}
	if err := checkOutputs([]namedPath{{"MODEL", modelPath}, {"DATA", dataPath}}, namedPath{"--out", a.out}); err != nil {
		return err
	}
	x, err := dataio.ReadNPY(dataPath)
	if err != nil {
		return err
	}
	result, err := call(a.backend.context(ctx), x)
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return fmt.Errorf("%s: %w", dataPath, err)
	}
	if a.out == "" {
		return printRows(ctx, stdout, result)
	}
	return result.save(a.out)
}
