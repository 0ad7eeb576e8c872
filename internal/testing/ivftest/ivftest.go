// Package ivftest makes random problems for ops.ApproximateIndex, and answers them in the plainest way.
package ivftest

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/num/sq"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// Shape is the size of a problem.
type Shape struct {
	Seed                               uint64
	Rows, Cols, Queries, Lists, Groups int
	Metric                             ops.Metric
	Bits                               int
	Float32                            bool
}

// Problem is rows in lists of very uneven sizes, with copies, a row of zeros and an empty list.
type Problem struct {
	Rows, Queries matrix.Host
	File          *ops.InvertedFile
}

// New draws a problem.
func New(s Shape) Problem {
	random := rand.New(rand.NewPCG(s.Seed, 0))
	normals := func(n int, scale float64) (values []float64) {
		for range n {
			values = append(values, scale*random.NormFloat64())
		}
		return values
	}
	if s.Metric == ops.InnerProduct {
		s.Groups = 1
	}
	unit := 1.0
	if s.Metric == ops.Cosine {
		unit = 1 / math.Sqrt(float64(2*s.Cols))
	}
	f := &ops.InvertedFile{
		Metric: s.Metric, Bits: s.Bits, Origin: normals(s.Cols, unit/8), Scale: 0.5,
		Rows:   ops.Lists{Centers: normals(s.Lists*s.Cols, unit), Sizes: make([]int32, s.Lists)},
		Groups: ops.Lists{Centers: normals(s.Groups*s.Cols, unit/4), Sizes: make([]int32, s.Groups)},
	}
	for list := range s.Lists {
		f.Groups.Of = append(f.Groups.Of, int32(list*s.Groups/s.Lists))
		f.Groups.Sizes[f.Groups.Of[list]]++
	}
	draw := func(rows int) (matrix.Host, []int32) {
		values, lists := normals(rows*s.Cols, 1), make([]int32, rows)
		for row := range rows {
			own := values[row*s.Cols:][:s.Cols]
			lists[row] = int32(math.Pow(random.Float64(), 2) * float64(max(s.Lists-1, 1)))
			for col := range own {
				own[col] += f.Rows.Centers[int(lists[row])*s.Cols+col] / unit
			}
			if row == 3 {
				clear(own)
			} else if row%5 == 4 {
				lists[row] = lists[row%2]
				copy(own, values[row%2*s.Cols:])
			}
		}
		return inPrecision(rows, s.Cols, values, s.Float32), lists
	}
	p := Problem{File: f}
	p.Rows, f.Rows.Of = draw(s.Rows)
	p.Queries, _ = draw(s.Queries)
	for _, list := range f.Rows.Of {
		f.Rows.Sizes[list]++
	}
	return p
}

func inPrecision(rows, cols int, values []float64, isFloat32 bool) matrix.Host {
	if !isFloat32 {
		return matrix.HostOf(rows, cols, cols, values)
	}
	narrow := make([]float32, len(values))
	for i, v := range values {
		narrow[i] = float32(v)
	}
	return matrix.HostOf(rows, cols, cols, narrow)
}

// Allow returns a scope of about that share of the rows.
func (p Problem) Allow(share float64) *ops.Scope {
	random, set := rand.New(rand.NewPCG(1, 1)), make(ops.RowSet, (p.Rows.Rows+63)/64)
	for row := range p.Rows.Rows {
		if random.Float64() < share {
			set[row/64] |= 1 << (row % 64)
		}
	}
	return p.File.NewScope(set)
}

type quantized struct {
	codes []int8
	sq.Terms
}

type scored struct {
	score        float64
	list, member int
}

func byScore(a, b scored) int {
	return cmp.Or(cmp.Compare(a.score, b.score), a.list-b.list, a.member-b.member)
}

// level is some lists, and their members' codes.
type level struct {
	isProduct bool
	centers   [][]float32
	of        []int32
	members   []quantized
}

func quantize(v, center []float32, bits int) quantized {
	codes := make([]int8, len(v))
	return quantized{codes, sq.Quantize(codes, v, center, bits)}
}

func (p Problem) newLevel(lists ops.Lists, members [][]float32, bits int) level {
	l := level{isProduct: p.File.Metric == ops.InnerProduct, of: lists.Of}
	for center := range slices.Chunk(lists.Centers, p.Rows.Cols) {
		l.centers = append(l.centers, embed(center, 1, p.File.Origin, p.File.Scale))
	}
	for i, member := range members {
		if l.members = append(l.members, quantize(member, l.centers[lists.Of[i]], bits)); l.isProduct {
			l.members[i].Bias = 0
		}
	}
	return l
}

// scan appends the scores of a list's members.
func (l level) scan(scores []scored, query []float32, list int, bias float32, allowed ops.RowSet) []scored {
	q := quantize(query, l.centers[list], 8)
	if q.Step *= 2; l.isProduct {
		q = quantize(query, nil, 8)
		q.Bias = bias
	}
	for member, m := range l.members {
		if int(l.of[member]) == list && (allowed == nil || allowed.Has(member)) {
			var product int32
			for i, code := range m.codes {
				product += int32(code) * int32(q.codes[i])
			}
			scores = append(scores, scored{float64(sq.Score(q.Terms, m.Terms, product)), list, member})
		}
	}
	return scores
}

func embed(x []float64, factor float64, origin []float64, scale float64) []float32 {
	v := make([]float32, sq.Dim(len(x)))
	sq.Embed(v, x, factor, origin, scale)
	return v
}

func (p Problem) embedRow(x []float64) []float32 {
	if p.File.Metric == ops.Cosine {
		return embed(x, simd.InverseNorm(x), p.File.Origin, p.File.Scale)
	}
	return embed(x, 1, p.File.Origin, p.File.Scale)
}

func (p Problem) key(x, query []float64) float64 {
	q := make([]float64, len(query))
	switch hasDirection := ops.PrepareRow(q, query, p.File.Metric); {
	case p.File.Metric == ops.Euclidean:
		return simd.SquaredDistance(x, q)
	case p.File.Metric == ops.InnerProduct:
		return 0 - simd.Dot(x, nil, q)
	case !hasDirection || simd.InverseNorm(x) == 0:
		return 1
	default:
		return simd.ScaledSquaredDistance(x, simd.InverseNorm(x), q) / 2
	}
}

// Answer returns the results for the queries, or for the rows themselves, and each one's candidates, sorted and padded with -1.
func (p Problem) Answer(own bool, probe ops.Probe) (found ops.Neighbors, candidates []int32) {
	var rows [][]float32
	for row := range p.Rows.Rows {
		rows = append(rows, p.embedRow(p.Rows.Gather([]int{row})))
	}
	fine, queries := p.newLevel(p.File.Rows, rows, p.File.Bits), p.Queries
	groups := p.newLevel(p.File.Groups, fine.centers, 8)
	if found.K = probe.K; own {
		queries = p.Rows
	}
	for i := range queries.Rows {
		query := queries.Gather([]int{i})
		chosen, measured := slices.Repeat([]int32{-1}, probe.Candidates), []scored{}
		for j, c := range p.candidates(groups, fine, query, probe) {
			if chosen[j] = int32(c.member); !own || c.member != i {
				measured = append(measured, scored{score: p.key(p.Rows.Gather([]int{c.member}), query), member: c.member})
			}
		}
		slices.Sort(chosen)
		slices.SortFunc(measured, byScore)
		for _, m := range append(measured, slices.Repeat([]scored{{score: math.Inf(1), member: -1}}, probe.K)...)[:probe.K] {
			found.Rows, found.Keys = append(found.Rows, int32(m.member)), append(found.Keys, m.score)
		}
		candidates = append(candidates, chosen...)
	}
	return found, candidates
}

func (p Problem) candidates(groups, fine level, query []float64, probe ops.Probe) (rows []scored) {
	v := p.embedRow(query)
	if fine.isProduct {
		v = embed(query, simd.InverseNorm(query), nil, 1)
	}
	var lists []scored
	for group := range groups.centers {
		lists = groups.scan(lists, v, group, 0, nil)
	}
	slices.SortFunc(lists, byScore)
	for spent := 0; spent < probe.Budget && len(lists) > 0; lists = lists[1:] {
		spent += int(probe.Scope.Weights[lists[0].member])
		rows = fine.scan(rows, v, lists[0].member, float32(lists[0].score), probe.Scope.Allowed)
	}
	slices.SortFunc(rows, byScore)
	return rows[:min(len(rows), probe.Candidates)]
}
