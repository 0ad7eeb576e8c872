package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/estimators"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/schema"
	"github.com/gpuaccel/gpuaccel/internal/sys/wording"
)

// withLastStepInput finds the model's columns in DATA, and calls use with them as the last step takes them.
func (m *model) withLastStepInput(ctx context.Context, in *input, use func(*data.Matrix) error) error {
	f, err := in.featuresFor(m)
	if err != nil {
		return err
	}
	return m.withTransformed(ctx, f, func(_, x *data.Matrix) error { return use(x) })
}

// withTransformed calls use with X as it leaves the steps that turn a table into numbers, and as it enters the last
// step. Both are valid only during that call. X is uploaded at most once.
func (m *model) withTransformed(ctx context.Context, f features, use func(encoded, x *data.Matrix) error) error {
	last := len(m.steps) - 1
	encoders := min(m.encodingSteps(), last)
	through := func(x *data.Matrix) error {
		return transformAll(ctx, m.steps[:encoders], x, func(encoded *data.Matrix) error {
			return transformAll(ctx, m.steps[encoders:last], encoded, func(x *data.Matrix) error { return use(encoded, x) })
		})
	}
	x, err := estimator.InputOf(m.steps[0].model).Align(ctx, f.x) // before the upload, since it may copy on the host
	if err == nil && last == 0 {
		err = through(x)
	} else if err == nil {
		err = backend.Stage(ctx, "Pipeline", x, len(m.steps), through)
	}
	if task := m.last().task; err == nil && task != estimator.Encoding && task != estimator.Scaling { // whose output shows them
		f.warnOfUnseen(m.fields(), x)
	}
	return m.withRefit(f.locate(err))
}

// warnOfUnseen tells of categories that the fit did not have, which are often only spelt differently. x is aligned with
// the fit's fields, so their codes follow the known ones.
func (f features) warnOfUnseen(fitted []schema.Field, x *data.Matrix) {
	var found []string
	rows, _ := x.Dims()
	given, col := matrix.SchemaOf(x).All(), 0
	for i := range min(len(given), len(fitted)) {
		known, count, example := len(fitted[i].Categories), 0, ""
		for row := 0; row < rows && len(given[i].Categories) > known && fitted[i].Kind == schema.Category && !fitted[i].Unused; row++ {
			if code := x.At(row, col); code >= float64(known) {
				count, example = count+1, cmp.Or(example, given[i].Categories[int(code)])
			}
		}
		if col += given[i].Width; count > 0 {
			found = append(found, fmt.Sprintf("%s (%d of %d rows, such as %.40q)", fitted[i].Name, count, rows, example))
		}
	}
	if found != nil {
		f.in.status.warn("%s has categories that the fit never saw, in %s", f.in.set.Path(), wording.List(6, found))
	}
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
		return inParameterNames(err, steps[0].spec())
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
