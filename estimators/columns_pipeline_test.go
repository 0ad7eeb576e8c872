package estimators_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"hash/crc32"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/estimators"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/internal/testing/testranks"
)

// witness is a last step that keeps the rows that it was fitted to.
type witness struct{ rows []float64 }

func (witness) Fit(_ context.Context, x mat.Matrix, _ []float64, _ ...data.FitOption) (*witness, error) {
	return &witness{reference.Elements(x)}, nil
}

func (*witness) Predict(context.Context, mat.Matrix) ([]float64, error) { return nil, nil }

func fittedTo[T estimators.Transformer](ctx context.Context, t *testing.T, first estimators.Unsupervised[T], x mat.Matrix, y []float64) []float64 {
	return fitSupervised(ctx, t, estimators.PipeSupervised(first, witness{}), x, y).Last().rows
}

func TestTheLastStepIsFittedToCrossFittedRows(t *testing.T) {
	table, _, labels := people(t, 40)
	x, y, encoder := pick(t, table, "city"), reference.Numbers(labels), estimators.TargetEncoder{}
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		model, crossFitted, err := encoder.FitTransform(ctx, x, data.WithTarget(y))
		require.NoError(t, err)
		want := reference.Elements(crossFitted)
		require.NotEqual(t, want, reference.Elements(transform(ctx, t, model, x)))

		same := estimators.StandardScaler{NoMean: true, NoStd: true}
		onCity := func(step any) estimators.ColumnTransformer {
			return estimators.ColumnTransformer{Transformers: columnSteps{{Name: "c", Transformer: step, Columns: []string{"city"}}}}
		}
		assert.Equal(t, want, fittedTo(ctx, t, encoder, x, y), "alone")
		assert.Equal(t, want, fittedTo(ctx, t, estimators.Pipe(estimators.Pipe(encoder, same), same), x, y), "first in pipelines")
		assert.Equal(t, want, fittedTo(ctx, t, onCity(encoder), table, y), "in a ColumnTransformer")
		assert.Equal(t, want, fittedTo(ctx, t, estimators.Pipe(onCity("passthrough"), encoder), table, y), "last in a pipeline")
		assert.Equal(t, want, fittedTo(ctx, t, onCity(estimators.Pipe(onCity(encoder), same)), table, y), "nested in both")
	})
}

func TestAColumnTransformerUploadsOnce(t *testing.T) {
	const rows, cols = 3000, 8
	x, _, y := threeGroups(t, rows, cols)
	columns := estimators.ColumnTransformer{Remainder: "passthrough", Transformers: columnSteps{
		{Name: "a", Transformer: estimators.Pipe(estimators.SimpleImputer{}, estimators.StandardScaler{}), Columns: []string{"x0", "x5"}},
		{Name: "b", Transformer: estimators.PCA{NComponents: 2}, Columns: []string{"x1", "x2", "x3"}},
	}}
	profile := new(accel.Profile)
	fitSupervised(accel.WithProfile(gputest.GPU(t), profile), t, estimators.PipeSupervised(columns, estimators.Ridge{}), x, y)
	const bytes = 8 * rows * cols
	up, down := traffic(profile)
	assert.GreaterOrEqual(t, up, int64(bytes))
	assert.Less(t, up, int64(bytes*5/4), "beyond X, only y is as long as a column")
	assert.Less(t, down, int64(bytes/cols))
}

func TestARankOfAColumnTransformerMayHaveNoRows(t *testing.T) {
	ctx := gputest.CPU(t)
	x, _, labels := people(t, 40)
	pipeline := estimators.PipeSupervised(estimators.ColumnTransformer{Transformers: columnSteps{
		{Name: "num", Transformer: estimators.Pipe(estimators.SimpleImputer{}, estimators.StandardScaler{}), Kinds: []data.Kind{data.Number}},
		{Name: "city", Transformer: estimators.TargetEncoder{}, Columns: []string{"city"}},
		{Name: "kept", Transformer: "passthrough", Columns: []string{"member"}},
	}}, estimators.Ridge{})
	y, predictions := reference.Numbers(labels), make([][]float64, 2)
	errs := testranks.New(t, 2).Run(func(c data.Communicator) error {
		model, err := pipeline.Fit(ctx, []mat.Matrix{nil, x}[c.Rank()], y[:len(y)*c.Rank()], data.WithCommunicator(c))
		if err == nil {
			predictions[c.Rank()], err = model.Predict(ctx, x)
		}
		return err
	})
	for rank, err := range errs {
		require.NoError(t, err)
		assert.NoError(t, roundOff.Check(predictions[rank], must(fitSupervised(ctx, t, pipeline, x, y).Predict(ctx, x))(t)))
	}
}

func TestColumnTransformersNestOnlySoDeep(t *testing.T) {
	ctx, s := gputest.CPU(t), estimators.ColumnTransformer{Remainder: "passthrough", NoPrefix: true}
	for range 15 {
		s.Remainder = s
	}
	model := reloaded[estimators.Transformer](t, fit(ctx, t, s, twoRows))
	assert.Equal(t, reference.Elements(twoRows), reference.Elements(transform(ctx, t, model, twoRows)))
	s.Remainder = s
	_, err := fit(ctx, t, s, twoRows).MarshalBinary()
	assert.ErrorContains(t, err, "nest more than 16 deep")
}

// withHeaderEdit replaces text in a file's own header, and mends its lengths and checksums.
func withHeaderEdit(t *testing.T, file []byte, old, text string) []byte {
	le, table := binary.LittleEndian, crc32.MakeTable(crc32.Castagnoli)
	header := file[28:][:le.Uint32(file[12:])]
	require.Contains(t, string(header), old)
	edited := bytes.Replace(header, []byte(old), []byte(text), 1)
	file = slices.Concat(file[:28], edited, file[28+len(header):len(file)-4])
	le.PutUint32(file[12:], uint32(len(edited)))
	le.PutUint64(file[16:], uint64(len(file)+4))
	le.PutUint32(file[24:], crc32.Checksum(file[:24], table))
	return le.AppendUint32(file, crc32.Checksum(file, table))
}

func TestADamagedColumnTransformerIsAnError(t *testing.T) {
	x, _, _ := threeGroups(t, 10, 3)
	file := marshal(t, fit(gputest.CPU(t), t, estimators.ColumnTransformer{
		Transformers: columnSteps{{Name: "a", Transformer: estimators.PCA{}, Columns: []string{"x2", "x0"}}}, Remainder: "passthrough",
	}, x))
	require.NoError(t, new(estimators.ColumnTransformerModel).UnmarshalBinary(withHeaderEdit(t, file, `"a"`, `"bc"`)))
	for _, edit := range [][2]string{
		{`"n_features_in":3`, `"n_features_in":2`}, {`"n_features_in":3`, `"n_features_in":2000000000`}, {`"n_features_in":3`, `"n_features_in":0`},
		{`{"columns":2,`, `{"columns":-1,`}, {`{"columns":2,`, `{"columns":3,`}, {`{"columns":2,`, `{"columns":1,`},
		{`"bytes":`, `"bytes":1`}, {`"bytes":`, `"bytes":-`}, {`,{"columns":1,"bytes":0}`, ``},
		{`"PCA"`, `"drop"`}, {`"passthrough"`, `"PCA"`}, {`"passthrough"`, `[]`}, {`"name":"a"`, `"name":""`},
	} {
		loaded := new(estimators.ColumnTransformerModel)
		assert.ErrorIs(t, loaded.UnmarshalBinary(withHeaderEdit(t, file, edit[0], edit[1])), estimators.ErrDamagedFile, edit[1])
		assert.Zero(t, loaded.NFeaturesIn())
	}
}
