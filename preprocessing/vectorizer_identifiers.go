package preprocessing

import (
	"regexp"
	"strings"

	"github.com/gpuaccel/gpuaccel/internal/estimator/tabular"
	"github.com/gpuaccel/gpuaccel/preprocessing/internal/categories"
)

// isIdentifier reports whether most rows have a value, and nearly all of those differ. A few rows prove nothing.
func isIdentifier(c categories.Column, rows int) bool {
	const fewest, share = 10, 0.9
	distinct, present := len(c.Present().Values), c.Present().Rows()
	return len(c.Values) == 0 || distinct >= fewest && float64(distinct) >= share*present && 2*present >= float64(rows)
}

// mayIdentify reports whether a column of numbers may be a key, or the numbers of the rows or of a good share of them.
func mayIdentify(name string, st tabular.Statistics) bool {
	if !st.Whole || st.Min >= st.Max {
		return false
	}
	role := roleOf(name)
	return role == key || role == rowNumber && st.Min >= 0 && st.Max-st.Min < 4*float64(st.Count)
}

// role is what the name of a column of whole numbers says that they are. The values alone cannot say: years, prices and
// the steps of an experiment may all be distinct, and even consecutive.
type role int

const (
	measurement role = iota
	rowNumber        // if they are nearly all distinct, and otherwise a measurement
	key              // an identifier if they are nearly all distinct, and otherwise categories
)

var (
	wordBreak     = regexp.MustCompile(`(\p{Ll})(\p{Lu})|[^\pL]+`)
	keyName       = regexp.MustCompile(`(^| )(id|key|pk|uid|rowid)$|^id `)
	rowNumberName = regexp.MustCompile(`^((unnamed|index|idx|row|rownames|rownum|record|serial|seq|s[lr]? no|no|nr|num|number)( |$))*$`)
)

func roleOf(name string) role {
	switch words := strings.ToLower(strings.Join(strings.Fields(wordBreak.ReplaceAllString(name, "$1 $2")), " ")); {
	case keyName.MatchString(words):
		return key
	case words != "" && rowNumberName.MatchString(words), name == "", name == "#", name == "__index_level_0__":
		return rowNumber
	default:
		return measurement
	}
}
