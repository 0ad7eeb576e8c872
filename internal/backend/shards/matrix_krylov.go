package shards

import (
	"github.com/gpuaccel/gpuaccel/internal/backend/ranks"
	"github.com/gpuaccel/gpuaccel/internal/num/vectors"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// partVectors is the size of each part's space: a block and its product.
const partVectors = 2 * ops.MaxKrylovBlock

// Costs are the greatest of the parts', so what one part has no room for, none attempts.
func (m matrixOps) Costs(_ int, mayForm bool) (ops.KrylovCosts, error) {
	own, err := collect(m.set, func(_ int, p matrixPart) ([]float64, error) {
		c, err := p.Backend.Costs(partVectors, mayForm)
		return []float64{float64(c.Block), c.Pass, c.Form, c.Product}, err
	})
	greatest := func(lists [][]float64) []float64 {
		most := make([]float64, 4)
		for _, list := range lists {
			for i, v := range list {
				most[i] = max(most[i], v)
			}
		}
		return most
	}
	all, err := ranks.GatherEqual(m.Group, "costs", greatest(own), err)
	if err != nil {
		return ops.KrylovCosts{}, err
	}
	most := greatest(all)
	block := int(most[0])
	return ops.KrylovCosts{Block: block, Pass: most[1], Form: most[2], Product: most[3], Sweep: vectors.Sweep(block, m.Shape.Cols)}, nil
}

func (m matrixOps) Residual(origin, basis []float64, weights *ops.Weights) (float64, error) {
	total, err := m.sum("residual", 1, func(_ int, p matrixPart) ([]float64, error) {
		sum, err := p.Backend.Residual(origin, basis, m.weights(weights, p))
		return []float64{sum}, err
	})
	return total[0], err
}

// space keeps the vectors on every rank's host. Each part multiplies a block by the Gram matrix of its own rows, so
// only blocks are ever added up, and never Gram matrices.
type space struct {
	*vectors.Host
	m   matrixOps
	own []ops.Space
}

func (m matrixOps) Space(origin []float64, weights *ops.Weights, count int) ops.Space {
	own, _ := collect(m.set, func(_ int, p matrixPart) (ops.Space, error) {
		return p.Backend.Space(origin, m.weights(weights, p), partVectors), nil
	})
	return space{vectors.New(m.ctx, count, m.Shape.Cols), m, own}
}

func (s space) Multiply(first int, from ops.Span, formed bool) error {
	block, _ := s.Get(from) // the sum reports the end of the context, in step with other ranks
	total, err := s.m.sum("multiply", len(block), func(i int, _ matrixPart) ([]float64, error) {
		s.own[i].Set(0, block)
		if err := s.own[i].Multiply(from.Count, ops.Span{Count: from.Count}, formed); err != nil {
			return nil, err
		}
		return s.own[i].Get(ops.Span{First: from.Count, Count: from.Count})
	})
	s.Set(first, total)
	return err
}

func (s space) Agree(values []float64) ([]float64, error) {
	if s.m.Group.Rank() > 0 {
		values = nil
	}
	return ranks.Concat(s.m.Group, "agree", values, nil)
}

func (s space) Close() {
	for _, part := range s.own {
		part.Close()
	}
}
