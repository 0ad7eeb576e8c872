package gpu

import "unsafe"

// Source is host memory in rows, Stride bytes apart. On the device the rows are dense.
type Source struct {
	Bytes                  []byte
	Rows, RowBytes, Stride int
}

// Dense returns a slice as a Source, with an element to a row.
func Dense[T any](values []T) Source {
	var zero T
	size := int(unsafe.Sizeof(zero))
	return Source{Bytes: Bytes(values), Rows: len(values), RowBytes: size, Stride: size}
}

// Bytes returns the memory of a slice of plain numbers.
func Bytes[T any](values []T) []byte {
	var zero T
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(zero)))
}

// Size returns the bytes that the rows take on the device.
func (from Source) Size() int { return from.Rows * from.RowBytes }

// Slice returns count rows, which is at least one, from first on.
func (from Source) Slice(first, count int) Source {
	from.Bytes, from.Rows = from.Bytes[first*from.Stride:][:(count-1)*from.Stride+from.RowBytes], count
	return from
}

func (from Source) dense() bool { return from.Stride == from.RowBytes }

// read fills to with the dense bytes from offset on.
func (from Source) read(to []byte, offset int) {
	if from.dense() {
		copy(to, from.Bytes[offset:])
		return
	}
	for row, skip := offset/from.RowBytes, offset%from.RowBytes; len(to) > 0; row, skip = row+1, 0 {
		to = to[copy(to, from.Bytes[row*from.Stride:][skip:from.RowBytes]):]
	}
}
