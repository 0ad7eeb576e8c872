package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

const fourClasses = "x,kind\n0,a\n1,a\n4,b\n5,b\n8,c\n9,c\n12,d\n13,d\n"

func TestAClassifierWithNoProbabilitiesIsScored(t *testing.T) {
	workspace(t)
	writeText(t, "x.csv", fourClasses)
	succeed(t, "fit SVC x.csv --target kind --backend cpu --set gamma=auto --set max_iter=-1 --out m")
	expectText(t, succeed(t, "inspect m"), "support vectors")
	for _, line := range []string{"score m x.csv", "cv SVC x.csv --target kind --folds 2"} {
		stdout, stderr := expectStatus(t, 0, line+" --backend cpu")
		expectText(t, stdout, "accuracy", "roc_auc")
		assert.NotContains(t, stdout+stderr, "log_loss")
		refuse(t, exitFailure, line+" --backend cpu --metric log_loss", "fit it with probability set")
	}
	refuse(t, exitFailure, "predict-proba m x.csv --backend cpu", "fit it with probability set")
	succeed(t, "fit SVC x.csv --target kind --backend cpu --set probability=true --out p")
	expectText(t, succeed(t, "score p x.csv --backend cpu"), "log_loss")
}

func TestDecisionsOfPairsAreNamedAndNotTakenForClasses(t *testing.T) {
	workspace(t)
	writeText(t, "x.csv", fourClasses)
	succeed(t, "fit SVC x.csv --target kind --backend cpu --set decision_function_shape=ovo --out m")
	succeed(t, "decision-function m x.csv --backend cpu --out d.csv")
	assert.Equal(t, prefixed("decision_", []string{"a_vs_b", "a_vs_c", "a_vs_d", "b_vs_c", "b_vs_d", "c_vs_d"}), tableIn(t, "d.csv").Names())
	refuse(t, exitFailure, "score m x.csv --backend cpu --metric roc_auc", "pairs of classes")
}
