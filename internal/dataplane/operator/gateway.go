package operator

import (
	"iter"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/apis/common"
	"github.com/kongrant/kongrant/pkg/apis/configuration/v1alpha1"
	"github.com/kongrant/kongrant/pkg/findings"
)

const controlPlaneField = "spec.controlPlaneRef"

// gateway is the translation of one control plane, or of the self-managed gateway.
type gateway struct {
	*Translation
	*kongstate.Builder
	name store.Ref
	// objects holds those that are meant for it, oldest first.
	objects map[*store.Kind][]*store.Entry
	// members holds the consumers, groups and vaults that it admits.
	members []*store.Entry

	// These hold the entities that objects have become, for references to find.
	services     map[*store.Entry]*kongstate.Service
	upstreams    map[*store.Entry]*kongstate.DeclaredUpstream
	certificates map[*store.Entry]*kongstate.Certificate
	authorities  map[*store.Entry]*kongstate.CACertificate
}

func newGateway(t *Translation, name store.Ref) *gateway {
	return &gateway{
		Translation: t, Builder: t.root, name: name, objects: map[*store.Kind][]*store.Entry{},
		services: map[*store.Entry]*kongstate.Service{}, upstreams: map[*store.Entry]*kongstate.DeclaredUpstream{},
		certificates: map[*store.Entry]*kongstate.Certificate{}, authorities: map[*store.Entry]*kongstate.CACertificate{},
	}
}

func (g *gateway) admitMembers() {
	for _, kind := range memberKinds {
		for _, object := range g.objects[kind] {
			if g.name != selfManaged && g.admit(object) == nil {
				g.members = append(g.members, object)
			}
		}
	}
}

// addEntities goes from what is referred to towards what refers.
func (g *gateway) addEntities() {
	g.addCertificates()
	g.addCACertificates()
	g.addSNIs()
	g.addUpstreams()
	g.addTargets()
	g.addServices()
	g.addRoutes()
	g.addCredentials()
	g.addConfigStores()
	g.addBindings()
}

func each[T store.Object](g *gateway, kind store.Typed[T]) iter.Seq[store.Item[T]] {
	return func(yield func(store.Item[T]) bool) {
		for _, object := range g.objects[kind.Kind] {
			if !yield(kind.Item(object)) {
				return
			}
		}
	}
}

// admit takes charge of an object, and returns why its own controlPlaneRef does not let it in. Such
// an object is still checked, but none of it is emitted.
func (g *gateway) admit(object *store.Entry) *findings.Finding {
	g.reportOn(object).gateway = g
	ref := controlPlaneRef(object)
	switch {
	case !ref.IsKonnect():
		return nil
	case ref.Type != common.KonnectNamespacedRef || ref.KonnectNamespacedRef == nil:
		return g.invalid(object, controlPlaneField, "type %s and field %[1]s go together, and the only other type is %s",
			common.KonnectNamespacedRef, common.SelfManaged)
	}
	_, problem := find(g.Translation, store.ControlPlanes, object, *ref.KonnectNamespacedRef, controlPlaneField)
	return problem
}

// invalid reports a fault, unless it may be only an echo of a field that could not be read.
func (t *Translation) invalid(object *store.Entry, field, format string, args ...any) *findings.Finding {
	if object.Defect != nil {
		return t.root.Unusable(object)
	}
	return t.root.Report(object, findings.Errorf(findings.InvalidObject, format, args...).At(field))
}

// follow checks the grant for a reference before it looks for the target.
func follow[T store.Object](t *Translation, kind store.Typed[T], from *store.Entry, ref common.Ref, field string) (store.Item[T], *kongstate.Reference) {
	link := linkOf(from, ref)
	incomplete := link.Name == "" || link.Namespace == ""
	if incomplete {
		link.Namespace = from.Namespace // No grant could help.
	}
	target, row := kongstate.Follow(t.root, kind, link, field)
	if incomplete {
		row.Problem = t.invalid(from, field, "%s needs a name%s", field, lo.Ternary(from.Namespace == "", " and a namespace", ""))
	}
	report := t.reportOn(from)
	report.rows = append(report.rows, row)
	return target, row
}

// fail gives a reference a problem, unless it has one, and returns that.
func (t *Translation) fail(row *kongstate.Reference, problem *findings.Finding) *findings.Finding {
	if row.Problem == nil && problem != nil {
		row.Problem = t.root.Report(row.From, t.root.Missing(row.To, problem.At(row.Field)))
	}
	return row.Problem
}

// find returns the object that a reference names, or the reported problem.
func find[T store.Object](t *Translation, kind store.Typed[T], from *store.Entry, ref common.Ref, field string) (store.Item[T], *findings.Finding) {
	target, row := follow(t, kind, from, ref, field)
	if target.Entry == nil {
		t.fail(row, findings.Errorf(findings.InvalidReference, "%s does not exist", row.To))
	}
	return target, row.Problem
}

// entityOf returns the entity that a reference leads to on this gateway, or the reported problem.
func entityOf[T store.Object, E any](g *gateway, kind store.Typed[T], entities map[*store.Entry]*E, from *store.Entry, ref common.Ref, field string,
) (*E, *findings.Finding) {
	target, row := follow(g.Translation, kind, from, ref, field)
	entity := entities[target.Entry]
	if entity == nil {
		g.fail(row, kongstate.NotInEffect(findings.InvalidReference, row.To))
	}
	return entity, row.Problem
}

func (g *gateway) addCredentials() {
	for _, kind := range store.KongCredentials {
		for _, object := range g.objects[kind] {
			// Kong Operator makes such an object for each Secret that the consumer lists, and those are read anyway.
			if ownedByConsumer(object) {
				continue
			}
			g.admit(object)
			credential := object.Object.(v1alpha1.CredentialObject).Credential() //nolint:forcetypeassert // These kinds all are.
			if credential.Values["id"] != "" {
				g.Report(object, findings.Warningf(findings.UnsupportedValue, "a credential's id cannot be chosen").At("spec.id"))
			}
			consumer, problem := find(g.Translation, store.KongConsumers, object, common.Ref{Name: credential.Consumer}, kongstate.ConsumerRefField)
			if g.Adopt(object) == nil && problem == nil {
				g.DeclareCredential(consumer.Entry, object)
			}
		}
	}
}

func ownedByConsumer(object *store.Entry) bool {
	for _, owner := range object.Object.GetOwnerReferences() {
		if owner.Kind == store.KongConsumers.Kind.Kind {
			return true
		}
	}
	return false
}
