// Package grants decides whether an object may refer to one in another namespace. ReferenceGrants
// and KongReferenceGrants share one index.
package grants

import (
	"fmt"
	"slices"
	"strings"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
)

// The kinds of grant.
const (
	ReferenceGrant     = "ReferenceGrant"
	KongReferenceGrant = "KongReferenceGrant"
)

// MaxEntries is how many entries the API allows in each of a grant's lists.
const MaxEntries = 16

// Ref names an object. The core group is "", as is the namespace of a cluster-scoped object.
type Ref struct {
	Group     string `json:"group"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// String returns the form that messages use: "Service shop/api".
func (r Ref) String() string {
	if r.Namespace == "" {
		return r.Kind + " " + r.Name
	}
	return r.Kind + " " + r.Namespace + "/" + r.Name
}

// WithoutGroup returns the form in which a finding names the object.
func (r Ref) WithoutGroup() Ref { return Ref{Kind: r.Kind, Namespace: r.Namespace, Name: r.Name} }

// Reference is one object's wish to use another.
type Reference struct {
	From, To Ref
	// PluginType is the type of the target if that is an existing KongPlugin.
	PluginType string
	// GatewayAPI marks a reference that Gateway API itself defines, such as a backendRef. Only a
	// ReferenceGrant permits those.
	GatewayAPI bool
}

// From is a class of referrers.
type From struct {
	Group, Kind, Namespace string
}

// To is a class of targets in the grant's namespace. With no name, it is the whole kind.
type To struct {
	Group, Kind, Name string
}

// Grant lets each From refer to each To.
type Grant struct {
	Ref
	From []From
	To   []To
	// PluginTypes, unless nil, lists the only types of KongPlugin that the grant admits.
	PluginTypes []string
}

// Fault is a part of a grant's spec that permits nothing.
type Fault struct {
	Field, Message string
}

// New reads a grant's spec, which has the same shape in both kinds. Faulty entries are left out.
func New(ref Ref, spec gatewayv1.ReferenceGrantSpec) (*Grant, []Fault) {
	grant := &Grant{Ref: ref}
	faults := slices.Concat(checkLength("spec.from", len(spec.From)), checkLength("spec.to", len(spec.To)))
	if len(faults) > 0 {
		return grant, faults
	}
	for i, entry := range spec.From {
		from := From{coreAsEmpty(entry.Group), string(entry.Kind), string(entry.Namespace)}
		// Only a KongReferenceGrant can name cluster-scoped referrers, by an empty namespace.
		incomplete := from.Kind == "" || from.Namespace == "" && ref.Kind != KongReferenceGrant
		if message := checkEntry(from.Group+from.Kind+from.Namespace, incomplete, "a kind and a namespace"); message != "" {
			faults = append(faults, Fault{fmt.Sprintf("spec.from[%d]", i), message})
		} else {
			grant.From = append(grant.From, from)
		}
	}
	for i, entry := range spec.To {
		to := To{Group: coreAsEmpty(entry.Group), Kind: string(entry.Kind)}
		if entry.Name != nil {
			to.Name = string(*entry.Name)
		}
		incomplete := to.Kind == "" || entry.Name != nil && to.Name == ""
		if message := checkEntry(to.Group+to.Kind+to.Name, incomplete, "a kind, and a name that is absent or not empty"); message != "" {
			faults = append(faults, Fault{fmt.Sprintf("spec.to[%d]", i), message})
		} else {
			grant.To = append(grant.To, to)
		}
	}
	return grant, faults
}

func checkLength(field string, length int) []Fault {
	if length >= 1 && length <= MaxEntries {
		return nil
	}
	return []Fault{{field, fmt.Sprintf("%s has %d entries and must have 1 to %d, so the grant permits nothing", field, length, MaxEntries)}}
}

func checkEntry(text string, incomplete bool, needs string) string {
	switch {
	case strings.Contains(text, "*"):
		return `grants have no wildcards: an entry with "*" matches nothing`
	case incomplete:
		return "an entry needs " + needs + ": this one matches nothing"
	}
	return ""
}

func coreAsEmpty(group gatewayv1.Group) string {
	if group == "core" {
		return ""
	}
	return string(group)
}

// admits checks what the index does not: the kind of grant and its plugin types.
func (g *Grant) admits(r Reference) bool {
	if r.GatewayAPI && g.Kind != ReferenceGrant {
		return false
	}
	return g.PluginTypes == nil || r.To.Kind != "KongPlugin" || slices.Contains(g.PluginTypes, r.PluginType)
}
