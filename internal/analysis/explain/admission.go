package explain

import (
	"cmp"
	"maps"
	"slices"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/analysis/effect"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/lazy"
	"github.com/kongrant/kongrant/internal/phrase"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/grants"
)

// maxAdmitted bounds the namespaces that one reason lists.
const maxAdmitted = 100

// Admission is whose consumers get past an authentication plugin. Others get 403.
type Admission struct {
	Plugin     store.Ref  `json:"plugin"`
	Namespaces []Admitted `json:"namespaces"`
	// Anonymous holds the consumers that are admitted because callers with no credential pass for them.
	Anonymous []store.Ref `json:"anonymous,omitempty"`
	// More counts the admissions by grant that are not listed.
	More int `json:"more,omitzero"`
}

// Admitted is a namespace, and why its consumers are admitted.
type Admitted struct {
	Namespace string `json:"namespace"`
	// Because is "declarer", "plugin", "trusted" or "grant".
	Because string    `json:"because"`
	Grant   store.Ref `json:"grant,omitzero"`
}

func (e *explainer) admissions(route *kongstate.Route) (all []Admission) {
	for _, requirement := range route.Admission {
		admission, listed := Admission{Plugin: requirement.Plugin.Source.Ref}, map[string]bool{}
		for _, audience := range requirement.Audiences {
			namespaces := lazy.Get(e.admitted, audience, func() []string { return lo.Slice(slices.Sorted(maps.Keys(audience.Namespaces)), 0, maxAdmitted) })
			admission.More += len(audience.Namespaces) - len(namespaces)
			for _, namespace := range namespaces {
				if !listed[namespace] {
					listed[namespace], admission.Namespaces = true, append(admission.Namespaces, admitted(namespace, audience, requirement))
				}
			}
		}
		for _, consumer := range requirement.Anonymous {
			admission.Anonymous = append(admission.Anonymous, consumer.Source.Ref)
		}
		all = append(all, admission)
	}
	return all
}

func admitted(namespace string, audience *kongstate.Audience, requirement kongstate.Requirement) Admitted {
	switch {
	case audience.Grants != nil:
		return Admitted{namespace, "grant", audience.Grants[namespace][0].Ref}
	case namespace == requirement.Declarer.Namespace:
		return Admitted{Namespace: namespace, Because: "declarer"}
	case audience.Group == kongstate.TrustedGroup:
		return Admitted{Namespace: namespace, Because: "trusted"}
	}
	return Admitted{Namespace: namespace, Because: "plugin"}
}

// refusal says why a consumer is not admitted to a route, and who can admit it. It is "" for one that is.
func (e *explainer) refusal(route *kongstate.Route, consumer *kongstate.Consumer) string {
	for _, requirement := range route.Admission {
		if (kongstate.Admission{requirement}).Admits(consumer) {
			continue
		}
		namespace, refused := consumer.Source.Namespace, consumer.Source.String()+" is not admitted, and gets 403. "
		if target := requirement.GrantTarget(); target != nil {
			return refused + "It needs a grant in namespace " + target.Namespace + " from the KongConsumers of namespace " + namespace + " to " + target.String() + "."
		}
		return refused + "Its groups count for " + requirement.Plugin.Source.String() + " only if namespace " + namespace + " is trusted."
	}
	// Its groups are in Secrets.
	if e.options.Unread != nil && e.options.Unread(store.Secrets.Ref(consumer.Source.Namespace, "")) {
		return ""
	}
	running := e.ChainFor(e.Chain(route), route, consumer)
	if acl := running.Of(kongstate.ACL); acl != nil && running.Identifies(kongstate.ACL) {
		switch lists := acl.Plugin.ACLLists(); {
		case lists.Permits(consumer):
		case len(lists.Deny) > 0:
			return consumer.Source.String() + " is in a group that " + acl.Plugin.Source.String() + " denies, and gets 403."
		case len(lists.Allow) > 0:
			return consumer.Source.String() + " is in no group that " + acl.Plugin.Source.String() + " allows, and gets 403."
		}
	}
	return ""
}

// noteWhereAdmitted sorts the routes that authenticate by whether they let a consumer in.
func (e *explainer) noteWhereAdmitted(consumer *kongstate.Consumer) {
	const examples = 5
	objects := map[bool][]string{}
	for _, route := range e.State.Routes {
		if !effect.Blocked(route) && e.Chain(route).Identifies(kongstate.ACL) {
			isAdmitted := e.refusal(route, consumer) == ""
			objects[isAdmitted] = append(objects[isAdmitted], route.Source.String())
		}
	}
	list := func(names []string) string {
		names = slices.Compact(slices.Sorted(slices.Values(names)))
		return cmp.Or(phrase.List(names, examples, len(names)), "none")
	}
	if len(objects) > 0 {
		e.note("Of the routes that authenticate, it is admitted to: %s.", list(objects[true]))
	}
	if len(objects[false]) > 0 {
		e.note("It is refused on routes of %s; explain one with --consumer to see why.", list(objects[false]))
	}
}

// admitsTo returns a test of whether an object is a grant that admits consumers to a route.
func admitsTo(object *store.Entry) func(*kongstate.Route) bool {
	known := map[*kongstate.Audience]bool{}
	isGranted := func(audience *kongstate.Audience) bool {
		return lazy.Get(known, audience, func() bool {
			return slices.ContainsFunc(lo.Flatten(lo.Values(audience.Grants)), func(grant *grants.Grant) bool { return grant.Ref == object.Ref })
		})
	}
	return func(route *kongstate.Route) bool {
		return slices.ContainsFunc(route.Admission, func(r kongstate.Requirement) bool { return slices.ContainsFunc(r.Audiences, isGranted) })
	}
}
