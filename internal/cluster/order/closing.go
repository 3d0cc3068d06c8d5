package order

import (
	"reflect"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/store"
)

// equivalent reports whether two versions differ in nothing that decides a request's fate.
func equivalent(a, b *store.Entry) bool {
	if a == nil || b == nil {
		return a == b
	}
	return reflect.DeepEqual(a.Defect, b.Defect) && a.StatusID() == b.StatusID() && reflect.DeepEqual(essence(a), essence(b))
}

// essence returns an object without its status and bookkeeping, and without the annotations of other tools.
func essence(entry *store.Entry) store.Object {
	object := store.WithStatusOf(entry.Object, entry.Type.New())
	object.SetGeneration(0)
	object.SetFinalizers(nil)
	object.SetOwnerReferences(nil)
	object.SetAnnotations(lo.PickBy(entry.Annotations(), func(key, _ string) bool {
		key = strings.ToLower(key)
		return strings.Contains(key, "kong") || strings.Contains(key, "plugin") || strings.Contains(key, "ingress")
	}))
	return object
}

// isHarmless reports whether a change reaches no request, and leaves no object waiting for a Secret.
func (s *Sequencer) isHarmless(n *node) bool {
	if equivalent(n.admitted, n.seen) {
		return true
	}
	return len(withRole(route|caller|gatewayWide, affectedBy(n))) == 0 &&
		!slices.ContainsFunc(dependenciesOf(n), func(used *node) bool { return used != n && used.awaitsData() })
}

// onlyCloses reports whether the step from a version to the newest lets no request through, and should not wait.
// An object that is deleted together with the references to it does wait, so that no request fails in between.
func (s *Sequencer) onlyCloses(n *node, from *store.Entry) bool {
	switch {
	case !equivalent(s.closingPart(n, from), n.seen):
		return false
	case slices.Contains(grantKinds, n.Kind):
		return s.revokes(n)
	case n.seen == nil && (n.data != nil || isPlugin(n)):
		return slices.ContainsFunc(n.usedBy, func(user *node) bool { return s.refersTo(user.seen, n) })
	}
	return true
}

func (s *Sequencer) refersTo(entry *store.Entry, target *node) bool {
	return slices.ContainsFunc(s.options.referencesOf(entry), func(ref reference) bool { return ref.target == target.Selection })
}

// close gives effect to as much of an overdue change as can only close.
func (s *Sequencer) close(n *node) {
	if part := s.closingPart(n, n.admitted); !equivalent(part, n.admitted) {
		s.substitute(n, part)
	}
	// Under a deny list, a lost membership may open as well as close. Without its consumer it does neither.
	if s.denyLists > 0 && s.losesMembership(n) {
		for _, consumer := range withRole(caller, affectedBy(n)) {
			// A consumer that is out of effect already is left to its verification.
			if suspended(consumer.admitted) != consumer.admitted {
				s.suspend(consumer)
			}
		}
	}
}

// suspend blocks a route or leaves out a consumer, until it has been verified again.
func (s *Sequencer) suspend(n *node) {
	if n.hold == nil {
		serial := s.notice(n)
		n.hold.seen = serial
	}
	s.substitute(n, suspended(n.admitted))
}

// suspended returns a version that fails closed. A route that was simply removed would hand its requests to a wider one.
func suspended(entry *store.Entry) *store.Entry {
	if entry == nil || entry.Defect != nil {
		return entry
	}
	return entry.Type.Entry(entry.Object, &store.Defect{
		Field: "metadata", Message: "it is out of effect until the controller has caught up with a change that bears on it",
	})
}

// closingPart returns the old version with as much of the newest as can only close.
func (s *Sequencer) closingPart(n *node, old *store.Entry) *store.Entry {
	switch {
	case old == nil:
		if s.addsPlugin(n) {
			return n.seen
		}
	case n.seen != nil && s.options.isAnotherControllers(n.seen) && n.is(caller):
		return n.seen
	case slices.Contains(grantKinds, n.Kind):
		return s.options.commonGrant(old, n.seen)
	case credentialType(old) != "":
		if !sameCredential(old, n.seen) && !s.mayBeDenied(old) {
			return nil
		}
	case n.Kind == store.KongConsumers.Kind:
		return s.withoutRemovedCredentials(old, n.seen)
	case isPlugin(n):
		if n.seen == nil && s.blocksWhenAbsent(n) {
			return nil
		}
	case !n.is(route) && !slices.Contains(serviceKinds, n.Kind):
	case n.seen == nil || s.options.isAnotherControllers(n.seen):
		return suspended(old)
	default:
		return s.withAddedPlugins(n, old)
	}
	return old
}
