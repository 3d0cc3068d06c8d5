package kongstate

import (
	"strings"
	"sync"

	"github.com/kong/go-kong/kong"
	"github.com/samber/lo"
	networkingv1 "k8s.io/api/networking/v1"

	"github.com/kongrant/kongrant/internal/annotations"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/apis/common"
	"github.com/kongrant/kongrant/pkg/findings"
)

// Metadata is what the labels and annotations say that every kind of object can have.
type Metadata struct {
	Tags       []*string
	TagProblem *findings.Finding
	// Warnings are about the annotations that have no effect.
	Warnings []*findings.Finding
	// Class is the ingress class that the object names, if it names one.
	Class   *string
	Plugins PluginList
}

// PluginList is the plugins that an object names.
type PluginList struct {
	Refs []annotations.PluginRef
	// Key is equal for lists that must resolve alike: a grant sees only the referrer's kind and namespace.
	Key string
}

// MetadataOf reads each version of an object once. The result is shared.
func MetadataOf(object *store.Entry) *Metadata { return store.Derive(object, readMetadata) }

func readMetadata(object *store.Entry) Metadata {
	own, problem := ownTags(object)
	return Metadata{
		Tags: tagsFor(object, own), TagProblem: problem,
		Warnings: annotations.Unsupported(object.Kind, object.Annotations()),
		Class:    classNamedBy(object), Plugins: readPluginList(object),
	}
}

// ownTags returns the user's tags, from the annotation and from the object's field for them.
func ownTags(object *store.Entry) ([]string, *findings.Finding) {
	own, problem := annotations.Tags(object.Annotations())
	tagged, hasField := object.Object.(common.Tagged)
	if !hasField || len(tagged.OwnTags()) == 0 {
		return own, problem
	}
	good, bad := lo.FilterReject(tagged.OwnTags(), func(tag string, _ int) bool { return annotations.IsUserTag(tag) })
	if len(bad) > 0 {
		field := "spec.tags"
		if IsPlugin(object.Ref) {
			field = "tags"
		}
		problem = findings.Errorf(findings.InvalidObject, `tag %q is left out: ",", "/", control characters and k8s-…: are not allowed`, bad[0]).
			At(field)
	}
	return lo.Uniq(append(own, good...)), problem
}

// Tags returns the tags of the entities made from an object. The slice is shared: clone to append.
func Tags(object *store.Entry) []*string { return MetadataOf(object).Tags }

type kindTags struct{ kind, group, version string }

var tagsByKind = sync.OnceValue(func() map[*store.Kind]*kindTags {
	return lo.SliceToMap(store.Kinds(), func(k *store.Kind) (*store.Kind, *kindTags) {
		return k, &kindTags{"k8s-kind:" + k.Kind, "k8s-group:" + k.Group, "k8s-version:" + k.Version}
	})
})

func tagsFor(object *store.Entry, own []string) []*string {
	shared := tagsByKind()[object.Type]
	if shared == nil {
		return nil // An unsupported object becomes no entity.
	}
	tags := append(make([]*string, 0, 6+len(own)), tag("k8s-name:", object.Name))
	if object.Namespace != "" {
		tags = append(tags, tag("k8s-namespace:", object.Namespace))
	}
	tags = append(tags, &shared.kind)
	if uid := object.Object.GetUID(); uid != "" {
		tags = append(tags, tag("k8s-uid:", string(uid)))
	}
	if object.Group != "" {
		tags = append(tags, &shared.group)
	}
	tags = append(append(tags, &shared.version), lo.ToSlicePtr(own)...)
	return tags[:len(tags):len(tags)]
}

// tag tolerates names that the API server would have refused, which files can hold.
func tag(prefix, value string) *string {
	if !kongspec.IsTag(value) {
		value = strings.Map(func(c rune) rune {
			if kongspec.IsTag(string(c)) {
				return c
			}
			return '_'
		}, value)
	}
	return new(prefix + value)
}

func readPluginList(object *store.Entry) PluginList {
	refs := annotations.Plugins(object.Annotations(), object.Object.GetLabels())
	if len(refs) == 0 {
		return PluginList{}
	}
	parts := append(make([]string, 0, 3+len(refs)), object.Group, object.Kind, object.Namespace)
	for _, ref := range refs {
		var part string
		if ref.Malformed == nil {
			part = ref.String()
		}
		parts = append(parts, part)
	}
	return PluginList{refs, strings.Join(parts, "\x00")}
}

func classNamedBy(object *store.Entry) *string {
	name := lo.EmptyableToPtr(annotations.IngressClass(object.Annotations()))
	if name == nil && object.Type == store.Ingresses.Kind {
		return store.Ingresses.Item(object).Value.Spec.IngressClassName
	}
	return name
}

// IngressBackends returns an Ingress's default backend, if it has one, and that of each path.
func IngressBackends(spec networkingv1.IngressSpec) []*networkingv1.IngressBackend {
	backends := lo.Compact([]*networkingv1.IngressBackend{spec.DefaultBackend})
	for _, rule := range spec.Rules {
		for _, path := range lo.FromPtr(rule.HTTP).Paths {
			backends = append(backends, &path.Backend)
		}
	}
	return backends
}

// ConsumerOf reads each version of a KongConsumer once. The result is shared, and has no id if the object has no name for Kong.
func ConsumerOf(object *store.Entry) *kong.Consumer { return store.Derive(object, readConsumer) }

func readConsumer(object *store.Entry) kong.Consumer {
	fields := store.KongConsumers.Item(object).Value
	consumer := kong.Consumer{Username: lo.EmptyableToPtr(fields.Username), CustomID: lo.EmptyableToPtr(fields.CustomID), Tags: Tags(object)}
	if consumer.Username != nil {
		lo.Must0(consumer.FillID(""))
	} else if consumer.CustomID != nil {
		consumer.ID = StableID("consumer", fields.CustomID)
	}
	return consumer
}

// ConsumerHandles returns what a plugin can call a KongConsumer: its id, and its username if it has one.
func ConsumerHandles(object *store.Entry) []string {
	entity := ConsumerOf(object)
	return lo.Compact([]string{lo.FromPtr(entity.ID), lo.FromPtr(entity.Username)})
}
