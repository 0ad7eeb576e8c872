package importer_test

import (
	"errors"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/ensemble/importer"
	"github.com/gpuaccel/gpuaccel/estimators"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
)

var addFiles = flag.Bool("add-model-files", false, "write the version 1 files that are missing; existing ones never change")

// The stored models have every link, and every way of reading a column. Their answers are the other library's own.
func TestVersion1Files(t *testing.T) {
	all := fixtures(t)
	for _, name := range []string{
		"xgboost-3.4.2/binary.json", "xgboost-3.4.2/softprob.json", "xgboost-3.4.2/partition.json", "xgboost-3.4.2/frame.json",
		"xgboost-3.4.2/quantiles.json", "xgboost-3.4.2/expectiles.json", "xgboost-3.4.2/vector.json", "xgboost-3.2.0/hinge.json",
		"lightgbm-4.7.0/forest.txt", "lightgbm-4.7.0/one_vs_all.txt", "lightgbm-4.7.0/regression_sqrt.txt",
		"lightgbm-4.7.0/cross_entropy_lambda.txt", "lightgbm-4.7.0/frame_with_integers.txt", "lightgbm-4.7.0/zero_is_missing.txt",
	} {
		t.Run(name, func(t *testing.T) {
			f := fixtureNamed(t, all, name)
			path := "../../estimators/testdata/v1/imported/" + strings.ReplaceAll(strings.TrimSuffix(name, filepath.Ext(name)), "/", "-") + ".model"
			if _, err := os.Stat(path); *addFiles && errors.Is(err, fs.ErrNotExist) {
				require.NoError(t, estimators.Save(path, mustRead(t, f.content, importer.Options{Categories: f.Categories})))
			}
			m, err := estimators.Load[estimator.Model](path)
			require.NoError(t, err)
			f.check(t, m)
			stored, err := os.ReadFile(path)
			require.NoError(t, err)
			again, err := m.MarshalBinary()
			require.NoError(t, err)
			assert.Equal(t, stored, again, "saving it again does not give the same file")
		})
	}
}
