// Package rows takes a configuration apart into the entities that a database stores one by one, and
// lists the writes that lead from one set of them to another. It sends no request.
package rows

import (
	"io"
	"slices"

	"github.com/kong/go-kong/kong"
)

// Kind is a type of entity, as the Admin API of Kong and of Konnect address it.
type Kind struct {
	// Type is Kong's word for one entity, and Path its collection, under the Parent's entity if there is one.
	Type, Path string
	Parent     *Kind
	// identity is the field that tells two entities apart, and unique lists those that no two may share besides.
	identity string
	unique   []string
	// read keeps those fields of a reply that a listing has too. It is nil if the reply is not the entity.
	read func(io.Reader) (fields, error)
}

// The kinds. A credential is known by its key, so a changed key is a deletion, and a new credential.
var (
	CACertificate = &Kind{Type: "ca_certificate", Path: "ca_certificates", identity: "id", read: readAs[kong.CACertificate]}
	Certificate   = &Kind{Type: "certificate", Path: "certificates", identity: "id", read: readAs[kong.Certificate]}
	SNI           = &Kind{Type: "sni", Path: "snis", identity: "name", read: readAs[kong.SNI]}
	Vault         = &Kind{Type: "vault", Path: "vaults", identity: "prefix", read: readAs[kong.Vault]}
	Upstream      = &Kind{Type: "upstream", Path: "upstreams", identity: "name", read: readAs[kong.Upstream]}
	Target        = &Kind{Type: "target", Path: "targets", Parent: Upstream, identity: "target", read: readAs[kong.Target]}
	Service       = &Kind{Type: "service", Path: "services", identity: "id", unique: []string{"name"}, read: readAs[kong.Service]}
	Route         = &Kind{Type: "route", Path: "routes", identity: "id", unique: []string{"name"}, read: readAs[kong.Route]}
	Plugin        = &Kind{Type: "plugin", Path: "plugins", identity: "name", unique: []string{"instance_name"}, read: readAs[kong.Plugin]}
	Consumer      = &Kind{Type: "consumer", Path: "consumers", identity: "id", unique: []string{"username", "custom_id"}, read: readAs[kong.Consumer]}
	Group         = &Kind{Type: "consumer_group", Path: "consumer_groups", identity: "id", unique: []string{"name"}, read: readAs[kong.ConsumerGroup]}
	Membership    = &Kind{Type: "consumer_group_consumer", Path: "consumers", Parent: Group, identity: "consumer"}
	ACL           = &Kind{Type: "acl", Path: "acls", Parent: Consumer, identity: "group", read: readAs[kong.ACLGroup]}
	BasicAuth     = &Kind{Type: "basic-auth", Path: "basic-auth", Parent: Consumer, identity: "username", read: readAs[kong.BasicAuth]}
	HMACAuth      = &Kind{Type: "hmac-auth", Path: "hmac-auth", Parent: Consumer, identity: "username", read: readAs[kong.HMACAuth]}
	JWT           = &Kind{Type: "jwt", Path: "jwt", Parent: Consumer, identity: "key", read: readAs[kong.JWTAuth]}
	KeyAuth       = &Kind{Type: "key-auth", Path: "key-auth", Parent: Consumer, identity: "key", read: readAs[kong.KeyAuth]}
	MTLSAuth      = &Kind{Type: "mtls-auth", Path: "mtls-auth", Parent: Consumer, identity: "subject_name", read: readAs[kong.MTLSAuth]}
	OAuth2        = &Kind{Type: "oauth2", Path: "oauth2", Parent: Consumer, identity: "client_id", read: readAs[kong.Oauth2Credential]}
)

var credentials = []*Kind{BasicAuth, HMACAuth, JWT, KeyAuth, MTLSAuth, OAuth2}

// IsCredential reports whether a caller can authenticate with an entity of the kind.
func (k *Kind) IsCredential() bool { return slices.Contains(credentials, k) }

// writeOrder has each kind after those that it refers to, and a consumer's groups before its credentials.
var writeOrder = slices.Concat(
	[]*Kind{CACertificate, Certificate, SNI, Vault, Upstream, Target, Group, Consumer, Membership, ACL, Service, Route},
	credentials, []*Kind{Plugin})
