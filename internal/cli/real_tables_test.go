package cli

import (
	"compress/gzip"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// splitOutside writes every fourth row of a file in GPUACCEL_TEST_DATA to test.csv, and the others to train.csv.
func splitOutside(t *testing.T, name string) {
	file, err := os.Open(filepath.Join(os.Getenv("GPUACCEL_TEST_DATA"), name))
	if err != nil {
		t.Skipf("%s was not found; set GPUACCEL_TEST_DATA to its folder", name)
	}
	defer file.Close()
	var source io.Reader = file
	if strings.HasSuffix(name, ".gz") {
		source, err = gzip.NewReader(file)
		require.NoError(t, err)
	}
	text, err := io.ReadAll(source)
	require.NoError(t, err)
	var train, test strings.Builder
	for i, line := range strings.SplitAfter(string(text), "\n") {
		if i == 0 || i%4 != 1 {
			train.WriteString(line)
		}
		if i == 0 || i%4 == 1 {
			test.WriteString(line)
		}
	}
	workspace(t)
	writeText(t, "train.csv", train.String())
	writeText(t, "test.csv", test.String())
}

// The scores are scikit-learn's on the same split. Its numbers get SimpleImputer(add_indicator=True) and StandardScaler,
// and its text OneHotEncoder, or past 40 categories TargetEncoder and StandardScaler. A date becomes its parts.
func TestRealTablesScoreAsInScikitLearn(t *testing.T) {
	for _, c := range []struct {
		file, estimator, target, metric string
		want                            float64
	}{
		{"penguins.csv", "LogisticRegression", "species", "accuracy", 0.9884},
		{"penguins_raw.csv", "LogisticRegression", "Species", "accuracy", 0.9884},
		{"adult.csv.gz", "LogisticRegression", "income", "accuracy", 0.8495},
		{"flights.csv.gz", "Ridge", "arr_delay", "r2", 0.8765},
	} {
		t.Run(c.file, func(t *testing.T) {
			splitOutside(t, c.file)
			const flags = " --drop-missing --backend cpu"
			expectStatus(t, 0, "fit TableVectorizer,"+c.estimator+" train.csv --out m --target "+c.target+flags)
			stdout, _ := expectStatus(t, 0, "score m test.csv --json --metric "+c.metric+flags)
			var scores map[string]float64
			require.NoError(t, json.Unmarshal([]byte(stdout), &scores))
			assert.GreaterOrEqual(t, scores[c.metric], c.want-0.002)
		})
	}
}
