// Package seeds gives every property test the same two flags, -seeds and -first-seed.
package seeds

import (
	"cmp"
	"flag"
	"fmt"
	"testing"
)

var (
	count = flag.Int("seeds", 0, "how many seeds each property test tries, in place of its usual number")
	first = flag.Uint64("first-seed", 0, "the seed with which each property test starts")
)

// Count returns how many seeds a test with a usual number of them tries.
func Count(usual int) int { return cmp.Or(*count, usual) }

// List returns the seeds to try, for a test that needs no subtests.
func List(usual int) []uint64 {
	list := make([]uint64, Count(usual))
	for i := range list {
		list[i] = *first + uint64(i)
	}
	return list
}

// Each runs a subtest for each seed. It stops at the first that fails, and says how to repeat that one.
func Each(t *testing.T, usual int, check func(t *testing.T, seed uint64)) {
	t.Helper()
	for _, seed := range List(usual) {
		if !t.Run(fmt.Sprint("seed", seed), func(t *testing.T) { check(t, seed) }) {
			t.Errorf("seed %d fails; repeat it with: -run '%s' -first-seed=%d -seeds=1", seed, t.Name(), seed)
			return
		}
	}
}
