package column

import (
	"math"
	"slices"
	"time"
)

// unify brings the parts of a column to one type, where they differ as those from one writer do: pandas gives a part
// floats for its integers if it has a NaN, and no type at all if it has only nulls.
func unify(parts []Column) []Column {
	parts = slices.Clone(parts)
	model := parts[max(0, slices.IndexFunc(parts, func(c Column) bool { return !c.isBlank() }))]
	for i := range parts {
		if parts[i].isBlank() && model.Defect() == nil && model.Width > 0 {
			parts[i] = model.blank(parts[i].Nulls)
		}
	}
	mixed, tick := false, model.Tick
	for i := range parts {
		if parts[i].Defect() != nil || parts[i].Kind != model.Kind || parts[i].Type != model.Type {
			return parts
		}
		mixed, tick = mixed || numberType(&parts[i]) != numberType(&model), min(tick, parts[i].Tick)
	}
	for i := range parts {
		if c := &parts[i]; mixed {
			c.widen()
		} else if ticks, fit := c.TicksOf(tick); fit {
			c.Ints, c.Tick = ticks, tick
		}
	}
	return parts
}

// isBlank reports whether every row is null.
func (c *Column) isBlank() bool { return c.Nulls != nil && !slices.Contains(c.Nulls, false) }

// blank returns a column of the same type in which every row is null.
func (c *Column) blank(nulls []bool) Column {
	b := Column{Name: c.Name, Kind: c.Kind, Rows: len(nulls), Index: c.Index, Width: c.Width, Type: c.Type, Zone: c.Zone}
	switch n := b.Rows * c.Width; {
	case c.Kind == Text:
		b.StoreText(make([]int32, n), c.Dictionary)
	case c.Tick != 0:
		b.StoreTimes(make([]int64, n), c.Type, c.Tick, "a date or a time")
	case c.Float32s != nil:
		Store(&b, make([]float32, n))
	case c.Float64s != nil:
		Store(&b, make([]float64, n))
	default:
		Store(&b, make([]int64, n))
	}
	return b.withNulls(nulls)
}

// widen stores numbers as float64.
func (c *Column) widen() {
	if c.Float64s != nil {
		return
	}
	if narrow := *c; c.Exact == nil && slices.ContainsFunc(c.Ints, losesDigits) {
		c.Exact = func() (Column, *Fault) { return narrow.AsText(), nil }
	}
	c.Float64s, c.Float32s, c.Ints = withNaNs[float64](c, c.At, nil), nil, nil
}

// TicksOf returns times in a unit that divides their own, and whether they all fit in it.
func (c *Column) TicksOf(unit time.Duration) (ticks []int64, fit bool) {
	if unit == c.Tick {
		return c.Ints, true
	}
	ticks, factor := make([]int64, len(c.Ints)), int64(c.Tick/unit)
	for row, v := range c.Ints {
		if ticks[row] = v * factor; !c.IsNull(row) && (v > math.MaxInt64/factor || v < math.MinInt64/factor) {
			return nil, false
		}
	}
	return ticks, true
}

// joinExact joins the exact forms of parts, as text if they have no other type in common.
func joinExact(parts []Column) (Column, *Fault) {
	exact, fault := ForWriting(parts)
	if fault != nil {
		return Column{}, fault
	}
	if joined := Join(exact); joined.Exact == nil {
		return joined, nil
	}
	common := JSON
	for i := range exact {
		if exact[i] = exact[i].AsText(); exact[i].Type != JSON {
			common = Plain
		}
	}
	for i := range exact {
		exact[i].Type = common
	}
	return Join(exact), nil
}
