package cli

import (
	"encoding/json"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
)

func TestAMixtureGivesDensitiesAndCriteria(t *testing.T) {
	workspace(t)
	writeText(t, "x.csv", "a,w\n-1,3\n1,3\n98,1\n102,1\n")
	summary := succeed(t, "fit GaussianMixture x.csv --select a --backend cpu --set means_init=[[0],[100]] --set reg_covar=0 --out m --result r.csv")
	narrow := math.Log(0.5) - math.Log(2*math.Pi)/2 - 0.5
	wide := narrow - math.Log(2)
	expectText(t, summary, "bic 26.")
	succeed(t, "predict m x.csv --backend cpu --out p.csv")
	assert.Equal(t, readText(t, "r.csv"), readText(t, "p.csv"))
	assert.Equal(t, []string{"cluster", "log_density"}, tableIn(t, "p.csv").Names())
	predicted, err := tableIn(t, "p.csv").Matrix()
	require.NoError(t, err)
	approx.Slices(t, []float64{0, narrow, 0, narrow, 1, wide, 1, wide}, reference.Elements(predicted), approx.Tolerance{Rel: 1e-12})
	succeed(t, "predict-proba m x.csv --backend cpu --out p.csv")
	assert.Equal(t, "probability_0,probability_1\n1,0\n1,0\n0,1\n0,1\n", readText(t, "p.csv"))

	var scores map[string]float64
	require.NoError(t, json.Unmarshal([]byte(succeed(t, "score m x.csv --weights w --backend cpu --json")), &scores))
	total := 6*narrow + 2*wide
	approx.Slices(t, []float64{total / 8, 5*math.Log(8) - 2*total, 10 - 2*total},
		[]float64{scores["mean_log_likelihood"], scores["bic"], scores["aic"]}, approx.Tolerance{Rel: 1e-12})
}

func TestCrossValidationOfADensityNeedsNoTarget(t *testing.T) {
	workspace(t)
	writeGroups(t, "groups.csv", 90)
	likelihood := func(components string) float64 {
		var found map[string]struct{ Mean float64 }
		line := "cv StandardScaler,GaussianMixture groups.csv --select a,b,c --backend cpu --json --metric mean_log_likelihood --set n_components=" + components
		require.NoError(t, json.Unmarshal([]byte(succeed(t, line)), &found))
		return found["mean_log_likelihood"].Mean
	}
	assert.Greater(t, likelihood("3"), max(likelihood("1"), likelihood("12")))
}

func TestPrecisionsComeInScikitLearnsShapes(t *testing.T) {
	workspace(t)
	writeGroups(t, "groups.csv", 9)
	fit := "fit GaussianMixture groups.csv --select a,b --backend cpu --out m --set n_components=2 --set max_iter=0 --set covariance_type="
	for form, precisions := range map[string]string{"full": "[[[1,0],[0,4]],[[16,0],[0,1]]]", "tied": "[[1,0],[0,4]]", "spherical": "[4,16]"} {
		expectStatus(t, 0, fit+form+" --set precisions_init="+precisions)
		assert.Contains(t, succeed(t, "inspect m --json"), `"precisions":`+precisions)
	}
	refuse(t, exitUsage, fit+"full --set precisions_init=[[[1,0],[0]]]", "precisions_init: ")
}

func TestADensityOfZeroIsWrittenAndScored(t *testing.T) {
	workspace(t)
	writeText(t, "x.csv", "a\n0\n9\n0\n0\n")
	writeText(t, "far.csv", "a\n5\n")
	const tophat = "KernelDensity x.csv --backend cpu --set kernel=tophat"
	succeed(t, "fit "+tophat+" --out m")
	succeed(t, "predict m far.csv --backend cpu --out p.csv")
	assert.Equal(t, "log_density\n-Inf\n", readText(t, "p.csv"))
	assert.JSONEq(t, `{"mean_log_likelihood":"-inf"}`, succeed(t, "score m far.csv --backend cpu --json"))
	expectText(t, succeed(t, "cv "+tophat+" --folds 2 --json"), `"mean":"-inf","std":null,"scores":["-inf",-1.386`)
}
