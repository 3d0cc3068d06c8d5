// Package customentities translates KongCustomEntities, the entities of types that plugins define.
package customentities

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	kongv1alpha1 "github.com/kong/kubernetes-configuration/v2/api/configuration/v1alpha1"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

type object = store.Item[*kongv1alpha1.KongCustomEntity]

var (
	typeName = regexp.MustCompile(`^[a-z][a-z0-9_]*$`)
	// ofServices lists the types that act on one service and nothing else. Any namespace may use them.
	ofServices = []string{"degraphql_routes", "graphql_ratelimiting_advanced_cost_decoration"}
	// ownTypes are made from other kinds. A custom entity would get past all that is checked for those.
	ownTypes = []string{
		"services", "routes", "upstreams", "targets", "consumers", "consumer_groups", "consumer_group_consumers", "consumer_group_plugins", "plugins",
		"certificates", "snis", "ca_certificates", "vaults", "licenses", "workspaces", "acls", "basicauth_credentials", "hmacauth_credentials",
		"jwt_secrets", "keyauth_credentials", "mtls_auth_credentials", "oauth2_credentials",
	}
)

// Translate returns the entities of our class: for an object with a parent, one for each place where that plugin is attached.
func Translate(in *stage.Input, instances []*kongstate.Instance) (entities []*kongstate.CustomEntity) {
	if store.KongCustomEntities.Count(in.Snapshot) == 0 {
		return nil
	}
	byPlugin := lo.GroupBy(instances, func(i *kongstate.Instance) store.Ref { return i.Plugin.Source.Ref })
	for object := range store.KongCustomEntities.All(in.Snapshot) {
		spec := &object.Value.Spec
		if spec.ControllerName != in.Class.Name || in.Validate(object.Entry) != nil {
			continue
		}
		var fields map[string]jsontext.Value
		if json.Unmarshal(spec.Fields.Raw, &fields) != nil || fields == nil {
			in.Report(object.Entry, findings.Errorf(findings.InvalidObject, "spec.fields must be a map").At("spec.fields"))
			continue
		}
		if in.Report(object.Entry, check(in, object, fields)) != nil {
			continue
		}
		for _, parent := range parentsOf(in, object, byPlugin) {
			entities = append(entities, &kongstate.CustomEntity{Source: object.Entry, Type: spec.EntityType, Fields: fields, Parent: parent})
		}
	}
	return entities
}

func check(in *stage.Input, object object, fields map[string]jsontext.Value) *findings.Finding {
	entityType := object.Value.Spec.EntityType
	switch known := slices.Contains(ofServices, entityType); {
	case !typeName.MatchString(entityType) || slices.Contains(ownTypes, entityType):
		return findings.Errorf(findings.InvalidObject, "%q is not a type that a custom entity can have", entityType).At("spec.type")
	case known && in.Options.Target.Edition != kongspec.Enterprise:
		return findings.Errorf(findings.EnterpriseOnly, "%s need Kong Enterprise", entityType).At("spec.type")
	case in.Options.Target.Database:
		return findings.Errorf(findings.UnsupportedValue, "custom entities are written only to a DB-less Kong").WithHint("create it through the Admin API")
	case in.Trusted.Includes(object.Namespace):
	case !known:
		return findings.Errorf(findings.NotTrusted, "only a trusted namespace may declare %s, which can act on the whole gateway", entityType).At("spec.type")
	case object.Value.Spec.ParentRef == nil || lo.HasKey(fields, "service") || lo.HasKey(fields, "id"):
		return findings.Errorf(findings.NotTrusted, "only a trusted namespace may leave out parentRef, or set the field id or service").At("spec")
	}
	return nil
}

const parentField = "spec.parentRef"

func parentsOf(in *stage.Input, object object, byPlugin map[store.Ref][]*kongstate.Instance) (parents []kongstate.Scope) {
	if object.Value.Spec.ParentRef == nil {
		return []kongstate.Scope{{}}
	}
	plugin := findParent(in, object)
	if plugin == nil {
		return nil
	}
	for _, instance := range byPlugin[plugin.Ref] {
		parent := kongstate.Scope{Service: instance.Service, Route: instance.Route, Consumer: instance.Consumer}
		if slices.Contains(ofServices, object.Value.Spec.EntityType) {
			parent = kongstate.Scope{Service: cmp.Or(instance.Service, lo.FromPtr(instance.Route).Backend)}
		}
		if parent != (kongstate.Scope{}) && (in.Trusted.Includes(object.Namespace) || owns(object.Namespace, parent.Service)) {
			parents = append(parents, parent)
		}
	}
	if parents == nil {
		in.Report(object.Entry, findings.Warningf(findings.InvalidReference, "%s is attached to nothing that this entity may belong to", plugin.Ref).At(parentField))
	}
	return lo.Uniq(parents)
}

// owns keeps a shared plugin from carrying one namespace's entity to another's service.
func owns(namespace string, service *kongstate.Service) bool {
	return service.Source.Namespace == namespace && lo.EveryBy(service.Backends, func(backend *store.Entry) bool { return backend.Namespace == namespace })
}

// findParent reports why it returns nil.
func findParent(in *stage.Input, object object) (plugin *store.Entry) {
	parent := object.Value.Spec.ParentRef
	var name store.Ref
	switch group, kind := lo.FromPtrOr(parent.Group, store.KongGroup), lo.FromPtr(parent.Kind); {
	case group == store.KongGroup && kind == store.KongClusterPlugins.Kind.Kind:
		name, plugin = store.KongClusterPlugins.Ref("", parent.Name), store.KongClusterPlugins.GetLocal(in.Snapshot, object.Entry, parent.Name).Entry
	case group == store.KongGroup && kind == store.KongPlugins.Kind.Kind:
		link := store.Link{From: object.Entry, Namespace: cmp.Or(lo.FromPtr(parent.Namespace), object.Namespace), Name: parent.Name}
		found, row := stage.Follow(in, store.KongPlugins, link, parentField)
		if row.Problem != nil {
			return nil
		}
		name, plugin = row.To, found.Entry
	default:
		in.Report(object.Entry, findings.Errorf(findings.InvalidObject, "only a KongPlugin or a KongClusterPlugin can be a parent").At(parentField))
		return nil
	}
	if plugin == nil {
		in.Report(object.Entry, in.Missing(name, findings.Errorf(findings.PluginNotFound, "%s does not exist", name).At(parentField)))
	}
	return plugin
}
