package cli

import (
	"context"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/gpuaccel/gpuaccel/linear"
)

var logisticRegression = define("LogisticRegression", classification, classifier(linear.LogisticRegression.Fit),
	func(p *params, l *linear.LogisticRegression) {
		p.take("C", aboveZero(&l.C), constant("inf", &l.C, math.Inf(1)))
		p.take("l1_ratio", fraction(&l.L1Ratio), null)
		takePenalty(p, l)
		p.take("fit_intercept", inverted(&l.NoIntercept))
		p.take("class_weight", constant("balanced", &l.Balanced, true), classWeights(p, &l.ClassWeight), null)
		p.take("max_iter", positive(&l.MaxIter))
		p.take("tol", optional(&l.Tol, notNegative))
		// These all aim at one optimum. liblinear, which penalises the intercept, does not.
		p.allow("solver", oneOf("lbfgs", "newton-cg", "newton-cholesky", "sag", "saga"))
		p.allowSeed()
		p.allowJobs()
	},
	func(m *linear.LogisticRegressionModel) []field {
		return []field{{"classes", m.Classes()}, {"coef", m.Coef()}, {"intercept", m.Intercept()}, {"n_iter", []int{m.NIter()}}}
	})

// takePenalty takes scikit-learn's older way to set C and l1_ratio.
func takePenalty(p *params, l *linear.LogisticRegression) {
	var penalty string
	p.takeSynonym("penalty", word(&penalty, "l2", "l1", "elasticnet"), constant(nil, &penalty, "none"))
	ratio, isPure := map[string]float64{"l2": 0, "l1": 1}[penalty]
	switch hasRatio := p.given["l1_ratio"] != nil; {
	case penalty == "none" && p.has("C") && !math.IsInf(l.C, 1):
		p.refuse("penalty is null, so C can have no effect; leave one out")
	case penalty == "none":
		l.C = math.Inf(1)
	case penalty == "elasticnet" && !hasRatio:
		p.refuse("penalty is \"elasticnet\", which needs l1_ratio")
	case isPure && hasRatio && l.L1Ratio != ratio:
		p.refuse("penalty is %q, which means an l1_ratio of %v, not %v", penalty, ratio, l.L1Ratio)
	case isPure:
		l.L1Ratio = ratio
	}
}

// classWeights is the form of weights by class, whose keys become labels once the classes are known.
func classWeights(p *params, into *map[int]float64) form {
	accept := func(value any) bool {
		members, ok := value.(map[string]any)
		weights := map[string]float64{}
		for class, member := range members {
			var weight float64
			ok = ok && notNegative(&weight).accept(member)
			weights[class] = weight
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
	}}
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
