package kongstate

import (
	"github.com/kongrant/kongrant/internal/lazy"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/relations"
)

// Attachment is a permitted reference to a plugin, with the one entity that it attaches the plugin to.
type Attachment struct {
	Scope
	Via *Reference
}

// Namespace returns the referrer's namespace.
func (a *Attachment) Namespace() string { return a.Via.From.Namespace }

// Relations holds the attachments that combine with each other.
type Relations struct {
	relations.ForeignRelations[*Attachment]
	RelationKey
}

// RelationKey has a namespace only for a KongClusterPlugin, so that namespaces never combine through one.
type RelationKey struct {
	Plugin    *Plugin
	Namespace string
}

// RelationKey tells which references to a plugin combine with this one.
func (r *Reference) RelationKey() RelationKey {
	if r.Plugin.Source.Namespace == "" {
		return RelationKey{r.Plugin, r.From.Namespace}
	}
	return RelationKey{Plugin: r.Plugin}
}

// getPluginRelations collects, per plugin, the traffic and the callers that it is attached to.
func getPluginRelations(attachments []Attachment) (sets []*Relations) {
	byKey := map[RelationKey]*Relations{}
	for i := range attachments {
		attachment := &attachments[i]
		key := attachment.Via.RelationKey()
		set := lazy.Get(byKey, key, func() *Relations {
			sets = append(sets, &Relations{RelationKey: key})
			return sets[len(sets)-1]
		})
		side := &set.Traffic
		if attachment.HasCaller() {
			side = &set.Callers
		}
		// One list can name a plugin twice, as name and as namespace:name.
		if len(*side) == 0 || (*side)[len(*side)-1].Scope != attachment.Scope {
			*side = append(*side, attachment)
		}
	}
	return sets
}

// NamespaceSample keeps objects from up to two namespaces, which is enough to find an object outside
// any given namespace.
type NamespaceSample [2]*store.Entry

// Add keeps the object if the sample has room and lacks its namespace.
func (n *NamespaceSample) Add(object *store.Entry) {
	if n[0] == nil {
		n[0] = object
	} else if n[1] == nil && n[0].Namespace != object.Namespace {
		n[1] = object
	}
}

// Outside returns an object of another namespace, or nil.
func (n NamespaceSample) Outside(namespace string) *store.Entry {
	if n[0] != nil && n[0].Namespace != namespace {
		return n[0]
	}
	return n[1]
}
