package linear

import "testing"

// KeepSmallGrams has a device factor Gram matrices of any size, until the test ends.
func KeepSmallGrams(t *testing.T) {
	before := leastKept
	leastKept = 0
	t.Cleanup(func() { leastKept = before })
}
