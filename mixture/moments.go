package mixture

import (
	"context"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/internal/num/linalg"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/sys/hugepage"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// mostCancellation is how many times greater than a variance the terms may be whose difference it is: 12 of its 53 bits.
const mostCancellation = 0x1p12

// moments is each component's weighted moments of the rows.
type moments struct {
	sums       ops.MixtureMoments
	masses     []float64
	total      float64   // of the masses
	likelihood float64   // the rows' mean
	centers    []float64 // components x cols, about which the sums were taken
	shifts     []float64 // from each centre to the mean. A component of no mass stays where it is
	variances  []float64 // components x cols
}

// moments sums about the request's centres, which are usually the last means. If a mean has moved by many standard deviations, its
// variance would cancel, so the rows are summed again about the new means. That leaves only the means' round-off, which may need one more pass.
func (e *em) moments(request ops.MomentRequest) (*moments, error) {
	const mostPasses = 4
	request.Weights = e.rowWeights
	for pass := 1; ; pass++ {
		sums, err := e.rows.Moments(request)
		if err != nil {
			return nil, err
		}
		m := newMoments(request, sums)
		if pass == mostPasses || !m.cancels(*e.RegCovar) {
			return m, nil
		}
		request.Centers, request.Spare = m.means(), sums.Values
	}
}

func newMoments(request ops.MomentRequest, sums ops.MixtureMoments) *moments {
	cells, cols := len(request.Centers), sums.Cols
	m := &moments{
		sums: sums, centers: request.Centers,
		masses: make([]float64, request.Components), shifts: hostmemory.Make[float64](cells), variances: hostmemory.Make[float64](cells),
	}
	for k := range m.masses {
		mass, first, _ := sums.Of(k)
		for col := 0; mass > 0 && col < cols; col++ {
			shift := first[col] / mass
			m.shifts[k*cols+col], m.variances[k*cols+col] = shift, max(0, sums.Square(k, col)/mass-float64(shift*shift))
		}
		m.masses[k], m.total = mass, m.total+mass
	}
	m.likelihood = sums.Values[0] / m.total
	return m
}

func (m *moments) cancels(regularization float64) bool {
	for i, shift := range m.shifts {
		if shift*shift > mostCancellation*(m.variances[i]+regularization) && m.centers[i]+shift != m.centers[i] {
			return true
		}
	}
	return false
}

// weights returns the components' shares of the mass. As in scikit-learn, none is quite zero.
func (m *moments) weights() []float64 {
	const least = 10 * 0x1p-52
	weights := hostmemory.Clone(m.masses)
	floats.AddConst(least, weights)
	floats.Scale(1/simd.Sum(weights), weights)
	return weights
}

func (m *moments) means() []float64 {
	return floats.AddTo(hostmemory.Make[float64](len(m.centers)), m.centers, m.shifts)
}

// covariances returns them with no regularisation. A form of matrices needs full moments. It may overwrite spare.
func (m *moments) covariances(ctx context.Context, form CovarianceType, spare []float64) ([]float64, error) {
	const taskValues = 1 << 14
	components, cols := len(m.masses), m.sums.Cols
	switch form {
	case Diag:
		return m.variances, nil
	case Spherical:
		means := make([]float64, components)
		for k := range means {
			means[k] = simd.Sum(m.variances[k*cols:][:cols]) / float64(cols)
		}
		return means, nil
	}
	size := cols * cols
	all := hugepage.Reuse(spare, components*size)
	err := parallel.Blocks(ctx, parallel.Workers(), components, 1+taskValues/size, func(_, start, end int) {
		for k := start; k < end; k++ {
			m.covariance(all[k*size:][:size], k)
		}
	})
	if form == Full {
		return all, err
	}
	pooled := hostmemory.Make[float64](size)
	for k, mass := range m.masses {
		floats.AddScaled(pooled, mass/m.total, all[k*size:][:size])
	}
	return pooled, err
}

func (m *moments) covariance(out []float64, component int) {
	mass, _, products := m.sums.Of(component)
	cols := m.sums.Cols
	shifts := m.shifts[component*cols:][:cols]
	if mass == 0 {
		clear(out)
		return
	}
	for i := range cols {
		row, shift := out[i*cols:][:i+1], shifts[i]
		for j, product := range products[i*cols:][:i] {
			row[j] = product/mass - float64(shift*shifts[j])
		}
		row[i] = m.variances[component*cols+i]
	}
	mirror(out, cols)
}

// tiedByDifference returns the pooled covariance as that of all the rows, which never changes, less that of the components' means. So
// an iteration sums no products of columns. It returns nil if the variances show that too many digits would cancel.
func (e *em) tiedByDifference(m *moments, spare []float64) (_ []float64, err error) {
	cols := e.cols
	if e.overall == nil {
		center, means := make([]float64, cols), m.means()
		for k, mass := range m.masses {
			floats.AddScaled(center, mass/m.total, means[k*cols:][:cols])
		}
		if e.overall, err = e.moments(ops.MomentRequest{Rule: ops.AtRandom, Components: 1, Centers: center, Full: true}); err != nil {
			return nil, err
		}
	}
	within, offsets, weighted := make([]float64, cols), hostmemory.Make[float64](len(m.centers)), hostmemory.Make[float64](len(m.centers))
	for i := range offsets {
		share, col := m.masses[i/cols]/m.total, i%cols
		offsets[i] = (m.centers[i] - e.overall.centers[col]) + (m.shifts[i] - e.overall.shifts[col])
		weighted[i], within[col] = share*offsets[i], within[col]+float64(share*m.variances[i])
	}
	for col, variance := range e.overall.variances {
		if variance > mostCancellation*(within[col]+*e.RegCovar) {
			return nil, nil
		}
	}
	between, err := linalg.Multiply(e.ctx, linalg.Transpose(weighted, cols), offsets, len(m.masses))
	if err != nil {
		return nil, err
	}
	pooled := hugepage.Reuse(spare, cols*cols)
	e.overall.covariance(pooled, 0)
	for i := range cols {
		for j := range i {
			pooled[i*cols+j] -= between[i*cols+j]
			pooled[j*cols+i] = pooled[i*cols+j]
		}
		pooled[i*cols+i] = within[i]
	}
	return pooled, nil
}
