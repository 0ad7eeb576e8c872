package simd

import "math"

// Reduce is one step of Householder tridiagonalisation, in one pass: it subtracts v w' + w v' from the symmetric
// matrix a, and then writes a u to p[:end]. Only the 4 x 4 blocks on and below the diagonal are used, and
// of those only the rows from start up to end, which are multiples of four; the others count as zero.
func Reduce(a Block[float64], start, end int, v, w, u, p []float64) {
	clear(p[:start])
	if _ = a.Row(end - 1)[end-1]; useAVX2 && start < end && (start|end)%4 == 0 {
		reduceAVX2(&a.Row(start)[0], a.strideBytes(), start, (end-start)/2, &v[:end][0], &w[:end][0], &u[:end][0], &p[:end][0])
		return
	}
	reduceGo(a, start, end, v, w, u, p)
}

func reduceGo(a Block[float64], start, end int, v, w, u, p []float64) {
	for i := start; i < end; i++ {
		sum, diagonal := 0.0, i&^3
		row := a.Row(i)[:diagonal+4]
		for j := range row {
			row[j] -= v[i]*w[j] + w[i]*v[j]
			if sum += row[j] * u[j]; j < diagonal {
				p[j] += row[j] * u[i]
			}
		}
		p[i] = sum
	}
}

// StripWidth is how many vectors a Strip holds.
const StripWidth = 16

// Strip holds vectors as its columns, so that one operation on its rows transforms them all.
type Strip [][StripWidth]float64

// Rotate applies Givens rotations, each a cosine and a sine, to rows 0 and 1, then 1 and 2, and so on.
func (s Strip) Rotate(rotations [][2]float64) {
	if _ = s[len(rotations)]; useAVX2 && len(rotations) > 0 {
		rotateAVX2(&s[0], &rotations[0], len(rotations))
		return
	}
	s.rotateGo(rotations)
}

func (s Strip) rotateGo(rotations [][2]float64) {
	for i, rotation := range rotations {
		cos, sin, upper, lower := rotation[0], rotation[1], &s[i], &s[i+1]
		for j := range upper {
			upper[j], lower[j] = math.FMA(cos, upper[j], sin*lower[j]), math.FMA(-sin, upper[j], cos*lower[j])
		}
	}
}

// Reflect multiplies the first rows by the Householder reflection I - u u'.
func (s Strip) Reflect(u []float64) {
	if s = s[:len(u)]; useAVX2 && len(u) > 0 {
		reflectAVX2(&s[0], &u[0], len(u))
		return
	}
	s.reflectGo(u)
}

func (s Strip) reflectGo(u []float64) {
	var sums [StripWidth]float64
	for i, factor := range u {
		for j := range sums {
			sums[j] = math.FMA(factor, s[i][j], sums[j])
		}
	}
	for i, factor := range u {
		for j := range sums {
			s[i][j] = math.FMA(-factor, sums[j], s[i][j])
		}
	}
}
