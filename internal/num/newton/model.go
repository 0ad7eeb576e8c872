package newton

import (
	"cmp"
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
	updates int
	memory  int // as in Problem
	factors Factors
	pool    *pool
}

// secant is one of L-BFGS's pairs (s, y): a step, and the change that it made in the gradient.
type secant struct {
	step, change []float64
	product      float64   // s . y
	earlier      []float64 // y . s of each earlier pair, the latest first, once they are needed
	hv           []float64 // Hessian times s, once it is needed
}

func newModel(c Hessian, l2 []float64, vectors *pool) *model {
	return &model{Hessian: c, gamma: 1, l2: l2, factors: Factors{L2: l2}, pool: vectors}
}

func (m *model) replace(c Hessian) {
	if m.Hessian, m.gamma, m.factors.kept = c, 1, nil; c.Exact {
		m.secants = nil
	}
	for i := range m.secants {
		m.secants[i].hv = nil
	}
}

// update records a step, and moves gamma half way, on a log scale, towards the value that agrees with it.
func (m *model) update(ctx context.Context, s secant) error {
	if !(s.product > 1e-300) {
		m.pool.give(s.step, s.change)
		return nil
	}
	memory := min(max(1<<25/len(s.step), 3), cmp.Or(m.memory, 20))
	// Under a Hessian that is up to date, old steps add little for the time that long vectors take, unless the search is slow.
	if m.Solve != nil && m.updates < 24 {
		memory = min(max(1<<19/len(s.step), 5), memory)
	}
	if len(m.secants) >= memory {
		m.pool.give(m.secants[0].step, m.secants[0].change)
		m.secants = slices.Delete(m.secants, 0, 1)
	}
	m.secants = append(m.secants, s)
	// A solve with long vectors can cost as much as an evaluation, and gamma drifts slowly under a Hessian that is up to date.
	if m.updates++; m.Solve != nil && len(s.step) > serialLength && m.updates%8 != 0 {
		return nil
	}
	expected := clone(m.pool.take(), s.change)
	defer m.pool.give(expected)
	if err := m.precondition(ctx, expected); err != nil {
		return err
	}
	if ratio := dots(len(expected), [][2][]float64{{expected, s.change}})[0] / s.product; ratio > 0 {
		m.gamma *= min(max(math.Sqrt(ratio), 0.1), 10)
	}
	if m.Exact { // one flat direction could raise it without end, until no step predicted any decrease
		m.gamma = min(m.gamma, 4)
	}
	return nil
}

// solve writes the model's inverse times v to out, but for a last term that the caller adds in a sweep of its own. It is the two-loop
// recursion in the compact form of Byrd, Nocedal and Schnabel (1994): the loops run on dot products, so that long vectors are swept only four times.
func (m *model) solve(ctx context.Context, out, v []float64) (last combination, err error) {
	var pairs [][2][]float64
	for _, s := range m.secants {
		pairs = append(pairs, [2][]float64{s.step, v})
	}
	for i, s := range m.secants {
		for j := i - 1; s.earlier == nil && j >= 0; j-- {
			pairs = append(pairs, [2][]float64{m.secants[j].step, s.change})
		}
	}
	count, products := len(m.secants), dots(len(v), pairs)
	factors, products := products[:count], products[count:]
	for i := range m.secants {
		if s := &m.secants[i]; s.earlier == nil {
			s.earlier, products = products[:i], products[i:]
		}
	}
	for i, s := range slices.Backward(m.secants) {
		factors[i] /= -s.product
		for j := range i {
			factors[j] += factors[i] * s.earlier[i-1-j]
		}
	}
	changes := combination{factors, func(i int) []float64 { return m.secants[i].change }}
	if err := m.precondition(ctx, combine(out, v, changes)); err != nil {
		return last, err
	}

	for i, s := range m.secants {
		pairs[i] = [2][]float64{s.change, out}
	}
	for i, product := range dots(len(v), pairs[:count]) {
		for j := range i {
			product += factors[j] * m.secants[i].earlier[i-1-j]
		}
		factors[i] = -factors[i] - product/m.secants[i].product
	}
	return combination{factors, func(i int) []float64 { return m.secants[i].step }}, ctx.Err()
}

// precondition solves in place with the initial matrix: the model without its updates.
func (m *model) precondition(ctx context.Context, v []float64) error {
	if m.Solve != nil {
		return m.Solve(v, m.gamma)
	}
	return m.factors.Solve(ctx, m.Blocks, m.gamma, v)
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
