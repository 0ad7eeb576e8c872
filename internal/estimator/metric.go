package estimator

import (
	"fmt"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator/param"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// MetricParam is the parameter "metric": Euclidean, cosine, Manhattan, and any listed in more.
func MetricParam(field *data.Metric, more ...data.Metric) param.Param {
	choices := append([]data.Metric{data.Euclidean, data.Cosine, data.Manhattan}, more...)
	return param.Param{Name: "metric", Field: field, Default: data.Euclidean, Choices: param.Words(choices...)}
}

// SearchParams is the other parameters of scikit-learn's neighbour searches, which only the command takes.
// scikit-learn's default metric is "minkowski", whose power p chooses between two of ours.
func SearchParams(metric *data.Metric) param.List {
	var power int
	return param.List{
		{Name: "metric", Role: param.Synonym, Also: []param.Spelling{{JSON: "minkowski"}}},
		{Name: "p", Field: &power, Range: param.Between(1, 2), Also: param.OrNull(), Role: param.Synonym, Apply: func(map[string]any) error {
			if power == 1 && *metric == "" {
				*metric = data.Manhattan
			} else if power == 1 && *metric != data.Manhattan {
				return fmt.Errorf("p is 1, which is the manhattan metric, but metric is %q", *metric)
			}
			return nil
		}},
		param.IgnoredChoice("algorithm", "auto", "brute", "kd_tree", "ball_tree"),
		{Name: "leaf_size", Field: new(int), Range: param.Positive, Role: param.Ignored},
		param.OnlyDefault("metric_params", nil), param.IgnoredJobs(),
	}
}

// Metric returns the metric of a setting that MetricParam has checked.
func Metric(name data.Metric) ops.Metric {
	metric, _ := ops.MetricOf(name)
	return metric
}
