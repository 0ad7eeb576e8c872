package dataio

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gpuaccel/gpuaccel/internal/matrix/column"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// part is a file of a folder.
type part struct {
	name string // its path within the folder
	size int64
	keys [][2]string // the name and value in each key=value folder above it, as Hive partitions a table
}

// logs are the folders in which a table format says which of its files are current.
var logs = map[string]string{"_delta_log": "Delta Lake", ".hoodie": "Hudi"}

// isBookkeeping reports whether a name is of those that writers of Parquet leave beside the data.
func isBookkeeping(name string) bool {
	return isHidden(name) || name[0] == '_' && !strings.Contains(name, "=")
}

func isHidden(name string) bool { return name[0] == '.' || strings.HasSuffix(name, ".crc") }

// listParts returns the files below a part of the folder, in natural order, without the files and folders that skips names.
func listParts(ctx context.Context, root string, folder part, skips func(name string) bool) (parts []part, err error) {
	entries, err := os.ReadDir(filepath.Join(root, folder.name))
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return nil, folder.explain(err)
	}
	slices.SortStableFunc(entries, func(a, b os.DirEntry) int { return compareNaturally(a.Name(), b.Name()) })
	for _, entry := range entries {
		name := entry.Name()
		key, value, isPartition := strings.Cut(name, "=")
		if logs[name] != "" {
			return nil, fmt.Errorf("it is a %s table, whose files may hold deleted rows; export it as Parquet", logs[name])
		}
		if skips(name) {
			continue
		}
		p := part{name: filepath.Join(folder.name, name), keys: folder.keys}
		info, err := os.Stat(filepath.Join(root, p.name))
		switch {
		case err != nil:
			return nil, p.explain(err)
		case info.IsDir():
			if isPartition && key != "" {
				p.keys = append(slices.Clip(p.keys), [2]string{unescape(key), unescape(value)})
			}
			below, err := listParts(ctx, root, p, skips)
			if err != nil {
				return nil, err
			}
			parts = append(parts, below...)
		case !info.Mode().IsRegular():
			return nil, p.explain(errNotAPart)
		default:
			p.size = info.Size()
			parts = append(parts, p)
		}
	}
	return parts, nil
}

func unescape(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}

var digitsOrOthers = regexp.MustCompile(`\d+|\D+`)

// compareNaturally puts part-9 before part-10.
func compareNaturally(a, b string) int {
	return slices.CompareFunc(digitsOrOthers.FindAllString(a, -1), digitsOrOthers.FindAllString(b, -1), func(a, b string) int {
		if strings.Trim(a+b, "0123456789") != "" {
			return strings.Compare(a, b)
		}
		a, b = strings.TrimLeft(a, "0"), strings.TrimLeft(b, "0")
		return cmp.Or(len(a)-len(b), strings.Compare(a, b))
	})
}

// partitionColumn returns a column with a row for each value of a key. It holds integers, dates or booleans if every value
// is one and is spelt in the usual way, and otherwise text.
func partitionColumn(name string, values []string) column.Column {
	c := column.Column{Name: name, Rows: len(values)}
	integers, days, flags, nulls := hostmemory.Make[int64](c.Rows), hostmemory.Make[int64](c.Rows), hostmemory.Make[float64](c.Rows), hostmemory.Make[bool](c.Rows)
	allIntegers, allDates, allFlags := true, true, true
	for i, value := range values {
		if nulls[i] = value == "__HIVE_DEFAULT_PARTITION__"; nulls[i] {
			continue
		}
		integers[i], _ = strconv.ParseInt(value, 10, 64)
		date, err := time.Parse(time.DateOnly, value)
		if days[i] = date.Unix() / (24 * 60 * 60); strings.EqualFold(value, "true") {
			flags[i] = 1
		}
		allIntegers, allDates = allIntegers && strconv.FormatInt(integers[i], 10) == value, allDates && err == nil
		allFlags = allFlags && (flags[i] == 1 || strings.EqualFold(value, "false"))
	}
	switch {
	case allIntegers:
		column.Store(&c, integers)
	case allDates:
		c.StoreTimes(days, column.Date, 24*time.Hour, "a date")
	case allFlags:
		c.Type = column.Boolean
		column.Store(&c, flags)
	default:
		known := values[slices.Index(nulls, false)] // so that the marker of a null is no category
		for i := range values {
			if nulls[i] {
				values[i] = known
			}
		}
		column.Store(&c, values)
	}
	c.SetNulls(nulls)
	return c
}
