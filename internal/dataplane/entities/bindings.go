package entities

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/apis/configuration/v1alpha1"
	"github.com/kongrant/kongrant/pkg/findings"
)

// The groups of the kinds that a binding can target.
var (
	routeGroups = map[string]string{
		"KongRoute": store.KongGroup, "Ingress": store.Ingresses.Group, "HTTPRoute": gatewayv1.GroupName, "GRPCRoute": gatewayv1.GroupName,
	}
	serviceGroups = map[string]string{"KongService": store.KongGroup, "Service": ""}
)

func (t *target) addBindings() {
	for object := range each(t, store.KongPluginBindings) {
		spec := &object.Value.Spec
		binding := &kongstate.Binding{Source: object.Entry}
		excluded := t.admit(object.Entry)
		if t.targetOf(object.Entry) != t.name {
			excluded = t.in.Report(object.Entry, findings.Errorf(findings.InvalidReference,
				"it and its target belong to different control planes").At(controlPlaneField))
		}
		binding.Problem = cmp.Or(excluded, t.in.Validate(object.Entry), t.readPluginRef(binding, spec.PluginRef), t.readTargets(binding, spec))
		if spec.Scope == v1alpha1.GlobalInControlPlane && spec.Targets == nil && excluded == nil {
			refusal := t.checkGlobal(object.Entry)
			binding.Global, binding.Problem = refusal == nil, cmp.Or(refusal, binding.Problem)
		}
		t.declared.Bindings = append(t.declared.Bindings, binding)
	}
}

func (t *target) readPluginRef(binding *kongstate.Binding, ref v1alpha1.PluginRef) *findings.Finding {
	binding.Plugin = store.KongPlugins.Ref(cmp.Or(ref.Namespace, binding.Source.Namespace), ref.Name)
	switch {
	case ref.Kind == store.KongClusterPlugins.Kind.Kind && ref.Namespace == "":
		binding.Plugin = store.KongClusterPlugins.Ref("", ref.Name)
	case ref.Kind != "" && ref.Kind != binding.Plugin.Kind:
		return t.invalid(binding.Source, kongstate.PluginRefField, "a plugin is a KongPlugin, or a KongClusterPlugin with no namespace")
	}
	return nil
}

func (t *target) readTargets(binding *kongstate.Binding, spec *v1alpha1.KongPluginBindingSpec) (problem *findings.Finding) {
	targets, namespace := lo.FromPtr(spec.Targets), binding.Source.Namespace
	refuse := func(format string, args ...any) { problem = t.invalid(binding.Source, "spec.targets", format, args...) }
	// A target with a wrong group or kind is still the one that is meant, and so is blocked.
	traffic := func(ref *v1alpha1.TargetRef, groups map[string]string, what string) store.Ref {
		if ref == nil {
			return store.Ref{}
		}
		group, known := groups[ref.Kind]
		if !known {
			refuse("the kind of a binding's %s is %q, and must be one of %s", what, ref.Kind, strings.Join(slices.Sorted(maps.Keys(groups)), ", "))
			return kongstate.OfAnyKind(namespace, ref.Name)
		}
		if ref.Name == "" || cmp.Or(ref.Group, "core") != cmp.Or(group, "core") {
			refuse("%s %q of group %q cannot be a binding's %s", ref.Kind, ref.Name, ref.Group, what)
		}
		return store.Ref{Group: group, Kind: ref.Kind, Namespace: namespace, Name: ref.Name}
	}
	binding.Route, binding.Service = traffic(targets.RouteRef, routeGroups, "route"), traffic(targets.ServiceRef, serviceGroups, "service")
	if ref := targets.ConsumerRef; ref != nil {
		binding.Consumer = store.KongConsumers.Ref(namespace, ref.Name)
	}
	if ref := targets.ConsumerGroupRef; ref != nil {
		binding.Group = store.KongConsumerGroups.Ref(namespace, ref.Name)
	}
	switch scope := cmp.Or(spec.Scope, v1alpha1.OnlyTargets); {
	case targets.ConsumerRef != nil && targets.ConsumerGroupRef != nil:
		refuse("a binding has a consumer or a consumer group, not both")
	case scope == v1alpha1.OnlyTargets && targets != v1alpha1.BindingTargets{}:
	case scope == v1alpha1.GlobalInControlPlane && spec.Targets == nil:
	default:
		refuse("scope %s needs a target, and scope %s excludes targets", v1alpha1.OnlyTargets, v1alpha1.GlobalInControlPlane)
	}
	return problem
}

// checkGlobal leaves it to a control plane's grants who may bind there. A self-managed gateway has none.
func (t *target) checkGlobal(binding *store.Entry) *findings.Finding {
	if options := t.in.Options.Operator; options.Konnect || slices.Contains(options.GlobalBindingNamespaces, binding.Namespace) {
		return nil
	}
	return t.in.Report(binding, findings.Errorf(findings.GlobalNotPermitted, "namespace %s may not bind a plugin to every request of this gateway",
		binding.Namespace).At("spec.scope").WithHint("allow it with --global-binding-namespaces=%s", binding.Namespace))
}
