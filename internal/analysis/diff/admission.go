package diff

import (
	"maps"
	"slices"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/lazy"
	"github.com/kongrant/kongrant/internal/phrase"
	"github.com/kongrant/kongrant/internal/store"
)

// compareAdmission reports the namespaces whose consumers newly get past a route's authentication, or no
// longer do. Authentication that comes or goes is reported as a plugin.
func (c *comparison) compareAdmission(old, now *kongstate.Route) {
	if len(old.Admission) == 0 || len(now.Admission) == 0 {
		return
	}
	if gained := c.onlyAdmittedBy(now.Admission, old.Admission); len(gained) > 0 {
		c.addOn(now, Change{Kind: Opened, Subject: "route", ProtectionLost: true, Detail: "to " + consumersOf(gained), Grants: grantsFor(gained, now.Admission)})
	}
	if lost := c.onlyAdmittedBy(old.Admission, now.Admission); len(lost) > 0 {
		c.addOn(now, Change{Kind: Changed, Subject: "route", Detail: "it no longer admits " + consumersOf(lost)})
	}
}

// audiencePair is an audience, and its namesake on the other side or nil.
type audiencePair struct{ own, other *kongstate.Audience }

// onlyAdmittedBy returns, in order, the namespaces that own admits and other does not.
func (c *comparison) onlyAdmittedBy(own, other kongstate.Admission) []string {
	candidates := map[string]bool{}
	for i, requirement := range own {
		for _, audience := range requirement.Audiences {
			pair := audiencePair{own: audience}
			if len(own) == len(other) {
				pair.other, _ = lo.Find(other[i].Audiences, func(a *kongstate.Audience) bool { return a.Group == audience.Group })
			}
			for _, namespace := range c.differenceOf(pair) {
				candidates[namespace] = true
			}
		}
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(candidates)), func(namespace string) bool {
		return !own.AdmitsNamespace(namespace) || other.AdmitsNamespace(namespace)
	})
}

// differenceOf remembers its answers, since thousands of routes may share an audience of as many namespaces.
func (c *comparison) differenceOf(pair audiencePair) []string {
	return lazy.Get(c.differences, pair, func() []string {
		return slices.DeleteFunc(slices.Sorted(maps.Keys(pair.own.Namespaces)), func(namespace string) bool {
			return pair.other != nil && pair.other.Namespaces[namespace]
		})
	})
}

func consumersOf(namespaces []string) string {
	const shown = 10
	if len(namespaces) == 1 {
		return "the consumers of namespace " + namespaces[0]
	}
	return "the consumers of namespaces " + phrase.List(namespaces, shown, len(namespaces))
}

func grantsFor(namespaces []string, admission kongstate.Admission) (refs []store.Ref) {
	for _, namespace := range namespaces[:min(len(namespaces), MaxNames)] {
		for _, requirement := range admission {
			if grants := requirement.AudienceOf(namespace).Grants[namespace]; grants != nil {
				refs = append(refs, grants[0].Ref)
			}
		}
	}
	return refs
}

// grantsOf returns the first of the grants that admit consumers to a route.
func (c *comparison) grantsOf(admission kongstate.Admission) (refs []store.Ref) {
	const most = 16
	for _, requirement := range admission {
		for _, audience := range requirement.Audiences {
			namespaces := c.differenceOf(audiencePair{own: audience})
			for _, namespace := range namespaces[:min(len(namespaces), most)] {
				if grants := audience.Grants[namespace]; grants != nil {
					refs = append(refs, grants[0].Ref)
				}
			}
		}
	}
	return refs
}
