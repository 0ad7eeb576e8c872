package importer_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/ensemble"
	"github.com/gpuaccel/gpuaccel/ensemble/importer"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
)

type (
	classifier = *ensemble.ImportedClassifierModel
	regressor  = *ensemble.ImportedRegressorModel
)

// fixture is a file that a library wrote, with that library's answers. testdata/README.md describes the fields.
type fixture struct {
	name    string // such as "xgboost-3.2.0/binary.ubj"
	content []byte

	Kind, Error                                 string
	Rows, Predict, Margin, Contributions, Gains numbers
	Labels                                      numbers
	Names                                       []string
	Records                                     []map[string]any
	Categories                                  map[string][]string
}

// numbers is nested lists, flattened, with NaN for null.
type numbers []float64

func (n *numbers) UnmarshalJSON(text []byte) error {
	var flat []*float64
	err := json.Unmarshal([]byte("["+strings.NewReplacer("[", "", "]", "").Replace(string(text))+"]"), &flat)
	for _, v := range flat {
		if *n = append(*n, math.NaN()); v != nil {
			(*n)[len(*n)-1] = *v
		}
	}
	return err
}

func fixtures(t testing.TB) (all []fixture) {
	paths, err := filepath.Glob("../../testdata/imported/*.tgz")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		packed, err := os.ReadFile(path)
		require.NoError(t, err)
		unpacked, err := gzip.NewReader(bytes.NewReader(packed))
		require.NoError(t, err)
		archive, cases := tar.NewReader(unpacked), map[string][]byte{}
		for entry, err := archive.Next(); err != io.EOF; entry, err = archive.Next() {
			require.NoError(t, err)
			content, err := io.ReadAll(archive)
			require.NoError(t, err)
			name, extension, _ := strings.Cut(entry.Name, ".")
			if extension == "case" { // these come first
				cases[name] = content
				continue
			}
			f := fixture{name: strings.TrimSuffix(filepath.Base(path), ".tgz") + "/" + entry.Name, content: content}
			require.NoError(t, json.Unmarshal(cases[name], &f))
			all = append(all, f)
		}
	}
	return all
}

func fixtureNamed(t testing.TB, all []fixture, name string) fixture {
	for _, f := range all {
		if f.name == name {
			return f
		}
	}
	require.FailNow(t, "there is no fixture "+name)
	return fixture{}
}

func (f fixture) rows() *mat.Dense { return mat.NewDense(len(f.Rows)/4, 4, f.Rows) }

func read(content []byte, options importer.Options) (estimator.Model, error) {
	return importer.Read[estimator.Model](context.Background(), bytes.NewReader(content), options)
}

func mustRead(t testing.TB, content []byte, options importer.Options) estimator.Model {
	m, err := read(content, options)
	require.NoError(t, err)
	return m
}

// predictions returns what the libraries' predict does: values, or probabilities, with only the second class's for one output.
func predictions(ctx context.Context, t testing.TB, m estimator.Model, x mat.Matrix) []float64 {
	c, ok := m.(classifier)
	if !ok {
		values, err := m.(regressor).PredictMulti(ctx, x)
		require.NoError(t, err)
		return values.RawMatrix().Data
	}
	probabilities, err := c.PredictProba(ctx, x)
	require.NoError(t, err)
	scores, err := c.DecisionFunction(ctx, x)
	require.NoError(t, err)
	if scores.RawMatrix().Cols == 1 {
		return mat.Col(nil, 1, probabilities)
	}
	return probabilities.RawMatrix().Data
}
