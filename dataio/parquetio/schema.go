package parquetio

import (
	"errors"
	"fmt"
	"time"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/gpuaccel/gpuaccel/dataio/internal/codec"
)

// node is an element of the schema's tree.
type node struct {
	*format.SchemaElement
	parent                 *node
	children               []*node
	firstLeaf, endLeaf     int  // the column chunks of a row group that lie below it
	repetition, definition byte // the highest levels that reach it
}

var errSchema = errors.New("its schema is damaged")

// parseSchema returns the root of a tree whose elements are listed depth first.
func parseSchema(elements []format.SchemaElement) (*node, error) {
	if len(elements) > codec.MaxColumns {
		return nil, fmt.Errorf("it has more than %d columns", codec.MaxColumns)
	}
	leaves := 0
	var parse func(parent *node, depth int) *node
	parse = func(parent *node, depth int) *node {
		if len(elements) == 0 || elements[0].NumChildren.V < 0 || depth > maxDepth {
			return nil
		}
		n := &node{SchemaElement: &elements[0], parent: parent, firstLeaf: leaves}
		if elements = elements[1:]; parent != nil {
			if n.repetition, n.definition = parent.repetition, parent.definition; n.isRepeated() {
				n.repetition++
			}
			if n.isRepeated() || n.RepetitionType.V == format.Optional {
				n.definition++
			}
			if n.isLeaf() {
				leaves++
			}
		}
		for range n.NumChildren.V {
			child := parse(n, depth+1)
			if child == nil {
				return nil
			}
			n.children = append(n.children, child)
		}
		n.endLeaf = leaves
		return n
	}
	if root := parse(nil, 0); root != nil {
		return root, nil
	}
	return nil, errSchema
}

func (n *node) isLeaf() bool     { return n.NumChildren.V == 0 && n.Type.Valid }
func (n *node) isRepeated() bool { return n.RepetitionType.V == format.Repeated }

// field returns the column of the table that the node is part of.
func (n *node) field() *node {
	for n.parent.parent != nil {
		n = n.parent
	}
	return n
}

// bits returns the least that a value takes in the PLAIN encoding.
func (n *node) bits() int64 {
	switch n.Type.V {
	case format.Boolean:
		return 1
	case format.Int64, format.Double:
		return 64
	case format.Int96:
		return 96
	case format.FixedLenByteArray:
		return max(1, 8*int64(n.TypeLength.V))
	default:
		return 32
	}
}

// logicalType returns what a leaf's values stand for, which old writers gave as a converted type. It may be nil.
func (n *node) logicalType() any {
	if n.LogicalType.Value != nil || !n.ConvertedType.Valid {
		return n.LogicalType.Value
	}
	switch n.ConvertedType.V {
	case deprecated.UTF8, deprecated.Enum, deprecated.Json:
		return &format.StringType{}
	case deprecated.Uint8, deprecated.Uint16, deprecated.Uint32, deprecated.Uint64:
		return &format.IntType{}
	case deprecated.Decimal:
		return &format.DecimalType{Scale: n.Scale.V}
	case deprecated.Date:
		return &format.DateType{}
	case deprecated.TimeMillis:
		return &format.TimeType{Unit: units[time.Millisecond].TimeUnit()}
	case deprecated.TimeMicros:
		return &format.TimeType{Unit: units[time.Microsecond].TimeUnit()}
	case deprecated.TimestampMillis:
		return &format.TimestampType{IsAdjustedToUTC: true, Unit: units[time.Millisecond].TimeUnit()}
	case deprecated.TimestampMicros:
		return &format.TimestampType{IsAdjustedToUTC: true, Unit: units[time.Microsecond].TimeUnit()}
	default:
		return nil
	}
}

func tickOf(unit format.TimeUnit) time.Duration {
	switch unit.Value.(type) {
	case *format.MilliSeconds:
		return time.Millisecond
	case *format.MicroSeconds:
		return time.Microsecond
	default:
		return time.Nanosecond
	}
}
