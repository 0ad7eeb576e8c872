package cli

import (
	"fmt"
	"strings"
)

// suggest offers the choice that name was probably meant to be, or else lists them after the introduction.
func suggest(name string, choices []string, introduction string) string {
	if meant, found := closest(name, choices); found {
		return fmt.Sprintf("did you mean %q?", meant)
	}
	return introduction + " " + listed(choices)
}

func listed(names []string) string {
	const shown = 24
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}

// closest returns the choice at the least edit distance from name, if that is at most about a third of its length.
func closest(name string, choices []string) (meant string, found bool) {
	const longest = 100 // editDistance takes time and memory in the product of the lengths
	typed := []rune(letters(name))
	limit := (len(typed) + 1) / 3
	if strings.Trim(name, "-0123456789") == "" || len(typed) > longest {
		return "", false
	}
	for _, choice := range choices {
		if other := []rune(letters(choice)); len(other) <= len(typed)+limit {
			if distance := editDistance(typed, other); distance <= limit {
				meant, found, limit = choice, true, distance-1
			}
		}
	}
	return meant, found
}

var separators = strings.NewReplacer("_", "", "-", "", " ", "")

// letters drops what differs between spellings of one name, such as n_init, n-init and NInit.
func letters(name string) string { return separators.Replace(strings.ToLower(name)) }

// editDistance is the optimal string alignment distance (restricted Damerau-Levenshtein): it counts insertions,
// deletions, substitutions and swaps of adjacent letters.
func editDistance(a, b []rune) int {
	cost := make([][]int, len(a)+1)
	for i := range cost {
		cost[i] = make([]int, len(b)+1)
		for j := range cost[i] {
			switch {
			case i == 0 || j == 0:
				cost[i][j] = i + j
			case a[i-1] == b[j-1]:
				cost[i][j] = cost[i-1][j-1]
			default:
				cost[i][j] = 1 + min(cost[i-1][j-1], cost[i-1][j], cost[i][j-1])
				if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
					cost[i][j] = min(cost[i][j], 1+cost[i-2][j-2])
				}
			}
		}
	}
	return cost[len(a)][len(b)]
}
