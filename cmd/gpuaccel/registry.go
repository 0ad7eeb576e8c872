package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/modelfile"
)

// registry is every estimator of the command. Each is defined in a file of its own.
var registry = []estimator{kMeans, miniBatchKMeans}

// estimator is what the command knows of one class.
type estimator struct {
	name       string // scikit-learn's, which is also the one in model files
	supervised bool
	// configure takes each parameter that it knows from p, given or not.
	configure func(p *params, stderr io.Writer) fitFunc
	// fieldNames turns the Go fields that the library's errors mention into parameter names.
	fieldNames *strings.Replacer
	load       func(encoded []byte) (model, error)
}

type fitFunc func(context.Context, training) (model, error)

// model is a fitted model of any class.
type model struct {
	marshal   func() ([]byte, error)
	placement accel.Placement
	summary   []field
	// describe gives scikit-learn's parameters and attributes. It may copy large arrays.
	describe func() (params, attributes []field)
	result   func() output     // for the training rows
	methods  map[string]method // by the name of the command
}

type method func(context.Context, *data.Matrix) (output, error)

func findEstimator(name string) (estimator, error) {
	var names []string
	for _, e := range registry {
		if strings.EqualFold(e.name, name) {
			return e, nil
		}
		names = append(names, e.name)
	}
	return estimator{}, fmt.Errorf("unknown estimator %q; this release has %s", name, strings.Join(names, ", "))
}

func loadModel(path string) (estimator, model, error) {
	file, err := os.Open(path)
	if err != nil {
		return estimator{}, model{}, err
	}
	defer file.Close()
	var (
		e estimator
		m model
	)
	encoded, name, err := modelfile.Read(file)
	if errors.Is(err, modelfile.ErrForeign) {
		err = fmt.Errorf("%w; MODEL is a file that 'gpuaccel fit --out' wrote", err)
	}
	if err == nil {
		e, err = findEstimator(name)
	}
	if err == nil {
		m, err = e.load(encoded)
	}
	if err != nil {
		return e, m, fmt.Errorf("cannot read %s: %w", path, err)
	}
	return e, m, nil
}
