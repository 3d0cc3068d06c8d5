package kongstate

import (
	"slices"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/grants"
)

// OwnGroupPrefix starts the names of the ACL groups that confine consumers to their namespaces.
const OwnGroupPrefix = "kongrant:"

// TrustedGroup is allowed wherever consumers are confined, so it also suits consumers that were made outside Kubernetes.
const TrustedGroup = OwnGroupPrefix + "trusted"

// Audience is the namespaces whose consumers are admitted for one reason.
type Audience struct {
	// Group is the ACL group of these consumers. A name always stands for the same reason, so a
	// membership is right for the acl of any configuration.
	Group      string
	Namespaces map[string]bool
	// Grants holds, by admitted namespace, the grants that are the reason, and Target what they name.
	// Both are unset for other reasons. Target has no name for a whole kind.
	Target store.Ref
	Grants map[string][]*grants.Grant
}

// Requirement is what one declarer asks of a request's consumer: to be in any of its audiences.
type Requirement struct {
	Declarer  *store.Entry
	Plugin    *Plugin
	Audiences []*Audience
	// Anonymous holds the consumers that the declarer's plugins give to callers who are not authenticated.
	Anonymous []*Consumer
}

// AudienceOf returns the first audience that holds a namespace, or nil.
func (r Requirement) AudienceOf(namespace string) *Audience {
	for _, audience := range r.Audiences {
		if audience.Namespaces[namespace] {
			return audience
		}
	}
	return nil
}

// GrantTarget returns the object to which a grant would admit a namespace. It is nil for the acl of a KongClusterPlugin.
func (r Requirement) GrantTarget() *store.Entry {
	switch {
	case r.Plugin.Type != ACL:
		return r.Declarer
	case r.Plugin.Source.Namespace != "":
		return r.Plugin.Source
	}
	return nil
}

// Groups returns the names of the audiences.
func (r Requirement) Groups() []string {
	return lo.Map(r.Audiences, func(audience *Audience, _ int) string { return audience.Group })
}

// Admission says whose consumers get past a route's authentication and its acl's allow list. With no requirement, anyone's do.
type Admission []Requirement

// AdmitsNamespace reports whether a namespace's consumers meet every requirement.
func (a Admission) AdmitsNamespace(namespace string) bool {
	return !slices.ContainsFunc(a, func(r Requirement) bool { return r.AudienceOf(namespace) == nil })
}

// Admits reports whether a consumer meets every requirement, by its namespace or as the anonymous consumer.
func (a Admission) Admits(consumer *Consumer) bool {
	return !slices.ContainsFunc(a, func(r Requirement) bool {
		return r.AudienceOf(consumer.Source.Namespace) == nil && !slices.Contains(r.Anonymous, consumer)
	})
}
