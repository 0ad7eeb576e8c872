package newton

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// model stands in for the Hessian: gain x Curvature + l2, with a BFGS update for each recent step.
type model struct {
	Curvature
	gain    float64
	l2      []float64 // the same for each block
	secants []secant  // oldest first
	factors []*factor
}

// secant is a step, and the change that it made in the gradient.
type secant struct {
	moved, turned []float64
	product       float64   // of those two
	curved        []float64 // Curvature times moved, once it is needed
}

func newModel(c Curvature, l2 []float64) *model { return &model{Curvature: c, gain: 1, l2: l2} }

func (m *model) replace(c Curvature) {
	if m.Curvature, m.gain, m.factors = c, 1, nil; c.Exact {
		m.secants = nil
	}
	for i := range m.secants {
		m.secants[i].curved = nil
	}
}

// learn records a step, and moves the gain half way to agreeing with it.
func (m *model) learn(ctx context.Context, moved, turned []float64) error {
	s := secant{moved: moved, turned: turned, product: floats.Dot(moved, turned)}
	if !(s.product > 1e-300) {
		return nil
	}
	memory := min(max(1<<25/len(moved), 3), 20)
	m.secants = append(slices.Delete(m.secants, 0, max(0, len(m.secants)+1-memory)), s)
	expected := slices.Clone(turned)
	if err := m.divide(ctx, expected); err != nil {
		return err
	}
	if ratio := floats.Dot(expected, turned) / s.product; ratio > 0 {
		m.gain *= min(max(math.Sqrt(ratio), 0.1), 10)
	}
	if m.Exact { // one flat direction could raise it without end, until no step promised anything
		m.gain = min(m.gain, 4)
	}
	return nil
}

func (m *model) block(i int) Block { return Block{m.Blocks[i].Matrix, m.gain * m.Blocks[i].Scale} }

// solve returns the model's inverse times v.
func (m *model) solve(ctx context.Context, v []float64) ([]float64, error) {
	v = slices.Clone(v)
	shares := make([]float64, len(m.secants))
	for i, s := range slices.Backward(m.secants) {
		shares[i] = floats.Dot(s.moved, v) / s.product
		floats.AddScaled(v, -shares[i], s.turned)
	}
	if err := m.divide(ctx, v); err != nil {
		return nil, err
	}
	for i, s := range m.secants {
		floats.AddScaled(v, shares[i]-floats.Dot(s.turned, v)/s.product, s.moved)
	}
	return v, ctx.Err()
}

// divide solves in place, for the model without its updates.
func (m *model) divide(ctx context.Context, v []float64) error {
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
		if f.serves(b) {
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
		if s.curved == nil {
			s.curved = m.times(s.moved)
		}
		expected := e.finish(slices.Clone(s.curved), s.moved)
		if product := floats.Dot(s.moved, expected); product > 1e-10*s.product {
			e.vectors, e.weights = append(e.vectors, expected, s.turned), append(e.weights, -1/product, 1/s.product)
		}
	}
	return e
}

func (e explicit) times(v []float64) []float64 { return e.finish(e.Curvature.times(v), v) }

// finish turns Curvature times v into the model times v.
func (e explicit) finish(out, v []float64) []float64 {
	for i := range out {
		out[i] = e.gain*out[i] + e.l2[i]*v[i]
	}
	for i, vector := range e.vectors {
		floats.AddScaled(out, e.weights[i]*floats.Dot(vector, v), vector)
	}
	return out
}
