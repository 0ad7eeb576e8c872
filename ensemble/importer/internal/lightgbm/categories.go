package lightgbm

import (
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/gpuaccel/gpuaccel/ensemble/importer/internal/draft"
)

const categoriesKey = "pandas_categorical:"

// categoriesOf returns the names of categories by column. The file lists them for each column of pandas' type category,
// in order, but does not say which columns those were. They need not be the ones that LightGBM split as categories:
// it takes an ordered one as numbers, and can be told to take any column of integers as categories.
func categoriesOf(header *section, trailer string) (map[int][]string, error) {
	text, found := lineAfter(trailer, categoriesKey)
	if !found {
		return nil, nil
	}
	var lists [][]any
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&lists); err != nil {
		return nil, draft.Damagedf("its pandas_categorical: %w", err)
	}
	if len(lists) == 0 {
		return nil, nil
	}
	candidates := candidatesOf(header, trailer)
	if header.err != nil {
		return nil, draft.Damagedf("%w", header.err)
	}
	matched := match(candidates, lists)
	if matched == nil {
		return nil, draft.Unsupportedf("its pandas_categorical has %d lists of categories, and does not show which columns they belong to; %s", len(lists), draft.HowToName)
	}
	byColumn := map[int][]string{}
	for i, col := range matched {
		for _, value := range lists[i] {
			byColumn[col] = append(byColumn[col], draft.TextOf(value))
		}
	}
	return byColumn, nil
}

// candidate is a column whose training values could be codes.
type candidate struct {
	col           int
	isCategorical bool
	greatest      float64 // code, or -1 if the file does not say
}

// candidatesOf reads feature_infos, which has [least:greatest] for numbers, the codes with colons between for
// categories, and "none" for a column that could not be split.
func candidatesOf(header *section, trailer string) (candidates []candidate) {
	declared := map[string]bool{}
	parameter, _ := lineAfter(trailer, "[categorical_feature:")
	for col := range strings.SplitSeq(strings.TrimSuffix(parameter, "]"), ",") {
		declared[col] = true
	}
	for col, info := range header.words("feature_infos", header.count("max_feature_idx")+1) {
		c, holdsCodes := candidate{col, !strings.HasPrefix(info, "["), -1}, true
		if info == "none" {
			c.isCategorical, info = declared[strconv.Itoa(col)], "-1"
		}
		for word := range strings.SplitSeq(strings.Trim(info, "[]"), ":") {
			v, err := strconv.ParseFloat(word, 64)
			holdsCodes = holdsCodes && err == nil && v == math.Trunc(v) && (v >= 0 || word == info || c.isCategorical)
			c.greatest = max(c.greatest, v)
		}
		if holdsCodes {
			candidates = append(candidates, c)
		}
	}
	return candidates
}

// evidence scores the match of a column with a list of this many categories. It is negative if that is impossible.
func (c candidate) evidence(categories int) (score int) {
	if c.greatest >= float64(categories) {
		return -1
	}
	if c.isCategorical {
		score += 2
	}
	if c.greatest == float64(categories-1) {
		score++
	}
	return score
}

// match returns the column of each list in the alignment with the most evidence, or nil unless there is just one. It is the
// dynamic program for a longest common subsequence, which here also counts the ways to each best score.
func match(candidates []candidate, lists [][]any) (cols []int) {
	const mostCells = 1 << 22
	if len(candidates)-len(lists) >= mostCells/len(lists) { // so wide a table is matched only by its categorical columns
		candidates = slices.DeleteFunc(candidates, func(c candidate) bool { return !c.isCategorical })
	}
	skips := len(candidates) - len(lists)
	if skips < 0 || skips >= mostCells/len(lists) {
		return nil
	}
	// best[l][s] is for the first l lists among the first l+s candidates. It has no ways if they cannot be matched.
	type cell struct {
		score  int32
		ways   uint8 // 2 stands for more too
		isSkip bool  // of the last of those candidates
	}
	best := make([][]cell, len(lists)+1)
	for l := range best {
		best[l] = make([]cell, skips+1)
		for s := range best[l] {
			c := &best[l][s]
			if l == 0 {
				c.ways = 1
				continue
			}
			if gain := candidates[l+s-1].evidence(len(lists[l-1])); gain >= 0 {
				c.score, c.ways = best[l-1][s].score+int32(gain), best[l-1][s].ways
			}
			switch skipped := best[l][max(s-1, 0)]; {
			case s == 0 || skipped.ways == 0:
			case c.ways == 0 || skipped.score > c.score:
				*c = cell{skipped.score, skipped.ways, true}
			case skipped.score == c.score:
				c.ways = 2
			}
		}
	}
	if best[len(lists)][skips].ways != 1 {
		return nil
	}
	cols = make([]int, len(lists))
	for l, s := len(lists), skips; l > 0; {
		if best[l][s].isSkip {
			s--
		} else {
			l--
			cols[l] = candidates[l+s].col
		}
	}
	return cols
}
