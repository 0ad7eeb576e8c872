package arrowmeta

import (
	"encoding/binary"
	"iter"
	"slices"

	flatbuffers "github.com/google/flatbuffers/go"
)

// flatTable reads a FlatBuffers table by the slot numbers of its fields, since Arrow keeps its generated readers
// internal. A bad offset panics, and catch makes that an error.
type flatTable struct {
	bytes []byte
	at    flatbuffers.UOffsetT
}

func root(bytes []byte) flatTable {
	return flatTable{slices.Clip(bytes), flatbuffers.GetUOffsetT(bytes)}
}

func (t flatTable) table() *flatbuffers.Table { return &flatbuffers.Table{Bytes: t.bytes, Pos: t.at} }

func (t flatTable) offset(slot int) flatbuffers.UOffsetT {
	return flatbuffers.UOffsetT(t.table().Offset(vtableOffset(slot)))
}

func vtableOffset(slot int) flatbuffers.VOffsetT { return flatbuffers.VOffsetT(4 + 2*slot) }

func (t flatTable) has(slot int) bool    { return t.offset(slot) != 0 }
func (t flatTable) byte(slot int) byte   { return t.table().GetByteSlot(vtableOffset(slot), 0) }
func (t flatTable) int64(slot int) int64 { return t.table().GetInt64Slot(vtableOffset(slot), 0) }

func (t flatTable) int32(slot int) int32 { return t.table().GetInt32Slot(vtableOffset(slot), 0) }

func (t flatTable) child(slot int) flatTable {
	require(t.has(slot))
	return flatTable{t.bytes, t.table().Indirect(t.at + t.offset(slot))}
}

// vector returns the bytes of a vector whose elements are size bytes each.
func (t flatTable) vector(slot, size int) []byte {
	if !t.has(slot) {
		return nil
	}
	return t.bytes[t.table().Vector(t.offset(slot)):][:int64(t.table().VectorLen(t.offset(slot)))*int64(size)]
}

// truncate shortens a vector, in place.
func (t flatTable) truncate(slot, length int) {
	if t.has(slot) {
		flatbuffers.WriteUint32(t.bytes[t.table().Vector(t.offset(slot))-4:], uint32(length))
	}
}

func (t flatTable) tables(slot int) iter.Seq[flatTable] {
	return func(yield func(flatTable) bool) {
		for i := range flatbuffers.UOffsetT(len(t.vector(slot, 4)) / 4) {
			if !yield(flatTable{t.bytes, t.table().Indirect(t.table().Vector(t.offset(slot)) + 4*i)}) {
				return
			}
		}
	}
}

var le = binary.LittleEndian

func int64At(b []byte) int64 { return int64(le.Uint64(b)) }
