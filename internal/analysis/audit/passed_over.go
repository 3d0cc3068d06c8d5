package audit

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/kongrant/kongrant/internal/annotations"
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/phrase"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// kindsWithClass are translated only if they have our ingress class.
var kindsWithClass = []*store.Kind{
	store.Ingresses.Kind, store.KongConsumers.Kind, store.KongConsumerGroups.Kind, store.KongClusterPlugins.Kind, store.KongVaults.Kind,
	store.TCPIngresses.Kind, store.UDPIngresses.Kind, store.KongServiceFacades.Kind,
}

// auditPassedOver keeps a report from being an all-clear for what is another controller's.
func (a *auditor) auditPassedOver() {
	class := stage.NewInput(a.snapshot, a.options).Class
	others := map[string][]*store.Entry{}
	for _, kind := range kindsWithClass {
		for _, object := range kind.Listed(a.snapshot) {
			if name := class.Of(object); name != class.Name && name != "" {
				others[name] = append(others[name], object)
			} else if name != "" && kind == store.Ingresses.Kind {
				a.auditForeignAnnotations(object)
			}
		}
	}
	for name, objects := range others {
		// One finding for each class, on an object that seems meant for a Kong if there is one.
		example, severity := objects[0], findings.Info
		if i := slices.IndexFunc(objects, isMeantForKong); i >= 0 {
			example, severity = objects[i], findings.Warning
		}
		finding := a.warn(example, findings.PassedOver, "ingress class %q is not checked, which leaves out %s", name, phrase.Count(len(objects), "object")).
			WithHint("if that class is a Kong's, give --ingress-class=%s", name)
		if finding.Severity = severity; annotations.Resembles(name, class.Name) {
			finding.WithHint("did you mean %s? If that class is another Kong's, give --ingress-class=%s", class.Name, name)
		}
	}
	ours := cmp.Or(a.options.GatewayController, stage.DefaultGatewayController)
	for object := range store.GatewayClasses.All(a.snapshot) {
		if controller := string(object.Value.Spec.ControllerName); controller != ours && controller != stage.ManagedGatewayController {
			finding := a.warn(object.Entry, findings.PassedOver, "its Gateways and their routes are not checked: its controller is %s", controller).
				At("spec.controllerName").WithHint("if that is a Kong, give --gateway-api-controller-name=%s", controller)
			if !strings.Contains(controller, "kong") {
				finding.Severity = findings.Info
			}
		}
	}
}

func isMeantForKong(object *store.Entry) bool {
	return object.Group == store.KongGroup ||
		slices.ContainsFunc(slices.Collect(maps.Keys(object.Annotations())), func(key string) bool { return strings.HasPrefix(key, "konghq.com/") })
}

// auditForeignAnnotations reports each annotation that Kong has its own way for, and the rest together.
func (a *auditor) auditForeignAnnotations(ingress *store.Entry) {
	var rest []string
	for key := range ingress.Annotations() {
		if !annotations.IsForeign(key) {
			continue
		}
		equivalent, protects := annotations.KongEquivalent(key)
		if equivalent == "" {
			rest = append(rest, key)
			continue
		}
		outcome := "it has no effect"
		if protects {
			outcome = "the requests that it would refuse get through"
		}
		a.warn(ingress, findings.UnsupportedAnnotation, "annotation %s is another controller's, so %s", key, outcome).
			At("metadata.annotations["+key+"]").WithHint("with Kong, use %s", equivalent)
	}
	if slices.Sort(rest); rest != nil {
		a.warn(ingress, findings.UnsupportedAnnotation, "another controller's annotations have no effect: %s", phrase.List(rest, examples, len(rest))).
			At("metadata.annotations[" + rest[0] + "]")
	}
}
