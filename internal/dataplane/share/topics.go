package share

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/samber/lo"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kongrant/kongrant/internal/annotations"
	"github.com/kongrant/kongrant/internal/dataplane/gatewayapi"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/apis/configuration/v1alpha1"
)

var index = &store.Index{Topics: topicsOf}

// The headings of the index. The comments say what the Ref of a topic holds.
const (
	// forAll has what bears on every Gateway. It has no Ref.
	forAll = "for all"
	// children has the routes and ListenerSets that name a parent.
	children = "children"
	// gateways has those of a namespace.
	gateways = "gateways"
	// callers has the consumers and groups of a namespace, or with none of all.
	callers = "callers"
	// handles has the consumers whose id or username is the name.
	handles = "handles"
	// trafficNaming and callersNaming have the objects that name a plugin, by its namespace and name.
	trafficNaming = "traffic naming"
	callersNaming = "callers naming"
	// admitting has the grants for consumers in a namespace, and admittingTo those to a KongPlugin there, or with no name to all.
	admitting   = "admitting"
	admittingTo = "admitting to"
	// attached has the bindings and credential objects for the objects of a namespace and name.
	attached = "attached"
	// entities has the custom entities whose parent is a plugin.
	entities = "entities"
)

func topic(heading, namespace, name string) store.Topic {
	return store.Topic{Heading: heading, Ref: store.Ref{Namespace: namespace, Name: name}}
}

func topicsOf(entry *store.Entry) []store.Topic {
	switch entry.Type {
	case store.IngressClasses.Kind, store.KongClusterPlugins.Kind, store.KongVaults.Kind, store.BackendTLSPolicies.Kind,
		store.KongLicenses.Kind, store.Secrets.Kind, store.ConfigMaps.Kind:
		if !entry.Type.Matters(entry.Object) {
			return nil
		}
		return []store.Topic{{Heading: forAll}}
	case store.Gateways.Kind:
		return []store.Topic{topic(gateways, entry.Namespace, "")}
	case store.Services.Kind, store.Ingresses.Kind, store.TCPIngresses.Kind, store.UDPIngresses.Kind, store.KongServiceFacades.Kind:
		return namingTopics(trafficNaming, entry)
	case store.KongCustomEntities.Kind:
		return []store.Topic{entityTopic(entry)}
	case store.KongConsumers.Kind, store.KongConsumerGroups.Kind:
		return callerTopics(entry)
	case store.ReferenceGrants.Kind, store.KongReferenceGrants.Kind:
		return grantTopics(entry)
	}
	switch object := entry.Object.(type) {
	case *v1alpha1.KongPluginBinding:
		return bindingTopics(object)
	case v1alpha1.CredentialObject:
		return []store.Topic{topic(attached, entry.Namespace, object.Credential().Consumer)}
	}
	parents, isChild := parentsOf(entry)
	if !isChild {
		return nil
	}
	topics := namingTopics(trafficNaming, entry)
	for _, parent := range parents {
		topics = append(topics, store.Topic{Heading: children, Ref: parent})
	}
	if len(parents) == 0 && entry.Defect != nil {
		topics = append(topics, store.Topic{Heading: forAll}) // What cannot be read may be its parents.
	}
	return topics
}

func callerTopics(entry *store.Entry) []store.Topic {
	topics := append(namingTopics(callersNaming, entry), topic(callers, entry.Namespace, ""), store.Topic{Heading: callers})
	if entry.Type == store.KongConsumers.Kind {
		for _, handle := range kongstate.ConsumerHandles(entry) {
			topics = append(topics, topic(handles, "", handle))
		}
	}
	return topics
}

func entityTopic(entry *store.Entry) store.Topic {
	switch parent := store.KongCustomEntities.Item(entry).Value.Spec.ParentRef; {
	case parent == nil:
		return store.Topic{Heading: forAll}
	case lo.FromPtr(parent.Kind) == store.KongClusterPlugins.Kind.Kind:
		return topic(entities, "", parent.Name)
	default:
		return topic(entities, cmp.Or(lo.FromPtr(parent.Namespace), entry.Namespace), parent.Name)
	}
}

func grantTopics(entry *store.Entry) []store.Topic {
	if len(admittedBy(entry)) == 0 {
		return nil
	}
	topics := []store.Topic{topic(admitting, entry.Namespace, "")}
	for _, to := range store.Derive(entry, store.ReadGrant).To {
		if to.Kind == store.KongPlugins.Kind.Kind {
			topics = append(topics, topic(admittingTo, entry.Namespace, to.Name))
		}
	}
	return lo.Uniq(topics)
}

// admittedBy returns the namespaces whose consumers a grant is for.
func admittedBy(grant *store.Entry) (namespaces []string) {
	for _, from := range store.Derive(grant, store.ReadGrant).From {
		if from.Group == store.KongGroup && from.Kind == store.KongConsumers.Kind.Kind && from.Namespace != "" {
			namespaces = append(namespaces, from.Namespace)
		}
	}
	return namespaces
}

func bindingTopics(binding *v1alpha1.KongPluginBinding) []store.Topic {
	if binding.Spec.Scope == v1alpha1.GlobalInControlPlane {
		return []store.Topic{{Heading: forAll}}
	}
	targets := lo.FromPtr(binding.Spec.Targets)
	return []store.Topic{topic(attached, binding.Namespace, cmp.Or(lo.FromPtr(targets.RouteRef).Name, lo.FromPtr(targets.ServiceRef).Name,
		lo.FromPtr(targets.ConsumerRef).Name, lo.FromPtr(targets.ConsumerGroupRef).Name))}
}

func namingTopics(heading string, entry *store.Entry) []store.Topic {
	return lo.Uniq(lo.Map(pluginsNamedBy(entry), func(ref annotations.PluginRef, _ int) store.Topic {
		return topic(heading, cmp.Or(ref.Namespace, entry.Namespace), ref.Name)
	}))
}

// pluginsNamedBy returns what an object's annotation and filters name, or a binding's pluginRef.
func pluginsNamedBy(entry *store.Entry) []annotations.PluginRef {
	refs := lo.Filter(kongstate.MetadataOf(entry).Plugins.Refs, func(ref annotations.PluginRef, _ int) bool { return ref.Malformed == nil })
	add := func(filter *gatewayv1.LocalObjectReference) {
		if filter != nil && filter.Group == store.KongGroup {
			refs = append(refs, annotations.PluginRef{Name: string(filter.Name)})
		}
	}
	switch object := entry.Object.(type) {
	case *v1alpha1.KongPluginBinding:
		return []annotations.PluginRef{{Namespace: object.Spec.PluginRef.Namespace, Name: object.Spec.PluginRef.Name}}
	case *gatewayv1.HTTPRoute:
		for _, rule := range object.Spec.Rules {
			for _, filter := range slices.Concat(rule.Filters, lo.FirstOrEmpty(rule.BackendRefs).Filters) {
				add(filter.ExtensionRef)
			}
		}
	case *gatewayv1.GRPCRoute:
		for _, rule := range object.Spec.Rules {
			for _, filter := range slices.Concat(rule.Filters, lo.FirstOrEmpty(rule.BackendRefs).Filters) {
				add(filter.ExtensionRef)
			}
		}
	}
	return refs
}

// parentsOf returns what a route or a ListenerSet attaches to, and whether the object is one of those.
func parentsOf(entry *store.Entry) (parents []store.Ref, isChild bool) {
	if entry.Group != gatewayv1.GroupName || entry.IsUnsupported() {
		return nil, false
	}
	if set, is := entry.Object.(*gatewayv1.ListenerSet); is {
		return []store.Ref{gatewayapi.GatewayOf(set)}, true
	}
	refs, isRoute := ParentRefs(entry.Object)
	return lo.UniqMap(refs, func(ref gatewayv1.ParentReference, _ int) store.Ref { return gatewayapi.Parent(entry.Namespace, ref) }), isRoute
}

// ParentRefs returns spec.parentRefs of one of Gateway API's objects, and whether its kind has that field.
func ParentRefs(object store.Object) (refs []gatewayv1.ParentReference, isRoute bool) {
	field := reflect.ValueOf(object).Elem().FieldByName("Spec").FieldByName("ParentRefs")
	if !field.IsValid() {
		return nil, false
	}
	return reflect.TypeAssert[[]gatewayv1.ParentReference](field)
}
