package boundary

import (
	"cmp"
	"maps"
	"slices"

	"github.com/kong/go-kong/kong"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/lazy"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// maxMemberships is how many memberships one namespace's routes may need, beyond one for every consumer.
const maxMemberships = 50_000

// population is some consumers, by namespace.
type population struct {
	byNamespace map[string][]*kongstate.Consumer
	// outside remembers the namespaces that an audience lacks, since thousands of routes may share it.
	outside map[*kongstate.Audience][]string
}

func newPopulation() *population {
	return &population{map[string][]*kongstate.Consumer{}, map[*kongstate.Audience][]string{}}
}

func (p *population) add(consumer *kongstate.Consumer) {
	p.byNamespace[consumer.Source.Namespace] = append(p.byNamespace[consumer.Source.Namespace], consumer)
}

// isWithin reports whether each consumer is in one of the audiences. A nil population is empty.
func (p *population) isWithin(alternatives []*kongstate.Audience) bool {
	if p == nil {
		return true
	}
	if lo.SumBy(alternatives, func(audience *kongstate.Audience) int { return len(audience.Namespaces) }) < len(p.byNamespace) {
		return false
	}
	largest := slices.MaxFunc(alternatives, func(a, b *kongstate.Audience) int { return len(a.Namespaces) - len(b.Namespaces) })
	if _, known := p.outside[largest]; !known {
		p.outside[largest] = slices.DeleteFunc(slices.Collect(maps.Keys(p.byNamespace)), func(namespace string) bool { return largest.Namespaces[namespace] })
	}
	return lo.EveryBy(p.outside[largest], func(namespace string) bool {
		return kongstate.Requirement{Audiences: alternatives}.AudienceOf(namespace) != nil
	})
}

// in returns the consumers of an audience, in lists that must not be changed.
func (p *population) in(audience *kongstate.Audience) (lists [][]*kongstate.Consumer) {
	for namespace := range audience.Namespaces {
		if consumers := p.byNamespace[namespace]; consumers != nil {
			lists = append(lists, consumers)
		}
	}
	return lists
}

// ownGroup is an ACL group that confinement needs.
type ownGroup struct {
	name string
	// The members are the candidates that are in no group of deny.
	candidates [][]*kongstate.Consumer
	deny       kongstate.ACLLists
	size       int
	// users holds, by namespace, an object whose routes need the group.
	users map[string]*store.Entry
}

// ownGroups collects those groups by name.
type ownGroups map[string]*ownGroup

// need records that an object's routes need a group. candidates is called the first time only.
func (groups ownGroups) need(name string, user *store.Entry, deny kongstate.ACLLists, candidates func() [][]*kongstate.Consumer) *ownGroup {
	group := lazy.Get(groups, name, func() *ownGroup {
		lists := candidates()
		size := lo.SumBy(lists, func(list []*kongstate.Consumer) int { return len(list) })
		return &ownGroup{name: name, candidates: lists, deny: deny, size: size, users: map[string]*store.Entry{}}
	})
	group.users[user.Namespace] = cmp.Or(group.users[user.Namespace], user)
	return group
}

// enrol makes the memberships. A group is made if any namespace that needs it has room, so that one
// namespace's excess costs no other its callers. Small groups go first.
func (groups ownGroups) enrol(in *stage.Input, consumers int) {
	var made []*ownGroup
	spent := map[string]int{}
	for _, group := range slices.SortedFunc(maps.Values(groups), func(a, b *ownGroup) int { return cmp.Or(a.size-b.size, cmp.Compare(a.name, b.name)) }) {
		afforded := false
		for namespace := range group.users {
			spent[namespace] += group.size
			afforded = afforded || spent[namespace] <= consumers+maxMemberships
		}
		if afforded {
			made = append(made, group)
			continue
		}
		for _, user := range group.users {
			in.Report(user, findings.Errorf(findings.TooManyInstances,
				"its namespace's routes would need over %d further ACL memberships, so some admitted consumers are refused", maxMemberships).
				WithHint("use fewer different deny lists, and grant whole kinds rather than many names"))
		}
	}
	slices.SortFunc(made, func(a, b *ownGroup) int { return cmp.Compare(a.name, b.name) })
	for _, group := range made {
		for _, list := range group.candidates {
			for _, consumer := range list {
				if len(group.deny.Deny) == 0 || group.deny.Permits(consumer) {
					consumer.Credentials.ACLs = append(consumer.Credentials.ACLs, &kong.ACLGroup{Group: &group.name, Tags: consumer.Tags})
				}
			}
		}
	}
}
