package store

import (
	"cmp"
	"slices"

	"github.com/samber/lo"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kongrant/kongrant/internal/annotations"
	"github.com/kongrant/kongrant/pkg/findings"
	"github.com/kongrant/kongrant/pkg/grants"
)

// Grant is a grant of either kind as it takes effect, with what is wrong in it.
type Grant struct {
	*grants.Grant
	Entry    *Entry
	Problems []*findings.Finding
}

type grantSet struct {
	all   []*Grant
	index *grants.Index
}

// Grants returns the grants of both kinds. A part has those that it lists, although every grant counts for Follow.
func (s *Snapshot) Grants() (listed []*Grant) {
	if !s.isPart() {
		return s.store.grants.all
	}
	for _, entry := range slices.Concat(ReferenceGrants.Listed(s), KongReferenceGrants.Listed(s)) {
		listed = append(listed, Derive(entry, ReadGrant))
	}
	return listed
}

// GrantIndex returns the index of those grants.
func (s *Snapshot) GrantIndex() *grants.Index { return s.store.grants.index }

func newGrantSet(referenceGrants, kongGrants []*Entry) *grantSet {
	entries := slices.Concat(referenceGrants, kongGrants)
	set, effective := &grantSet{all: make([]*Grant, len(entries))}, make([]*grants.Grant, len(entries))
	for i, entry := range entries {
		set.all[i] = Derive(entry, ReadGrant)
		effective[i] = set.all[i].Grant
	}
	set.index = grants.NewIndex(effective)
	return set
}

// ReadGrant interprets a grant of either kind. One that cannot be read whole permits nothing,
// because the unreadable part may be the one that restricts it.
func ReadGrant(entry *Entry) Grant {
	result := Grant{Grant: &grants.Grant{Ref: entry.Ref}, Entry: entry}
	pluginTypes, problem := annotations.PluginTypes(entry.Annotations())
	if problem != nil {
		result.Problems = append(result.Problems, problem)
	}
	if problem != nil || entry.Defect != nil {
		return result
	}
	var faults []grants.Fault
	result.Grant, faults = grants.New(entry.Ref, grantSpec(entry))
	result.PluginTypes = pluginTypes
	for _, fault := range faults {
		result.Problems = append(result.Problems, findings.Errorf(findings.InvalidGrant, "%s", fault.Message).At(fault.Field))
	}
	return result
}

func grantSpec(entry *Entry) gatewayv1.ReferenceGrantSpec {
	if entry.Type == ReferenceGrants.Kind {
		return ReferenceGrants.Item(entry).Value.Spec
	}
	return KongReferenceGrants.Item(entry).Value.Spec.AsReferenceGrant()
}

// GrantKindFor returns the kind of grant to suggest for a reference. Kong Operator reads only its own
// kind, whose schema cannot name a Service. Consumers and groups are the ingress controller's too.
func GrantKindFor(from, to Ref) *Kind {
	ingressControllers := slices.Contains(
		[]*Kind{KongConsumers.Kind, KongConsumerGroups.Kind, TCPIngresses.Kind, UDPIngresses.Kind, KongCustomEntities.Kind}, KindOfRef(from))
	if from.Group == KonnectGroup || to.Group == KonnectGroup || from.Group == KongGroup && !ingressControllers && to.Kind != Services.Kind.Kind {
		return KongReferenceGrants.Kind
	}
	return ReferenceGrants.Kind
}

// GrantSpec writes a grant's entries as a manifest has them, with core as the name of the core group.
func GrantSpec(referrers []grants.From, targets []grants.To, core string) (spec gatewayv1.ReferenceGrantSpec) {
	for _, from := range referrers {
		spec.From = append(spec.From, gatewayv1.ReferenceGrantFrom{
			Group: gatewayv1.Group(cmp.Or(from.Group, core)), Kind: gatewayv1.Kind(from.Kind), Namespace: gatewayv1.Namespace(from.Namespace),
		})
	}
	for _, to := range targets {
		spec.To = append(spec.To, gatewayv1.ReferenceGrantTo{
			Group: gatewayv1.Group(cmp.Or(to.Group, core)), Kind: gatewayv1.Kind(to.Kind), Name: lo.EmptyableToPtr(gatewayv1.ObjectName(to.Name)),
		})
	}
	return spec
}

// GrantEntry makes a grant of either kind.
func GrantEntry(kind *Kind, metadata metav1.ObjectMeta, spec gatewayv1.ReferenceGrantSpec) *Entry {
	object, converter := kind.New(), runtime.DefaultUnstructuredConverter
	// Both kinds have this shape.
	lo.Must0(converter.FromUnstructured(lo.Must(converter.ToUnstructured(&gatewayv1.ReferenceGrant{ObjectMeta: metadata, Spec: spec})), object))
	object.GetObjectKind().SetGroupVersionKind(kind.GroupVersionKind)
	return kind.Entry(object, nil)
}
