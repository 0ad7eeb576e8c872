package column

import (
	"slices"
	"strings"

	"github.com/gpuaccel/gpuaccel/internal/matrix/cell"
)

// respelled returns text with the fit's spelling of its whole numbers and booleans. pandas saves 2 as 2.0 once its column
// has a missing value, and a spreadsheet saves True as TRUE, and neither makes a new category.
func (c *Column) respelled(categories []string) *Column {
	known, byPlain := map[string]bool{}, map[string]string{}
	for _, category := range categories {
		if plain := plainSpelling(category); plain != "" {
			known[category], byPlain[plain] = true, category
		}
	}
	if len(known) == 0 {
		return c
	}
	entries := slices.Clone(c.Dictionary)
	for i, entry := range entries {
		entry = strings.TrimSpace(entry)
		if category, found := byPlain[plainSpelling(entry)]; found && !known[entry] {
			entries[i] = category
		}
	}
	text := *c
	text.StoreText(c.Codes, entries)
	return &text
}

// plainSpelling returns one spelling of a whole number or a boolean, and nothing for other text.
func plainSpelling(text string) string {
	if whole := strings.TrimSuffix(text, ".0"); cell.AllDigits(strings.TrimPrefix(whole, "-")) {
		return whole
	}
	if strings.EqualFold(text, "true") || strings.EqualFold(text, "false") {
		return strings.ToLower(text)
	}
	return ""
}

// doubtHeader refuses a column whose name is one of the fit's categories, since it is likely a row that would be lost.
func (c *Column) doubtHeader() *Fault {
	fit := c.Hint.Field
	if fit == nil || c.Source == nil || !c.Source.GuessedHeader() || strings.EqualFold(strings.TrimSpace(fit.Name), c.Name) || !slices.Contains(fit.Categories, c.Name) {
		return nil
	}
	return c.FaultAt(-1, "its name is one of the model's categories, so the first line may be data; set the header option to say whether it names the columns")
}
