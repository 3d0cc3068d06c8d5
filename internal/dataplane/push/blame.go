package push

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/store"
)

// fault is one complaint of Kong's about one entity. Its field and message may hold secrets.
type fault struct {
	// entityType is singular. name is a plugin's type.
	entityType, name string
	tags             []string
	field, message   string
}

// ownerOf reads an entity's tags. The first of each sort counts: an object's own tags come after.
func ownerOf(tags []string) (*store.Kind, store.Ref, types.UID) {
	value := func(prefix string) string {
		tag, _ := lo.Find(tags, func(tag string) bool { return strings.HasPrefix(tag, prefix) })
		return strings.TrimPrefix(tag, prefix)
	}
	// A kind of the core group has no group tag, so one that follows must be the object's own.
	kind := cmp.Or(store.KindNamed(schema.GroupKind{Kind: value("k8s-kind:")}),
		store.KindNamed(schema.GroupKind{Group: value("k8s-group:"), Kind: value("k8s-kind:")}))
	if kind == nil {
		return nil, store.Ref{}, ""
	}
	return kind, kind.Ref(value("k8s-namespace:"), value("k8s-name:")), types.UID(value("k8s-uid:"))
}

// rejectionSet gathers rejections of a translation's objects.
type rejectionSet struct {
	objects  map[store.Ref]*store.Entry
	plugins  map[store.Ref]*kongstate.Plugin
	routes   map[string]*kongstate.Route
	byRef    map[store.Ref]*Rejection
	messages map[store.Ref][]string
}

func newRejectionSet(state *kongstate.KongState) *rejectionSet {
	s := &rejectionSet{
		objects: map[store.Ref]*store.Entry{}, plugins: map[store.Ref]*kongstate.Plugin{}, routes: newIndex(state).routes(),
		byRef: map[store.Ref]*Rejection{}, messages: map[store.Ref][]string{},
	}
	for _, p := range partsOf(state) {
		s.objects[p.owner.Ref] = p.owner
		if p.plugin != nil && !p.plugin.IsGenerated() {
			s.plugins[p.owner.Ref] = p.plugin
		}
	}
	return s
}

// reject sets an object aside, and leaves the routes named out of its translation.
func (s *rejectionSet) reject(ref store.Ref, message string, unmatchable ...string) *Rejection {
	rejection := s.byRef[ref]
	if rejection == nil {
		rejection = &Rejection{Ref: ref, versions: lo.Compact([]*store.Entry{s.objects[ref]})}
		if plugin := s.plugins[ref]; plugin != nil {
			rejection.outdated = plugin.Outdated
			if !plugin.Outdated {
				rejection.versions = append(rejection.versions, plugin.Secrets...)
			}
		}
		s.byRef[ref] = rejection
	}
	rejection.Unmatchable = append(rejection.Unmatchable, unmatchable...)
	s.messages[ref] = append(s.messages[ref], message)
	return rejection
}

const (
	mostMessages   = 3
	longestMessage = 300
)

func (s *rejectionSet) list() []Rejection {
	refs := slices.SortedFunc(maps.Keys(s.byRef), func(a, b store.Ref) int { return cmp.Compare(a.String(), b.String()) })
	return lo.Map(refs, func(ref store.Ref, _ int) Rejection {
		rejection, messages := *s.byRef[ref], lo.Uniq(s.messages[ref])
		slices.Sort(messages)
		rejection.Message = strings.Join(lo.Map(lo.Slice(messages, 0, mostMessages), func(m string, _ int) string {
			return strings.ToValidUTF8(lo.Ellipsis(strings.Join(strings.Fields(m), " "), longestMessage), "")
		}), "; ")
		rejection.Unmatchable = lo.Uniq(rejection.Unmatchable)
		return rejection
	})
}

var matchFields = []string{"paths", "hosts", "methods", "headers", "snis", "sources", "destinations", "expression"}

// blame traces faults to the objects of a translation. The state must not be a stage, whose entities
// may come from older versions of objects, or from none.
func blame(state *kongstate.KongState, faults []fault) []Rejection {
	if len(faults) == 0 {
		return nil
	}
	s := newRejectionSet(state)
	for _, f := range faults {
		route := s.routes[declaredName(f.name)]
		field, _, _ := strings.Cut(strings.ReplaceAll(f.field, "[", "."), ".")
		aboutMatch := slices.Contains(matchFields, field) || strings.HasPrefix(f.message, "Router Expression")
		switch kind, ref, _ := ownerOf(f.tags); {
		case f.entityType == "route" && route != nil && (route.Blocked != nil || aboutMatch):
			// Blocking keeps the match, so it would be refused again.
			s.reject(route.Source.Ref, describe(f, nil), *route.Name)
		case f.entityType == "route" && route != nil:
			s.reject(route.Source.Ref, describe(f, nil))
		case kind != nil && f.entityType == "plugin" && s.objects[ref] == nil:
			// It is a plugin that a stage carried over, which setting anything aside would not remove.
		case kind != nil:
			s.reject(ref, describe(f, s.plugins[ref]))
		}
	}
	return s.list()
}

const withheld = " (Kong's words are withheld, since they may quote a Secret)"

var publicEntities = []string{"service", "route", "upstream", "target", "sni", "consumer", "consumer_group", "plugin"}

// describe words a fault without anything that came from a Secret. Kong may quote any part of a
// value, so its message is dropped whole wherever it could be about one.
func describe(f fault, plugin *kongstate.Plugin) string {
	subject := strings.TrimSpace(f.entityType + " field " + f.field)
	if f.field == "" {
		subject = f.entityType
	}
	// An error of a consumer's as a whole may be about the credentials in it.
	if !slices.Contains(publicEntities, f.entityType) || f.entityType == "consumer" && !slices.Contains([]string{"username", "custom_id"}, f.field) {
		return subject + " is invalid or already in use" + withheld
	}
	if plugin == nil || len(plugin.SecretPaths) == 0 {
		return subject + ": " + f.message
	}
	path := strings.FieldsFunc(f.field, func(c rune) bool { return strings.ContainsRune(".[]", c) })
	if len(path) == 0 || path[0] == "@entity" {
		return "its config is invalid" + withheld
	}
	for _, pointer := range plugin.SecretPaths {
		secret := append([]string{"config"}, slices.Collect(jsontext.Pointer(pointer).Tokens())...)
		if overlaps(path, secret) {
			// Below that point even the names of fields are the Secret's.
			return "plugin field " + strings.Join(path[:min(len(path), len(secret))], ".") + " is invalid" + withheld
		}
	}
	return subject + ": " + f.message
}

// overlaps reports whether one of two fields may hold the other. Kong counts from 1 or from 0, and
// a patch may append, so nothing from an index on tells them apart. A name may hold dots itself.
func overlaps(field, secret []string) bool {
	secret = strings.FieldsFunc(strings.Join(secret, "."), func(c rune) bool { return strings.ContainsRune(".[]", c) })
	for i := range min(len(field), len(secret)) {
		if _, err := strconv.Atoi(field[i]); err == nil || strings.HasPrefix(field[i], "@") {
			return true
		}
		if field[i] != secret[i] {
			return false
		}
	}
	return true
}

// complaints lists the messages in the nested "fields" of an error, by their paths.
func complaints(fields jsontext.Value) (list []fault) {
	var tree any
	if json.Unmarshal(fields, &tree, lenient) != nil {
		return nil
	}
	var walk func(path string, node any)
	walk = func(path string, node any) {
		switch node := node.(type) {
		case string:
			list = append(list, fault{field: strings.TrimPrefix(path, "."), message: node})
		case map[string]any:
			for _, name := range slices.Sorted(maps.Keys(node)) {
				walk(path+"."+name, node[name])
			}
		case []any:
			for i, child := range node {
				walk(path+"."+strconv.Itoa(i+1), child)
			}
		}
	}
	walk("", tree)
	return list
}
