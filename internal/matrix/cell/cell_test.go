package cell

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/gpuaccel/gpuaccel/internal/matrix/schema"
)

var (
	dateLayouts = map[string]Order{
		"2006-01-02": "", "2006/1/2": "", "2006.01.02": "", "2006年1月2日": "", "2 January 2006": "", "Jan 2, 2006": "", "02-Jan-06": "", "Monday, January 2, 2006": "",
		"Mon, 02 Jan 2006": "", "02Jan2006": "", "2006-Jan-02": "", "2. Jan. 2006": "",
		"02/01/2006": DMY, "2.1.2006": DMY, "2. 1. 2006": DMY, "02-01-06": DMY, "1/2/2006": MDY, "01-02-06": MDY, "06/01/02": YMD, "20060102": YMD, "02012006": DMY,
	}
	clockLayouts = []string{"", " 15:04", "T15:04:05", " 15:04:05.000", " 15:04:05,000", " 3:04 PM", " 3:04:05pm", " 3 PM", "T15:04:05.999999"}
	zoneLayouts  = []string{"", " Z07:00", " -0700", "-07:00", " -0700 MST"}
)

func TestTimesAreReadAsPackageTimeReadsThem(t *testing.T) {
	for date, order := range dateLayouts {
		rapid.Check(t, func(t *rapid.T) {
			layout := date + rapid.SampledFrom(clockLayouts).Draw(t, "clock")
			if layout != date {
				layout += rapid.SampledFrom(zoneLayouts).Draw(t, "zone")
			}
			zone := time.FixedZone("ABC", 900*rapid.IntRange(-48, 56).Draw(t, "offset"))
			text := time.UnixMicro(rapid.Int64Range(1e11, 3e15).Draw(t, "time")).In(zone).Format(layout)
			want, err := time.Parse(layout, text)
			require.NoError(t, err)
			got, err := Parse(text, &schema.Field{Kind: schema.Time, Format: string(order)})
			require.NoError(t, err)
			require.InDelta(t, float64(want.UnixMicro())/1e6, got, 1e-6, text)
		})
	}
}

func TestOneCell(t *testing.T) {
	number, boolean, when := &schema.Field{Kind: schema.Number, Missing: []string{"", "-999", "-"}}, &schema.Field{Kind: schema.Boolean}, &schema.Field{Kind: schema.Time}
	for _, c := range []struct {
		field      *schema.Field
		text, want string
	}{
		{number, " 1.5 ", "1.5 <nil>"}, {number, "45%", "0.45 <nil>"}, {number, "-999.0", "NaN <nil>"}, {number, "-", "NaN <nil>"}, {number, "n/a", "NaN <nil>"},
		{number, "1,234", "thousands separator"}, {number, "x", `"x" is not a number`}, {number, "inf", "is not a number"},
		{boolean, "TRUE", "1 <nil>"}, {boolean, "0", "0 <nil>"}, {boolean, "2", "not true or false"},
		{when, "03/04/1970", "unknown order"}, {when, "13/01/1970", "1.0368e+06 <nil>"}, {when, "1970-02-30", "not a date"},
		{when, "Thu Jan  1 00:01:00 1970", "60 <nil>"}, {when, "1/Jan/1970:01:00:00 +0100", "0 <nil>"}, {when, "January 2nd, 1970 at 12 a.m.", "86400 <nil>"},
		{when, "19700101T000100Z", "60 <nil>"}, {when, "1970-01-01 00:00 EST", "18000 <nil>"}, {when, "1970-02", "2.6784e+06 <nil>"},
		{when, "13:00 PM", "not a date"}, {when, "10:61", "not a date"}, {when, "1970-01/02", "not a date"},
	} {
		assert.Contains(t, fmt.Sprint(Parse(c.text, c.field)), c.want, c.text)
	}
	assert.Zero(t, testing.AllocsPerRun(10, func() {
		_, _ = Parse("2026-03-04T10:00:00Z", when)
		_, _ = Parse("1.5", number)
	}))
}

func TestOrderOf(t *testing.T) {
	for format, want := range map[string]Order{
		"dmy": DMY, "DD/MM/YYYY HH:mm": DMY, "%H:%M %-d.%m.%y": DMY, "2 Jan 2006": DMY, "M/D/YY h:mm AM": MDY, "%D": MDY, "Monday 01/02/2006 3:04pm": MDY,
		"%F %T": YMD, time.RFC3339: YMD, "YYYYMMDD": YMD, "%H:%M": "",
	} {
		got, ok := OrderOf(format)
		assert.True(t, ok, format)
		assert.Equal(t, want, got, format)
	}
	for _, format := range []string{"", "%Y-%d-%m", "%m/%d", "day first"} {
		_, ok := OrderOf(format)
		assert.False(t, ok, format)
	}
}

func FuzzParse(f *testing.F) {
	for layout := range dateLayouts {
		f.Add(layout + " 3:04:05.5 PM -07:00")
	}
	f.Add("($1,200.50)")
	f.Fuzz(func(t *testing.T, text string) {
		for _, kind := range []schema.Kind{schema.Number, schema.Time} {
			if v, err := Parse(text, &schema.Field{Kind: kind}); err == nil {
				assert.False(t, math.IsInf(v, 0), text)
			}
		}
		IsQuantity(text)
		OrderOf(text)
	})
}
