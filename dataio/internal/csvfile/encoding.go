package csvfile

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
	"unsafe"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

// encodings are keyed by name, in lower case with no hyphens. That of UTF-8 is nil.
var encodings = map[string]encoding.Encoding{
	"utf8":        nil,
	"utf16":       unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
	"utf16le":     unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
	"utf16be":     unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	"windows1252": charmap.Windows1252,
	"cp1252":      charmap.Windows1252,
	"latin1":      charmap.Windows1252,
}

func encodingKey(name string) string { return strings.ToLower(strings.ReplaceAll(name, "-", "")) }

const byteOrderMark = "\xef\xbb\xbf"

func decode(content []byte, name string) (text string, err error) {
	if name == "" {
		if name, err = detectEncoding(content); err != nil {
			return "", err
		}
	}
	if from := encodings[encodingKey(name)]; from != nil {
		if strings.HasPrefix(encodingKey(name), "utf16") && len(content)%2 != 0 {
			return "", errors.New("it is not text, or is UTF-16 that ends in half a character")
		}
		if content, err = from.NewDecoder().Bytes(content); err != nil {
			return "", err
		}
	}
	if zero := bytes.IndexByte(content, 0); zero >= 0 {
		return "", fmt.Errorf("it is not text, nor a .npy, .npz, Arrow or Parquet file; if it is text, remove the NUL byte in line %d, save it as UTF-8 or set the encoding option",
			1+countLines(unsafe.String(unsafe.SliceData(content), zero)))
	}
	text = unsafe.String(unsafe.SliceData(content), len(content))
	return strings.TrimSuffix(strings.TrimPrefix(text, byteOrderMark), "\x1a"), nil
}

func detectEncoding(content []byte) (string, error) {
	head := content[:min(len(content), 4096)]
	var zeros [2]int
	for i, b := range head {
		if b == 0 {
			zeros[i%2]++
		}
	}
	switch {
	case bytes.HasPrefix(head, []byte("\xff\xfe")) || zeros[1] > len(head)/4 && zeros[0] < zeros[1]/4+1:
		return "utf-16le", nil
	case bytes.HasPrefix(head, []byte("\xfe\xff")) || zeros[0] > len(head)/4 && zeros[1] < zeros[0]/4+1:
		return "utf-16be", nil
	case bytes.HasPrefix(head, []byte(byteOrderMark)) || zeros != [2]int{} || utf8.Valid(content):
		return "utf-8", nil
	}
	// Windows-1252 seldom forms a valid sequence by chance.
	valid, invalid, first := 0, 0, -1
	for i := 0; i < len(content); {
		r, size := utf8.DecodeRune(content[i:])
		if size > 1 {
			valid++
		} else if r == utf8.RuneError {
			if invalid++; first < 0 {
				first = i
			}
		}
		i += size
	}
	if 10*valid > invalid {
		return "", fmt.Errorf("line %d is not UTF-8, though other text in the file is; correct it, or set the encoding option to utf-8 or windows-1252",
			1+countLines(string(content[:first])))
	}
	return "windows-1252", nil
}
