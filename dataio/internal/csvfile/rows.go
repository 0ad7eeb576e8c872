package csvfile

import (
	"cmp"
	"context"
	"math"
	"strings"

	"github.com/gpuaccel/gpuaccel/dataio/internal/codec"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// blankRow stands for the start of a row whose cells are all empty.
const blankRow = -1

// findRows notes where each row starts. It is the only serial pass, so it splits a line into cells only if the line
// has a quote or is too short.
//
// Inside the table, a line of only delimiters is a row of missing values. So is an empty line if there is one column,
// unless the file is double-spaced.
func (g *grid) findRows(ctx context.Context, s scanner, header bool, budget *codec.Budget) (err error) {
	var cells []field
	filled, end, previous, adjacent := 0, 0, 0, false // previous is the last line that was not blank
	if header {
		previous = s.line - 1
	}
	for !s.done() {
		start, line := s.at, s.line
		if blank, delimited := s.passBlank(); blank && !delimited && g.width > 1 {
			continue
		} else if blank {
			start = blankRow
			if err := budget.Spend(int64(g.width), 1); err != nil { // one delimiter may stand for a whole row
				return err
			}
		} else if lineEnd := s.lineEnd(); lineEnd-start >= g.width-1 && strings.IndexByte(s.text[start:lineEnd], '"') < 0 {
			s.passBreak(lineEnd)
		} else if cells, err = g.row(&s, cells); err != nil {
			return err
		} else if g.width > 1 && (record{cells: cells}).filled() == 0 {
			start = blankRow
		}
		if len(g.starts) == 1<<14 { // growing by steps would copy them many times
			more := min((len(s.text)-s.at)/max(8, s.at>>14), len(s.text)/g.width) * 9 / 8
			g.starts, g.lines = hostmemory.Grow(g.starts, more), hostmemory.Grow(g.lines, more)
		}
		g.starts, g.lines = append(g.starts, start), append(g.lines, int32(min(line, math.MaxInt32)))
		if start != blankRow {
			filled, end, previous, adjacent = filled+1, len(g.starts), s.line-1, adjacent || previous > 0 && line == previous+1
		}
		if len(g.starts)%(1<<14) == 0 {
			if err := cmp.Or(ctx.Err(), budget.Spend(1<<14, 12)); err != nil {
				return err
			}
		}
	}
	g.starts, g.lines = g.starts[:end], g.lines[:end]
	if g.width == 1 && !adjacent && (header || filled > 2) {
		g.skipBlankRows()
	}
	return nil
}

func (g *grid) skipBlankRows() {
	kept := 0
	for row, start := range g.starts {
		if start != blankRow {
			g.starts[kept], g.lines[kept], kept = start, g.lines[row], kept+1
		}
	}
	g.starts, g.lines = g.starts[:kept], g.lines[:kept]
}

// row reads a record that must be as wide as the table, but for trailing delimiters.
func (g *grid) row(s *scanner, cells []field) ([]field, error) {
	line, most := s.line, g.width+codec.MaxColumns
	cells, err := s.cells(cells[:0], most)
	if err == nil && (len(cells) < g.width || len(cells) > most || len(cells) > g.width && (record{cells: cells}).filled() > g.width) {
		err = widthError(line, len(cells), g.width)
	}
	return cells, err
}

// cellsAt splits a row as far as its cell at last. Only a split to the table's width checks the row.
func (g *grid) cellsAt(row, last int, cells []field) ([]field, error) {
	if g.starts[row] == blankRow {
		return append(cells[:0], make([]field, last+1)...), nil
	}
	s := scanner{text: g.text, delimiter: g.delimiter, at: g.starts[row], line: int(g.lines[row])}
	if last >= g.width {
		return g.row(&s, cells)
	}
	return s.cells(cells[:0], last)
}

// cell rescans a row for its j-th cell. That cannot fail, since parse has read the row.
func (g *grid) cell(row, j int, scratch *[]field) field {
	*scratch, _ = g.cellsAt(row, j, *scratch)
	return (*scratch)[j]
}

func (g *grid) blockRows() int { return max(1, 1<<16/g.width) }

// workers is few enough that what each keeps for every column is small beside the rows.
func (g *grid) workers() int {
	return min(parallel.Workers(), parallel.CeilDiv(len(g.starts), max(g.blockRows(), columnOverhead)))
}

// eachRow splits the rows in parallel, and returns the error of the first that is bad. Each worker's rows come in order.
func (g *grid) eachRow(ctx context.Context, workers, last int, visit func(worker, row int, cells []field)) error {
	block := g.blockRows()
	failures := make([]error, parallel.CeilDiv(len(g.starts), block))
	err := parallel.Blocks(ctx, workers, len(g.starts), block, func(worker, start, end int) {
		var cells []field
		var err error
		for row := start; row < end; row++ {
			if cells, err = g.cellsAt(row, last, cells); err != nil {
				failures[start/block] = err
				return
			}
			visit(worker, row, cells)
		}
	})
	return cmp.Or(err, cmp.Or(failures...))
}
