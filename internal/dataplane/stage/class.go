package stage

import (
	"slices"
	"strings"

	"github.com/samber/lo"
	networkingv1 "k8s.io/api/networking/v1"

	"github.com/kongrant/kongrant/internal/annotations"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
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

// Of returns the class that an object belongs to, or "" if it has none.
func (c Class) Of(object *store.Entry) string {
	return lo.FromPtrOr(kongstate.MetadataOf(object).Class, c.defaultName)
}

// Has reports whether an object belongs to the class.
func (c Class) Has(object *store.Entry) bool { return c.Of(object) == c.Name }

// Owns reports whether an object of a kind that needs a class has ours. One that belongs to no
// class at all gets a warning, because no controller will take it.
func (in *Input) Owns(object *store.Entry) bool {
	class := in.Class.Of(object)
	if class == "" && in.Unread(store.IngressClasses.Ref("", "")) {
		in.Report(object, findings.Warningf(findings.Unknown, "it names no ingress class and you may not list IngressClasses, so its effect is unknown"))
	} else if class == "" {
		warning := findings.Warningf(findings.NoIngressClass, "it names no ingress class and there is no default class, so it is left out")
		if object.Type != store.Ingresses.Kind {
			warning.WithHint("%s%s", annotations.ClassAdvice, in.Class.Name)
		} else if !leadsToKong(object) {
			warning.WithHint("set spec.ingressClassName: %s", in.Class.Name)
		}
		in.Report(object, warning)
	}
	return class == in.Class.Name
}

// leadsToKong reports whether an Ingress seems to stand in front of Kong. With our class, it would route Kong to itself.
func leadsToKong(object *store.Entry) bool {
	return slices.ContainsFunc(kongstate.IngressBackends(store.Ingresses.Item(object).Value.Spec), func(backend *networkingv1.IngressBackend) bool {
		return backend.Service != nil && strings.Contains(backend.Service.Name, "kong")
	})
}
