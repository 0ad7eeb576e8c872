// Package lightgbm reads what LightGBM's save_model writes: a header, the trees, the parameters of the fit, and from Python
// the categories of a data frame. The format has no specification but LightGBM's own reader.
package lightgbm

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/gpuaccel/gpuaccel/ensemble/importer/internal/draft"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// IsModel reports whether text begins as a model does.
func IsModel(text []byte) bool {
	rest, ok := bytes.CutPrefix(text, []byte("tree"))
	return ok && bytes.IndexAny(bytes.TrimLeft(rest, " \t"), "\r\n") == 0
}

// Read reads a model.
func Read(ctx context.Context, content []byte, options draft.Options) (*draft.Model, error) {
	text := string(content)
	if !strings.Contains(text, "\n") { // LightGBM takes a carriage return alone for the end of a line
		text = strings.ReplaceAll(text, "\r", "\n")
	}
	body, trailer, isWhole := strings.Cut(text, "\nend of trees")
	parts := strings.Split(body, "\nTree=")
	header, trees := sectionOf(parts[0]), parts[1:]
	switch version := header.values["version"]; {
	case version == "" && !header.has("max_feature_idx"):
		return nil, draft.ErrForeign
	case version != "v2" && version != "v3" && version != "v4":
		return nil, draft.Unsupportedf("its LightGBM format is %.40q, and this release knows v2 to v4; save it from LightGBM 2.2 to 4.x, or upgrade gpuaccel", version)
	case !isWhole || isCutShort(trailer):
		return nil, errors.New("the file is truncated")
	}
	m, err := modelOf(header, len(trees), len(text))
	if err != nil {
		return nil, err
	}
	if options.Categories == nil {
		if m.Categories, err = categoriesOf(header, trailer); err != nil {
			return nil, err
		}
	}
	outputs := len(m.Ensemble.Base)
	if err := options.Keep(m, len(trees)/outputs, len(trees)/outputs); err != nil {
		return nil, err
	}
	if header.has("average_output") { // a random forest
		m.Link.Divisor = float64(m.Iterations)
	}
	m.Trees, err = draft.ReadTrees(ctx, m.Iterations*outputs, func(i int, t *draft.Tree) error {
		t.Output, t.Width = i%outputs, 1
		return readTree(t, sectionOf(trees[i]), m.Cols)
	})
	return m, err
}

// isCutShort reports whether what follows the trees stops inside a section, and so may have lost the names of categories.
// Each section is optional.
func isCutShort(trailer string) bool {
	lastLine := trailer[strings.LastIndexByte(trailer, '\n')+1:]
	return strings.Contains(trailer, "\nparameters:") && !strings.Contains(trailer, "\nend of parameters") ||
		lastLine != "" && strings.HasPrefix(categoriesKey, lastLine)
}

// modelOf reads the header.
func modelOf(header *section, trees, fileSize int) (*draft.Model, error) {
	m := new(draft.Model)
	m.Source, m.Cols = "LightGBM (format "+header.values["version"]+")", header.count("max_feature_idx")+1
	m.Columns = header.words("feature_names", m.Cols)
	outputs := header.count("num_tree_per_iteration")
	if header.has("tree_sizes") { // which count bytes, and so are wrong once the ends of lines have been converted
		header.ints("tree_sizes", trees)
	}
	switch {
	case header.err != nil:
		return nil, draft.Damagedf("%w", header.err)
	case m.Cols > draft.MaxCols:
		return nil, draft.Unsupportedf("it takes %d columns, and the limit is %d", m.Cols, draft.MaxCols)
	case outputs < 1 || outputs > fileSize || trees%outputs != 0:
		return nil, draft.Damagedf("its %d trees do not make whole rounds of %d", trees, outputs)
	}
	if isUnnamed(m.Columns) {
		m.Columns = nil
	}
	m.Ensemble.Base = make([]float64, outputs) // the first trees hold the base scores
	return m, setObjective(m, strings.Fields(cmp.Or(header.values["objective"], "custom")))
}

// isUnnamed reports whether the names are those that LightGBM makes up for an array.
func isUnnamed(columns []string) bool {
	for col, name := range columns {
		if name != "Column_"+strconv.Itoa(col) {
			return false
		}
	}
	return true
}

// setObjective sets the link and any classes, from a line such as "binary sigmoid:1".
func setObjective(m *draft.Model, words []string) error {
	if len(words) == 0 {
		return draft.Damagedf("its objective is blank")
	}
	switch m.Objective = strings.Clone(words[0]); m.Objective {
	case "regression", "regression_l1", "fair", "quantile", "mape":
		if slices.Contains(words, "sqrt") {
			m.Link.Func = ops.SignedSquareLink
		}
	case "huber", "lambdarank", "rank_xendcg", "custom": // LightGBM too gives a custom objective's raw scores
	case "poisson", "gamma", "tweedie":
		m.Link.Func = ops.ExpLink
	case "cross_entropy", "xentropy":
		m.Link.Func = ops.SigmoidLink
	case "cross_entropy_lambda", "xentlambda":
		m.Link.Func = ops.SoftplusLink
	case "multiclass":
		m.Link.Func = ops.SoftmaxLink
		m.SetClasses()
	case "binary", "multiclassova":
		for _, word := range words {
			if scale, ok := strings.CutPrefix(word, "sigmoid:"); ok {
				m.Link.Scale, _ = strconv.ParseFloat(scale, 64) // zero if it is no number
			}
		}
		if !(m.Link.Scale > 0 && m.Link.Scale <= math.MaxFloat64) {
			return draft.Damagedf("its objective %s has no positive sigmoid", m.Objective)
		}
		m.Link.Func = ops.SigmoidLink
		m.SetClasses()
	default:
		return draft.Unsupportedf("its objective is %.40q, whose link this release does not know; upgrade gpuaccel", m.Objective)
	}
	return nil
}
