package dataio

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"unsafe"

	"github.com/gpuaccel/gpuaccel/internal/matrix/column"
)

var hostIsBigEndian = binary.NativeEndian.Uint16([]byte{0, 1}) == 1

// dtype is a NumPy element type.
type dtype struct {
	code    string // such as "f4"
	size    int
	swapped bool // its byte order is not the host's
}

// wideners convert elements, in the host's byte order, to float64. f4 and f8 are read as they are, and have none.
var wideners = map[string]func(dst []float64, src []byte){
	"b1": widenBool,
	"i1": widen[int8], "i2": widen[int16], "i4": widen[int32], "i8": widen[int64],
	"u1": widen[uint8], "u2": widen[uint16], "u4": widen[uint32], "u8": widen[uint64],
	"f2": widenHalf, "f4": nil, "f8": nil,
}

func parseDtype(descr string) (dtype, error) {
	code := strings.TrimLeft(descr, "<>|=")
	if _, known := wideners[code]; !known || len(descr) > len(code)+1 {
		return dtype{}, fmt.Errorf("its dtype is %.40q, and only booleans, integers and floats of up to 64 bits can be read; "+
			"convert it with astype(float)", descr)
	}
	size := int(code[1] - '0')
	swapped := descr[0] == '<' && hostIsBigEndian || descr[0] == '>' && !hostIsBigEndian
	return dtype{code: code, size: size, swapped: swapped && size > 1}, nil
}

func widen[T int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64](dst []float64, src []byte) {
	for i, v := range reinterpret[T](src) {
		dst[i] = float64(v)
	}
}

func widenBool(dst []float64, src []byte) {
	for i, v := range src {
		dst[i] = float64(min(v, 1))
	}
}

func widenHalf(dst []float64, src []byte) {
	for i, half := range reinterpret[uint16](src) {
		dst[i] = float64(column.Float16(half))
	}
}

func swapBytes(elements []byte, size int) {
	for element := range slices.Chunk(elements, size) {
		slices.Reverse(element)
	}
}

// reinterpret views the memory of one slice of numbers as another. It must be aligned for To.
func reinterpret[To, From any](s []From) []To {
	count := len(s) * int(unsafe.Sizeof(*new(From))) / int(unsafe.Sizeof(*new(To)))
	return unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(s))), count)
}
