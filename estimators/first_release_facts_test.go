package estimators_test

// This file uses only what the first release exported, so that it compiles against that release too. The lines of
// testdata/first_release.txt are what firstReleaseFacts returned there.

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/dataio"
	"github.com/gpuaccel/gpuaccel/estimators"
)

// facts is what a program sees of the library, one line for each thing that docs/compatibility.md promises.
type facts struct {
	lines   []string
	x       *mat.Dense
	classes []int
	y       []float64
}

func (f *facts) note(parts ...any) {
	f.lines = append(f.lines, strings.TrimSpace(fmt.Sprintln(parts...)))
}

func firstReleaseFacts(ctx context.Context, dir string) []string {
	f := facts{x: mat.NewDense(24, 3, nil)}
	f.x.Apply(func(row, col int, _ float64) float64 { return float64((row*row+7*col*row)%11 + 20*(row%3*col%2)) }, f.x)
	for row := range 24 {
		f.classes, f.y = append(f.classes, row%3), append(f.y, float64(row%7))
	}
	ctx = accel.WithMode(ctx, accel.CPUOnly)
	for _, settings := range []any{
		estimators.KMeans{}, estimators.MiniBatchKMeans{}, estimators.DBSCAN{}, estimators.HDBSCAN{}, estimators.UMAP{},
		estimators.PCA{}, estimators.TruncatedSVD{}, estimators.StandardScaler{}, estimators.MinMaxScaler{}, estimators.Normalizer{},
		estimators.LinearRegression{}, estimators.Ridge{}, estimators.Lasso{}, estimators.ElasticNet{}, estimators.LogisticRegression{},
		estimators.RidgeCV{}, estimators.LassoCV{}, estimators.ElasticNetCV{},
		estimators.NearestNeighbors{}, estimators.KNeighborsClassifier{}, estimators.KNeighborsRegressor{},
	} {
		f.ofAFit(ctx, settings)
		f.ofBadFits(ctx, settings)
	}
	f.ofSplits()
	f.ofOwnSteps(ctx)
	f.ofFiles(ctx, dir)
	return slices.Compact(slices.Sorted(slices.Values(f.lines)))
}

func (f *facts) fit(ctx context.Context, settings any, x mat.Matrix, opts ...data.FitOption) (reflect.Value, error) {
	method, args := reflect.ValueOf(settings).MethodByName("Fit"), []reflect.Value{reflect.ValueOf(ctx), reflect.ValueOf(x)}
	for _, y := range []any{f.classes, f.y} {
		if method.Type().In(2) == reflect.TypeOf(y) {
			args = append(args, reflect.ValueOf(y))
		}
	}
	for _, option := range opts {
		args = append(args, reflect.ValueOf(option))
	}
	results := method.Call(args)
	err, _ := results[1].Interface().(error)
	return results[0], err
}

// ofAFit notes the defaults, the stages, the log's attributes, and what bad queries give.
func (f *facts) ofAFit(ctx context.Context, settings any) {
	name := reflect.TypeOf(settings).Name()
	var log bytes.Buffer
	accel.SetLogger(slog.New(slog.NewJSONHandler(&log, nil)))
	model, err := f.fit(ctx, settings, f.x, data.WithProgress(func(p data.Progress) { f.note(name, "has the stage", p.Stage) }))
	accel.SetLogger(nil)
	if err != nil {
		return
	}
	for line := range bytes.Lines(log.Bytes()) {
		var record map[string]any
		if json.Unmarshal(line, &record) == nil && record["msg"] == "gpuaccel: call" {
			f.note(name, "logs", record["method"], record["backend"], record["reason"], record["rows"], record["cols"])
			for key, value := range record {
				f.note("the log has", key, reflect.TypeOf(value))
			}
		}
	}
	for field, value := range model.MethodByName("Settings").Call(nil)[0].Fields() {
		if value, format := reflect.Indirect(value), "%v"; field.IsExported() && value.IsValid() && !value.IsZero() {
			if value.CanFloat() { // UMAP's curve is fitted
				format = "%.5g"
			}
			f.note(name, "defaults to", field.Name, fmt.Sprintf(format, value))
		}
	}
	for _, method := range []string{"Predict", "Transform"} {
		if !model.MethodByName(method).IsValid() {
			continue
		}
		ask := func(model reflect.Value, fault string, x mat.Matrix) {
			err, _ := model.MethodByName(method).Call([]reflect.Value{reflect.ValueOf(ctx), reflect.ValueOf(x)})[1].Interface().(error)
			f.ofAnError(name+"."+method+" "+fault, err)
		}
		ask(model, "of too few columns", mat.NewDense(1, 2, nil))
		ask(model, "of infinity", mat.NewDense(1, 3, []float64{0, math.Inf(1), 0}))
		ask(reflect.New(model.Type().Elem()), "before a fit", f.x)
	}
}

func (f *facts) ofBadFits(ctx context.Context, settings any) {
	name, infinite := reflect.TypeOf(settings).Name(), mat.DenseCopyOf(f.x)
	try := func(fault string) func(reflect.Value, error) {
		return func(_ reflect.Value, err error) { f.ofAnError(name+".Fit "+fault, err) }
	}
	infinite.Set(4, 2, math.Inf(-1))
	cancelled, cancel := context.WithCancel(ctx)
	cancel()
	try("of infinity")(f.fit(ctx, settings, infinite))
	try("of nothing")(f.fit(ctx, settings, new(mat.Dense)))
	try("when cancelled")(f.fit(cancelled, settings, f.x))
	try("on no such GPU")(f.fit(accel.WithMode(accel.WithDevice(ctx, -1), accel.RequireGPU), settings, f.x))
	for field := range reflect.TypeOf(settings).Fields() {
		if field.IsExported() && field.Type.Kind() == reflect.Int {
			bad := reflect.New(reflect.TypeOf(settings)).Elem()
			bad.FieldByIndex(field.Index).SetInt(-5)
			try("with a negative " + field.Name)(f.fit(ctx, bad.Interface(), f.x))
		}
	}
}

// ofAnError notes, in one line, all that errors.Is and errors.As find.
func (f *facts) ofAnError(call string, err error) {
	line := []any{call + ":"}
	for _, target := range []struct {
		name string
		err  error
	}{
		{"ErrInvalidInput", data.ErrInvalidInput}, {"ErrEmpty", data.ErrEmpty}, {"ErrNotFitted", data.ErrNotFitted}, {"ErrNoGPU", data.ErrNoGPU},
		{"ErrClosed", data.ErrClosed}, {"Canceled", context.Canceled}, {"ErrNotExist", fs.ErrNotExist}, {"ErrNotAModelFile", estimators.ErrNotAModelFile},
		{"ErrTruncatedFile", estimators.ErrTruncatedFile}, {"ErrDamagedFile", estimators.ErrDamagedFile},
	} {
		if errors.Is(err, target.err) {
			line = append(line, target.name)
		}
	}
	if e, ok := errors.AsType[*data.SettingError](err); ok {
		line = append(line, "SettingError", e.Field, e.Value)
	}
	if e, ok := errors.AsType[*data.ShapeError](err); ok {
		line = append(line, "ShapeError", e.Got, e.Want)
	}
	if e, ok := errors.AsType[*data.ValueError](err); ok {
		line = append(line, "ValueError", e.Input, e.Row, e.Col, e.Value)
	}
	if e, ok := errors.AsType[*data.ColumnError](err); ok {
		line = append(line, "ColumnError", e.Column, e.Row, e.Line)
	}
	if _, ok := errors.AsType[*accel.UnavailableError](err); ok {
		line = append(line, "UnavailableError")
	}
	if err != nil {
		f.note(line...)
	}
}

func (f *facts) ofSplits() {
	uneven := []int{5, 0, 0, 5, 0, 9, 0, 9, 0, 5, 0, 9, 5}
	for _, seed := range []uint64{0, 1, math.MaxUint64} {
		folds, held := estimators.KFold{NSplits: 3, Shuffle: seed > 0, RandomState: seed}, estimators.TrainTestSplit{RandomState: seed}
		plain, _ := folds.Split(len(uneven))
		stratified, _ := folds.Stratified(uneven)
		f.note("KFold of seed", seed, "gives", plain, "and stratified", stratified)
		one, _ := held.Split(len(uneven))
		oneStratified, _ := held.Stratified(uneven)
		f.note("TrainTestSplit of seed", seed, "gives", one, "and stratified", oneStratified)
	}
}

// doubledScaler overrides methods of the library's types by embedding them. It thereby gains each method that a later
// release adds to those, and a pipeline must not take such a method for a way round the override.
type doubledScaler struct{ estimators.MinMaxScaler }

type doubledScalerModel struct{ *estimators.MinMaxScalerModel }

func (s doubledScaler) Fit(ctx context.Context, x mat.Matrix, opts ...data.FitOption) (doubledScalerModel, error) {
	model, err := s.MinMaxScaler.Fit(ctx, x, opts...)
	return doubledScalerModel{model}, err
}

// Transform repeats each column.
func (m doubledScalerModel) Transform(ctx context.Context, x mat.Matrix) (*data.Matrix, error) {
	scaled, err := m.MinMaxScalerModel.Transform(ctx, x)
	if err != nil {
		return nil, err
	}
	var twice mat.Dense
	twice.Augment(scaled, scaled)
	return data.FromMatrix(&twice)
}

// fixedPCA overrides only Fit, and so gives the library's own model.
type fixedPCA struct{ estimators.PCA }

func (fixedPCA) Fit(ctx context.Context, x mat.Matrix, opts ...data.FitOption) (*estimators.PCAModel, error) {
	return estimators.PCA{NComponents: 1}.Fit(ctx, x, opts...)
}

// flooredRidge overrides Predict.
type flooredRidge struct{ estimators.Ridge }

type flooredRidgeModel struct{ *estimators.RidgeModel }

func (s flooredRidge) Fit(ctx context.Context, x mat.Matrix, y []float64, opts ...data.FitOption) (flooredRidgeModel, error) {
	model, err := s.Ridge.Fit(ctx, x, y, opts...)
	return flooredRidgeModel{model}, err
}

func (m flooredRidgeModel) Predict(ctx context.Context, x mat.Matrix) ([]float64, error) {
	y, err := m.RidgeModel.Predict(ctx, x)
	for i := range y {
		y[i] = math.Floor(y[i])
	}
	return y, err
}

func (f *facts) ofOwnSteps(ctx context.Context) {
	if model, err := estimators.PipeSupervised(doubledScaler{}, flooredRidge{}).Fit(ctx, f.x, f.y); err == nil {
		predicted, err := model.Predict(ctx, f.x)
		f.note("steps of one's own pass on", model.Last().NFeaturesIn(), "columns, and predict", predicted, err)
	}
	if model, err := estimators.Pipe(estimators.Pipe(fixedPCA{}, doubledScaler{}), estimators.KMeans{}).Fit(ctx, f.x); err == nil {
		f.note("nested steps of one's own pass on", model.First().Last().NFeaturesIn(), "and", model.Last().NFeaturesIn(), "columns")
	}
	splits, _ := estimators.KFold{NSplits: 3}.Split(len(f.y))
	candidates := []estimators.Ridge{{Alpha: new(1e4)}, {Alpha: new(0.1)}}
	if found, err := estimators.GridSearch(ctx, candidates, f.x, f.y, splits, nil); err == nil {
		f.note("GridSearch chooses", found.BestIndex)
	}
	scores, err := estimators.CrossValScore(ctx, estimators.PipeSupervised(doubledScaler{}, flooredRidge{}), f.x, f.y, splits, nil)
	f.note("CrossValScore of steps of one's own gives", fmt.Sprintf("%.6f", scores), err)
}

func (f *facts) ofFiles(ctx context.Context, dir string) {
	path := filepath.Join(dir, "file")
	_, err := dataio.Read(ctx, path, dataio.ReadOptions{})
	f.ofAnError("Read of no file", err)
	_, err = estimators.Load[estimators.Model](path)
	f.ofAnError("Load of no file", err)
	for _, cells := range []string{
		"1|2", "007|1e3", "TRUE|false", "1|", "1|NA", "1|inf", "1|x", "b|a", "None|Mild", "a|", "2020-01-02|2021-03-04", "1.5|2", "|", "yes|no",
	} {
		first, second, _ := strings.Cut(cells, "|")
		f.ofAnError("WriteFile", os.WriteFile(path, fmt.Appendf(nil, "n,c\n0.5,%s\n2,%s\n", first, second), 0o600))
		table, err := dataio.Read(ctx, path, dataio.ReadOptions{})
		if err != nil {
			continue
		}
		column := "a column of " + cells
		f.note(column, "is", table.Kinds()[1])
		if x, err := table.Matrix(); err == nil {
			f.note(column, "has the numbers", mat.Col(nil, 1, x))
		} else {
			f.ofAnError("Matrix of "+column, err)
		}
		if labels, err := table.Labels("c"); err == nil {
			f.note(column, "has the labels", labels.Values, labels.Names)
		}
	}
}
