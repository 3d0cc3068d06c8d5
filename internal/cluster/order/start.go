package order

import (
	"slices"
	"time"

	"github.com/kongrant/kongrant/internal/store"
)

// startPatience is how long a first configuration waits for changes that cannot be verified.
const startPatience = 5 * time.Second

// firstLists is the check that the first lists fit together. Each kind is confirmed once more after
// the last first list, and whatever has changed by then must be admitted as any other change is.
type firstLists struct {
	pending   int
	confirmed time.Time
	blockers  []blocker
	patient   bool
}

// Start says that every kind has been listed. Call it again whenever a kind that could not be listed has been.
func (s *Sequencer) Start() {
	check := &firstLists{}
	s.started, s.firstLists = true, check
	for _, kind := range store.Kinds() {
		if kind != store.EndpointSlices.Kind {
			check.pending++
			s.cluster.Confirm(Selection{Kind: kind}, func() { check.pending-- })
		}
	}
}

// checkFirstLists reports whether the check has just passed. It waits for Secrets without end. An object that keeps
// changing must not keep the gateway unconfigured, so the routes and callers that depend on it start suspended.
func (s *Sequencer) checkFirstLists() (passed bool) {
	check := s.firstLists
	if check == nil || check.pending > 0 {
		return false
	}
	if check.confirmed.IsZero() {
		check.confirmed = time.Now()
		for _, n := range s.held {
			if n.hold != nil {
				check.blockers = append(check.blockers, blocker{node: n, serial: n.hold.noticed})
			}
		}
	}
	check.patient = time.Since(check.confirmed) < startPatience
	check.blockers = slices.DeleteFunc(check.blockers, func(b blocker) bool { return b.isCleared(nil) })
	unfetched := slices.ContainsFunc(check.blockers, func(b blocker) bool { return b.node.hold.seen < b.serial })
	if unfetched || check.patient && len(check.blockers) > 0 {
		return false
	}
	for _, b := range check.blockers {
		for _, n := range withRole(route|caller, affectedBy(b.node)) {
			s.suspend(n)
		}
	}
	s.firstLists = nil
	return true
}
