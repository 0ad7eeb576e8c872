package simd

// Partition copies rows to out, which may be the same memory: in order, but first those for which goesLeft[column[row]]
// is 1 and not 0. It returns how many those are. spare is scratch memory.
func Partition(out, rows, spare []uint16, column []uint8, goesLeft *[256]uint8) (left int) {
	if out, spare = out[:len(rows)], spare[:len(rows)]; useAVX2 && len(rows) > 0 {
		left = partitionAMD64(&out[0], &spare[0], &rows[0], len(rows), &column[0], goesLeft)
	} else {
		left = partitionGo(out, spare, rows, column, goesLeft)
	}
	copy(out[left:], spare)
	return left
}

func partitionGo(left, right, rows []uint16, column []uint8, goesLeft *[256]uint8) (lefts int) {
	for i, row := range rows {
		left[lefts], right[i-lefts] = row, row
		lefts += int(goesLeft[column[row]])
	}
	return lefts
}

// MaxScored bounds the magnitude of every partial sum that GreatestScore may meet.
const MaxScored = 1 << 51

// GreatestScore adds the bins in turn to a left side, and returns the greatest sum²/(weight+l2) of that side plus the
// same of the rest of the total, to a few rounding units. left and total are a weight and a sum. Both sides must have weight.
func GreatestScore(weights, sums []int64, left, total [2]int64, l2 float64) (greatest float64) {
	sums = sums[:len(weights)]
	done := vectorLen(len(weights))
	if done > 0 {
		greatest = greatestScoreAVX2(&weights[0], &sums[0], done/4, &left, float64(total[0]), float64(total[1]), l2)
	}
	weight, sum := left[0], left[1]
	for i := done; i < len(weights); i++ {
		weight, sum = weight+weights[i], sum+sums[i]
		w, s, otherW, otherS := float64(weight)+l2, float64(sum), float64(total[0]-weight)+l2, float64(total[1]-sum)
		if above, below := s*s*otherW+otherS*otherS*w, w*otherW; above > greatest*below {
			greatest = above / below
		}
	}
	return greatest
}
