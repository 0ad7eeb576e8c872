package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"reflect"
	"strings"

	"github.com/gpuaccel/gpuaccel/estimators"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/matrix/schema"
	"github.com/gpuaccel/gpuaccel/internal/sys/atomicfile"
)

// model is a fitted estimator, or a pipeline of them.
type model struct {
	whole estimators.Model
	steps []fitted
}

// fitted is one step of a model.
type fitted struct {
	class
	model estimator.Model
}

func (f fitted) spec() estimator.Spec { return estimator.Describe(f.model) }

func (m *model) last() fitted { return m.steps[len(m.steps)-1] }

func (m *model) name() string { return strings.Join(namesOf(m.steps), ",") }

// names returns what the first step remembers of X, and the last of the target.
func (m *model) names() schema.Names {
	first, names := estimator.NamesOf(m.steps[0].model), estimator.NamesOf(m.last().model)
	names.Columns, names.Schema = first.Columns, first.Schema
	if m.last().task == estimator.Clustering { // its clusters' names are not those of a target's classes
		names.Classes = nil
	}
	return names
}

// fields returns the fields of X. Where a model has only their names, their widths are unknown.
func (m *model) fields() []schema.Field {
	names := m.names()
	return cmp.Or(names.Schema, schema.OfNumbers(names.Columns)).Fields
}

// encodingSteps counts the steps up to the last one that turns a table into numbers.
func (m *model) encodingSteps() (count int) {
	for i, s := range m.steps {
		if s.task == estimator.Encoding {
			count = i + 1
		}
	}
	return count
}

// stepsOf flattens nested pipelines into their steps, from first to last.
func stepsOf(m any) []fitted {
	if step, ok := m.(estimator.Model); ok {
		return []fitted{{classOf(step), step}}
	}
	part := func(name string) any { return reflect.ValueOf(m).MethodByName(name).Call(nil)[0].Interface() }
	return append(stepsOf(part("First")), stepsOf(part("Last"))...)
}

func loadModel(path string) (*model, error) {
	whole, err := estimators.Load[estimators.Model](path)
	if err == nil {
		return &model{whole, stepsOf(whole)}, nil
	}
	if err = cmp.Or(errors.Unwrap(err), err); errors.Is(err, estimators.ErrNotAModelFile) { // without the name of the Go function
		err = fmt.Errorf("%w; MODEL is a file that 'gpuaccel fit --out' wrote, or 'gpuaccel import'", err)
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok && failure.Op == "open" {
		return nil, err
	}
	return nil, fmt.Errorf("cannot read %s: %w", path, err)
}

func (m *model) save(ctx context.Context, path string) error {
	encoded, err := m.whole.MarshalBinary()
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return err
	}
	return atomicfile.Write(path, func(w io.Writer) error {
		_, err := w.Write(encoded)
		return cmp.Or(err, ctx.Err())
	})
}
