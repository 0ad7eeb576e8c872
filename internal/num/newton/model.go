package newton

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// model is the L-BFGS matrix (Nocedal and Wright, Numerical Optimization): gamma x Hessian + l2, with a
// BFGS update for each recent step.
type model struct {
	Hessian
	gamma   float64
	l2      []float64 // the same for each block
	secants []secant  // oldest first
	factors []*factor
}

// secant is one of L-BFGS's pairs (s, y): a step, and the change that it made in the gradient.
type secant struct {
	step, change []float64
	product      float64   // s . y
	hv           []float64 // Hessian times s, once it is needed
}

func newModel(c Hessian, l2 []float64) *model { return &model{Hessian: c, gamma: 1, l2: l2} }

func (m *model) replace(c Hessian) {
	if m.Hessian, m.gamma, m.factors = c, 1, nil; c.Exact {
		m.secants = nil
	}
	for i := range m.secants {
		m.secants[i].hv = nil
	}
}

// update records a step, and moves gamma half way, on a log scale, towards the value that agrees with it.
func (m *model) update(ctx context.Context, step, change []float64) error {
	s := secant{step: step, change: change, product: floats.Dot(step, change)}
	if !(s.product > 1e-300) {
		return nil
	}
	memory := min(max(1<<25/len(step), 3), 20)
	m.secants = append(slices.Delete(m.secants, 0, max(0, len(m.secants)+1-memory)), s)
	expected := slices.Clone(change)
	if err := m.precondition(ctx, expected); err != nil {
		return err
	}
	if ratio := floats.Dot(expected, change) / s.product; ratio > 0 {
		m.gamma *= min(max(math.Sqrt(ratio), 0.1), 10)
	}
	if m.Exact { // one flat direction could raise it without end, until no step predicted any decrease
		m.gamma = min(m.gamma, 4)
	}
	return nil
}

func (m *model) block(i int) Block { return Block{m.Blocks[i].Matrix, m.gamma * m.Blocks[i].Scale} }

// solve returns the model's inverse times v, by the two-loop recursion.
func (m *model) solve(ctx context.Context, v []float64) ([]float64, error) {
	v = slices.Clone(v)
	alphas := make([]float64, len(m.secants))
	for i, s := range slices.Backward(m.secants) {
		alphas[i] = floats.Dot(s.step, v) / s.product
		floats.AddScaled(v, -alphas[i], s.change)
	}
	if err := m.precondition(ctx, v); err != nil {
		return nil, err
	}
	for i, s := range m.secants {
		floats.AddScaled(v, alphas[i]-floats.Dot(s.change, v)/s.product, s.step)
	}
	return v, ctx.Err()
}

// precondition solves in place with the initial matrix: the model without its updates.
func (m *model) precondition(ctx context.Context, v []float64) error {
	var used []*factor
	for i := range m.Blocks {
		b := m.block(i)
		f, err := m.factorFor(ctx, b)
		if err != nil {
			return err
		}
		if f.solve(v[i*b.Size:][:b.Size], b.Scale); f.cholesky != nil && !slices.Contains(used, f) {
			used = append(used, f)
		}
	}
	m.factors = used
	return nil
}

func (m *model) factorFor(ctx context.Context, b Block) (*factor, error) {
	for _, f := range m.factors {
		if f.canReplace(b) {
			return f, nil
		}
	}
	f, err := newFactor(ctx, b, m.l2, damping, func(int) bool { return false })
	if err == nil && f.cholesky != nil {
		m.factors = append(m.factors, f)
	}
	return f, err
}

// explicit is the model with its updates written out, as a sum of weight x vector vector'.
type explicit struct {
	*model
	vectors [][]float64
	weights []float64
}

func (m *model) explicit() explicit {
	e := explicit{model: m}
	for i := range m.secants {
		s := &m.secants[i]
		if s.hv == nil {
			s.hv = m.times(s.step)
		}
		expected := e.finish(slices.Clone(s.hv), s.step)
		if product := floats.Dot(s.step, expected); product > 1e-10*s.product {
			e.vectors, e.weights = append(e.vectors, expected, s.change), append(e.weights, -1/product, 1/s.product)
		}
	}
	return e
}

func (e explicit) times(v []float64) []float64 { return e.finish(e.Hessian.times(v), v) }

// finish turns Hessian times v into the model times v.
func (e explicit) finish(out, v []float64) []float64 {
	for i := range out {
		out[i] = e.gamma*out[i] + e.l2[i]*v[i]
	}
	for i, vector := range e.vectors {
		floats.AddScaled(out, e.weights[i]*floats.Dot(vector, v), vector)
	}
	return out
}
