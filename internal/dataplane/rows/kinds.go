// Package rows takes a configuration apart into the entities that a database stores one by one, and
// lists the writes that lead from one set of them to another. It sends no request.
package rows

import (
	"slices"
)

// Kind is a type of entity, as the Admin API of Kong and of Konnect address it.
type Kind struct {
	// Type is Kong's word for one entity, and Path its collection, under the Parent's entity if there is one.
	Type, Path string
	Parent     *Kind
	// identity is the field that tells two entities apart, and unique lists those that no two may share besides.
	identity string
	unique   []string
}

// The kinds. A credential is known by its key, so a changed key is a deletion, and a new credential.
var (
	CACertificate = &Kind{Type: "ca_certificate", Path: "ca_certificates", identity: "id"}
	Certificate   = &Kind{Type: "certificate", Path: "certificates", identity: "id"}
	SNI           = &Kind{Type: "sni", Path: "snis", identity: "name"}
	Vault         = &Kind{Type: "vault", Path: "vaults", identity: "prefix"}
	Upstream      = &Kind{Type: "upstream", Path: "upstreams", identity: "name"}
	Target        = &Kind{Type: "target", Path: "targets", Parent: Upstream, identity: "target"}
	Service       = &Kind{Type: "service", Path: "services", identity: "id", unique: []string{"name"}}
	Route         = &Kind{Type: "route", Path: "routes", identity: "id", unique: []string{"name"}}
	Plugin        = &Kind{Type: "plugin", Path: "plugins", identity: "name", unique: []string{"instance_name"}}
	Consumer      = &Kind{Type: "consumer", Path: "consumers", identity: "id", unique: []string{"username", "custom_id"}}
	Group         = &Kind{Type: "consumer_group", Path: "consumer_groups", identity: "id", unique: []string{"name"}}
	Membership    = &Kind{Type: "consumer_group_consumer", Path: "consumers", Parent: Group, identity: "consumer"}
	ACL           = &Kind{Type: "acl", Path: "acls", Parent: Consumer, identity: "group"}
	BasicAuth     = &Kind{Type: "basic-auth", Path: "basic-auth", Parent: Consumer, identity: "username"}
	HMACAuth      = &Kind{Type: "hmac-auth", Path: "hmac-auth", Parent: Consumer, identity: "username"}
	JWT           = &Kind{Type: "jwt", Path: "jwt", Parent: Consumer, identity: "key"}
	KeyAuth       = &Kind{Type: "key-auth", Path: "key-auth", Parent: Consumer, identity: "key"}
	MTLSAuth      = &Kind{Type: "mtls-auth", Path: "mtls-auth", Parent: Consumer, identity: "subject_name"}
	OAuth2        = &Kind{Type: "oauth2", Path: "oauth2", Parent: Consumer, identity: "client_id"}
)

var credentials = []*Kind{BasicAuth, HMACAuth, JWT, KeyAuth, MTLSAuth, OAuth2}

// IsCredential reports whether a caller can authenticate with an entity of the kind.
func (k *Kind) IsCredential() bool { return slices.Contains(credentials, k) }

// writeOrder has each kind after those that it refers to, and a consumer's groups before its credentials.
var writeOrder = slices.Concat(
	[]*Kind{CACertificate, Certificate, SNI, Vault, Upstream, Target, Group, Consumer, Membership, ACL, Service, Route},
	credentials, []*Kind{Plugin})
