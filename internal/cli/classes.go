package cli

import (
	"context"
	"maps"
	"slices"
	"strconv"

	"github.com/gpuaccel/gpuaccel/internal/estimator/param"
)

// classWeights is the form of weights by class, whose keys become labels once the classes are known.
func (p *params) classWeights(into *map[int]float64, allowed param.Range) form {
	accept := func(value any) bool {
		members, ok := value.(map[string]any)
		weights := map[string]float64{}
		for class, member := range members {
			weight, isNumber := asFloat(member)
			weights[class], ok = weight, ok && isNumber && allowed.Contains(weight)
		}
		if ok {
			p.later(func(_ context.Context, t *training) (err error) {
				*into, err = byLabel(weights, t.y.classes.Names)
				return err
			})
		}
		return ok
	}
	return form{`an object of weights by class, such as {"spam": 5}`, accept, func() (any, bool) {
		weights := map[string]float64{}
		for label, weight := range *into {
			weights[className(label, p.classes)] = weight
		}
		return weights, len(weights) > 0
	}, collectionForm}
}

func byLabel(weights map[string]float64, classes []string) (map[int]float64, error) {
	labelled := map[int]float64{}
	for _, class := range slices.Sorted(maps.Keys(weights)) {
		label, err := strconv.Atoi(class)
		if classes != nil {
			if label = slices.Index(classes, class); label < 0 {
				return nil, usagef("class_weight: there is no class %q; %s", class, suggest(class, classes, "the target has"))
			}
		} else if err != nil {
			return nil, usagef("class_weight: there is no class %q; the target's are whole numbers", class)
		}
		labelled[label] = weights[class]
	}
	return labelled, nil
}

func className(label int, classes []string) string {
	if label >= 0 && label < len(classes) {
		return classes[label]
	}
	return strconv.Itoa(label)
}

func classNames(labels []int, classes []string) (names []string) {
	for _, label := range labels {
		names = append(names, className(label, classes))
	}
	return names
}
