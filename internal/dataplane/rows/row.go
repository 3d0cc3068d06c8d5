package rows

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/render"
)

// Key is the same for a wanted entity and for the stored entity that stands in its place. It may hold a secret.
type Key struct {
	Kind *Kind
	// Within is the Name of the parent's key, or the ids of a plugin's scope.
	Within, Name string
}

// ParentKey returns the key of the entity under which the Admin API has this one.
func (k Key) ParentKey() Key { return Key{Kind: k.Kind.Parent, Name: k.Within} }

// Row is one entity. Nobody may change it.
type Row struct {
	Key
	// ID may be "" in a wanted row. A stored entity keeps the id that it has.
	ID string
	// Body is JSON without the id and the parent. It is "" if a stored entity is not as it was wanted.
	Body string
	// names holds the values of the kind's unique fields.
	names []string
	// fingerprint is of a stored entity as Kong showed it, with its defaults and hashed secrets.
	fingerprint uint64
}

// Table holds the rows of a configuration or of a database.
type Table map[Key]*Row

// fields is an entity as JSON.
type fields map[string]jsontext.Value

// With these options nothing in a state can fail to encode, nor its encoding to decode.
func encode[T any](value T) jsontext.Value {
	return lo.Must(json.Marshal(value, json.Deterministic(true), render.Lenient))
}

func decode[T any](text jsontext.Value) (value T) {
	if len(text) > 0 {
		lo.Must0(json.Unmarshal(text, &value, render.Lenient))
	}
	return value
}

func fieldsOf[Entity any](entity Entity) fields { return decode[fields](encode(entity)) }

type reference struct {
	ID string `json:"id"`
}

func (f fields) text(name string) string { return decode[string](f[name]) }

func (f fields) reference(name string) string { return decode[reference](f[name]).ID }

// refer points a field at an id, or with nil at nothing.
func (f fields) refer(name string, id *string) fields {
	if delete(f, name); id != nil {
		f[name] = encode(reference{*id})
	}
	return f
}

var scopeFields = []string{"service", "route", "consumer", "consumer_group"}

// newRow returns a row with no Body, and leaves in the fields only those of the Body.
func newRow(kind *Kind, parent string, f fields) *Row {
	row := &Row{Key: Key{kind, parent, f.text(kind.identity)}, ID: f.text("id")}
	switch kind {
	case Plugin:
		row.Within = strings.Join(lo.Map(scopeFields, func(name string, _ int) string { return f.reference(name) }), " ")
	case Target:
		// Kong spells out an IPv6 address.
		if address, err := netip.ParseAddrPort(row.Name); err == nil {
			row.Name = address.String()
		}
	case Membership:
		row.ID = row.Name
	}
	row.names = lo.Map(kind.unique, func(name string, _ int) string { return f.text(name) })
	delete(f, "id")
	return row
}

// WithID returns the Body with an id, unless that is "".
func (r *Row) WithID(id string) string {
	if id == "" || r.Kind == Membership {
		return r.Body
	}
	return `{"id":` + string(encode(id)) + "," + r.Body[len("{"):]
}

// Label returns the entity's name, which for a plugin is its type, and its tags.
func (r *Row) Label() (name string, tags []string) {
	f := decode[fields](jsontext.Value(r.Body))
	return f.text("name"), decode[[]string](f["tags"])
}

// renamed returns the row with a name of its own making in one of the unique fields.
func (r *Row) renamed(field int) *Row {
	f, row := decode[fields](jsontext.Value(r.Body)), new(*r)
	row.names = slices.Clone(r.names)
	row.names[field] = "kongrant-" + *kongstate.StableID(r.Within, r.Name)
	f[r.Kind.unique[field]] = encode(row.names[field])
	row.Body = string(encode(f))
	return row
}

// Tagging says how the tags of a state's entities become those in a database.
type Tagging struct {
	// Filter marks the entities as ours.
	Filter []string
	// MostTags and LongestTag, in characters, are zero if there is no limit.
	MostTags, LongestTag int
}

// Apply returns the tags of an entity. Past the limit the user's own go, the last first.
func (t Tagging) Apply(tags []string) []string {
	own, others := lo.FilterReject(lo.Without(tags, t.Filter...), func(tag string, _ int) bool {
		return tag == kongstate.InternalTag || strings.HasPrefix(tag, "k8s-")
	})
	tags = slices.Concat(t.Filter, own, others)
	if t.LongestTag > 0 {
		tags = lo.Uniq(lo.Map(tags, func(tag string, _ int) string { return lo.Substring(tag, 0, uint(t.LongestTag)) })) //nolint:gosec // It is above zero.
	}
	return tags[:min(len(tags), cmp.Or(t.MostTags, len(tags)))]
}
