package importer_test

import (
	"bytes"
	"fmt"
	"regexp"
	"runtime/metrics"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/ensemble/importer"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
)

// readFrugally fails the test if reading allocates more than a fixed amount, and a multiple of the content.
func readFrugally(t require.TestingT, content []byte) (estimator.Model, error) {
	allocated := func() uint64 {
		samples := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
		metrics.Read(samples)
		return samples[0].Value.Uint64()
	}
	before := allocated()
	m, err := read(content, importer.Options{})
	require.Less(t, allocated()-before, uint64(128<<20+500*len(content)), "bytes allocated")
	if err != nil {
		require.ErrorIs(t, err, data.ErrInvalidInput)
	}
	return m, err
}

// edited replaces the first match of a regular expression.
func edited(t *testing.T, content []byte, pattern, replacement string) []byte {
	at := regexp.MustCompile(pattern).FindIndex(content)
	require.NotNil(t, at, pattern)
	return slices.Concat(content[:at[0]], []byte(replacement), content[at[1]:])
}

func TestDamageIsNamed(t *testing.T) {
	all := fixtures(t)
	for name, edits := range map[string][][3]string{
		"xgboost-3.2.0/frame.json": {
			{`"version":\[3`, `"version":[4`, "XGBoost 4.2.0 wrote it"},
			{`"version"`, `"v"`, "which version"},
			{`reg:squarederror`, `reg:novel`, `"reg:novel", whose link`},
			{`"gbtree"`, `"gbnovel"`, `booster is "gbnovel"`},
			{`"split_type":\[\d`, `"split_type":[2`, "a split of type 2"},
			{`"base_score":"[^"]*"`, `"base_score":"[1,2]"`, "base_score"},
			{`"base_score":"[^"]*"`, `"base_score":"[NaN]"`, "not finite"},
			{`"num_class":"0"`, `"num_class":"2147483647"`, "2147483647 outputs"},
			{`"num_feature":"5","num_target"`, `"num_feature":"2147483647","num_target"`, "the limit is 1048576"},
			{`"num_trees":"4"`, `"num_trees":"2147483647"`, "num_trees is 2147483647"},
			{`"num_nodes":"\d+"`, `"num_nodes":"2147483647"`, "should have 2147483647"},
			{`"size_leaf_vector":"1"`, `"size_leaf_vector":"2147483647"`, "2147483647 values"},
			{`"iteration_indptr":\[0,1`, `"iteration_indptr":[0,9`, "whole rounds"},
			{`"tree_info":\[0`, `"tree_info":[1`, "from output 1"},
			{`"id":0`, `"id":1`, "its id is 1"},
			{`"left_children":\[1`, `"left_children":[0`, "another parent"},
			{`"left_children":\[1`, `"left_children":[1.5`, "left_children is not a list"},
			{`"right_children":\[2`, `"right_children":[999`, "out of range"},
			{`"split_indices":\[\d`, `"split_indices":[5`, "column 5 of 5"},
			{`[^,]*\],"split_indices"`, `Infinity],"split_indices"`, "not finite"},
			{`"categories":\[\d+`, `"categories":[2147483648`, "not below 16777216"},
			{`"categories_sizes":\[\d+`, `"categories_sizes":[2147483648`, "out of range"},
			{`"categories_nodes":\[\d+`, `"categories_nodes":[77`, "lists none"},
			{`"offsets":\[0`, `"offsets":[99`, "offsets are out of range"},
			{`"feature_names":\[`, `"feature_names":["extra",`, "6 names for 5 columns"},
			{`"feature_names":\[`, `"feature_names":[3,`, "cannot be this JSON number"},
			{`body`, "b\xf6dy", "not UTF-8"},
		},
		"xgboost-3.2.0/frame.ubj": {
			{`\[\$l#L\x00\x00\x00\x00`, "[$l#L\x7f\xff\xff\xff", "truncated"},
			{`\[#L\x00\x00\x00\x00`, "[#L\x00\x00\x00\x7f", "UBJSON"},
			{`\[\$l#`, "[$Z#", "does not mark a number"},
			{`\[#`, strings.Repeat("[", 100), "nested too deeply"},
			{`\x06values`, "\x06$array", "reserved"},
			{`\z`, "}", "more follows"},
		},
		"lightgbm-4.7.0/frame.txt": {
			{`version=v4`, `version=v5`, `format is "v5"`},
			{`objective=regression`, `objective=novel`, `"novel", whose link`},
			{`objective=regression`, `objective=binary`, "no positive sigmoid"},
			{`max_feature_idx=4`, `max_feature_idx=2147483646`, "should have 2147483647"},
			{`per_iteration=1`, `per_iteration=2147483647`, "whole rounds"},
			{`tree_sizes=`, `tree_sizes=1 `, "tree_sizes has 5 entries"},
			{`num_leaves=\d+`, `num_leaves=2147483647`, "should have 2147483647"},
			{`num_cat=\d+`, `num_cat=2147483646`, "should have 2147483647"},
			{`num_cat=\d+`, `num_cat=0`, "set of categories is out of range"},
			{`cat_boundaries=0`, `cat_boundaries=9`, "cat_boundaries is out of range"},
			{`left_child=\S+`, `left_child=0`, "another parent"},
			{`left_child=\S+`, `left_child=-99`, "out of range"},
			{`leaf_value=\S+`, `leaf_value=0,5`, `leaf_value has "0,5"`},
			{`leaf_value=\S+`, `leaf_value=-nan`, "not finite"},
			{`decision_type=\d+`, `decision_type=12`, "decision_type is 12"},
			{`pandas_categorical:\[`, `pandas_categorical:[[1],[2],[3],`, "6 lists"},
		},
	} {
		content := fixtureNamed(t, all, name).content
		for _, edit := range edits {
			_, err := readFrugally(t, edited(t, content, edit[0], edit[1]))
			assert.ErrorContains(t, err, edit[2], "%s with %q", name, edit[1])
		}
	}
}

func TestOtherFilesAreNamed(t *testing.T) {
	saved, err := mustRead(t, fixtureNamed(t, fixtures(t), "lightgbm-4.7.0/squared.txt").content, importer.Options{}).MarshalBinary()
	require.NoError(t, err)
	for content, cause := range map[string]string{
		" \n": "empty", "a,b\n1,2\n": "not a model", "tree\noak\n": "not a model", `{"a": 1}`: "not a model", "PK\x03\x04": "compressed",
		`{"Config": {}, "Model": {}}`: "snapshot", "X\n\x00\x00\x00\x03": "R data", "\x1f\x8b": "gzip data is truncated", string(saved): "needs no import",
	} {
		_, err := readFrugally(t, []byte(content))
		assert.ErrorContains(t, err, cause)
	}
}

// A file that is cut short must never pass for a smaller model.
func TestTruncationIsNoticed(t *testing.T) {
	all := fixtures(t)
	for _, name := range []string{"xgboost-3.2.0/frame.json", "xgboost-3.2.0/frame.ubj", "lightgbm-4.7.0/frame.txt"} {
		content := bytes.TrimSpace(fixtureNamed(t, all, name).content)
		for length := len(content) - 1; length >= 0; length -= 13 {
			// LightGBM's sections after the trees are optional, so a file may end before or after its parameters.
			kept := string(bytes.TrimSpace(content[:length]))
			if !strings.HasSuffix(kept, "end of parameters") && strings.Contains(kept, "end of trees") == strings.Contains(kept, "parameters:") {
				_, err := read(content[:length], importer.Options{})
				assert.Error(t, err, "%s cut at %d of %d", name, length, len(content))
			}
		}
	}
}

func TestLargeCodesDoNotExhaustMemory(t *testing.T) {
	content := fixtureNamed(t, fixtures(t), "xgboost-3.2.0/squared.json").content
	const nodes = 1000
	list := func(entry func(i int) int) string {
		var entries []string
		for i := range nodes {
			entries = append(entries, fmt.Sprint(entry(i)))
		}
		return "[" + strings.Join(entries, ",") + "]"
	}
	counting := list(func(i int) int { return i })
	content = edited(t, content, `"split_type":\[0`, `"split_type":[1`)
	content = edited(t, content, `"categories":\[\].*?"categories_sizes":\[\]`, fmt.Sprintf(`"categories":%s,"categories_nodes":%s,"categories_segments":%s,"categories_sizes":%s`,
		list(func(int) int { return 1<<24 - 1 }), counting, counting, list(func(int) int { return 1 })))
	_, err := readFrugally(t, content)
	assert.ErrorContains(t, err, "their codes are so large")
}
