package categories

import (
	"cmp"
	"math"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/matrix/schema"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// infrequentName is what scikit-learn calls the group of rare categories.
const infrequentName = "infrequent_sklearn"

// Rarity says which categories are rare. The zero value finds none.
type Rarity struct {
	MinCount  float64 // those with fewer rows are
	MaxGroups int     // and the least frequent others, until this many groups are left; zero is no limit
}

// Grouped is a column whose rare categories share the last group. Each of the others has a group of its own.
type Grouped struct {
	Column
	Group  []int // of each category
	Groups int
	Rare   int // the group of the rare categories, or -1 if there are none
}

// Group finds the rare categories. Of equally frequent ones, the earlier are rare first.
func (r Rarity) Group(c Column) Grouped {
	rare, frequent := make([]bool, len(c.Counts)), 0
	for i, count := range c.Counts {
		if rare[i] = count < r.MinCount; !rare[i] {
			frequent++
		}
	}
	if r.MaxGroups > 0 && frequent >= r.MaxGroups {
		order := hostmemory.Indices(len(rare))
		slices.SortFunc(order, func(a, b int) int { return cmp.Or(cmp.Compare(c.Counts[a], c.Counts[b]), a-b) })
		frequent = r.MaxGroups - 1
		for _, i := range order[:len(order)-frequent] {
			rare[i] = true
		}
	}
	g := Grouped{Column: c, Group: hostmemory.Make[int](len(rare)), Rare: -1}
	for i := range rare {
		if rare[i] {
			g.Group[i], g.Rare = frequent, frequent
		} else {
			g.Group[i] = g.Groups
			g.Groups++
		}
	}
	if g.Rare >= 0 {
		g.Groups++
	}
	return g
}

// MoveFirst makes a group the first, and keeps the order of the others. It reports false unless that is a frequent category's.
func (g *Grouped) MoveFirst(first int) bool {
	if first < 0 || first >= g.Groups || first == g.Rare {
		return false
	}
	for i, group := range g.Group {
		if group == first {
			g.Group[i] = 0
		} else if group < first {
			g.Group[i]++
		}
	}
	return true
}

// Infrequent returns the texts of the rare categories.
func (g Grouped) Infrequent(f *schema.Field) (texts []string) {
	for i, group := range g.Group {
		if group == g.Rare {
			texts = append(texts, Text(f, g.Values[i]))
		}
	}
	return texts
}

// Outputs returns a field for the indicator of each group, named as scikit-learn does.
func (g Grouped) Outputs(f *schema.Field) []schema.Field {
	names := hostmemory.Make[string](g.Groups)
	for i, group := range g.Group {
		switch {
		case names[group] != "":
		case group == g.Rare:
			names[group] = f.Name + "_" + infrequentName
		case math.IsNaN(g.Values[i]):
			names[group] = f.Name + "_nan"
		default:
			names[group] = f.Name + "_" + Text(f, g.Values[i])
		}
	}
	return schema.OfNumbers(names).Fields
}

// Decoded returns the value that stands for each group in a decoded matrix. Only a Category has a value for the rare
// group, so it makes f one if there is such a group.
func (g Grouped) Decoded(f *schema.Field) []float64 {
	values, texts := make([]float64, g.Groups), []string{}
	for i, group := range g.Group {
		switch v := g.Values[i]; {
		case group == g.Rare:
		case g.Rare < 0 || math.IsNaN(v):
			values[group] = v
		default:
			values[group], texts = float64(len(texts)), append(texts, Text(f, v))
		}
	}
	if g.Rare >= 0 {
		if !slices.Contains(texts, infrequentName) {
			texts = append(texts, infrequentName)
		}
		values[g.Rare], *f = float64(slices.Index(texts, infrequentName)), schema.Field{Name: f.Name, Kind: schema.Category, Width: 1, Categories: texts}
	}
	return values
}
