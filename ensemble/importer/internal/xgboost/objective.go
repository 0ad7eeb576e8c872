package xgboost

import (
	"math"
	"slices"
	"strings"

	"github.com/gpuaccel/gpuaccel/ensemble/importer/internal/draft"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// setObjective sets the link, the base scores and any classes.
func (r *reader) setObjective(m *draft.Model, w wrapper) error {
	base, err := r.baseScores()
	if err != nil {
		return err
	}
	// The file's base scores are predictions for some objectives, and margins for the others.
	toMargin, classifies := func(v float32) float64 { return float64(v) }, false
	switch m.Objective {
	case "reg:squarederror", "reg:linear", "reg:squaredlogerror", "reg:pseudohubererror", "reg:absoluteerror", "rank:pairwise", "rank:ndcg", "rank:map":
	case "reg:quantileerror":
		if !r.version.before(3, 4, 0) {
			m.Link.Func = ops.SortedLink
		}
	case "reg:expectileerror":
		m.Link.Func = ops.CumulativeLink
		for k := len(base) - 1; k > 0; k-- {
			step := max(float64(base[k]-base[k-1]-ops.LeastStep), ops.LeastStep)
			base[k] = float32(step + math.Log(-math.Expm1(-step))) // the inverse of softplus
		}
	case "count:poisson", "reg:gamma", "reg:tweedie", "survival:cox", "survival:aft":
		m.Link.Func, toMargin = ops.ExpLink, func(v float32) float64 { return max(math.Log(float64(v)), -ops.MaxLeafValue) }
	case "reg:logistic":
		m.Link.Func, toMargin, classifies = ops.SigmoidLink, r.logit, r.outputs == 1 && w.Type == "classifier"
	case "binary:logistic":
		m.Link.Func, toMargin, classifies = ops.SigmoidLink, r.logit, r.outputs == 1 && w.Type != "regressor"
	case "binary:logitraw":
		if classifies = r.outputs == 1 && w.Type != "regressor"; classifies {
			m.Link.Func = ops.SigmoidLink
		}
		if r.version.before(1, 3, 1) {
			toMargin = r.logit
		}
	case "binary:hinge":
		m.Link.Func, classifies = ops.StepLink, r.outputs == 1 && w.Type != "regressor"
	case "multi:softprob", "multi:softmax":
		m.Link.Func, classifies = ops.SoftmaxLink, r.outputs > 1
	default:
		return draft.Unsupportedf("its objective is %.40q, whose link this release does not know; upgrade gpuaccel", m.Objective)
	}
	for _, v := range base {
		m.Ensemble.Base = append(m.Ensemble.Base, toMargin(v))
	}
	if classifies {
		m.SetClasses()
		return w.nameClasses(m)
	}
	return nil
}

// baseScores returns one for each output. The file has a number, or since XGBoost 3.1 a list.
func (r *reader) baseScores() ([]float32, error) {
	base, ok := parseList([]byte(strings.Trim(r.Params.BaseScore, "[] ")), parseFloat)
	if len(base) == 1 {
		base = slices.Repeat(base, r.outputs)
	}
	if !ok || len(base) != r.outputs {
		return nil, draft.Damagedf("its base_score is %.40q, and it has %d outputs", r.Params.BaseScore, r.outputs)
	}
	return base, nil
}

// logit rounds as XGBoost does, since near 1 that changes the margin by far more than its own round-off.
func (r *reader) logit(p float32) float64 {
	const least = float32(1e-6)
	if !r.version.before(3, 2, 0) && p >= 0 && p <= 1 {
		p = min(max(p, least), 1-least)
	}
	return -math.Log(float64(float32(1/p) - 1))
}
