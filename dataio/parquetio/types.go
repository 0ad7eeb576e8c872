package parquetio

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"sync"
	"time"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding"
	"github.com/parquet-go/parquet-go/format"

	"github.com/gpuaccel/gpuaccel/internal/matrix/column"
)

var le = binary.LittleEndian

const day = 24 * time.Hour

// readEntries gives c a row for each entry of a leaf.
func (r *reader) readEntries(c *column.Column, l *leaf) error {
	_, isHalf := l.logicalType().(*format.Float16Type)
	switch physical := l.Type.V; {
	case physical == format.Float:
		return readNumbers(r, c, l, func(dst []float32, v encoding.Values, n int) ([]float32, error) {
			return append(dst, v.Float()[:n]...), nil
		})
	case physical == format.Double:
		return readNumbers(r, c, l, func(dst []float64, v encoding.Values, n int) ([]float64, error) {
			return append(dst, v.Double()[:n]...), nil
		})
	case physical == format.Boolean:
		c.Type = column.Boolean
		return readNumbers(r, c, l, eachValue(func(b []byte, i int) float64 { return float64(b[i/8] >> (i % 8) & 1) }))
	case physical == format.FixedLenByteArray && isHalf && l.bits() == 16:
		return readNumbers(r, c, l, eachValue(func(b []byte, i int) float32 { return column.Float16(le.Uint16(b[2*i:])) }))
	case physical == format.Int32 || physical == format.Int64:
		return r.readIntegers(c, l)
	case physical == format.Int96:
		return r.readInt96(c, l)
	case physical == format.ByteArray || physical == format.FixedLenByteArray && l.TypeLength.V > 0:
		return r.readBytes(c, l)
	default:
		return errSchema
	}
}

func eachValue[T any](at func(raw []byte, i int) T) converter[T] {
	return func(dst []T, v encoding.Values, n int) ([]T, error) {
		raw, _ := v.Data()
		for i := range n {
			dst = append(dst, at(raw, i))
		}
		return dst, nil
	}
}

func readNumbers[T float32 | float64](r *reader, c *column.Column, l *leaf, convert converter[T]) error {
	values, err := readLeaf(r, l, convert)
	c.Rows = len(values)
	column.Store(c, values)
	return err
}

func (r *reader) readIntegers(c *column.Column, l *leaf) error {
	integer, _ := l.logicalType().(*format.IntType)
	unsigned := integer != nil && !integer.IsSigned
	values, err := readLeaf(r, l, func(dst []int64, v encoding.Values, n int) ([]int64, error) {
		if l.Type.V == format.Int64 {
			return append(dst, v.Int64()[:n]...), nil
		}
		for _, narrow := range v.Int32()[:n] {
			if dst = append(dst, int64(narrow)); unsigned {
				dst[len(dst)-1] = int64(uint32(narrow))
			}
		}
		return dst, nil
	})
	if c.Rows = len(values); err != nil {
		return err
	}
	switch t := l.logicalType().(type) {
	case *format.DecimalType:
		storeDecimals(c, t, func(i int, into *big.Int) { into.SetInt64(values[i]) })
	case *format.DateType:
		c.StoreTimes(values, column.Date, day, "DATE")
	case *format.TimeType:
		c.StoreTimes(values, column.TimeOfDay, tickOf(t.Unit), "TIME")
	case *format.TimestampType:
		if c.StoreTimes(values, column.Timestamp, tickOf(t.Unit), "TIMESTAMP"); t.IsAdjustedToUTC {
			c.Zone = "UTC"
		}
	default:
		if tick := r.durations[l.Name]; tick != 0 && l.field() == l.node {
			c.StoreTimes(values, column.Duration, tick, "duration")
		} else if unsigned && l.Type.V == format.Int64 {
			c.StoreUnsigned(values)
		} else {
			column.Store(c, values)
		}
	}
	return nil
}

func storeDecimals(c *column.Column, t *format.DecimalType, unscaled func(i int, into *big.Int)) {
	if t.Scale < -column.MaxScale || t.Scale > column.MaxScale {
		c.Unusable(fmt.Sprintf("a decimal of scale %d", t.Scale))
	} else {
		c.StoreDecimals(int(t.Scale), unscaled)
	}
}

// readInt96 reads the timestamps of Spark and Impala: nanoseconds into a Julian day. They become microseconds if that
// loses nothing, since nanoseconds reach only from 1677 to 2262.
func (r *reader) readInt96(c *column.Column, l *leaf) error {
	values, err := readLeaf(r, l, func(dst []deprecated.Int96, v encoding.Values, n int) ([]deprecated.Int96, error) {
		return append(dst, v.Int96()[:n]...), nil
	})
	tick, ticks := time.Microsecond, make([]int64, len(values))
	if slices.ContainsFunc(values, func(v deprecated.Int96) bool { return v.Int64()%1000 != 0 }) {
		tick = time.Nanosecond
	}
	const julian1970 = 2440588
	for i, v := range values {
		days, each := int64(int32(v[2]))-julian1970, int64(day/tick)
		if ticks[i] = days*each + v.Int64()/int64(tick); v != (deprecated.Int96{}) && max(days, -days) >= math.MaxInt64/each {
			c.Rows, c.Kind = len(values), column.Other
			c.Fault = c.FaultAt(-1, "a timestamp is too far from 1970 for its precision; save the column as microseconds")
			return err
		}
	}
	c.Rows = len(values)
	c.StoreTimes(ticks, column.Timestamp, tick, "INT96")
	return err
}

// readBytes reads byte arrays as codes into a dictionary, to which each page or dictionary page adds its own.
func (r *reader) readBytes(c *column.Column, l *leaf) error {
	var mutex sync.Mutex
	var dictionary []string
	codes, err := readLeaf(r, l, func(dst []int32, v encoding.Values, n int) ([]int32, error) {
		raw, offsets := v.Data()
		if err := r.budget.Spend(int64(len(raw))+16*int64(n), 1); err != nil {
			return nil, err
		}
		all, size := string(raw), int(l.TypeLength.V)
		mutex.Lock()
		defer mutex.Unlock()
		if len(dictionary)+n > math.MaxInt32 {
			return nil, errors.New("it has too many strings")
		}
		for i := range n {
			if dst = append(dst, int32(len(dictionary))); l.Type.V == format.ByteArray {
				dictionary = append(dictionary, all[offsets[i]:offsets[i+1]])
			} else {
				dictionary = append(dictionary, all[i*size:][:size])
			}
		}
		return dst, nil
	})
	if c.Rows = len(codes); err == nil {
		err = r.budget.Spend(int64(c.Rows), 8) // for the number that each code becomes
	}
	if err != nil {
		return err
	}
	spell := column.BinaryText // old writers left their strings unmarked, and it leaves those as they are
	switch t := l.logicalType().(type) {
	case *format.DecimalType:
		if slices.ContainsFunc(dictionary, func(raw string) bool { return len(raw) > 64 }) {
			c.Unusable("a decimal of more than 64 bytes")
			return nil
		}
		dictionary = append(dictionary, "") // for a column of nulls
		storeDecimals(c, t, func(i int, into *big.Int) { column.SetTwosComplement(into, []byte(dictionary[codes[i]])) })
		return nil
	case *format.StringType, *format.EnumType, *format.JsonType:
		c.StoreText(codes, dictionary)
		return nil
	case *format.UUIDType:
		if l.bits() == 128 {
			spell = column.UUIDText
			break
		}
		c.Type = column.Binary
	default:
		c.Type = column.Binary
	}
	for i, raw := range dictionary {
		dictionary[i] = spell(raw)
	}
	c.StoreText(codes, dictionary)
	return nil
}
