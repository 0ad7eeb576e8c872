package parallel

import (
	"context"
	"slices"
)

// Sort is a parallel quicksort of values of which no two compare equal. It partitions level by level, about the median
// of a sample, and sorts the parts that have become small.
func Sort[T any](ctx context.Context, values []T, compare func(a, b T) int) error {
	const small, sampled = 1 << 12, 31
	for parts := [][]T{values}; len(parts) > 0; {
		halves := make([][]T, 2*len(parts))
		err := Blocks(ctx, Workers(), len(parts), 1, func(_, i, _ int) {
			part := parts[i]
			if len(part) <= small {
				slices.SortFunc(part, compare)
				return
			}
			var sample [sampled]T
			for j := range sample {
				sample[j] = part[j*(len(part)/sampled)]
			}
			slices.SortFunc(sample[:], compare)
			cut := 0
			for j, e := range part {
				if compare(e, sample[sampled/2]) < 0 {
					part[j], part[cut] = part[cut], e
					cut++
				}
			}
			halves[2*i], halves[2*i+1] = part[:cut], part[cut:]
		})
		if err != nil {
			return err
		}
		parts = slices.DeleteFunc(halves, func(part []T) bool { return part == nil })
	}
	return nil
}
