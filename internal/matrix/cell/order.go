package cell

import (
	"regexp"
	"strings"
	"time"
)

// Order is the order of the day, the month and the year in a date that is all numbers. It is the Format of a field, and
// so its values are permanent. It is empty if unknown.
type Order string

// The orders.
const (
	DMY Order = "dmy"
	MDY Order = "mdy"
	YMD Order = "ymd"
)

// Orders lists them all.
var Orders = [...]Order{DMY, MDY, YMD}

// Example returns a date in this order.
func (o Order) Example() string {
	switch o {
	case DMY:
		return "31/12/2026"
	case MDY:
		return "12/31/2026"
	default:
		return "2026-12-31"
	}
}

var (
	directive = regexp.MustCompile(`%-?[A-Za-z]`)
	strftime  = map[byte]string{'d': "d", 'e': "d", 'm': "m", 'b': "m", 'B': "m", 'y': "y", 'Y': "y", 'F': "ymd", 'D': "mdy"}
	clock     = regexp.MustCompile(`h+:m+(:s+)?`)
	// goParts names the parts of 25 November 2033.
	goParts = strings.NewReplacer("2033", "y", "33", "y", "25", "d", "11", "m", "November", "m", "Nov", "m", "Friday", "", "am", "")
)

// OrderOf returns the order in a format: strftime's %d/%m/%Y, a spreadsheet's DD/MM/YYYY, Go's 02/01/2006, or dmy. One
// that is only a time of day has none.
func OrderOf(format string) (order Order, ok bool) {
	var parts string
	switch {
	case strings.Contains(format, "%"):
		for _, d := range directive.FindAllString(format, -1) {
			parts += strftime[d[len(d)-1]]
		}
	case strings.ContainsAny(format, "0123456789"):
		parts = goParts.Replace(time.Date(2033, 11, 25, 0, 0, 0, 0, time.UTC).Format(format))
	default:
		parts = clock.ReplaceAllString(strings.ToLower(format), "")
	}
	for _, part := range parts {
		if strings.ContainsRune("dmy", part) && !strings.ContainsRune(string(order), part) {
			order += Order(part)
		}
	}
	return order, order == DMY || order == MDY || order == YMD || order == "" && strings.Contains(format, ":")
}
