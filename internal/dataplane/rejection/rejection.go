// Package rejection traces Kong's refusal of a configuration to the objects at fault, and keeps those
// objects set aside, so that everyone else's changes go live.
package rejection

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/adminapi"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/store"
)

// Error is Kong's refusal of a configuration. It holds no value from a Secret.
type Error struct {
	// Status is the HTTP status of the refusal.
	Status int
	// Rejections is empty if the refusal could not be traced to any object.
	Rejections []Rejection
}

// Rejection is an object that has to be set aside.
type Rejection struct {
	store.Ref
	kongstate.Rejection

	// versions holds the object and those it drew on, as they were when it was refused.
	versions []*store.Entry
	// outdated says that what Kong refused is the plugin's last accepted version.
	outdated bool
	// unconfirmed marks an object that may be sound, and is set aside only so that one push succeeds.
	unconfirmed bool
	// size is the bytes that setting the object aside saves, and limit what Kong takes. Both
	// are zero unless the configuration was too large.
	size, limit int
}

func (e *Error) Error() string {
	text := (&adminapi.RefusalError{Status: e.Status}).Error()
	switch len(e.Rejections) {
	case 0:
		return text + ", and no object could be found at fault; see Kong's error log"
	case 1:
		return fmt.Sprintf("%s: %s: %s", text, e.Rejections[0].Ref, e.Rejections[0].Message)
	}
	return fmt.Sprintf("%s: %s: %s (and %d more objects)", text, e.Rejections[0].Ref, e.Rejections[0].Message, len(e.Rejections)-1)
}

// Confirmed returns the refusal without the objects that are set aside for one push only.
func (e *Error) Confirmed() *Error {
	return &Error{e.Status, slices.DeleteFunc(slices.Clone(e.Rejections), func(r Rejection) bool { return r.unconfirmed })}
}

// rejectionSet gathers rejections of a translation's objects.
type rejectionSet struct {
	objects  map[store.Ref]*store.Entry
	plugins  map[store.Ref]*kongstate.Plugin
	routes   map[string]*kongstate.Route
	byRef    map[store.Ref]*Rejection
	messages map[store.Ref][]string
}

func newRejectionSet(state *kongstate.KongState) *rejectionSet {
	s := &rejectionSet{
		objects: map[store.Ref]*store.Entry{}, plugins: map[store.Ref]*kongstate.Plugin{},
		routes: lo.KeyBy(state.Routes, func(r *kongstate.Route) string { return *r.Name }),
		byRef:  map[store.Ref]*Rejection{}, messages: map[store.Ref][]string{},
	}
	for _, p := range partsOf(state) {
		s.objects[p.owner.Ref] = p.owner
		if p.plugin != nil && !p.plugin.IsGenerated() {
			s.plugins[p.owner.Ref] = p.plugin
		}
	}
	return s
}

// reject sets an object aside, and leaves the routes named out of its translation.
func (s *rejectionSet) reject(ref store.Ref, message string, unmatchable ...string) *Rejection {
	rejection := s.byRef[ref]
	if rejection == nil {
		rejection = &Rejection{Ref: ref, versions: lo.Compact([]*store.Entry{s.objects[ref]})}
		if plugin := s.plugins[ref]; plugin != nil {
			rejection.outdated = plugin.Outdated
			if !plugin.Outdated {
				rejection.versions = append(rejection.versions, plugin.Secrets...)
			}
		}
		s.byRef[ref] = rejection
	}
	rejection.LeftOut = append(rejection.LeftOut, unmatchable...)
	s.messages[ref] = append(s.messages[ref], message)
	return rejection
}

const (
	mostMessages   = 3
	longestMessage = 300
)

func (s *rejectionSet) list() []Rejection {
	refs := slices.SortedFunc(maps.Keys(s.byRef), func(a, b store.Ref) int { return cmp.Compare(a.String(), b.String()) })
	return lo.Map(refs, func(ref store.Ref, _ int) Rejection {
		rejection, messages := *s.byRef[ref], lo.Uniq(s.messages[ref])
		slices.Sort(messages)
		rejection.Message = strings.Join(lo.Map(lo.Slice(messages, 0, mostMessages), func(m string, _ int) string {
			return strings.ToValidUTF8(lo.Ellipsis(strings.Join(strings.Fields(m), " "), longestMessage), "")
		}), "; ")
		rejection.LeftOut = lo.Uniq(rejection.LeftOut)
		return rejection
	})
}
