package linear_test

import (
	"testing"

	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
)

func TestFitsWithSlowFloat64(t *testing.T) {
	gputest.SlowFloat64(t)
	t.Run("reference regressions", TestRegressionReference)
	t.Run("hard regressions", TestRegressionHardInputs)
	t.Run("extreme scales", TestExtremeScalesGiveTheRightFitOrAnError)
	t.Run("least norm", TestOneHotColumnsGetTheLeastNorm)
	if !gputest.Thorough(t) {
		return
	}
	t.Run("reference logistic", TestLogisticReference)
	t.Run("logistic outliers", TestLogisticIgnoresOutliersThatItClassifiesRightly)
}
