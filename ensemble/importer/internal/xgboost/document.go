// Package xgboost reads what XGBoost's save_model writes. The format is in XGBoost's tutorial "Introduction to Model IO".
package xgboost

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/gpuaccel/gpuaccel/ensemble/importer/internal/draft"
	"github.com/gpuaccel/gpuaccel/ensemble/importer/internal/ubjson"
)

// document is the parts of a file that predictions depend on. XGBoost writes its parameters as strings.
type document struct {
	identity
	Learner *learner `json:"learner"`
}

// identity is the keys that show what wrote a file.
type identity struct {
	Version      jsontext.Value `json:"version"`
	Snapshot     *struct{}      `json:"Model"`
	LightGBMDump jsontext.Value `json:"max_feature_idx"`
}

type learner struct {
	Attributes   map[string]string `json:"attributes"`
	FeatureNames []string          `json:"feature_names"`
	Booster      booster           `json:"gradient_booster"`
	Objective    struct {
		Name string `json:"name"`
	} `json:"objective"`
	Params struct {
		BaseScore string `json:"base_score"`
		Features  int    `json:"num_feature,string"`
		Classes   int    `json:"num_class,string"`
		Targets   int    `json:"num_target,string"`
	} `json:"learner_model_param"`
}

type booster struct {
	Name  string  `json:"name"`
	Model *forest `json:"model"`

	// Until XGBoost 3.3, DART wraps another booster.
	Inner struct {
		Model *forest `json:"model"`
	} `json:"gbtree"`
	Weights array `json:"weight_drop"`
}

type forest struct {
	Params struct {
		Trees    int `json:"num_trees,string"`
		Parallel int `json:"num_parallel_tree,string"`
	} `json:"gbtree_model_param"`
	Trees      []jsontext.Value `json:"trees"` // which are decoded in parallel
	Outputs    array            `json:"tree_info"`
	Starts     array            `json:"iteration_indptr"` // each round's first tree
	Weights    array            `json:"weight_drop"`
	Categories struct {
		Columns []jsontext.Value `json:"enc"`
	} `json:"cats"`
}

// ReadJSON reads a model in JSON.
func ReadJSON(ctx context.Context, text []byte, options draft.Options) (*draft.Model, error) {
	return read(ctx, standardJSON(text), nil, len(text), options)
}

// ReadUBJSON reads a model in UBJSON.
func ReadUBJSON(ctx context.Context, content []byte, options draft.Options) (*draft.Model, error) {
	text, typed, err := ubjson.ToJSON(content)
	if err != nil {
		return nil, draft.Damagedf("%w", err)
	}
	return read(ctx, text, typed, len(content), options)
}

func read(ctx context.Context, text []byte, typed []ubjson.Array, fileSize int, options draft.Options) (*draft.Model, error) {
	var doc document
	err := unmarshal(text, &doc)
	if err != nil { // the version comes last, and a newer one would explain the error
		if syntax, ok := errors.AsType[*jsontext.SyntacticError](json.Unmarshal(text, &doc.identity)); ok {
			return nil, fmt.Errorf("its JSON is truncated or damaged: %w, within %.80q", syntax.Err, syntax.JSONPointer)
		}
	}
	switch {
	case doc.LightGBMDump != nil:
		return nil, draft.Unsupportedf(`it is the output of LightGBM's dump_model, which LightGBM cannot load either; call save_model("model.txt") instead`)
	case doc.Snapshot != nil:
		return nil, draft.Unsupportedf(`it is a memory snapshot of XGBoost, whose format is not stable; load it there, and call save_model("model.json")`)
	case doc.Learner == nil:
		return nil, draft.ErrForeign
	}
	r := reader{learner: doc.Learner, typed: typed, fileSize: fileSize}
	switch unknown := json.Unmarshal(doc.Version, &r.version) != nil; {
	case unknown:
		return nil, draft.Damagedf("it does not say which version of XGBoost wrote it")
	case r.version[0] > newestMajor:
		return nil, draft.Unsupportedf("XGBoost %v wrote it, and this release knows the formats up to %d.x; upgrade gpuaccel", r.version, newestMajor)
	case err != nil:
		return nil, draft.Damagedf("%w", err)
	}
	return r.model(ctx, options)
}

// unmarshal is json.Unmarshal, with errors that do not speak of Go's types. The package mirrors Go's encoding/json/v2, which
// skips long arrays several times faster than the first version.
func unmarshal(text []byte, v any) error {
	err := json.Unmarshal(text, v)
	if wrong, ok := errors.AsType[*json.SemanticError](err); ok {
		return fmt.Errorf("%.80q cannot be this JSON %v", wrong.JSONPointer, wrong.JSONKind)
	}
	return err
}

// standardJSON replaces the NaN and Infinity that XGBoost and Python write with null and 1e999, as package ubjson does.
func standardJSON(text []byte) []byte {
	if !bytes.Contains(text, []byte("NaN")) && !bytes.Contains(text, []byte("Infinity")) {
		return text
	}
	standard, copied, quoted := make([]byte, 0, len(text)+len(text)/8), 0, false
	replace := func(at int, word, with string) {
		if bytes.HasPrefix(text[at:], []byte(word)) {
			standard, copied = append(append(standard, text[copied:at]...), with...), at+len(word)
		}
	}
	for at := 0; at < len(text); at++ {
		switch b := text[at]; {
		case b == '"':
			quoted = !quoted
		case b == '\\':
			at++
		case b == 'N' && !quoted && at >= copied:
			replace(at, "NaN", "null")
		case b == 'I' && !quoted:
			replace(at, "Infinity", "1e999")
		}
	}
	return append(standard, text[copied:]...)
}

const newestMajor = 3

// version is the major, minor and patch numbers of the XGBoost that wrote a file.
type version [3]int

func (v version) String() string { return fmt.Sprintf("%d.%d.%d", v[0], v[1], v[2]) }

func (v version) before(major, minor, patch int) bool {
	return v[0] < major || v[0] == major && (v[1] < minor || v[1] == minor && v[2] < patch)
}
