package estimators_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/dataio"
	"github.com/gpuaccel/gpuaccel/estimators"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
)

// An encoder's file is mostly positions in its other arrays and in its schema, and any of them may be wrong.
func TestADamagedEncoderIsRefusedOrAnswers(t *testing.T) {
	ctx := gputest.CPU(t)
	columns := []data.NamedColumn{
		data.Column("a", []string{"x", "y", "z", "x"}), data.Column("b", []float64{1, 5, 5, 1}),
		data.Column("c", []time.Time{time.Unix(0, 0), {}, time.Unix(1e9, 0), time.Unix(0, 0)}),
	}
	for _, settings := range []any{
		estimators.OneHotEncoder{MaxCategories: 2}, estimators.OrdinalEncoder{}, estimators.TargetEncoder{}, estimators.LabelEncoder{},
		estimators.LabelBinarizer{NegLabel: -1}, estimators.TableVectorizer{MaxCategories: 2},
	} {
		x, err := data.FromColumns(columns[:2]...)
		if _, takesTimes := settings.(estimators.TableVectorizer); takesTimes {
			x, err = data.FromColumns(columns...)
		}
		require.NoError(t, err)
		fit := reflect.ValueOf(settings).MethodByName("Fit").Call([]reflect.Value{reflect.ValueOf(ctx), reflect.ValueOf(x), reflect.ValueOf(data.WithTarget([]int{0, 1, 1, 0}))})
		require.Nil(t, fit[1].Interface())
		refused := 0
		for _, file := range damaged(marshal(t, fit[0].Interface().(estimators.Model))) {
			model := reflect.New(fit[0].Type().Elem()).Interface().(estimator.Model)
			if model.UnmarshalBinary(resealed(file)) != nil {
				refused++
			} else {
				assert.NotPanics(t, func() { useEncoder(ctx, model, x) }, "%T", settings)
			}
		}
		assert.Positive(t, refused)
	}
}

// damaged returns copies of a file, each with another digit in its header or another number in an array.
func damaged(file []byte) (copies [][]byte) {
	for at, b := range file {
		if '0' <= b && b <= '9' {
			copies = append(copies, slices.Concat(file[:at], []byte{'0' + (b-'0'+1)%10}, file[at+1:]), slices.Concat(file[:at], []byte{'0'}, file[at+1:]))
		}
	}
	words := []uint64{0, 1, 4, 1 << 40, math.MaxUint64}
	for _, v := range []float64{-1, 0.5, 1, 3, 4, 7, 1e300, math.Inf(1)} {
		words = append(words, math.Float64bits(v))
	}
	for at := len(file) - 4 - 8; at > bytes.Index(file, []byte(`"arrays"`)); at -= 8 {
		for _, word := range words {
			copies = append(copies, slices.Concat(file[:at], binary.LittleEndian.AppendUint64(nil, word), file[at+8:]))
		}
	}
	return copies
}

func useEncoder(ctx context.Context, model estimator.Model, x *data.Matrix) {
	for _, attribute := range estimator.Describe(model).State {
		if attribute.Show != nil {
			attribute.Show()
		}
	}
	encoded, err := model.(estimators.Transformer).Transform(ctx, x)
	if inverse := reflect.ValueOf(model).MethodByName("InverseTransform"); err == nil && inverse.IsValid() {
		inverse.Call([]reflect.Value{reflect.ValueOf(ctx), reflect.ValueOf(encoded)})
	}
}

// The scores are those of scikit-learn's equivalent pipeline, which docs/performance.md describes, on every fourth row.
func TestTableVectorizerScoresRealTablesAsScikitLearnDoes(t *testing.T) {
	for _, c := range []struct {
		file, target string
		score        float64
	}{{"penguins.csv", "species", 0.9884}, {"penguins_raw.csv", "Species", 0.9767}, {"adult.csv.gz", "income", 0.8582}, {"flights.csv.gz", "arr_delay", 0.8768}} {
		t.Run(c.file, func(t *testing.T) {
			ctx, path := gputest.CPU(t), filepath.Join(os.Getenv("GPUACCEL_TEST_DATA"), c.file)
			if _, err := os.Stat(path); err != nil {
				t.Skipf("%s was not found; set GPUACCEL_TEST_DATA to its folder", c.file)
			}
			table, err := dataio.Read(ctx, path, dataio.ReadOptions{})
			require.NoError(t, err)
			table, err = table.DropMissing(c.target)
			require.NoError(t, err)
			features, err := table.Drop(c.target)
			require.NoError(t, err)
			x, err := features.MatrixWithSchema()
			require.NoError(t, err)
			const foldNoise = 0.001 // the two libraries draw different folds for the target encoding
			if c.target == "arr_delay" {
				y, err := table.Floats(c.target)
				require.NoError(t, err)
				assert.Greater(t, scoreOnEveryFourthRow(ctx, t, estimators.Ridge{}, x, y), c.score-foldNoise)
				return
			}
			y, err := table.Labels(c.target)
			require.NoError(t, err)
			assert.Greater(t, scoreOnEveryFourthRow(ctx, t, estimators.LogisticRegression{}, x, y.Values), c.score-foldNoise)
		})
	}
}

func scoreOnEveryFourthRow[E any, M estimators.Predictor[[]E]](ctx context.Context, t *testing.T, last estimators.Supervised[[]E, M], x *data.Matrix, y []E) float64 {
	var rows [2][]int
	var targets [2][]E
	for row, v := range y {
		side := row % 4 / 3
		rows[side], targets[side] = append(rows[side], row), append(targets[side], v)
	}
	train, err := backend.Take(ctx, x, rows[0])
	require.NoError(t, err)
	test, err := backend.Take(ctx, x, rows[1])
	require.NoError(t, err)
	model, err := estimators.PipeSupervised(estimators.TableVectorizer{}, last).Fit(ctx, train, targets[0])
	require.NoError(t, err)
	score, err := model.Score(ctx, test, targets[1])
	require.NoError(t, err)
	return score
}
