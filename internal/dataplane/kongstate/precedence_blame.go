package kongstate

import (
	"maps"
	"slices"
	"sort"

	"github.com/samber/lo"
)

// A booster raises the matches above it, whose boosters raise others. So a route may intrude only because
// a newer one of another namespace exists, which need not even overlap it. Then that one gives way.

// maxTrials bounds the contenders that are placed anew to find such routes. Past it, every intruder goes.
const maxTrials = 50_000

// blameNewest narrows the intruders to those that must go first, and returns how many contenders it placed.
// The others get another chance without them. The round must have been undone.
func (r *ranker) blameNewest(oldestFirst []*Route, contenders []*contender) (trials int) {
	_, last, _ := lo.FindLastIndexOf(oldestFirst, r.isIntruder)
	accused := oldestFirst[last]
	maps.DeleteFunc(r.intruders, func(route, _ *Route) bool { return route.Source != accused.Source })

	newer := lo.Filter(oldestFirst[last:], func(route *Route, _ int) bool { return !route.Booster && route.isNewcomerTo(accused) })
	intrudesBeside := func(count int) bool {
		absent, trial := lo.Keyify(newer[count:]), r.newRanker(false)
		trial.outrank(slices.DeleteFunc(slices.Clone(contenders), func(c *contender) bool { return lo.HasKey(absent, c.route) }))
		trial.undo()
		trials += len(contenders)
		return trial.isIntruder(accused)
	}
	if len(newer) > 0 && !intrudesBeside(0) {
		cause := sort.Search(len(newer)-1, func(i int) bool { return intrudesBeside(i + 1) })
		r.intruders = map[*Route]*Route{newer[cause]: accused}
	}
	return trials
}
