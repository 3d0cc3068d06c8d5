package kongstate

import (
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/annotations"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// Class is our ingress class, as its IngressClass and that object's parameters define it.
type Class struct {
	Name string
	// ServiceUpstream sends traffic to every Service's own address, whatever its annotation says.
	ServiceUpstream bool
	// LegacyRegex reads a path with unusual characters as a regular expression.
	LegacyRegex bool

	// defaultName is the class that takes objects which name none.
	defaultName string
}

func readClass(snapshot *store.Snapshot, name string) Class {
	class := Class{Name: name}
	for object := range store.IngressClasses.All(snapshot) {
		if annotations.IsDefaultClass(object.Annotations()) && class.defaultName != name {
			class.defaultName = object.Name
		}
		ref := object.Value.Spec.Parameters
		if object.Name != name || ref == nil || ref.Kind != store.IngressClassParameters.Kind.Kind {
			continue
		}
		if parameters := store.IngressClassParameters.ForAdministrator(snapshot, lo.FromPtr(ref.Namespace), ref.Name); parameters.Entry != nil {
			class.ServiceUpstream = parameters.Value.Spec.ServiceUpstream
			class.LegacyRegex = parameters.Value.Spec.EnableLegacyRegexDetection
		}
	}
	return class
}

func classNamedBy(object *store.Entry) *string {
	name := lo.EmptyableToPtr(annotations.IngressClass(object.Annotations()))
	if name == nil && object.Type == store.Ingresses.Kind {
		return store.Ingresses.Item(object).Value.Spec.IngressClassName
	}
	return name
}

// of returns the class that an object belongs to, or "" if it has none.
func (c Class) of(object *store.Entry) string {
	return lo.FromPtrOr(store.Derive(object, describe).class, c.defaultName)
}

// Has reports whether an object belongs to the class.
func (c Class) Has(object *store.Entry) bool { return c.of(object) == c.Name }

// Owns reports whether an object of a kind that needs a class has ours. One that belongs to no
// class at all gets a warning, because no controller will take it.
func (b *Builder) Owns(object *store.Entry) bool {
	class := b.Class.of(object)
	if class == "" && b.Unread(store.IngressClasses.Ref("", "")) {
		b.Report(object, findings.Warningf(findings.Unknown, "it names no ingress class and you may not list IngressClasses, so its effect is unknown"))
	} else if class == "" {
		warning := findings.Warningf(findings.NoIngressClass, "it names no ingress class and there is no default class, so it is left out")
		if object.Type == store.Ingresses.Kind {
			warning.WithHint("set spec.ingressClassName: %s", b.Class.Name)
		} else {
			warning.WithHint("%s%s", annotations.ClassAdvice, b.Class.Name)
		}
		b.Report(object, warning)
	}
	return class == b.Class.Name
}
