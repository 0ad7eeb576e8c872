package terms

import (
	"context"
	"fmt"
	"slices"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend/ranks"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// Training says what a fit learns.
type Training struct {
	Group *ranks.Group
	Rows  int // over all ranks

	// Learn is whether to learn the vocabulary. It keeps the terms that are in MinDF to MaxDF documents, and of those the
	// MaxFeatures that occur most, unless that is zero.
	Learn        bool
	MinDF, MaxDF float64
	MaxFeatures  int

	IDF, SmoothIDF bool
	WantsRows      bool
}

// ErrNoTerms is a fit that would learn an empty vocabulary.
var ErrNoTerms = fmt.Errorf("%w: the vocabulary is empty", data.ErrInvalidInput)

// Fit fills in the vocabulary and the IDF, and returns the documents' rows if they are wanted. It reads them only once.
func (v *Vectorizer) Fit(ctx context.Context, c Corpus, t Training) (_ matrix.CSR, err error) {
	var chunks []chunk
	var frequencies []int64
	switch {
	case t.Learn:
		chunks, frequencies, err = v.learn(ctx, c, t)
	case t.IDF:
		chunks, err = v.countKnown(ctx, c)
		frequencies = make([]int64, v.Cols())
		for _, ch := range chunks {
			for _, e := range ch.entries {
				frequencies[e.column()]++
			}
		}
		err = ranks.Sum(t.Group, "document frequencies", frequencies, err)
	case t.WantsRows:
		chunks, err = v.countKnown(ctx, c)
	}
	if t.IDF {
		v.IDF = IDF(frequencies, t.Rows, t.SmoothIDF)
	}
	if err != nil || !t.WantsRows {
		return matrix.CSR{}, err
	}
	return v.assemble(ctx, chunks)
}

// tally is the terms that one worker has met, numbered as they came.
type tally struct {
	dictionary
	frequencies []frequency
	entries     int      // that it has made for earlier rows
	_           [64]byte // keeps workers off each other's cache lines
}

// countRow appends an entry for each distinct term of a document.
func (t *tally) countRow(v *Vectorizer, w *workspace, document string) error {
	err := v.Analyzer.Each(&w.Scratch, document, func(term []byte) {
		position := t.add(term)
		if position == len(t.frequencies) {
			t.frequencies = append(doubled(t.frequencies, 1), frequency{})
		}
		switch s := &t.frequencies[position]; {
		case s.next <= t.entries:
			w.entries = append(w.entries, entryOf(position, 1))
			s.documents, s.total, s.next = s.documents+1, s.total+1, t.entries+len(w.entries)-w.start
		case !v.Binary:
			w.entries[w.start+s.next-t.entries-1]++
			s.total++
		}
	})
	t.entries += len(w.entries) - w.start
	return err
}

// learn makes the vocabulary, and returns the counts and the number of documents that each column is in. Each worker
// numbers terms in its own way, so they share nothing until their terms are merged and their rows renumbered.
func (v *Vectorizer) learn(ctx context.Context, c Corpus, t Training) ([]chunk, []int64, error) {
	tallies := make([]tally, parallel.Workers())
	chunks, err := c.count(ctx, len(tallies), func(worker int, w *workspace, document string) error {
		err := tallies[worker].countRow(v, w, document)
		if !t.WantsRows {
			w.entries = w.entries[:w.start]
		}
		return err
	})
	var whole termCounts
	var places [][]int32
	if err == nil {
		counted := make(parts, len(tallies))
		for i := range tallies {
			counted[i] = termCounts{tallies[i].list, tallies[i].frequencies}
		}
		whole, places, err = counted.merge(ctx)
	}
	var amongRanks []int32
	if t.Group != nil {
		whole, amongRanks, err = whole.overRanks(ctx, t.Group, err)
	}
	if err != nil {
		return nil, nil, err
	}
	columns, frequencies := v.keep(whole, t)
	switch {
	case whole.len() == 0:
		return nil, nil, fmt.Errorf("%w: the documents are empty, or have only stop words and words that are too short", ErrNoTerms)
	case len(frequencies) == 0:
		return nil, nil, fmt.Errorf("%w: none of the %d terms is in %.6g to %.6g documents; lower MinDF or raise MaxDF", ErrNoTerms, whole.len(), t.MinDF, t.MaxDF)
	}
	if _, err = v.Vocabulary.index(ctx); err != nil || !t.WantsRows {
		return nil, frequencies, err
	}
	for i, place := range amongRanks {
		amongRanks[i] = columns[place]
	}
	if amongRanks != nil {
		columns = amongRanks
	}
	return chunks, frequencies, eachChunk(ctx, len(tallies), chunks, func(_ int, w *workspace, ch *chunk) {
		ch.renumber(w, places[ch.worker], columns)
	})
}

// renumber gives entries their columns, in order, and drops those whose column is negative.
func (ch *chunk) renumber(w *workspace, places, columns []int32) {
	kept, rest := ch.entries[:0], ch.entries
	for i, length := range ch.lengths {
		start := len(kept)
		for _, e := range rest[:length] {
			if column := columns[places[e.column()]]; column >= 0 {
				kept = append(kept, entryOf(int(column), e.count()))
			}
		}
		w.sort(kept[start:])
		ch.lengths[i], rest = len(kept)-start, rest[length:]
	}
}

// keep makes the vocabulary of the terms within the limits. It returns each term's column or -1, and the number of
// documents that each column is in. Of terms that tie for the last places, it takes the first.
func (v *Vectorizer) keep(c termCounts, t Training) (columns []int32, frequencies []int64) {
	within := func(f frequency) bool { return float64(f.documents) >= t.MinDF && float64(f.documents) <= t.MaxDF }
	var totals []int64
	for i := 0; i < c.len() && t.MaxFeatures > 0; i++ {
		if within(c.frequencies[i]) {
			totals = append(totals, c.frequencies[i].total)
		}
	}
	least, ties := int64(0), 0
	if cut := len(totals) - t.MaxFeatures; cut > 0 {
		slices.Sort(totals)
		least = totals[cut]
		ties, _ = slices.BinarySearch(totals[cut:], least+1)
	}
	columns, frequencies = hostmemory.Make[int32](c.len()), hostmemory.Make[int64](c.len())[:0]
	kept, start := list{c.text[:0], c.ends[:0]}, 0 // in place
	for i, f := range c.frequencies {
		term := c.text[start:c.ends[i]]
		if start, columns[i] = c.ends[i], -1; !within(f) || f.total < least || f.total == least && ties == 0 {
			continue
		}
		if f.total == least {
			ties--
		}
		columns[i], frequencies = int32(kept.len()), append(frequencies, f.documents)
		kept.append(term)
	}
	if kept.len() < c.len() { // or the model would hold the memory of the others
		kept = list{slices.Clone(kept.text), slices.Clone(kept.ends)}
	}
	v.Vocabulary = Vocabulary{dictionary{list: kept}}
	return columns, frequencies
}
