package lightgbm

import (
	"errors"
	"fmt"
	"math"

	"github.com/gpuaccel/gpuaccel/ensemble/importer/internal/draft"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// The bits of a split's decision_type. With neither of the last two, NaN counts as zero.
const (
	isCategorical = 1 << iota
	defaultLeft
	zeroIsMissing
	nanIsMissing
)

// readTree converts one tree. The file numbers splits from 0 and leaves from -1 down; here the leaves follow the splits.
func readTree(t *draft.Tree, s *section, cols int) error {
	if s.has("is_linear") && s.values["is_linear"] != "0" {
		return draft.Unsupportedf("it has linear trees, whose leaves are not constants; train it without linear_tree")
	}
	leaves := max(s.count("num_leaves"), 1)
	splits, values := leaves-1, s.floats("leaf_value", leaves)
	columns, thresholds, decisions := s.ints("split_feature", splits), s.floats("threshold", splits), s.ints("decision_type", splits)
	left, right, gains := s.ints("left_child", splits), s.ints("right_child", splits), s.floats("split_gain", splits)
	covers := []float64{1} // a lone leaf may have no count
	if splits > 0 {
		// LightGBM's TreeSHAP weighs by rows, not by Hessians.
		covers = append(s.floats("internal_count", splits), s.floats("leaf_count", leaves)...)
	}
	sets := readSets(t, s)
	if s.err != nil {
		return s.err
	}
	renumber := func(child int64) int64 {
		if child >= int64(splits) {
			return -1
		} else if child < 0 {
			return int64(splits) + ^child
		}
		return child
	}
	return t.Walk(splits+leaves, cols, func(id int) (n draft.Node, err error) {
		if n.Cover = float32(covers[id]); id >= splits {
			n.Leaf = values[id-splits:][:1]
			return n, nil
		}
		n.Left, n.Right, n.Col, n.Gain = renumber(left[id]), renumber(right[id]), columns[id], float32(gains[id])
		return n, setTest(&n, decisions[id], thresholds[id], sets)
	})
}

func setTest(n *draft.Node, decision int64, threshold float64, sets []int) error {
	switch {
	case decision < 0 || decision >= zeroIsMissing|nanIsMissing:
		return fmt.Errorf("its decision_type is %d", decision)
	case decision&isCategorical == 0:
	case threshold >= 0 && threshold < float64(len(sets)):
		n.Threshold, n.Flags = float64(sets[int(threshold)]), ops.Categorical // NaN goes right, whatever the other bits say
		return nil
	default:
		return errors.New("its set of categories is out of range")
	}
	missingLeft := decision&defaultLeft != 0
	if n.Threshold = afterZeroing(threshold); decision&zeroIsMissing != 0 {
		n.Reading = draft.ZeroIsMissing
	} else if decision&nanIsMissing == 0 {
		missingLeft = 0 <= threshold
	}
	if missingLeft {
		n.Flags = ops.MissingLeft
	}
	return nil
}

// afterZeroing moves a threshold out of the range of the values that LightGBM replaces with zero before it predicts, so
// that they go where zero does. A split between negative numbers and zero has its threshold at the very end of that range.
func afterZeroing(threshold float64) float64 {
	switch {
	case math.Abs(threshold) > ops.NearZero || math.IsNaN(threshold):
		return threshold
	case threshold < 0:
		return math.Nextafter(-ops.NearZero, -1)
	default:
		return ops.NearZero
	}
}

// readSets fills t.Sets, and returns where each set starts.
func readSets(t *draft.Tree, s *section) (starts []int) {
	count := s.count("num_cat")
	if count == 0 {
		return nil
	}
	bounds := s.ints("cat_boundaries", count+1)
	if s.err != nil {
		return nil
	}
	words := s.ints("cat_threshold", int(bounds[count]))
	for i := 0; i < count && s.err == nil; i++ {
		if bounds[i] < 0 || bounds[i] > bounds[i+1] || bounds[i+1] > int64(len(words)) {
			s.err = errors.New("cat_boundaries is out of range")
			break
		}
		starts, t.Sets = append(starts, len(t.Sets)), append(t.Sets, uint32(bounds[i+1]-bounds[i]))
		for _, word := range words[bounds[i]:bounds[i+1]] {
			t.Sets = append(t.Sets, uint32(word))
		}
	}
	return starts
}
