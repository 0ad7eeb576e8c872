package arrowmeta

import (
	"errors"

	"github.com/gpuaccel/gpuaccel/dataio/internal/codec"
)

// needs is how many field nodes, buffers and variadic buffer counts a record batch must list. Arrow's reader would
// read past the end of a shorter list.
type needs struct{ nodes, buffers, views int }

func (n needs) plus(other needs) needs {
	return needs{n.nodes + other.nodes, n.buffers + other.buffers, n.views + other.views}
}

// ownNeeds returns the needs of a field without its children. The cases are the Type union's values in Schema.fbs.
func ownNeeds(field flatTable) needs {
	switch field.byte(fieldTypeTag) {
	case 1, 22: // null, run-end encoded
		return needs{nodes: 1}
	case 13, 16: // struct, fixed-size list
		return needs{nodes: 1, buffers: 1}
	case 4, 5, 19, 20, 25, 26: // binary, strings, list views
		return needs{nodes: 1, buffers: 3}
	case 23, 24: // binary and string views
		return needs{nodes: 1, buffers: 2, views: 1}
	case unionType: // a dense one has offsets too
		return needs{nodes: 1, buffers: 1 + int(field.child(fieldType).byte(unionMode))}
	default:
		return needs{nodes: 1, buffers: 2}
	}
}

func (g *guard) checkSchema(schema flatTable) {
	g.unread = 16 * int64(len(schema.bytes)) // writers may share a string between fields
	g.checkMetadata(schema, schemaMetadata)
	g.dictionaries, g.columns, g.fields = map[int64]needs{}, nil, 0
	g.record = g.checkFields(schema, schemaFields, 0)
}

func (g *guard) account(bytes int) {
	g.unread -= int64(bytes) + 64
	require(g.unread >= 0)
}

func (g *guard) checkMetadata(owner flatTable, slot int) {
	for pair := range owner.tables(slot) {
		g.account(len(pair.vector(0, 1)) + len(pair.vector(1, 1)))
	}
}

func (g *guard) checkFields(owner flatTable, slot, depth int) (total needs) {
	for field := range owner.tables(slot) {
		if g.fields++; depth >= maxDepth || g.fields > codec.MaxColumns {
			check(errors.New("its schema has too many columns, or is nested too deeply"))
		}
		g.account(len(field.vector(fieldName, 1)))
		switch field.byte(fieldTypeTag) {
		case timestampType:
			g.account(len(field.child(fieldType).vector(timezoneOrTypeIDs, 1)))
		case unionType:
			g.account(len(field.child(fieldType).vector(timezoneOrTypeIDs, 4)))
		}
		g.checkMetadata(field, fieldMetadata)
		need := ownNeeds(field).plus(g.checkFields(field, fieldChildren, depth+1))
		if field.has(fieldDictionary) {
			id := field.child(fieldDictionary).int64(dictionaryID)
			shared, seen := g.dictionaries[id]
			require(!seen || shared == need)
			g.dictionaries[id], need = need, needs{nodes: 1, buffers: 2}
		}
		if total = total.plus(need); depth == 0 {
			g.columns = append(g.columns, need)
		}
	}
	return total
}
