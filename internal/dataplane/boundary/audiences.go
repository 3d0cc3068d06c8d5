package boundary

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/lazy"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/grants"
)

// audiences makes each Audience once. There is one for each target of grants, not for each grant or
// each route, so that neither an acl's list nor a consumer's groups grow with the number of tenants.
type audiences struct {
	trusted     *kongstate.Audience
	byNamespace map[string]*kongstate.Audience
	byTarget    map[grantTarget]*kongstate.Audience
	byUse       map[pluginUse][]*kongstate.Audience
	// granting holds the namespaces that have a grant for others' consumers.
	granting map[string]bool
	// named holds the KongPlugins of its own namespace that each object of those namespaces names.
	named func() map[*store.Entry][]*kongstate.Plugin
	// parts holds the audiences that each intersection was made of, and intersections holds those by group.
	parts         map[*kongstate.Audience][]*kongstate.Audience
	intersections map[string]*kongstate.Audience
	lists         map[*kongstate.Plugin]kongstate.ACLLists
}

type pluginUse struct {
	plugin    *kongstate.Plugin
	namespace string
}

// grantTarget has no name for a whole kind, and a pluginType only for grants that are limited to some.
type grantTarget struct {
	store.Ref
	pluginType string
}

func newAudiences(in *stage.Input) *audiences {
	a := &audiences{
		trusted: &kongstate.Audience{Group: kongstate.TrustedGroup, Namespaces: in.Trusted}, byNamespace: map[string]*kongstate.Audience{},
		byTarget: map[grantTarget]*kongstate.Audience{}, granting: map[string]bool{},
		parts: map[*kongstate.Audience][]*kongstate.Audience{}, intersections: map[string]*kongstate.Audience{},
		byUse: map[pluginUse][]*kongstate.Audience{}, lists: map[*kongstate.Plugin]kongstate.ACLLists{},
	}
	for _, grant := range in.Snapshot.Grants() {
		for _, from := range grant.From {
			if from.Group == store.KongGroup && from.Kind == store.KongConsumers.Kind.Kind {
				a.addGrant(grant.Grant, from.Namespace)
			}
		}
	}
	a.named = sync.OnceValue(func() map[*store.Entry][]*kongstate.Plugin {
		named := map[*store.Entry][]*kongstate.Plugin{}
		for _, row := range in.References {
			if row.Plugin != nil && row.To.Namespace == row.From.Namespace && a.granting[row.To.Namespace] {
				named[row.From] = append(named[row.From], row.Plugin)
			}
		}
		return named
	})
	return a
}

func (a *audiences) addGrant(grant *grants.Grant, namespace string) {
	a.granting[grant.Namespace] = true
	for _, to := range grant.To {
		pluginTypes := []string{""}
		if grant.PluginTypes != nil && to.Kind == store.KongPlugins.Kind.Kind {
			pluginTypes = grant.PluginTypes
		}
		for _, pluginType := range pluginTypes {
			target := grantTarget{store.Ref{Group: to.Group, Kind: to.Kind, Namespace: grant.Namespace, Name: to.Name}, pluginType}
			audience := lazy.Get(a.byTarget, target, func() *kongstate.Audience {
				group := kongstate.OwnGroupPrefix + "grant:" + grant.Namespace + "/" + to.Kind + "/" + cmp.Or(to.Name, "*") + ":" + pluginType
				return &kongstate.Audience{
					Group: strings.TrimSuffix(group, ":"), Namespaces: map[string]bool{}, Target: target.Ref, Grants: map[string][]*grants.Grant{},
				}
			})
			audience.Namespaces[namespace] = true
			audience.Grants[namespace] = append(audience.Grants[namespace], grant)
		}
	}
}

func (a *audiences) listsOf(acl *kongstate.Plugin) kongstate.ACLLists {
	return lazy.Get(a.lists, acl, acl.ACLLists)
}

func (a *audiences) ofNamespace(namespace string) *kongstate.Audience {
	return lazy.Get(a.byNamespace, namespace, func() *kongstate.Audience {
		return &kongstate.Audience{Group: kongstate.OwnGroupPrefix + "namespace:" + namespace, Namespaces: map[string]bool{namespace: true}}
	})
}

// appendGranted adds the audiences that have a grant to an object, which is a plugin of the type if that is given.
func (a *audiences) appendGranted(list []*kongstate.Audience, object store.Ref, pluginType string) []*kongstate.Audience {
	if !a.granting[object.Namespace] {
		return list
	}
	wholeKind := object
	wholeKind.Name = ""
	list = appendNew(appendNew(list, a.byTarget[grantTarget{object, ""}]), a.byTarget[grantTarget{wholeKind, ""}])
	if pluginType == "" {
		return list
	}
	return appendNew(appendNew(list, a.byTarget[grantTarget{object, pluginType}]), a.byTarget[grantTarget{wholeKind, pluginType}])
}

func appendNew(list []*kongstate.Audience, audience *kongstate.Audience) []*kongstate.Audience {
	if audience == nil || slices.Contains(list, audience) {
		return list
	}
	return append(list, audience)
}

// ofPlugin returns whose consumers count for a plugin that a declarer names, whatever else that names.
func (a *audiences) ofPlugin(declarer *store.Entry, plugin *kongstate.Plugin) []*kongstate.Audience {
	return lazy.Get(a.byUse, pluginUse{plugin, declarer.Namespace}, func() []*kongstate.Audience {
		list := []*kongstate.Audience{a.ofNamespace(declarer.Namespace)}
		if plugin.Source.Namespace != "" {
			list = a.appendGranted(appendNew(list, a.ofNamespace(plugin.Source.Namespace)), plugin.Source.Ref, plugin.Type)
		}
		return slices.Clip(append(list, a.trusted))
	})
}

// ofAuthentication returns whose consumers pass an authentication plugin. bindings are those of the declarer.
func (a *audiences) ofAuthentication(declarer *store.Entry, plugin *kongstate.Plugin, bindings []*kongstate.Reference) []*kongstate.Audience {
	list := a.ofPlugin(declarer, plugin)
	if !a.granting[declarer.Namespace] {
		return list
	}
	list = a.appendGranted(list, declarer.Ref, "")
	for _, named := range a.named()[declarer] {
		list = a.appendGranted(list, named.Source.Ref, named.Type)
	}
	for _, row := range bindings {
		if row.Plugin != nil && row.To.Namespace == declarer.Namespace {
			list = a.appendGranted(list, row.To, row.Plugin.Type)
		}
	}
	return list
}

// maxAlternatives bounds the audiences that requirements multiply into.
const maxAlternatives = 64

// meeting returns audiences of which a namespace is in one if it meets all the requirements, of which
// there must be some. An acl can only ask for any one of its groups.
func (a *audiences) meeting(requirements []kongstate.Requirement) []*kongstate.Audience {
	alternatives := requirements[0].Audiences
	for _, requirement := range requirements[1:] {
		var both []*kongstate.Audience
		for _, left := range alternatives {
			if slices.ContainsFunc(a.partsOf(left), func(part *kongstate.Audience) bool { return slices.Contains(requirement.Audiences, part) }) {
				both = appendNew(both, left)
				continue
			}
			for _, right := range requirement.Audiences {
				if !slices.Contains(alternatives, right) {
					both = appendNew(both, a.intersect(left, right))
				}
			}
			if len(both) > maxAlternatives {
				return []*kongstate.Audience{a.trusted, meetingAtOnce(requirements)}
			}
		}
		alternatives = both
	}
	return alternatives
}

func (a *audiences) partsOf(audience *kongstate.Audience) []*kongstate.Audience {
	if parts := a.parts[audience]; parts != nil {
		return parts
	}
	return []*kongstate.Audience{audience}
}

// intersect returns nil if no namespace is in both.
func (a *audiences) intersect(left, right *kongstate.Audience) *kongstate.Audience {
	parts := append(slices.Clone(a.partsOf(left)), right)
	group := derivedGroup("all", kongstate.Requirement{Audiences: parts}.Groups()...)
	if both, known := a.intersections[group]; known {
		return both
	}
	if len(right.Namespaces) < len(left.Namespaces) {
		left, right = right, left
	}
	both := &kongstate.Audience{Group: group, Namespaces: maps.Clone(left.Namespaces)}
	maps.DeleteFunc(both.Namespaces, func(namespace string, _ bool) bool { return !right.Namespaces[namespace] })
	if len(both.Namespaces) == 0 {
		both = nil
	}
	a.intersections[group], a.parts[both] = both, parts
	return both
}

// meetingAtOnce returns an audience that no other route shares.
func meetingAtOnce(admission kongstate.Admission) *kongstate.Audience {
	var names []string
	for _, requirement := range admission {
		names = append(names, derivedGroup("any", requirement.Groups()...))
	}
	all := &kongstate.Audience{Group: derivedGroup("all", names...), Namespaces: map[string]bool{}}
	for _, audience := range admission[0].Audiences {
		for namespace := range audience.Namespaces {
			if admission.AdmitsNamespace(namespace) {
				all.Namespaces[namespace] = true
			}
		}
	}
	return all
}

// derivedGroup names a combination of groups without showing them: a user's group may come from a Secret.
func derivedGroup(operator string, groups ...string) string {
	return kongstate.OwnGroupPrefix + operator + ":" + kongstate.Fingerprint(slices.Sorted(slices.Values(groups))...)[:32]
}
