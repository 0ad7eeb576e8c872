package importer_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"os/exec"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/ensemble/importer"
	"github.com/gpuaccel/gpuaccel/estimators"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
)

func gzipped(t testing.TB, content []byte) []byte {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := w.Write(content)
	require.NoError(t, errors.Join(err, w.Close()))
	return packed.Bytes()
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	all := fixtures(t)
	for _, name := range []string{"xgboost-3.4.2/frame_accented.json", "xgboost-3.4.2/frame_accented.ubj", "lightgbm-4.7.0/frame_accented.txt"} {
		clean := fixtureNamed(t, all, name).content
		forms := map[string][]byte{"gzip": gzipped(t, clean)}
		if text := bytes.NewBuffer(nil); !strings.HasSuffix(name, ".ubj") {
			if json.Indent(text, clean, "", "\t") != nil {
				text.Write(clean)
			}
			for _, ending := range []string{"\r\n", "\r", " \n", "\n\n"} {
				forms[ending] = bytes.ReplaceAll(text.Bytes(), []byte("\n"), []byte(ending))
			}
			forms["BOM"] = append([]byte("\uFEFF\n"), clean...)
			forms["UTF-16"], _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(forms["\r\n"])
		}
		want, err := mustRead(t, clean, importer.Options{}).MarshalBinary()
		require.NoError(t, err)
		for form, content := range forms {
			got, err := mustRead(t, content, importer.Options{}).MarshalBinary()
			require.NoError(t, err)
			assert.True(t, bytes.Equal(want, got), "%s with %q", name, form)
		}
	}
}

func TestIterations(t *testing.T) {
	all := fixtures(t)
	for name, treesPerRound := range map[string]int{
		"xgboost-3.2.0/parallel.json": 6, "xgboost-1.7.6/parallel.json": 6, "xgboost-1.5.1/parallel.json": 6, "xgboost-3.2.0/vector.ubj": 1,
		"xgboost-3.2.0/estimator_stopped.json": 6, "lightgbm-4.7.0/multiclass.txt": 3,
	} {
		content := fixtureNamed(t, all, name).content
		m := mustRead(t, content, importer.Options{Iterations: 1}).(interface {
			NIter() int
			NTrees() int
		})
		assert.Equal(t, []int{1, treesPerRound}, []int{m.NIter(), m.NTrees()}, name)
		_, err := read(content, importer.Options{Iterations: 100})
		assert.ErrorContains(t, err, "the model has only", name)
	}
	stopped := fixtureNamed(t, all, "xgboost-3.2.0/estimator_stopped.json").content
	best := mustRead(t, stopped, importer.Options{}).(classifier).NIter()
	assert.Equal(t, best+2, mustRead(t, stopped, importer.Options{Iterations: best + 2}).(classifier).NIter(), "rounds after the best")
	_, err := read(stopped, importer.Options{Iterations: -1})
	assert.ErrorAs(t, err, new(*data.SettingError))
}

func TestCategoriesReplaceThoseOfTheFile(t *testing.T) {
	all := fixtures(t)
	ambiguous := fixtureNamed(t, all, "lightgbm-4.7.0/frame_ambiguous.txt").content
	fields := mustRead(t, ambiguous, importer.Options{Categories: map[string][]string{"Size": {"S", " M"}}}).(regressor).Schema()
	assert.Equal(t, [][]string{{"S", "M"}, nil}, [][]string{fields[0].Categories, fields[1].Categories})

	named := fixtureNamed(t, all, "lightgbm-4.7.0/frame.txt").content
	for _, field := range mustRead(t, named, importer.Options{Categories: map[string][]string{}}).(regressor).Schema() {
		assert.Equal(t, data.Number, field.Kind, field.Name)
	}
	for cause, categories := range map[string]map[string][]string{
		"no such column":       {"town": {"a"}},
		"twice":                {"home town": {"a"}, "home_town": {"a"}},
		"does not tell apart":  {"floor": {"a", " a"}},
		"is not UTF-8; give e": {"floor": {"\xff"}},
	} {
		_, err := read(named, importer.Options{Categories: categories})
		assert.ErrorContains(t, err, cause)
	}

	// A model with no names has its columns by position.
	ctx, f := gputest.CPU(t), fixtureNamed(t, all, "xgboost-3.2.0/partition.json")
	m := saveAndLoad(t, mustRead(t, f.content, importer.Options{Categories: map[string][]string{"3": {"z", "y", "x"}}}))
	zeros := []float64{0, 0}
	texts, err := data.FromColumns(data.Column("a", zeros), data.Column("b", zeros), data.Column("c", zeros), data.Column("d", []string{"y", "z"}))
	require.NoError(t, err)
	codes, err := data.FromRows([][]float64{{0, 0, 0, 1}, {0, 0, 0, 0}})
	require.NoError(t, err)
	want := predictions(ctx, t, mustRead(t, f.content, importer.Options{}), codes)
	require.NotEqual(t, want[0], want[1])
	approx.Slices(t, want, predictions(ctx, t, m, texts), approx.Tolerance{})
}

func TestClassNames(t *testing.T) {
	all := fixtures(t)
	binary := fixtureNamed(t, all, "lightgbm-4.7.0/binary.txt").content
	m := saveAndLoad(t, mustRead(t, binary, importer.Options{ClassNames: []string{"stayed", "left"}}))
	assert.Equal(t, []string{"stayed", "left"}, m.(*estimators.ImportedClassifierModel).ClassNames())
	for cause, names := range map[string][]string{"the model's 2 classes": {"a"}, "differ": {"a", "a"}, "not empty": {"a", ""}, "UTF-8": {"a", "\xff"}} {
		_, err := read(binary, importer.Options{ClassNames: names})
		assert.ErrorContains(t, err, cause)
	}
	_, err := read(fixtureNamed(t, all, "lightgbm-4.7.0/frame.txt").content, importer.Options{ClassNames: []string{"a", "b"}})
	assert.ErrorContains(t, err, "a regressor")
}

func TestSeveralTargetsAreServed(t *testing.T) {
	ctx, f := gputest.CPU(t), fixtureNamed(t, fixtures(t), "xgboost-3.4.2/quantiles.json")
	content := bytes.Replace(f.content, []byte(`"feature_names":[]`), []byte(`"feature_names":["a","b","c","d"]`), 1)
	m := mustRead(t, content, importer.Options{}).(regressor)
	server, err := estimators.NewRecordModel(m)
	require.NoError(t, err)
	got, err := server.Predict(ctx, map[string]any{"a": f.Rows[0], "b": f.Rows[1], "c": f.Rows[2], "d": f.Rows[3]})
	require.NoError(t, err)
	approx.Slices(t, f.Predict[:3], got.Values, f.tolerance())
	_, err = m.Predict(ctx, f.rows())
	assert.ErrorContains(t, err, "PredictMulti")

	truth := mat.NewDense(len(f.Predict)/3, 3, f.Predict)
	score, err := m.ScoreMulti(ctx, f.rows(), truth)
	require.NoError(t, err)
	approx.Equal(t, 1, score, approx.Tolerance{Abs: 1e-9})
	_, err = m.ScoreMulti(ctx, f.rows(), truth.ColView(0))
	assert.ErrorIs(t, err, data.ErrInvalidInput)
}

func TestArguments(t *testing.T) {
	content, options := fixtureNamed(t, fixtures(t), "lightgbm-4.7.0/binary.txt").content, importer.Options{}
	_, err := importer.Read[regressor](t.Context(), bytes.NewReader(content), options)
	assert.ErrorContains(t, err, "holds a *ensemble.ImportedClassifierModel")
	_, err = importer.Read[estimators.Predictor[[]int]](t.Context(), iotest.OneByteReader(bytes.NewReader(content)), options)
	assert.NoError(t, err)
	_, err = importer.Read[classifier](t.Context(), nil, options)
	assert.ErrorIs(t, err, data.ErrInvalidInput)
	_, err = importer.Read[classifier](t.Context(), iotest.ErrReader(iotest.ErrTimeout), options)
	assert.ErrorIs(t, err, iotest.ErrTimeout)
	assert.NotErrorIs(t, err, data.ErrInvalidInput)

	var none context.Context
	_, err = importer.Read[classifier](none, bytes.NewReader(content), options)
	assert.ErrorIs(t, err, data.ErrInvalidInput)
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = importer.Read[classifier](ended, bytes.NewReader(content), options)
	assert.ErrorIs(t, err, context.Canceled)
}

func TestTheFrontDoorLinksNoParser(t *testing.T) {
	packages, err := exec.Command("go", "list", "-deps", "github.com/gpuaccel/gpuaccel/estimators").Output()
	if errors.Is(err, exec.ErrNotFound) {
		t.Skip("this host has no Go")
	}
	require.NoError(t, err)
	assert.Contains(t, string(packages), "/ensemble\n")
	assert.NotContains(t, string(packages), "/ensemble/importer")
}
