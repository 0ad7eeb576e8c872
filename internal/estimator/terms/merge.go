package terms

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/backend/ranks"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// termCounts is distinct terms, and how often each occurs.
type termCounts struct {
	list
	frequencies []frequency
}

type frequency struct {
	documents, total int64
	next             int // while a [tally] counts: one past the term's latest entry, over all its rows
}

// key stands for a term of one of the parts. Its first bytes settle most comparisons.
type key struct {
	prefix         uint64
	part, position int32
}

type parts []termCounts

func (p parts) term(k key) []byte { return p[k.part].at(int(k.position)) }

func (p parts) key(part, position int) key {
	var prefix [8]byte
	copy(prefix[:], p[part].at(position))
	return key{binary.BigEndian.Uint64(prefix[:]), int32(part), int32(position)}
}

// compare orders UTF-8 by bytes, which is Python's order by code points.
func (p parts) compare(a, b key) int {
	if a.prefix != b.prefix {
		return cmp.Compare(a.prefix, b.prefix)
	}
	return bytes.Compare(p.term(a), p.term(b))
}

// splitters returns sorted terms that divide the rest into buckets of about equal size.
func (p parts) splitters() (splitters []key) {
	const bucket, oversampling = 1 << 12, 16
	var sample []key
	for part := range p {
		for position := 0; position < p[part].len(); position += bucket / oversampling {
			sample = append(sample, p.key(part, position))
		}
	}
	slices.SortFunc(sample, p.compare)
	for i := oversampling; i < len(sample); i += oversampling {
		splitters = append(splitters, sample[i])
	}
	return splitters
}

// merge adds up the parts, in the order of their terms, and returns where each term of each part went. It is a sample
// sort, whose buckets the cores sort apart.
func (p parts) merge(ctx context.Context) (whole termCounts, places [][]int32, _ error) {
	each := func(n int, visit func(i int)) error {
		return parallel.Blocks(ctx, parallel.Workers(), n, 1, func(_, i, _ int) { visit(i) })
	}
	splitters, scattered := p.splitters(), make([][][]key, len(p))
	places = make([][]int32, len(p))
	err := each(len(p), func(part int) {
		scattered[part], places[part] = hostmemory.Make[[]key](len(splitters)+1), hostmemory.Make[int32](p[part].len())
		for position := range p[part].len() {
			k := p.key(part, position)
			b, _ := slices.BinarySearchFunc(splitters, k, p.compare)
			scattered[part][b] = append(scattered[part][b], k)
		}
	})
	if err != nil {
		return whole, nil, err
	}
	buckets := make([]termCounts, len(splitters)+1)
	if err = each(len(buckets), func(b int) { buckets[b] = p.mergeBucket(scattered, b, places) }); err != nil {
		return whole, nil, err
	}
	firsts, offsets := make([]int, len(buckets)+1), make([]int, len(buckets)+1)
	for b := range buckets {
		firsts[b+1], offsets[b+1] = firsts[b]+buckets[b].len(), offsets[b]+len(buckets[b].text)
	}
	count := firsts[len(buckets)]
	whole = termCounts{list{hostmemory.Make[byte](offsets[len(buckets)]), hostmemory.Make[int](count)}, hostmemory.Make[frequency](count)}
	return whole, places, each(len(buckets), func(b int) {
		copy(whole.text[offsets[b]:], buckets[b].text)
		copy(whole.frequencies[firsts[b]:], buckets[b].frequencies)
		for i, end := range buckets[b].ends {
			whole.ends[firsts[b]+i] = offsets[b] + end
		}
		for part := range p {
			for _, k := range scattered[part][b] {
				places[part][k.position] += int32(firsts[b])
			}
		}
	})
}

// mergeBucket sets places to positions within the bucket.
func (p parts) mergeBucket(scattered [][][]key, b int, places [][]int32) termCounts {
	var keys []key
	for part := range p {
		keys = hostmemory.Append(keys, scattered[part][b]...)
	}
	slices.SortFunc(keys, p.compare)
	merged := termCounts{list{ends: hostmemory.Make[int](len(keys))[:0]}, hostmemory.Make[frequency](len(keys))[:0]}
	for i, k := range keys {
		if i == 0 || p.compare(keys[i-1], k) != 0 {
			merged.append(p.term(k))
			merged.frequencies = append(merged.frequencies, frequency{})
		}
		sum, f := &merged.frequencies[merged.len()-1], p[k.part].frequencies[k.position]
		sum.documents, sum.total, places[k.part][k.position] = sum.documents+f.documents, sum.total+f.total, int32(merged.len()-1)
	}
	return merged
}

// overRanks adds up the counts of every rank, and returns where each of this one's terms went. own is the error of counting them.
func (c termCounts) overRanks(ctx context.Context, g *ranks.Group, own error) (termCounts, []int32, error) {
	var numbers []int64
	for i, f := range c.frequencies {
		numbers = append(numbers, int64(c.ends[i]), f.documents, f.total)
	}
	texts, err := g.GatherBytes("terms", c.text, own)
	if err != nil {
		return c, nil, err
	}
	gathered, err := ranks.Gather(g, "frequencies", numbers, nil)
	all := make(parts, len(gathered))
	for rank, theirs := range gathered {
		all[rank].text = texts[rank]
		for v := range slices.Chunk(theirs, 3) {
			all[rank].ends, all[rank].frequencies = append(all[rank].ends, int(v[0])), append(all[rank].frequencies, frequency{documents: v[1], total: v[2]})
		}
	}
	whole, places, mergeErr := all.merge(ctx)
	if err = errors.Join(err, mergeErr); err != nil {
		return c, nil, err
	}
	return whole, places[g.Rank()], nil
}
