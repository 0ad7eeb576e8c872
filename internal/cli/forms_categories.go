package cli

import (
	"encoding/json"
	"fmt"

	"github.com/gpuaccel/gpuaccel/internal/estimator/param"
)

// categoryLists is the form of an encoder's categories.
func categoryLists(d param.Param) form {
	return scalar(d, `a list for each column, such as [["low","high"],[1,2,null]]`, func(value any) ([][]string, bool) {
		return asList(value, func(list any) ([]string, bool) { return asList(list, asCategory) })
	}, func(lists [][]string) bool { return len(lists) > 0 })
}

// asCategory spells a value as the encoders do, for which a missing one is empty.
func asCategory(value any) (string, bool) {
	switch value.(type) {
	case nil:
		return "", true
	case string, json.Number, bool:
		return fmt.Sprint(value), true
	default:
		return "", false
	}
}
