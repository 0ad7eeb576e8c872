package importer_test

import (
	"slices"
	"testing"

	"github.com/gpuaccel/gpuaccel/ensemble/importer"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
)

func TestTheGPUGivesTheLibrarysAnswers(t *testing.T) {
	ctx, all := gputest.GPU(t), fixtures(t)
	if !gputest.Thorough(t) { // one for each way of reading a column, and for the links that only these models have
		all = slices.DeleteFunc(all, func(f fixture) bool {
			return !slices.Contains([]string{
				"xgboost-3.4.2/partition.ubj", "xgboost-3.4.2/expectiles.json", "xgboost-3.4.2/quantiles.json", "xgboost-3.4.2/vector.ubj",
				"xgboost-3.2.0/hinge.json", "lightgbm-4.7.0/onehot.txt", "lightgbm-4.7.0/forest.txt", "lightgbm-4.7.0/one_vs_all.txt",
				"lightgbm-4.7.0/regression_sqrt.txt", "lightgbm-4.7.0/cross_entropy_lambda.txt", "lightgbm-4.7.0/frame.txt",
			}, f.name)
		})
	}
	for _, f := range all {
		if f.Kind == "" {
			continue
		}
		t.Run(f.name, func(t *testing.T) {
			if m := mustRead(t, f.content, importer.Options{Categories: f.Categories}); f.Records != nil {
				f.checkTable(ctx, t, m)
			} else {
				f.checkRows(ctx, t, m)
			}
		})
	}
}
