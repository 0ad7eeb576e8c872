package parquetio

import (
	"errors"
	"fmt"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/gpuaccel/gpuaccel/dataio/internal/codec"
)

// field is a column at the top of the schema.
type field struct {
	name      string
	structure bool // it is neither one value nor one list of values

	leaf       *format.SchemaElement
	chunk      int  // the index of the leaf's column chunk in a row group
	lists      int  // repeated levels above the leaf
	defined    byte // the definition level of a value that is not null
	emptyLevel byte // the definition level of an empty list
}

func parseSchema(elements []format.SchemaElement) (fields []field, leaves int, err error) {
	if len(elements) == 0 || elements[0].NumChildren.V < 0 || int(elements[0].NumChildren.V) >= len(elements) {
		return nil, 0, codec.ErrTruncated
	}
	if len(elements) > codec.MaxColumns {
		return nil, 0, fmt.Errorf("it has more than %d columns", codec.MaxColumns)
	}
	fields, rest := make([]field, elements[0].NumChildren.V), elements[1:]
	for i := range fields {
		f := &fields[i]
		f.chunk = leaves
		depth := 0
		for pending := 1; pending > 0; pending-- {
			if len(rest) == 0 || rest[0].NumChildren.V < 0 {
				return nil, 0, errors.New("its schema is damaged")
			}
			e := &rest[0]
			if depth++; depth == 1 {
				f.name = e.Name
			}
			f.descend(e)
			if rest, pending = rest[1:], pending+int(e.NumChildren.V); e.NumChildren.V == 0 && e.Type.Valid {
				f.leaf = e
				leaves++
			}
		}
		// A list is a repeated leaf, alone or inside one or two groups.
		f.structure = f.structure || f.leaf == nil || f.lists > 1 || depth > 1+2*f.lists
	}
	return fields, leaves, nil
}

func (f *field) descend(e *format.SchemaElement) {
	f.structure = f.structure || e.NumChildren.V > 1
	switch e.RepetitionType.V {
	case format.Repeated:
		f.emptyLevel = f.defined
		f.lists++
		f.defined++
	case format.Optional:
		f.defined++
	}
}

// meaning is what the bytes of a leaf stand for.
type meaning int

const (
	unusable meaning = iota
	asStored
	unsigned
	half
	decimal
	text
)

// meaningOf also returns the scale of a decimal, and a name for the type.
func meaningOf(e *format.SchemaElement) (m meaning, scale int, name string) {
	physical := e.Type.V
	if logical := e.LogicalType.Value; logical != nil {
		switch t := logical.(type) {
		case *format.StringType, *format.EnumType:
			m = text
		case *format.IntType:
			if m = unsigned; t.IsSigned {
				m = asStored
			}
		case *format.Float16Type:
			m = half
		case *format.DecimalType:
			m, scale = decimal, int(t.Scale)
		}
		return m, scale, fmt.Sprint(logical)
	}
	switch converted := e.ConvertedType.V; {
	case !e.ConvertedType.Valid && physical == format.ByteArray, e.ConvertedType.Valid && (converted == deprecated.UTF8 || converted == deprecated.Enum):
		m = text // old writers left strings unmarked
	case !e.ConvertedType.Valid, converted >= deprecated.Int8 && converted <= deprecated.Int64:
		m = asStored
	case converted >= deprecated.Uint8 && converted <= deprecated.Uint64:
		m = unsigned
	case converted == deprecated.Decimal:
		m, scale = decimal, int(e.Scale.V)
	default:
		return unusable, 0, "a date, a time or a document"
	}
	return m, scale, physical.String()
}
