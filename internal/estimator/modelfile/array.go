package modelfile

import (
	"encoding/binary"
	"fmt"
)

// Array ties an array in the file to the variables that hold it.
type Array struct {
	name, dtype string
	dims        []*int
	values      func() any // the slice
	allocate    func(length int)
}

// Bind ties the array of this name to values, in row-major order, and to its dimensions. With none
// given it is a vector. An empty array is not written, and an absent one leaves its variables alone.
func Bind[T uint8 | int32 | int64 | float32 | float64](name string, values *[]T, dims ...*int) Array {
	if len(dims) == 0 {
		dims = []*int{new(len(*values))}
	}
	return Array{
		name: name, dtype: fmt.Sprintf("%T", T(0)), dims: dims,
		values:   func() any { return *values },
		allocate: func(length int) { *values = make([]T, length) },
	}
}

var elementBytes = map[string]int{"uint8": 1, "int32": 4, "int64": 8, "float32": 4, "float64": 8}

// entry is an array as the header lists it.
type entry struct {
	Name  string `json:"name"`
	Dtype string `json:"dtype"`
	Shape []int  `json:"shape"`
}

func (a Array) entry() entry {
	e := entry{Name: a.name, Dtype: a.dtype}
	for _, dim := range a.dims {
		e.Shape = append(e.Shape, *dim)
	}
	return e
}

// size returns the bytes of the array, which must be no more than limit.
func (e entry) size(limit int) (int, error) {
	size := elementBytes[e.Dtype]
	if size == 0 || len(e.Shape) == 0 {
		return 0, fmt.Errorf("array %.40q has no shape, or the unknown type %.40q", e.Name, e.Dtype)
	}
	for _, dim := range e.Shape {
		if dim < 1 || dim > limit/size {
			return 0, fmt.Errorf("array %.40q has a dimension of %d, which does not fit its data", e.Name, dim)
		}
		size *= dim
	}
	return size, nil
}

func (a Array) fill(e entry, raw []byte) error {
	if e.Dtype != a.dtype || len(e.Shape) != len(a.dims) {
		return fmt.Errorf("array %q is %s in %d dimensions, but must be %s in %d", a.name, e.Dtype, len(e.Shape), a.dtype, len(a.dims))
	}
	for i, dim := range e.Shape {
		*a.dims[i] = dim
	}
	a.allocate(len(raw) / elementBytes[a.dtype])
	_, err := binary.Decode(raw, le, a.values())
	return err
}
