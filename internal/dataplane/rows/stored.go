package rows

import (
	"github.com/kong/go-database-reconciler/pkg/utils"
	"github.com/kong/go-kong/kong"
	"github.com/samber/lo"
)

// Stored returns the rows of the entities that were read from a database. None has a Body.
func Stored(raw *utils.KongRawState) Table {
	table := Table{}
	// parents holds the Name in the key of each id.
	parents := map[*Kind]map[string]string{Upstream: {}, Consumer: {}}
	add := func(kind *Kind, entities []fields) {
		for _, f := range entities {
			var parent string
			if kind.Parent != nil {
				if parent = parents[kind.Parent][f.reference(kind.Parent.Type)]; parent == "" {
					continue // It belongs to someone else's entity.
				}
			}
			row := newRow(kind, parent, f)
			if table[row.Key] = row; parents[kind] != nil {
				parents[kind][row.ID] = row.Name
			}
		}
	}
	add(CACertificate, allFields(raw.CACertificates))
	add(Certificate, allFields(raw.Certificates))
	add(SNI, allFields(raw.SNIs))
	add(Vault, allFields(raw.Vaults))
	add(Upstream, allFields(raw.Upstreams))
	add(Target, allFields(raw.Targets))
	add(Service, allFields(raw.Services))
	add(Route, allFields(raw.Routes))
	add(Plugin, allFields(raw.Plugins))
	add(Consumer, allFields(raw.Consumers))
	add(ACL, allFields(raw.ACLGroups))
	add(BasicAuth, lo.Map(raw.BasicAuths, func(c *kong.BasicAuthOptions, _ int) fields { return fieldsOf(&c.BasicAuth) }))
	add(HMACAuth, allFields(raw.HMACAuths))
	add(JWT, allFields(raw.JWTAuths))
	add(KeyAuth, allFields(raw.KeyAuths))
	add(MTLSAuth, allFields(raw.MTLSAuths))
	add(OAuth2, allFields(raw.Oauth2Creds))
	for _, group := range raw.ConsumerGroups {
		add(Group, []fields{fieldsOf(group.ConsumerGroup)})
		for _, consumer := range group.Consumers {
			if parents[Consumer][*consumer.ID] != "" {
				row := newRow(Membership, *group.ConsumerGroup.ID, membership(*consumer.ID))
				table[row.Key] = row
			}
		}
	}
	return table
}

// Confirm gives each stored row the Body of the wanted row in its place, unless its id is among those that differ.
func (t Table) Confirm(wanted Table, differing map[string]bool) {
	for key, row := range t {
		if own := wanted[key]; own != nil && !differing[row.ID] {
			t[key] = own.StoredAs(row.ID)
		}
	}
}

// StoredAs returns the row that a database has once it has taken a wanted row under an id.
func (r *Row) StoredAs(id string) *Row {
	if r.ID == id {
		return r
	}
	stored := new(*r)
	stored.ID = id
	return stored
}

// Adopt corrects the table by what a database was found to hold, and reports whether anything was amiss. before
// is the table as it was when the reading began: a row that has been written since is right as it is.
func (t Table) Adopt(before, found Table) (drifted bool) {
	for key, row := range found {
		if old := before[key]; t[key] == old && (old == nil || old.ID != row.ID || old.Body != row.Body) {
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
