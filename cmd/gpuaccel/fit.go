package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/atomicfile"
)

type fitFlags struct {
	target, weights     source
	assignments         []string
	params, out, result string
	backend             *backend
}

func fitCommand() command {
	details := `DATA is a .npy file with one sample a row. A COLUMN of it counts from zero, and is left out of X.
ESTIMATOR is one of these, in any letter case. Its parameters are scikit-learn's:`
	for _, e := range registry {
		var p params
		e.configure(&p, io.Discard)
		details += fmt.Sprintf("\n  %s: %s", e.name, strings.Join(p.known, ", "))
	}
	return command{
		name: "fit", arguments: []string{"ESTIMATOR", "DATA"}, purpose: "Fit an estimator to the rows of a file", details: details,
		examples: []string{
			"gpuaccel fit KMeans points.npy --set n_clusters=10 --out points.model --result labels.npy",
			"gpuaccel fit kmeans points.npy --params settings.json --set random_state=7 --weights 0",
			"gpuaccel fit kmeans points.npy --set 'init=[[0,0],[5,5]]' --backend gpu",
		},
		define: func(flags *pflag.FlagSet) action {
			f := new(fitFlags)
			flags.StringVar((*string)(&f.target), "target", "", "what to predict, from a `COLUMN|FILE`")
			flags.StringVar((*string)(&f.weights), "weights", "", "each row's weight, from a `COLUMN|FILE`")
			flags.StringArrayVar(&f.assignments, "set", nil, "one parameter, as `name=value`; repeatable, and overrides --params")
			flags.StringVar(&f.params, "params", "", "parameters, as an object in `FILE.json`")
			flags.StringVar(&f.out, "out", "", "save the fitted `MODEL`")
			flags.StringVar(&f.result, "result", "", "save the training rows' labels or embedding to a .npy `FILE`")
			f.backend = backendFlag(flags)
			return f.run
		},
	}
}

func (f *fitFlags) run(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	e, err := findEstimator(args[0])
	if err != nil {
		return usageError{err}
	}
	dataPath := args[1]
	fit, err := f.prepare(e, dataPath, stderr)
	if err != nil {
		return err
	}
	t, err := readTraining(ctx, dataPath, f.target, f.weights)
	if err != nil {
		return err
	}
	t.wantsResult = f.result != ""
	start := time.Now()
	m, err := fit(f.backend.context(ctx), t)
	took := time.Since(start)
	if errors.Is(err, data.ErrInvalidInput) {
		err = t.locate(renamedError{err, e.fieldNames}, dataPath)
	}
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return err
	}
	if leadsTo(f.out, stdout) || leadsTo(f.result, stdout) {
		stdout = stderr // or the summary would end up inside the file
	}
	saved, err := f.save(m)
	if err != nil {
		return err
	}
	rows, cols := t.x.Dims()
	fields := slices.Concat([]field{{"ran on", m.placement}, {"time", took.Round(10 * time.Microsecond)}}, m.summary, saved)
	_, err = io.WriteString(stdout, section(fmt.Sprintf("Fitted %s to %d rows x %d columns", e.name, rows, cols), fields))
	return err
}

// prepare makes every check that does not need the data.
func (f *fitFlags) prepare(e estimator, dataPath string, stderr io.Writer) (fitFunc, error) {
	switch {
	case !e.supervised && f.target != "":
		return nil, usagef("%s has no target; leave out --target", e.name)
	case e.supervised && f.target == "":
		return nil, usagef("%s needs --target", e.name)
	}
	p, err := readParams(f.params, f.assignments)
	if err != nil {
		return nil, err
	}
	fit := e.configure(p, stderr)
	if err := p.check(e.name); err != nil {
		return nil, err
	}
	inputs := []namedPath{{"DATA", dataPath}, {"--target", f.target.path()}, {"--weights", f.weights.path()}, {"--params", f.params}}
	return fit, checkOutputs(inputs, namedPath{"--out", f.out}, namedPath{"--result", f.result})
}

// save writes the outputs, and returns what the summary says of them.
func (f *fitFlags) save(m model) ([]field, error) {
	saved := []field{{"model", cmp.Or(f.out, "not saved; give --out")}}
	if f.out != "" {
		err := atomicfile.Write(f.out, func(w io.Writer) error {
			encoded, err := m.marshal()
			if err == nil {
				_, err = w.Write(encoded)
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	if f.result == "" {
		return saved, nil
	}
	return append(saved, field{"result", f.result}), m.result().save(f.result)
}

// renamedError is an error of the library in the command's names.
type renamedError struct {
	err   error
	names *strings.Replacer
}

func (e renamedError) Error() string { return e.names.Replace(e.err.Error()) }
func (e renamedError) Unwrap() error { return e.err }
