package xgboost

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strconv"

	"github.com/gpuaccel/gpuaccel/ensemble/importer/internal/draft"
)

// wrapper is what XGBoost's scikit-learn estimators add to a file. Since XGBoost 2.0 that is only the Type.
type wrapper struct {
	Type      string   `json:"_estimator_type"`
	OldType   string   `json:"type"`
	Classes   []any    `json:"classes_"`
	Missing   *float64 `json:"missing"`
	TreeLimit int      `json:"best_ntree_limit"`

	rounds        int // that the estimator's predict uses, or zero for all
	parallelTrees int // for a file that does not state num_parallel_tree, or zero
}

func wrapperOf(attributes map[string]string) (w wrapper, err error) {
	text, isWrapped := attributes["scikit_learn"]
	if isWrapped {
		decoder := json.NewDecoder(bytes.NewReader(standardJSON([]byte(text))))
		decoder.UseNumber()
		if err := decoder.Decode(&w); err != nil {
			return w, draft.Damagedf("its attribute scikit_learn: %w", err)
		}
	}
	if w.Missing != nil {
		return w, draft.Unsupportedf("it was saved with missing=%v; save it with get_booster().save_model, and give NaN in place of that value", *w.Missing)
	}
	w.Type = cmp.Or(w.Type, map[string]string{"XGBClassifier": "classifier", "XGBRegressor": "regressor"}[w.OldType])
	if best, err := strconv.Atoi(attributes["best_iteration"]); err == nil && best >= 0 && best < 1<<31-1 {
		limit, _ := strconv.Atoi(attributes["best_ntree_limit"]) // zero if it is absent
		if w.parallelTrees = cmp.Or(limit, w.TreeLimit) / (best + 1); isWrapped {
			w.rounds = best + 1
		}
	}
	return w, nil
}

// nameClasses gives a classifier the labels that XGBoost 1.x encoded as 0, 1 and so on.
func (w wrapper) nameClasses(m *draft.Model) error {
	if len(w.Classes) != len(m.Classes) {
		return nil
	}
	var texts []string
	var labels []int
	for _, class := range w.Classes {
		texts = append(texts, draft.TextOf(class))
		if number, ok := class.(json.Number); ok {
			if v, err := number.Float64(); err == nil && v == float64(int(v)) {
				labels = append(labels, int(v))
			}
		}
	}
	switch {
	case len(slices.Compact(slices.Sorted(slices.Values(texts)))) < len(texts):
		return draft.Damagedf("it has a class twice")
	case len(labels) == len(texts):
		m.Classes = labels
	default:
		m.ClassNames = texts
	}
	return nil
}
