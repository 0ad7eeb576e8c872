package column

import (
	"context"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/sys/hugepage"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// blockElements keeps a block of the result in cache while each column is added to it.
const blockElements = 1 << 16

// Gather sets columns side by side as a row-major matrix: float32 if all are, and a view if they are already stored so.
// There must be at least one column and one row.
func Gather(columns []Column) (matrix.Host, *Fault) {
	width, allFloat32 := 0, true
	for i := range columns {
		c := &columns[i]
		if c.Fault != nil {
			return matrix.Host{}, c.Fault
		}
		if c.Width == 0 {
			return matrix.Host{}, c.FaultAt(0, "the list is empty; drop the column")
		}
		width, allFloat32 = width+c.Width, allFloat32 && c.Float32s != nil
	}
	if allFloat32 {
		return gather(columns, width, func(c *Column) []float32 { return c.Float32s }), nil
	}
	return gather(columns, width, func(c *Column) []float64 { return c.Float64s }), nil
}

func gather[T matrix.Float](columns []Column, width int, stored func(*Column) []T) matrix.Host {
	first := &columns[0]
	if adjacent(columns, width, stored) {
		return matrix.HostOf(first.Rows, width, first.Stride, stored(first)[:(first.Rows-1)*first.Stride+width])
	}
	values := hugepage.Make[T](first.Rows * width)
	_ = parallel.Blocks(context.Background(), parallel.Workers(), first.Rows, max(16, blockElements/width), func(_, start, end int) {
		dst := values[start*width:]
		for i := range columns {
			switch c := &columns[i]; {
			case c.Float32s != nil:
				scatter(dst, width, c.Float32s[start*c.Stride:], c, end-start)
			case c.Float64s != nil:
				scatter(dst, width, c.Float64s[start*c.Stride:], c, end-start)
			default:
				scatter(dst, width, c.Ints[start*c.Stride:], c, end-start)
			}
			dst = dst[columns[i].Width:]
		}
	})
	return matrix.HostOf(first.Rows, width, width, values)
}

func adjacent[T matrix.Float](columns []Column, width int, stored func(*Column) []T) bool {
	base, stride, at := stored(&columns[0]), columns[0].Stride, 0
	if width > stride || len(base) < (columns[0].Rows-1)*stride+width {
		return false
	}
	for i := range columns {
		c := &columns[i]
		if len(stored(c)) == 0 || c.Stride != stride || &stored(c)[0] != &base[at] {
			return false
		}
		at += c.Width
	}
	return true
}

func scatter[T matrix.Float, S float32 | float64 | int64](dst []T, stride int, src []S, c *Column, rows int) {
	for row := range rows {
		for j, v := range src[row*c.Stride:][:c.Width] {
			dst[row*stride+j] = T(v)
		}
	}
}

// Join concatenates the parts of a column, such as Arrow's batches. Each is contiguous and has at least one row.
func Join(parts []Column) Column {
	joined := Column{Name: parts[0].Name, Kind: parts[0].Kind, Width: parts[0].Width, Index: parts[0].Index}
	for i := range parts {
		part := &parts[i]
		switch {
		case joined.Fault != nil:
		case part.Fault != nil && part.Texts == nil && (part.Fault.Row == 0 || part.Width == joined.Width || part.Kind != Vector):
			joined.Fault = new(*part.Fault)
			if joined.Fault.Row >= 0 {
				joined.Fault.Row += joined.Rows
			}
		case part.Kind != joined.Kind || part.Fault == nil && numberType(part) != numberType(&parts[0]):
			joined.Fault = joined.FaultAt(joined.Rows, "the column changes its type")
		case part.Width != joined.Width:
			joined.Ragged(joined.Rows, part.Width, joined.Width)
		}
		joined.Rows += part.Rows
	}
	switch first := &parts[0]; {
	case joined.Fault != nil:
	case first.Kind == Text:
		Store(&joined, concat(parts, func(c *Column) []string { texts, _ := c.Texts(); return texts }))
	case first.Float32s != nil:
		Store(&joined, concat(parts, func(c *Column) []float32 { return c.Float32s }))
	case first.Float64s != nil:
		Store(&joined, concat(parts, func(c *Column) []float64 { return c.Float64s }))
	default:
		Store(&joined, concat(parts, func(c *Column) []int64 { return c.Ints }))
	}
	return joined
}

func numberType(c *Column) [2]bool { return [2]bool{c.Float32s != nil, c.Float64s != nil} }

func concat[T Value](parts []Column, stored func(*Column) []T) []T {
	starts := make([]int, len(parts)+1)
	for i := range parts {
		starts[i+1] = starts[i] + len(stored(&parts[i]))
	}
	values := hugepage.Make[T](starts[len(parts)])
	_ = parallel.Blocks(context.Background(), parallel.Workers(), len(values), 16*blockElements, func(_, start, end int) {
		after, _ := slices.BinarySearch(starts, start+1)
		for i := after - 1; start < end; i++ {
			start += copy(values[start:end], stored(&parts[i])[start-starts[i]:])
		}
	})
	return values
}

// ForWriting returns the columns ready to be written: each is contiguous, and is either text or numbers.
func ForWriting(columns []Column) ([]Column, *Fault) {
	settled := make([]Column, len(columns))
	for i := range columns {
		c := &columns[i]
		settled[i] = Column{Name: c.Name, Kind: c.Kind, Rows: c.Rows, Width: c.Width}
		switch {
		case c.Kind == Text:
			texts, fault := c.Strings()
			if fault != nil {
				return nil, fault
			}
			Store(&settled[i], texts)
		case c.Fault != nil:
			return nil, c.Fault
		case c.Width == 0:
			return nil, c.FaultAt(0, "the list is empty; drop the column")
		case c.Float32s != nil:
			Store(&settled[i], dense(c, c.Float32s))
		case c.Float64s != nil:
			Store(&settled[i], dense(c, c.Float64s))
		default:
			Store(&settled[i], c.Ints)
		}
	}
	return settled, nil
}

func dense[T matrix.Float](c *Column, values []T) []T {
	if c.Stride == c.Width {
		return values[:c.Rows*c.Width]
	}
	packed := make([]T, c.Rows*c.Width)
	scatter(packed, c.Width, values, c, c.Rows)
	return packed
}
