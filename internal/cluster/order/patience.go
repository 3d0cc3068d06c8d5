package order

import (
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/store"
)

// stopWaiting lets a batch pass another namespace that is stuck, and reports whether it has. Patience starts once
// the batch has all that it requires, which shows that the API server answers.
func (s *Sequencer) stopWaiting(b *batch, ready map[*batch]bool) (stopped bool) {
	awaited := b.awaited(ready)
	if len(awaited) == 0 {
		b.patientUntil = time.Time{}
		return false
	}
	if b.patientUntil.IsZero() {
		b.patientUntil = time.Now().Add(patience)
	}
	if time.Now().Before(b.patientUntil) {
		return false
	}
	b.patientUntil = time.Now().Add(patience)
	// A broken watch is no tenant's fault, and the reads that it failed need time to be repeated.
	sawBroken := b.sawBroken
	if b.sawBroken = slices.ContainsFunc(store.Kinds(), s.cluster.IsBroken); b.sawBroken || sawBroken {
		return false
	}
	dependents := slices.DeleteFunc(withRole(route|caller, b.objects.members), func(n *node) bool { return b.objects.of[n] != dependent })
	unverified := s.restingOn(awaited, dependents)
	if len(byNamespace(unverified)) > max(1, len(byNamespace(dependents))/10) {
		return false
	}
	for _, n := range unverified {
		s.suspend(n)
	}
	clear(b.pending)
	b.blockers = slices.DeleteFunc(b.blockers, func(other blocker) bool { return lo.HasKey(awaited, other.node.Selection) })
	b.patientUntil = time.Time{}
	return true
}

// awaited returns the reads or changes that the batch is waiting for, unless it still lacks something required.
// ready holds the batches that lack nothing required, so a change that waits only for this batch is not counted.
func (b *batch) awaited(ready map[*batch]bool) map[Selection]need {
	if b.step != verified {
		if slices.Contains(lo.Values(b.pending), required) {
			return nil
		}
		return b.pending
	}
	if !ready[b] {
		return nil
	}
	awaited := map[Selection]need{}
	for _, other := range b.blockers {
		if !other.isCleared(ready) {
			awaited[other.node.Selection] = other.need
		}
	}
	return awaited
}

// restingOn returns the dependents on which something awaited bears.
func (s *Sequencer) restingOn(awaited map[Selection]need, dependents []*node) []*node {
	var objects []*node
	namespaces := map[string]bool{}
	for selection, level := range awaited {
		if n := s.nodes[selection]; level == dependent && n != nil {
			objects = append(objects, n)
		} else if level == dependent && selection.Name == "" {
			namespaces[selection.Namespace] = true
		}
	}
	users := setOf(walk(objects, func(n *node, visit func(*node)) {
		for _, user := range n.usedBy {
			visit(user)
		}
	}))
	return slices.DeleteFunc(slices.Clone(dependents), func(n *node) bool { return !users[n] && !namespaces[n.Namespace] })
}
