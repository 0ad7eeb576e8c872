package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestACovarianceGivesMahalanobisDistances(t *testing.T) {
	workspace(t)
	writeText(t, "train.csv", "a,b\n1,2\n-1,-2\n1,-2\n-1,2\n")
	writeText(t, "new.csv", "b,a\n4,3\n")
	stdout, _ := expectStatus(t, 0, "fit EmpiricalCovariance train.csv --backend cpu --out m")
	expectText(t, stdout, "rank 2")
	expectStatus(t, 0, "predict m new.csv --backend cpu --out r.csv")
	assert.Regexp(t, `^log_density,mahalanobis\n-9\.031024\d*,13\n$`, readText(t, "r.csv"))
}

// Scored as new rows, each would be its own neighbour.
func TestTheLocalOutlierFactorOfTrainingRowsIsThatOfTheFit(t *testing.T) {
	workspace(t)
	writeText(t, "x.csv", "a\n0\n1\n3\n")
	const fit = "fit LocalOutlierFactor x.csv --backend cpu --set n_neighbors=1 --out m "
	for _, novelty := range []string{"true", "false"} {
		stdout, _ := expectStatus(t, 0, fit+"--result r.csv --set novelty="+novelty)
		expectText(t, stdout, "outlier_share 0.3333")
		assert.Equal(t, "predicted,score,decision\n1,-1,0.5\n1,-1,0.5\n-1,-2,-0.5\n", readText(t, "r.csv"))
	}
	refuse(t, exitFailure, "predict m x.csv --backend cpu", "novelty is false")
	_, stderr := expectStatus(t, 0, fit)
	expectText(t, stderr, "novelty=true")
}
