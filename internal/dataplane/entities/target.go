package entities

import (
	"iter"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/dataplane/tls"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/apis/common"
	"github.com/kongrant/kongrant/pkg/apis/configuration/v1alpha1"
	"github.com/kongrant/kongrant/pkg/findings"
)

const controlPlaneField = "spec.controlPlaneRef"

// target is the translation of one control plane, or of the self-managed gateway.
type target struct {
	*Placement
	in       *stage.Input
	registry *tls.Registry
	declared kongstate.Declared
	name     store.Ref
	// objects holds those that are meant for it, oldest first.
	objects map[*store.Kind][]*store.Entry

	// These hold the entities that objects have become, for references to find.
	services     map[*store.Entry]*kongstate.Service
	upstreams    map[*store.Entry]*kongstate.DeclaredUpstream
	certificates map[*store.Entry]*kongstate.Certificate
	authorities  map[*store.Entry]*tls.Authority
}

func newTarget(p *Placement, name store.Ref) *target {
	return &target{
		Placement: p, name: name, objects: map[*store.Kind][]*store.Entry{},
		declared: kongstate.Declared{IDs: map[*store.Entry]string{}, Credentials: map[*store.Entry][]*store.Entry{}, ConfigStores: map[*store.Entry]string{}},
		services: map[*store.Entry]*kongstate.Service{}, upstreams: map[*store.Entry]*kongstate.DeclaredUpstream{},
		certificates: map[*store.Entry]*kongstate.Certificate{}, authorities: map[*store.Entry]*tls.Authority{},
	}
}

// admitMembers returns a control plane's consumers, groups and vaults.
func (t *target) admitMembers() (members []*store.Entry) {
	for _, kind := range memberKinds {
		for _, object := range t.objects[kind] {
			if t.admit(object) == nil {
				members = append(members, object)
			}
		}
	}
	return members
}

func each[T store.Object](t *target, kind store.Typed[T]) iter.Seq[store.Item[T]] {
	return kind.Items(t.objects[kind.Kind])
}

// admit takes charge of an object, and returns why its own controlPlaneRef does not let it in. Such
// an object is still checked, but none of it is emitted.
func (t *target) admit(object *store.Entry) *findings.Finding {
	t.reportOn(object).target = t
	ref := controlPlaneRef(object)
	switch {
	case !ref.IsKonnect():
		return nil
	case ref.Type != common.KonnectNamespacedRef || ref.KonnectNamespacedRef == nil:
		return t.invalid(object, controlPlaneField, "type %s and field %[1]s go together, and the only other type is %s",
			common.KonnectNamespacedRef, common.SelfManaged)
	}
	_, problem := find(t.Placement, store.ControlPlanes, object, *ref.KonnectNamespacedRef, controlPlaneField)
	return problem
}

// invalid reports a fault, unless it may be only an echo of a field that could not be read.
func (p *Placement) invalid(object *store.Entry, field, format string, args ...any) *findings.Finding {
	if object.Defect != nil {
		return p.root.Unusable(object)
	}
	return p.root.Report(object, findings.Errorf(findings.InvalidObject, format, args...).At(field))
}

// follow checks the grant for a reference before it looks for the target.
func follow[T store.Object](p *Placement, kind store.Typed[T], from *store.Entry, ref common.Ref, field string) (store.Item[T], *kongstate.Reference) {
	link := linkOf(from, ref)
	incomplete := link.Name == "" || link.Namespace == ""
	if incomplete {
		link.Namespace = from.Namespace // No grant could help.
	}
	target, row := stage.Follow(p.root, kind, link, field)
	if incomplete {
		var andNamespace string
		if from.Namespace == "" {
			andNamespace = " and a namespace"
		}
		row.Problem = p.invalid(from, field, "%s needs a name%s", field, andNamespace)
	}
	report := p.reportOn(from)
	report.rows = append(report.rows, row)
	return target, row
}

// fail gives a reference a problem, unless it has one, and returns that.
func (p *Placement) fail(row *kongstate.Reference, problem *findings.Finding) *findings.Finding {
	if row.Problem == nil && problem != nil {
		row.Problem = p.root.Report(row.From, p.root.Missing(row.To, problem.At(row.Field)))
	}
	return row.Problem
}

// find returns the object that a reference names, or the reported problem.
func find[T store.Object](p *Placement, kind store.Typed[T], from *store.Entry, ref common.Ref, field string) (store.Item[T], *findings.Finding) {
	target, row := follow(p, kind, from, ref, field)
	if target.Entry == nil {
		p.fail(row, findings.Errorf(findings.InvalidReference, "%s does not exist", row.To))
	}
	return target, row.Problem
}

// entityOf returns the entity that a reference leads to on this gateway, or the reported problem.
func entityOf[T store.Object, E any](t *target, kind store.Typed[T], entities map[*store.Entry]*E, from *store.Entry, ref common.Ref, field string,
) (*E, *findings.Finding) {
	target, row := follow(t.Placement, kind, from, ref, field)
	entity := entities[target.Entry]
	if entity == nil {
		t.fail(row, kongstate.NotInEffect(row.To))
	}
	return entity, row.Problem
}

func (t *target) addCredentials() {
	for _, kind := range store.KongCredentials {
		for _, object := range t.objects[kind] {
			// Kong Operator makes such an object for each Secret that the consumer lists, and those are read anyway.
			if slices.ContainsFunc(object.Object.GetOwnerReferences(), func(owner metav1.OwnerReference) bool { return owner.Kind == store.KongConsumers.Kind.Kind }) {
				continue
			}
			t.admit(object)
			credential := object.Object.(v1alpha1.CredentialObject).Credential() //nolint:forcetypeassert // These kinds all are.
			if credential.Values["id"] != "" {
				t.in.Report(object, findings.Warningf(findings.UnsupportedValue, "a credential's id cannot be chosen").At("spec.id"))
			}
			consumer, problem := find(t.Placement, store.KongConsumers, object, common.Ref{Name: credential.Consumer}, kongstate.ConsumerRefField)
			if t.in.Validate(object) == nil && problem == nil {
				t.declared.Credentials[consumer.Entry] = append(t.declared.Credentials[consumer.Entry], object)
			}
		}
	}
}
