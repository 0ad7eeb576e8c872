package collection

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/gpuaccel/gpuaccel/data"
)

// The types of a file's ids.
const textIDs, signedIDs, unsignedIDs = "string", "int64", "uint64"

func idType[K ID]() string {
	switch zero := reflect.ValueOf(*new(K)); {
	case zero.CanInt():
		return signedIDs
	case zero.CanUint():
		return unsignedIDs
	default:
		return textIDs
	}
}

// savedIDs is ids as arrays. A number is an integer id's bits, or where a string ends in the text.
type savedIDs struct {
	numbers []int64
	text    []byte
}

func saveIDs[K ID](ids []K) savedIDs {
	saved, all := savedIDs{numbers: make([]int64, len(ids))}, reflect.ValueOf(ids)
	for i := range ids {
		switch id := all.Index(i); {
		case id.CanInt():
			saved.numbers[i] = id.Int()
		case id.CanUint():
			saved.numbers[i] = int64(id.Uint())
		default:
			saved.text = append(saved.text, id.String()...)
			saved.numbers[i] = int64(len(saved.text))
		}
	}
	return saved
}

// restoreIDs takes text only for strings, and integers for any integer type that holds them.
func restoreIDs[K ID](saved savedIDs, savedType string) ([]K, error) {
	ids, text, end := make([]K, len(saved.numbers)), string(saved.text), int64(0)
	if savedType == textIDs && len(ids) > 0 {
		end = saved.numbers[len(ids)-1]
	}
	if end != int64(len(text)) || savedType == textIDs && len(ids) > 0 && (saved.numbers[0] < 0 || !slices.IsSorted(saved.numbers)) {
		return nil, damaged(errors.New("its ids do not divide their text"))
	}
	all, start := reflect.ValueOf(ids), int64(0)
	for i, number := range saved.numbers {
		switch id := all.Index(i); {
		case savedType == textIDs:
			id.SetString(text[start:number])
			start = number
		case id.CanInt() && !id.OverflowInt(number) && (number >= 0 || savedType == signedIDs):
			id.SetInt(number)
		case id.CanUint() && !id.OverflowUint(uint64(number)) && (number >= 0 || savedType == unsignedIDs):
			id.SetUint(uint64(number))
		default:
			return nil, fmt.Errorf("%w: the file has an id of type %s that is out of the range of %T", data.ErrInvalidInput, savedType, ids[i])
		}
	}
	return ids, nil
}
