// Package arrowmeta reads the metadata of Arrow's IPC formats, which Arrow's own packages keep internal. It checks
// the messages of a file before Arrow sees them, and cuts them down to the wanted columns.
package arrowmeta

import (
	"errors"
	"io"

	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/gpuaccel/gpuaccel/dataio/internal/codec"
)

// Messages gives a file or a stream as the messages of a stream that has only the chosen columns.
type Messages struct {
	Names  []string // of every column
	Chosen []bool
	// Scales has the scale of each decimal32 and decimal64, by its place among the chosen fields and their children, depth
	// first. Arrow v17 refuses those types, so the schema calls them fixed-size binary.
	Scales map[int]int

	guard
	file     *io.SectionReader
	isStream bool
	at       int64  // where a stream's next message is
	blocks   []byte // where a file's remaining messages are
	left     int64  // bytes that messages may still take; a file could list one many times
	schema   []byte // until it has been given
	stored   []needs
	arrived  map[int64]bool // dictionaries
	body     []byte
}

const (
	continuation = "\xff\xff\xff\xff" // files from before Arrow 0.15 lack it
	blockBytes   = 24
)

// Open reads the schema, and gives its names to choose.
func Open(file *io.SectionReader, isStream bool, budget *codec.Budget, choose func(names []string) []bool) (_ *Messages, err error) {
	defer catch(&err)
	m := &Messages{guard: guard{budget: budget}, file: file, isStream: isStream, left: file.Size(), arrived: map[int64]bool{}}
	var message flatTable
	if isStream {
		message, _, m.at = m.readMessage(0)
	} else {
		message = m.readFooter()
	}
	require(message.byte(messageType) == schemaMessage)
	m.checkSchema(message.child(messageHeader))
	for field := range message.child(messageHeader).tables(schemaFields) {
		m.Names = append(m.Names, string(field.vector(fieldName, 1)))
	}
	m.Chosen, m.stored, m.schema = choose(m.Names), m.columns, message.bytes
	m.projectSchema(message.child(messageHeader))
	// What is edited in place is checked afterwards, since in a damaged file one table may overlap another.
	message = root(message.bytes)
	require(message.byte(messageType) == schemaMessage)
	m.checkSchema(message.child(messageHeader))
	return m, nil
}

func (m *Messages) read(offset, length int64) []byte {
	b, err := codec.ReadAt(nil, m.file, offset, length)
	check(err)
	return b
}

// readFooter returns the footer's schema as a message. The one at the start of a file is malformed in those from Polars.
func (m *Messages) readFooter() flatTable {
	const trailer = 10 // the footer's length, and the magic
	end := m.read(m.file.Size()-trailer, trailer)
	require(string(end[4:]) == "ARROW1")
	length := int64(le.Uint32(end))
	footer := root(m.read(m.file.Size()-trailer-length, length))
	m.blocks = append(append(m.blocks, footer.vector(footerDictionaries, blockBytes)...), footer.vector(footerBatches, blockBytes)...)

	b := flatbuffers.NewBuilder(len(footer.bytes) + 64)
	schema := b.CreateByteVector(footer.bytes) - flatbuffers.SizeUOffsetT - footer.child(footerSchema).at
	b.StartObject(messageBodyLength)
	b.PrependUOffsetTSlot(messageHeader, schema, 0)
	b.PrependInt16Slot(messageVersion, int16(footer.byte(footerVersion)), 0)
	b.PrependByteSlot(messageType, schemaMessage, 0)
	b.Finish(b.EndObject())
	return root(b.FinishedBytes())
}

// readMessage returns a message's metadata, and where its body begins and ends.
func (m *Messages) readMessage(start int64) (message flatTable, body, end int64) {
	prefix, at := m.read(start, 8), start+4
	if string(prefix[:4]) == continuation {
		prefix, at = prefix[4:], at+4
	}
	length := int64(le.Uint32(prefix))
	message = root(m.read(at, length))
	body, size := at+length, message.int64(messageBodyLength)
	m.left -= body + size - start
	require(size >= 0 && size <= m.file.Size()-body && m.left >= 0)
	return message, body, body + size
}

// advance is readMessage for the next message. After the last it unwinds with io.EOF.
func (m *Messages) advance() (message flatTable, body, end int64) {
	switch {
	case len(m.blocks) > 0:
		start := int64At(m.blocks)
		message, body, end = m.readMessage(start)
		require(body-start == int64(le.Uint32(m.blocks[8:])) && end-body == int64At(m.blocks[16:]))
		m.blocks = m.blocks[blockBytes:]
	case !m.isStream || m.at == m.file.Size():
		check(io.EOF)
	case string(m.read(m.at, 8)) != continuation+"\x00\x00\x00\x00":
		message, body, end = m.readMessage(m.at)
		m.at = end
	case m.at+8 < m.file.Size():
		check(errors.New("more follows the end of its stream; save one table in a file"))
	default:
		check(io.EOF)
	}
	return message, body, end
}

// Next returns the metadata and the body of a message, or io.EOF. The body lasts until the next call.
func (m *Messages) Next() (metadata, body []byte, err error) {
	defer catch(&err)
	if metadata, m.schema = m.schema, nil; metadata != nil {
		return metadata, nil, nil
	}
	for {
		message, start, end := m.advance()
		switch header := message.child(messageHeader); message.byte(messageType) {
		case dictionaryMessage:
			need, wanted := m.dictionaries[header.int64(dictionaryID)]
			if !wanted {
				continue
			}
			m.body, err = codec.ReadAt(m.body, m.file, start, end-start)
			check(err)
			m.checkBatch(header.child(dictionaryData), need, m.body)
			m.arrived[header.int64(dictionaryID)] = true
		case batchMessage:
			require(len(m.arrived) == len(m.dictionaries))
			check(m.budget.Spend(m.fields, bytesPerColumn))
			m.projectBatch(header, io.NewSectionReader(m.file, start, end-start))
			message = root(message.bytes)
			require(message.byte(messageType) == batchMessage)
			m.checkBatch(message.child(messageHeader), m.record, m.body)
		default:
			check(errors.New("it holds a tensor or some other message that is not part of a table"))
		}
		return message.bytes, m.body, nil
	}
}
