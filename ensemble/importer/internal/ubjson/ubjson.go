// Package ubjson turns Universal Binary JSON (ubjson.org, draft 12) into JSON text, so that one decoder serves both of
// XGBoost's formats. Typed arrays of numbers, which are nearly all of a model, stay as they are, and the text refers to them.
// Its output is at most a few times its input, whatever counts that claims.
package ubjson

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// ArrayKey is the only key of an object that stands for a typed array. Its value is a position among the Arrays.
const ArrayKey = "$array"

const maxDepth = 64

// IsObject reports whether content begins an object, and does so as JSON text cannot.
func IsObject(content []byte) bool {
	return len(content) > 1 && content[0] == '{' && strings.IndexByte("iUIlL#", content[1]) >= 0
}

// ToJSON converts one value. JSON lacks NaN and infinity, which become null and ±1e999.
func ToJSON(content []byte) (text []byte, arrays []Array, err error) {
	c := converter{content: content}
	if c.value(0); c.err == nil && c.at < len(content) {
		c.fail("more follows the end of the model")
	}
	return c.text, c.arrays, c.err
}

// converter keeps its first error, after which every read gives nothing.
type converter struct {
	content []byte
	at      int
	text    []byte
	arrays  []Array
	err     error
}

func (c *converter) fail(problem string) {
	if c.err == nil {
		c.err = fmt.Errorf("at byte %d of its UBJSON, %s", c.at, problem)
	}
}

// take reads count elements of a size.
func (c *converter) take(count int64, size int) []byte {
	if count > int64((len(c.content)-c.at)/size) {
		c.fail("it is truncated")
	}
	if c.err != nil {
		return nil
	}
	start := c.at
	c.at += int(count) * size
	return c.content[start:c.at]
}

func (c *converter) marker() byte {
	for {
		switch b := c.take(1, 1); {
		case b == nil:
			return 0
		case b[0] != 'N': // which is padding
			return b[0]
		}
	}
}

// skip reads a marker if it is next.
func (c *converter) skip(marker byte) bool {
	found := c.at < len(c.content) && c.content[c.at] == marker
	if found {
		c.at++
	}
	return found
}

func (c *converter) numbers(marker byte, count int64) Array {
	if sizeOf(marker) == 0 {
		c.fail(fmt.Sprintf("%q does not mark a number", marker))
		return Array{marker: 'U'}
	}
	return Array{marker, c.take(count, sizeOf(marker))}
}

func (c *converter) length() int64 {
	a := c.numbers(c.marker(), 1)
	if c.err != nil || a.IsFloat() || a.Int(0) < 0 {
		c.fail("a length is not a count")
		return 0
	}
	return a.Int(0)
}

func (c *converter) quote(text []byte) {
	quoted, _ := json.Marshal(string(text)) // a string always can be
	c.text = append(c.text, quoted...)
}

func (c *converter) value(depth int) {
	switch marker := c.marker(); marker {
	case '[', '{':
		c.container(marker, depth)
	case 'S':
		c.quote(c.take(c.length(), 1))
	case 'C':
		c.quote(c.take(1, 1))
	case 'Z':
		c.text = append(c.text, "null"...)
	case 'T', 'F':
		c.text = strconv.AppendBool(c.text, marker == 'T')
	default:
		if a := c.numbers(marker, 1); c.err == nil {
			c.text = appendNumber(c.text, a)
		}
	}
}

func appendNumber(text []byte, a Array) []byte {
	switch v := a.Float(0); {
	case !a.IsFloat():
		return strconv.AppendInt(text, a.Int(0), 10)
	case math.IsNaN(v):
		return append(text, "null"...)
	case math.IsInf(v, 0):
		return fmt.Appendf(text, "%ve999", math.Copysign(1, v))
	default:
		return strconv.AppendFloat(text, v, 'g', -1, 64)
	}
}

func (c *converter) container(opening byte, depth int) {
	if depth == maxDepth {
		c.fail("it is nested too deeply")
		return
	}
	if opening == '[' && c.skip('$') {
		c.typedArray()
		return
	}
	closing, count := opening+2, int64(-1) // ']' and '}' are two after their openers in ASCII
	if c.skip('#') {
		count = c.length()
	}
	c.text = append(c.text, opening)
	for i := int64(0); c.err == nil && i != count && (count >= 0 || !c.skip(closing)); i++ {
		if i > 0 {
			c.text = append(c.text, ',')
		}
		if opening == '{' {
			key := c.take(c.length(), 1)
			if string(key) == ArrayKey { // or one array could be read many times over
				c.fail("a key is reserved")
			}
			c.quote(key)
			c.text = append(c.text, ':')
		}
		c.value(depth + 1)
	}
	c.text = append(c.text, closing)
}

func (c *converter) typedArray() {
	marker := c.marker()
	if !c.skip('#') {
		c.fail("a typed array has no count")
	}
	c.text = fmt.Appendf(c.text, "{%q:%d}", ArrayKey, len(c.arrays))
	c.arrays = append(c.arrays, c.numbers(marker, c.length()))
}
