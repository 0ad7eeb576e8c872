package cli

import (
	"cmp"
	"context"
	"encoding"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"strings"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/estimators"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/catalog"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/modelfile"
	"github.com/gpuaccel/gpuaccel/internal/sys/atomicfile"
)

// model is a fitted estimator, or a pipeline of them, with the names that its training file gave things.
type model struct {
	whole estimators.Model
	steps []fitted
	names modelfile.Names
}

// fitted is one step of a model.
type fitted struct {
	class
	model estimator.Model
}

type loadable interface {
	estimators.Model
	encoding.BinaryUnmarshaler
}

func (m *model) last() fitted { return m.steps[len(m.steps)-1] }

func (m *model) name() string { return strings.Join(namesOf(m.steps), ",") }

// stepsOf flattens nested pipelines into their steps, from first to last.
func stepsOf(m any) []fitted {
	if step, ok := m.(estimator.Model); ok {
		return []fitted{{classOf(step), step}}
	}
	part := func(name string) any { return reflect.ValueOf(m).MethodByName(name).Call(nil)[0].Interface() }
	return append(stepsOf(part("First")), stepsOf(part("Last"))...)
}

func loadModel(path string) (*model, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	m, err := readModel(file)
	if errors.Is(err, modelfile.ErrForeign) {
		err = fmt.Errorf("%w; MODEL is a file that 'gpuaccel fit --out' wrote", err)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", path, err)
	}
	return m, nil
}

func readModel(r io.Reader) (*model, error) {
	encoded, name, err := modelfile.Read(r)
	if err != nil {
		return nil, err
	}
	whole, isPipeline := map[string]loadable{
		"Pipeline":           new(estimators.PipelineModel[estimators.Transformer, estimators.Model]),
		"ClassifierPipeline": new(estimators.SupervisedPipelineModel[[]int, estimators.Transformer, estimators.Predictor[[]int]]),
		"RegressorPipeline":  new(estimators.SupervisedPipelineModel[[]float64, estimators.Transformer, estimators.Predictor[[]float64]]),
	}[name]
	if !isPipeline {
		if whole, err = catalog.New(name); err != nil {
			return nil, err
		}
	}
	names, err := modelfile.NamesOf(encoded)
	if err = cmp.Or(err, whole.UnmarshalBinary(encoded)); err != nil {
		return nil, err
	}
	return &model{whole, stepsOf(whole), names}, nil
}

func (m *model) save(ctx context.Context, path string) error {
	encoded, err := m.whole.MarshalBinary()
	if err == nil {
		encoded, err = modelfile.WithNames(encoded, m.names)
	}
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return err
	}
	return atomicfile.Write(path, func(w io.Writer) error {
		_, err := w.Write(encoded)
		return cmp.Or(err, ctx.Err())
	})
}

// withLastStepInput finds the model's columns in DATA, and calls use with them as the last step takes them.
func (m *model) withLastStepInput(ctx context.Context, in *input, use func(*data.Matrix) error) error {
	f, err := in.featuresFor(m)
	if err != nil {
		return err
	}
	return m.withTransformed(ctx, f, use)
}

// withTransformed transforms X by every step but the last, and calls use with the result, which is valid only
// during that call. X is uploaded at most once.
func (m *model) withTransformed(ctx context.Context, f features, use func(*data.Matrix) error) error {
	if len(m.steps) == 1 {
		return f.locate(use(f.x))
	}
	return f.locate(backend.Stage(ctx, "Pipeline", f.x, len(m.steps), func(x *data.Matrix) error {
		return transformAll(ctx, m.steps[:len(m.steps)-1], x, use)
	}))
}

func transformAll(ctx context.Context, steps []fitted, x *data.Matrix, use func(*data.Matrix) error) error {
	if len(steps) == 0 {
		return use(x)
	}
	transformer, ok := steps[0].model.(estimators.Transformer)
	if !ok {
		return fmt.Errorf("its step %s has no transform", steps[0].name)
	}
	mapped, err := transformer.Transform(ctx, x)
	if err != nil {
		return err
	}
	return errors.Join(transformAll(ctx, steps[1:], mapped, use), mapped.Close())
}

// transformed returns the output of a step in host memory.
func transformed(ctx context.Context, step estimators.Transformer, x *data.Matrix) (*data.Matrix, error) {
	mapped, err := step.Transform(ctx, x)
	if err != nil {
		return nil, err
	}
	onHost, err := mapped.ToHost(ctx)
	return onHost, errors.Join(err, mapped.Close())
}
