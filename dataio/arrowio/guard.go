package arrowio

import (
	"encoding/binary"
	"errors"
	"io"

	"github.com/klauspost/compress/zstd"

	"github.com/gpuaccel/gpuaccel/dataio/internal/codec"
)

// guard checks every length in a file's metadata, since Arrow's reader allocates whatever they claim.
type guard struct {
	file   *io.SectionReader
	budget *codec.Budget
	unread int64 // bytes that the walk of a schema may still visit; tables that share children could make it endless
	fields int64

	record       needs
	dictionaries map[int64]needs // by id
}

// The slot numbers of fields, and the type tags, in the tables of Arrow's Schema.fbs, Message.fbs and File.fbs.
const (
	footerSchema, footerDictionaries, footerBatches     = 1, 2, 3
	messageType, messageHeader, messageBodyLength       = 1, 2, 3
	schemaFields, schemaMetadata                        = 1, 2
	fieldName, fieldTypeTag, fieldType                  = 0, 2, 3
	fieldChildren, fieldMetadata                        = 5, 6
	batchLength, batchNodes, batchBuffers               = 0, 1, 2
	batchCompression, batchVariadicCounts               = 3, 4
	dictionaryData, compressionCodec, timezoneOrTypeIDs = 1, 0, 1
	fieldDictionary, dictionaryID, unionMode            = 4, 0, 0
	schemaMessage, dictionaryMessage, batchMessage      = 1, 2, 3
	timestampType, unionType, zstdCodec                 = 10, 14, 1
)

const (
	maxDepth       = 32
	maxZstdWindow  = 128 << 20
	bytesPerColumn = 512 // what Arrow's structures and ours take for a column of a batch, roughly
)

func (g *guard) read(offset, length int64) []byte {
	b, err := codec.ReadAt(nil, g.file, offset, length)
	check(err)
	return b
}

// refusal is the panic by which a failed check unwinds to catch. A bad offset gets there too, as a runtime panic.
type refusal struct{ error }

func check(err error) {
	if err != nil {
		panic(refusal{err})
	}
}

func require(sound bool) {
	if !sound {
		check(codec.ErrTruncated)
	}
}

func catch(err *error) {
	if failure := recover(); failure != nil {
		*err = codec.ErrTruncated
		if r, ok := failure.(refusal); ok {
			*err = r.error
		}
	}
}

func (g *guard) checkFile() (err error) {
	defer catch(&err)
	const trailer = 10 // the footer's length, and the magic
	end := g.read(g.file.Size()-trailer, trailer)
	require(string(end[4:]) == "ARROW1")
	length := int64(binary.LittleEndian.Uint32(end))
	footer := root(g.read(g.file.Size()-trailer-length, length))
	g.checkSchema(footer.child(footerSchema))
	left := g.file.Size()
	for _, slot := range []int{footerDictionaries, footerBatches} {
		for blocks := footer.vector(slot, 24); len(blocks) > 0; blocks = blocks[24:] {
			start := int64At(blocks)
			body, end := g.checkMessage(start)
			left -= end - start
			require(body-start == int64(binary.LittleEndian.Uint32(blocks[8:])) && end-body == int64At(blocks[16:]) && left >= 0)
		}
	}
	return nil
}

func (g *guard) checkStream() (err error) {
	defer catch(&err)
	for at := int64(0); at < g.file.Size(); {
		if string(g.read(at, 8)) == "\xff\xff\xff\xff\x00\x00\x00\x00" {
			if at+8 < g.file.Size() {
				return errors.New("more follows the end of its stream; save one table in a file")
			}
			break
		}
		_, at = g.checkMessage(at)
	}
	return nil
}

// checkMessage returns where the message's body begins and ends.
func (g *guard) checkMessage(at int64) (body, end int64) {
	prefix := g.read(at, 8)
	if string(prefix[:4]) == "\xff\xff\xff\xff" { // files from before Arrow 0.15 lack this marker
		prefix, at = prefix[4:], at+4
	}
	length := int64(binary.LittleEndian.Uint32(prefix))
	message := root(g.read(at+4, length))
	body, size := at+4+length, message.int64(messageBodyLength)
	require(size >= 0 && size <= g.file.Size()-body)
	switch header := message.child(messageHeader); message.byte(messageType) {
	case schemaMessage:
		g.checkSchema(header)
	case dictionaryMessage:
		g.checkBatch(header.child(dictionaryData), g.dictionaries[header.int64(dictionaryID)], body, size)
	case batchMessage:
		check(g.budget.Spend(g.fields, bytesPerColumn))
		g.checkBatch(header, g.record, body, size)
	default:
		check(errors.New("it holds a tensor or some other message that is not part of a table"))
	}
	return body, body + size
}

func (g *guard) checkBatch(batch flatTable, need needs, body, size int64) {
	check(g.budget.Allows(batch.int64(batchLength), 8))
	for nodes := batch.vector(batchNodes, 16); len(nodes) > 0; nodes = nodes[16:] {
		check(g.budget.Spend(int64At(nodes), 8)) // even a bit may become a float64
	}
	buffers := batch.vector(batchBuffers, 16)
	for counts := batch.vector(batchVariadicCounts, 8); len(counts) > 0; counts = counts[8:] {
		require(uint64(int64At(counts)) <= uint64(len(buffers)/16))
		need.buffers += int(int64At(counts))
	}
	require(len(batch.vector(batchNodes, 16))/16 >= need.nodes && len(buffers)/16 >= need.buffers && len(batch.vector(batchVariadicCounts, 8))/8 >= need.views)
	for left := size; len(buffers) > 0; buffers = buffers[16:] {
		offset, length := int64At(buffers), int64At(buffers[8:])
		require(offset >= 0 && length >= 0 && length <= size-offset && length <= left)
		if left -= length; length > 0 && batch.has(batchCompression) {
			g.checkCompressed(body+offset, length, batch.child(batchCompression).byte(compressionCodec) == zstdCodec)
		}
	}
}

func (g *guard) checkCompressed(at, length int64, isZstd bool) {
	head := g.read(at, min(length, 8+zstd.HeaderMaxSize))
	claimed := int64At(head)
	if claimed == -1 { // stored as it is
		return
	}
	if !isZstd {
		require(claimed <= codec.MaxLZ4Ratio*length)
	} else if claimed != 0 {
		var frame zstd.Header
		require(frame.Decode(head[8:]) == nil && !frame.Skippable && frame.WindowSize <= maxZstdWindow && claimed <= codec.MaxZstdRatio*length)
		require(!frame.HasFCS || frame.FrameContentSize == uint64(claimed))
	}
	check(g.budget.Spend(claimed, 1))
}
