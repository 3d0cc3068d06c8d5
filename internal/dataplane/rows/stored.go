package rows

import (
	jsonv1 "encoding/json"
	"hash/maphash"
	"io"

	"github.com/kong/go-kong/kong"
	"github.com/samber/lo"
)

// Stored collects the rows of the entities that are read from a database. None has a Body.
type Stored struct {
	Table Table
	// parents holds the Name in the key of each id.
	parents map[*Kind]map[string]string
}

// NewStored returns a Stored with no rows.
func NewStored() Stored {
	return Stored{Table{}, map[*Kind]map[string]string{Upstream: {}, Consumer: {}}}
}

// Add takes one of go-kong's entities, after its parent.
func Add[Entity any](s Stored, kind *Kind, entity Entity) {
	f, parent := fieldsOf(entity), ""
	if kind.Parent != nil {
		if parent = s.parents[kind.Parent][f.reference(kind.Parent.Type)]; parent == "" {
			return // It belongs to someone else's entity.
		}
	}
	row := newRow(kind, parent, f)
	if s.Table[row.Key], row.fingerprint = row, fingerprint(kind, f); s.parents[kind] != nil {
		s.parents[kind][row.ID] = row.Name
	}
}

// AddGroup takes a group and its memberships, after the consumers.
func (s Stored) AddGroup(group *kong.ConsumerGroupObject) {
	Add(s, Group, group.ConsumerGroup)
	for _, consumer := range group.Consumers {
		if s.parents[Consumer][*consumer.ID] != "" {
			row := newRow(Membership, *group.ConsumerGroup.ID, membership(*consumer.ID))
			s.Table[row.Key] = row
		}
	}
}

// IDs returns those of the upstreams or the consumers.
func (s Stored) IDs(parent *Kind) []string { return lo.Keys(s.parents[parent]) }

// Confirm gives each stored row the Body of the wanted row in its place, unless its id is among those that differ.
func (t Table) Confirm(wanted Table, differing map[string]bool) {
	for key, row := range t {
		if own := wanted[key]; own != nil && !differing[row.ID] {
			t[key] = own.storedAs(row.ID, row.fingerprint)
		}
	}
}

func (r *Row) storedAs(id string, fingerprint uint64) *Row {
	stored := new(*r)
	stored.ID, stored.fingerprint = id, fingerprint
	return stored
}

// Written returns the row that a database has once it has taken a wanted row, given its reply.
func (r *Row) Written(reply io.Reader) (_ *Row, readable bool) {
	if r.Kind.read == nil {
		return r, true
	}
	f, err := r.Kind.read(reply)
	id := f.text("id")
	return r.storedAs(id, fingerprint(r.Kind, f)), err == nil && id != ""
}

func readAs[Entity any](reply io.Reader) (fields, error) {
	var entity Entity
	// go-kong reads listings with version 1.
	err := jsonv1.NewDecoder(reply).Decode(&entity)
	return fieldsOf(&entity), err
}

var seed = maphash.MakeSeed()

// fingerprint leaves out what changes with time or with other entities, and drops those fields.
func fingerprint(kind *Kind, f fields) uint64 {
	for _, name := range []string{"id", "created_at", "updated_at", "ttl"} {
		delete(f, name)
	}
	if kind == Certificate {
		delete(f, "snis")
	}
	return maphash.Bytes(seed, encode(f))
}

// NoteCreations marks, in the table as it was when a reading began, the rows that have been made since. The
// reading may find one that is deleted again before it ends, which is no drift.
func (t Table) NoteCreations(now Table) {
	for key := range now {
		if t[key] == nil {
			t[key] = new(Row)
		}
	}
}

// Adopt corrects the table by what a database was found to hold, and reports whether anything was amiss. before
// is the table as it was when the reading began: a row that has been written since is right as it is.
func (t Table) Adopt(before, found Table) (drifted bool) {
	for key, row := range found {
		if old := before[key]; t[key] == old && (old == nil || old.ID != row.ID || old.fingerprint != row.fingerprint) {
			t[key], drifted = row, true
		}
	}
	for key, old := range before {
		if t[key] == old && found[key] == nil {
			delete(t, key)
			drifted = true
		}
	}
	return drifted
}
