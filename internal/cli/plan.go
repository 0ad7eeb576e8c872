package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/estimators"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/param"
)

// plan is what a fit is to do: one estimator, or a pipeline in which each feeds the next.
type plan []step

type step struct {
	class
	spec    estimator.Spec // whose settings the parameters are stored in
	params  *params
	fit     func(context.Context, mat.Matrix, targets, []data.FitOption) (m estimator.Model, crossFitted *data.Matrix, _ error)
	verbose bool
}

// maxSteps is as many as a model file can nest.
const maxSteps = 16

// newPlan reads ESTIMATOR, and shares the parameters out among its steps.
func newPlan(argument string, given map[string]any) (plan, error) {
	var p plan
	names := strings.Split(argument, ",")
	if len(names) > maxSteps {
		return nil, usagef("a pipeline has at most %d steps", maxSteps)
	}
	for i, name := range names {
		e, err := findEstimator(strings.TrimSpace(name))
		if err != nil {
			return nil, usageError{err}
		}
		if _, transforms := e.blank().(estimators.Transformer); !transforms && i < len(names)-1 {
			return nil, usagef("%s has no transform, so it can only be the last step", e.name)
		}
		p = append(p, newStep(e, map[string]any{}))
	}
	var mistakes []error
	prefixedFirst := func(a, b string) int { return cmp.Or(strings.Count(b, "__")-strings.Count(a, "__"), cmp.Compare(a, b)) }
	for _, name := range slices.SortedFunc(maps.Keys(given), prefixedFirst) {
		mistakes = append(mistakes, p.assign(name, given[name]))
	}
	for i := range p {
		p[i] = newStep(p[i].class, p[i].params.given)
		for _, mistake := range p[i].params.mistakes {
			if len(p) > 1 {
				mistake = fmt.Errorf("%s: %w", p[i].name, mistake)
			}
			mistakes = append(mistakes, mistake)
		}
	}
	if err := errors.Join(mistakes...); err != nil {
		return nil, usageError{err}
	}
	return p, nil
}

func newStep(c class, given map[string]any) step {
	s := step{class: c, spec: estimator.Describe(c.blank()), params: &params{given: given}}
	var level int
	s.params.declare(append(s.spec.Params,
		param.Param{Name: "verbose", Field: &level, Range: param.NotNegative, Role: param.Synonym},
		param.Param{Name: "verbose", Field: &s.verbose, Role: param.Synonym}))
	s.fit, s.verbose = s.fitSettings, s.verbose || level > 0
	return s
}

// finishSettings completes the settings that depend on the data, and passes on the descriptor's advice.
func (s step) finishSettings(ctx context.Context, t *training) error {
	for _, finish := range s.params.deferred {
		if err := finish(ctx, t); err != nil {
			return err
		}
	}
	if s.spec.Advise == nil {
		return nil
	}
	warning, err := s.spec.Advise(t.wantsResult)
	if err != nil {
		return usageError{err}
	}
	if warning != "" {
		t.status.warn("%s", warning)
	}
	return nil
}

func (p plan) last() step { return p[len(p)-1] }

func (p plan) name() string { return strings.Join(namesOf(p), ",") }

// prefixes returns what comes before the parameters of each step, as in scikit-learn's make_pipeline.
func prefixes(steps []string) []string {
	total, seen := map[string]int{}, map[string]int{}
	for _, name := range steps {
		total[name]++
	}
	labels := make([]string, len(steps))
	for i, name := range steps {
		if seen[name]++; total[name] > 1 {
			name = fmt.Sprintf("%s-%d", name, seen[name])
		}
		labels[i] = strings.ToLower(name) + "__"
	}
	return labels
}

// assign gives a parameter to the step that its prefix names, or to the only one that has it. A seed or
// verbose with no prefix goes to every step that has none of its own. A step that would ignore a parameter counts
// only if no other has it, so that accepting more of scikit-learn's never makes a name ambiguous.
func (p plan) assign(name string, value any) error {
	var known, candidates []string
	var owners []step
	var ignoring *step
	for i, prefix := range prefixes(namesOf(p)) {
		for _, declared := range p[i].params.declared {
			switch own := declared.name; {
			case strings.HasSuffix(name, own) && strings.EqualFold(name, prefix+own):
				p[i].params.given[own] = value
				return nil
			case name == own && declared.role == param.Ignored:
				ignoring = &p[i]
			case name == own:
				owners, candidates = append(owners, p[i]), append(candidates, prefix+own)
			case len(p) > 1 && strings.Contains(name, "__"):
				known = append(known, prefix+own)
			case !slices.Contains(known, own):
				known = append(known, own)
			}
		}
	}
	switch {
	case len(owners) == 0 && ignoring != nil:
		ignoring.params.given[name] = value
	case len(owners) == 0:
		return fmt.Errorf("%s has no parameter %q; %s", p.name(), name, suggest(name, known, "it has"))
	case len(owners) > 1 && name != "random_state" && name != "verbose":
		return fmt.Errorf("several steps have %s; write %s", name, strings.Join(candidates, " or "))
	}
	for _, s := range owners {
		if _, prefixed := s.params.given[name]; !prefixed {
			s.params.given[name] = value
		} else if len(owners) == 1 {
			return fmt.Errorf("%s and %s are one parameter; give it once", name, candidates[0])
		}
	}
	return nil
}

// embeds reports whether a step may be supervised by classes.
func (p plan) embeds() bool {
	return slices.ContainsFunc(p, step.takesSupervision)
}

func (s step) takesSupervision() bool {
	return reflect.ValueOf(s.spec.Settings).MethodByName("FitSupervised").IsValid()
}

func (s step) learnsFromTarget() bool { return s.spec.Supports.Has(estimator.Target) }

func (p plan) targetKind() targetKind {
	if t := p.last().task; t.NeedsTarget() || p.embeds() {
		return targetKindOf(t)
	}
	return eitherTarget
}

// checkTarget refuses a target that no step would use, and the lack of one that is needed.
func (p plan) checkTarget(given bool) error {
	last := p.last()
	switch mayUse := p.embeds() || slices.ContainsFunc(p, step.learnsFromTarget); {
	case last.task.NeedsTarget() && !given:
		return usagef("%s needs --target, the column or file that it is to predict", last.name)
	case !last.task.NeedsTarget() && given && !mayUse:
		return usagef("%s has no target; leave out --target, or give --drop to leave a column out of X", p.name())
	}
	return nil
}
