package tsne

import "github.com/gpuaccel/gpuaccel/internal/ops"

// nodeWeights has a weight for each of four consecutive nodes. The compiler keeps a struct in registers, and not an array.
type nodeWeights struct{ a, b, c, d float32 }

func (f nodeWeights) dot(nodes *[4]float32) float32 {
	return (float32(f.a*nodes[0]) + float32(f.b*nodes[1])) + (float32(f.c*nodes[2]) + float32(f.d*nodes[3]))
}

// locate returns the first of the four nodes around a coordinate, and how far it is from the second to the third.
func locate(coordinate, origin, density float32) (first int, fraction float32) {
	place := float32((coordinate - origin) * density)
	return int(place), place - float32(int(place))
}

// splines returns the nodes' cubic B-splines at that fraction.
func splines(f float32) nodeWeights {
	g := 1 - f
	ff, gg := f*f, g*g
	return nodeWeights{gg * g * (1.0 / 6), 2.0/3 - float32(ff*(1-float32(f*0.5))), 2.0/3 - float32(gg*(1-float32(g*0.5))), ff * f * (1.0 / 6)}
}

// slopes returns their derivatives.
func slopes(f float32) nodeWeights {
	g := 1 - f
	return nodeWeights{g * g * -0.5, f * (float32(f*1.5) - 2), g * (2 - float32(g*1.5)), f * f * 0.5}
}

// rippleShape returns u of ops.Mesh's Ripple, and half its derivative: a point's slope counts its change as a receiver alone.
func rippleShape(f float32) (u, slope float32) {
	g := 1 - f
	return f * g * (f * g), f * g * (g - f)
}

// spread adds every point's charge to the rows from start up to end. Each worker has rows of its own, and so needs no atomics.
func (m *mesh) spread(positions []float32, start, end int) {
	density := m.Density()
	for i := 1; i < len(positions); i += 2 {
		top, down := locate(positions[i], m.Origin[1], density)
		if uint(top+3-start) >= uint(end+3-start) {
			continue
		}
		left, across := locate(positions[i-1], m.Origin[0], density)
		x, y := splines(across), splines(down)
		for j, weight := range [4]float32{y.a, y.b, y.c, y.d} {
			if row := top + j; row >= start && row < end {
				nodes := (*[4]int64)(m.charges[row*m.stride+left:])
				nodes[0] += int64(weight * x.a * ops.ChargeScale)
				nodes[1] += int64(weight * x.b * ops.ChargeScale)
				nodes[2] += int64(weight * x.c * ops.ChargeScale)
				nodes[3] += int64(weight * x.d * ops.ChargeScale)
			}
		}
	}
}

// interpolate finds the repulsion of a range of vertices from the mesh's potential, and returns their total similarity.
func (d *descent) interpolate(start, end int) (total int64) {
	m := &d.mesh
	density, baseline, area, factor := m.Density(), m.Baseline(d.vertices), m.Spacing*m.Spacing, m.Spacing*-0.5
	for i := 2 * start; i < 2*end; i += 2 {
		left, across := locate(d.positions[i], m.Origin[0], density)
		top, down := locate(d.positions[i+1], m.Origin[1], density)
		x, dx := splines(across), slopes(across)
		var values, alongX [4]float32
		for j := range values {
			nodes := (*[4]float32)(m.potential[(top+j)*m.stride+left:])
			values[j], alongX[j] = x.dot(nodes), dx.dot(nodes)
		}
		y := splines(down)
		ux, dux := rippleShape(across)
		uy, duy := rippleShape(down)
		rippleX, rippleY := m.Ripple[0]+float32(m.Ripple[1]*uy), m.Ripple[0]+float32(m.Ripple[1]*ux)
		d.repulsion[i], d.repulsion[i+1] = (y.dot(&alongX)-float32(rippleX*dux))*factor, (slopes(down).dot(&values)-float32(rippleY*duy))*factor
		potential := y.dot(&values) - (float32(rippleX*ux) + float32(m.Ripple[0]*uy))
		total += int64(max(float32(potential*area)+baseline, 0) * d.similarityScale)
	}
	return total
}
