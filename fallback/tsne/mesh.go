package tsne

import (
	"context"
	"math/bits"

	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// mesh is the arrays for an ops.Mesh.
//
// Two real rows are transformed as one complex row. The spectrum of a real row is conjugate-symmetric, so only the frequencies up to half
// the period get a column. In the FFT's bit-reversed order those are at the even places, and last the one at place 1.
type mesh struct {
	ops.Mesh
	stride    int     // of the next two: half the period along x
	charges   []int64 // zero between steps
	potential []float32
	columns   [][]complexes            // the rows' spectra, transposed, in groups of vectorLanes columns
	spectrum  [][][vectorLanes]float32 // of the similarity, which is real
	lines     [][]complexes            // scratch, for each worker
}

// rowsTogether is how many real rows one line of complexes holds.
const rowsTogether = 2 * vectorLanes

// findPotential convolves the charges of some points.
func (m *mesh) findPotential(ctx context.Context, team *parallel.Team, plan *ops.Mesh, positions []float32) (err error) {
	if plan.Period != m.Period {
		m.allocate(plan.Period, team.Size())
	}
	isKnown := plan.SharesSpectrum(&m.Mesh)
	m.Mesh = *plan
	run := func(count, block int, visit func(line []complexes, start, end int)) {
		if err == nil {
			err = team.Blocks(ctx, count, block, func(worker, start, end int) { visit(m.lines[worker], start, end) })
		}
	}
	if !isKnown {
		run(m.Period[1], rowsTogether, m.transformSimilarity)
		run(len(m.columns), 1, m.findSpectrum)
	}
	run(m.Nodes[1], parallel.CeilDiv(m.Nodes[1], team.Size()), func(_ []complexes, start, end int) { m.spread(positions, start, end) })
	run(m.Nodes[1], rowsTogether, m.transformCharges)
	run(len(m.columns), 1, m.convolveColumns)
	run(m.Nodes[1], rowsTogether, m.transformRowsBack)
	return err
}

func (m *mesh) allocate(period [2]int, workers int) {
	m.stride = period[0] / 2
	m.charges, m.potential = hostmemory.Make[int64](m.stride*period[1]/2), hostmemory.Make[float32](m.stride*period[1]/2)
	groups := m.stride/vectorLanes + 1
	m.columns, m.spectrum = makeLines[complexes](groups, period[1]), makeLines[[vectorLanes]float32](groups, period[1])
	m.lines = makeLines[complexes](workers, max(period[0], period[1]))
}

func makeLines[T any](count, length int) [][]T {
	all, lines := hostmemory.Make[T](count*length), make([][]T, count)
	for i := range lines {
		lines[i] = all[i*length:][:length]
	}
	return lines
}

// places returns where a column's frequency is in the spectrum of a row, and where its negative is.
func (m *mesh) places(column int) (own, mirror int) {
	switch column {
	case 0:
		return 0, 0
	case m.stride:
		return 1, 1
	default:
		return 2 * column, 2*column ^ (1<<bits.Len(uint(column)) - 1)
	}
}

func (m *mesh) transformSimilarity(line []complexes, start, _ int) {
	reach, floor, area := m.Reach(), m.Floor(), m.Spacing*m.Spacing
	similarity := func(x, y int) float32 {
		x, y = min(x, m.Period[0]-x), min(y, m.Period[1]-y)
		square := float32(x*x + y*y)
		return (reach - square) * floor / (1 + float32(area*square))
	}
	for x := range m.Period[0] {
		for l := range vectorLanes {
			line[x].re[l], line[x].im[l] = similarity(x, start+2*l), similarity(x, start+2*l+1)
		}
	}
	m.transformRows(line, start)
}

// transformCharges also clears them.
func (m *mesh) transformCharges(line []complexes, start, end int) {
	clear(line[:m.Period[0]])
	for l := range uint(end-start) / 2 {
		even := m.charges[(start+2*int(l))*m.stride:][:m.Nodes[0]]
		odd, values := m.charges[(start+2*int(l)+1)*m.stride:][:len(even)], line[:len(even)]
		for x, charge := range even {
			values[x].re[l%vectorLanes], values[x].im[l%vectorLanes] = float32(charge), float32(odd[x])
		}
		clear(even)
		clear(odd)
	}
	m.transformRows(line, start)
}

// transformRows writes twice the spectra of the rows in a line to the columns.
func (m *mesh) transformRows(line []complexes, start int) {
	transform(line[:m.Period[0]])
	for c := range m.stride + 1 {
		own, mirror := m.places(c)
		p, q, rows, lane := &line[own], &line[mirror], (*[rowsTogether]complexes)(m.columns[c/vectorLanes][start:]), uint(c)%vectorLanes
		for l := range vectorLanes {
			even, odd := &rows[2*l], &rows[2*l+1]
			even.re[lane], even.im[lane], odd.re[lane], odd.im[lane] = p.re[l]+q.re[l], p.im[l]-q.im[l], p.im[l]+q.im[l], q.re[l]-p.re[l]
		}
	}
}

func (m *mesh) findSpectrum(_ []complexes, group, _ int) {
	line, sharpening := m.columns[group], &ops.LoadMeshTables().Sharpening
	transform(line)
	for l := range min(vectorLanes, m.stride+1-group*vectorLanes) {
		own, _ := m.places(group*vectorLanes + l)
		gain := m.Gain() * sharpening[own]
		for y := range line {
			m.spectrum[group][y][l] = line[y].re[l] * sharpening[y] * gain
		}
	}
}

func (m *mesh) convolveColumns(line []complexes, group, _ int) {
	line, spectrum := line[:m.Period[1]], m.spectrum[group]
	clear(line[copy(line, m.columns[group][:m.Nodes[1]]):])
	transform(line)
	if useAssembly {
		scaleAVX2(&line[0].re[0], &spectrum[0], len(line))
	} else {
		for y := range line {
			for l, factor := range &spectrum[y] {
				line[y].re[l] *= factor
				line[y].im[l] *= factor
			}
		}
	}
	transformBack(line)
	copy(m.columns[group], line[:m.Nodes[1]])
}

func (m *mesh) transformRowsBack(line []complexes, start, end int) {
	for c := range m.stride + 1 {
		own, mirror := m.places(c)
		p, q, rows, lane := &line[own], &line[mirror], (*[rowsTogether]complexes)(m.columns[c/vectorLanes][start:]), uint(c)%vectorLanes
		for l := range vectorLanes {
			evenRe, evenIm, oddRe, oddIm := rows[2*l].re[lane], rows[2*l].im[lane], rows[2*l+1].re[lane], rows[2*l+1].im[lane]
			q.re[l], q.im[l] = evenRe+oddIm, oddRe-evenIm
			p.re[l], p.im[l] = evenRe-oddIm, evenIm+oddRe
		}
	}
	transformBack(line[:m.Period[0]])
	for l := range (end - start) / 2 {
		even, odd := m.potential[(start+2*l)*m.stride:][:m.Nodes[0]], m.potential[(start+2*l+1)*m.stride:][:m.Nodes[0]]
		for x := range even {
			even[x], odd[x] = line[x].re[l], line[x].im[l]
		}
	}
}
