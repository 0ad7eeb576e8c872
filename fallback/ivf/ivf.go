// Package ivf is ops.ApproximateIndex on the CPU.
package ivf

import (
	"cmp"
	"context"
	"slices"

	"github.com/gpuaccel/gpuaccel/fallback/distance"
	"github.com/gpuaccel/gpuaccel/fallback/internal/workers"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/num/sq"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// Prepared is the codes of an inverted file, and the rows, which it goes on reading. It is safe for concurrent use.
type Prepared struct {
	rows         matrix.Host
	file         *ops.InvertedFile
	groups, fine level
}

// level is some lists, with their members' codes.
type level struct {
	dim       int
	isProduct bool
	centers   [][]float32
	members   [][]int32
	codes     []int8
	terms     []sq.Terms
}

// Prepare checks the values of rows that are in use, and quantises them.
func Prepare(ctx context.Context, rows *matrix.Storage, file *ops.InvertedFile) (*Prepared, error) {
	host, err := distance.Checked(ctx, rows)
	if err != nil {
		return nil, err
	}
	p := &Prepared{rows: host, file: file}
	p.fine, err = p.newLevel(ctx, file.Rows, file.Bits, func(row int) []float32 { return p.embedRow(host.Gather([]int{row})) })
	if err == nil {
		p.groups, err = p.newLevel(ctx, file.Groups, 8, func(list int) []float32 { return p.fine.centers[list] })
	}
	if err != nil {
		return nil, err
	}
	return p, nil
}

func embed(x []float64, factor float64, origin []float64, scale float64) []float32 {
	v := make([]float32, sq.Dim(len(x)))
	sq.Embed(v, x, factor, origin, scale)
	return v
}

func (p *Prepared) embedRow(x []float64) []float32 {
	if p.file.Metric == ops.Cosine {
		return embed(x, simd.InverseNorm(x), p.file.Origin, p.file.Scale)
	}
	return embed(x, 1, p.file.Origin, p.file.Scale)
}

func (p *Prepared) newLevel(ctx context.Context, lists ops.Lists, bits int, embedded func(member int) []float32) (level, error) {
	l := level{dim: sq.Dim(p.rows.Cols), isProduct: p.file.Metric == ops.InnerProduct, members: make([][]int32, len(lists.Sizes))}
	for center := range slices.Chunk(lists.Centers, p.rows.Cols) {
		l.centers = append(l.centers, embed(center, 1, p.file.Origin, p.file.Scale))
	}
	for member, list := range lists.Of {
		l.members[list] = append(l.members[list], int32(member))
	}
	l.codes, l.terms = make([]int8, l.dim*len(lists.Of)), make([]sq.Terms, len(lists.Of))
	return l, workers.New(ctx).Each(len(lists.Of), 16*l.dim, func(start, end int) {
		for i := start; i < end; i++ {
			if l.terms[i] = sq.Quantize(l.codes[i*l.dim:], embedded(i), l.centers[lists.Of[i]], bits); l.isProduct {
				l.terms[i].Bias = 0
			}
		}
	})
}

type scored struct {
	score        float32
	list, member int32
}

func byScore(a, b scored) int {
	return cmp.Or(cmp.Compare(a.score, b.score), int(a.list-b.list), int(a.member-b.member))
}

// scan appends the scores of a list's allowed members.
func (l *level) scan(scores []scored, query []float32, list int32, bias float32, allowed ops.RowSet) []scored {
	var terms sq.Terms
	codes := make([]int8, l.dim)
	if l.isProduct {
		terms = sq.Quantize(codes, query, nil, 8)
		terms.Bias = bias
	} else {
		terms = sq.Quantize(codes, query, l.centers[list], 8)
		terms.Step *= 2
	}
	for _, member := range l.members[list] {
		if allowed == nil || allowed.Has(int(member)) {
			var product int32
			for i, code := range l.codes[int(member)*l.dim:][:len(codes)] {
				product += int32(code) * int32(codes[i])
			}
			scores = append(scores, scored{sq.Score(terms, l.terms[member], product), list, member})
		}
	}
	return scores
}

// choose writes a query's candidates, padded with -1.
func (p *Prepared) choose(candidates []int32, query []float64, probe ops.Probe) {
	v := p.embedRow(query)
	if p.fine.isProduct {
		v = embed(query, simd.InverseNorm(query), nil, 1)
	}
	var lists, rows []scored
	for group := range p.groups.centers {
		lists = p.groups.scan(lists, v, int32(group), 0, nil)
	}
	slices.SortFunc(lists, byScore)
	for spent := 0; spent < probe.Budget && len(lists) > 0; lists = lists[1:] {
		spent += int(probe.Scope.Weights[lists[0].member])
		rows = p.fine.scan(rows, v, lists[0].member, lists[0].score, probe.Scope.Allowed)
	}
	slices.SortFunc(rows, byScore)
	for i := range candidates {
		if candidates[i] = -1; i < len(rows) {
			candidates[i] = rows[i].member
		}
	}
}

// Nearest is that of ops.ApproximateIndex.
func (p *Prepared) Nearest(ctx context.Context, queries *matrix.Storage, probe ops.Probe) (found ops.Neighbors, err error) {
	host, firstOwn := p.rows, 0
	if queries != nil {
		if host, err = distance.Checked(ctx, queries); err != nil {
			return found, err
		}
		firstOwn = -1
	}
	candidates := make([]int32, host.Rows*probe.Candidates)
	err = workers.New(ctx).Each(host.Rows, workers.TaskElements, func(start, end int) {
		for i := start; i < end; i++ {
			p.choose(candidates[i*probe.Candidates:][:probe.Candidates], host.Gather([]int{i}), probe)
		}
	})
	if err != nil {
		return found, err
	}
	found = ops.Neighbors{K: probe.K, Rows: make([]int32, host.Rows*probe.K), Keys: make([]float64, host.Rows*probe.K)}
	return found, Rerank(ctx, p.rows, p.file.Metric, host, firstOwn, candidates, found)
}
