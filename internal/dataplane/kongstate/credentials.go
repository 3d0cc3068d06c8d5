package kongstate

import (
	"slices"

	"github.com/kong/go-kong/kong"
	"github.com/samber/lo"
)

// Credentials holds a consumer's credentials, under the names that a configuration gives them.
type Credentials struct {
	ACLs       []*kong.ACLGroup         `json:"acls,omitempty"`
	BasicAuths []*kong.BasicAuth        `json:"basicauth_credentials,omitempty"`
	HMACAuths  []*kong.HMACAuth         `json:"hmacauth_credentials,omitempty"`
	JWTs       []*kong.JWTAuth          `json:"jwt_secrets,omitempty"`
	KeyAuths   []*kong.KeyAuth          `json:"keyauth_credentials,omitempty"`
	MTLSAuths  []*kong.MTLSAuth         `json:"mtls_auth_credentials,omitempty"`
	OAuth2s    []*kong.Oauth2Credential `json:"oauth2_credentials,omitempty"`
}

// Counts returns how many credentials there are for each type of authentication plugin.
func (c *Credentials) Counts() map[string]int {
	return map[string]int{
		"basic-auth": len(c.BasicAuths), "hmac-auth": len(c.HMACAuths), "jwt": len(c.JWTs),
		"key-auth": len(c.KeyAuths), "mtls-auth": len(c.MTLSAuths), "oauth2": len(c.OAuth2s),
	}
}

// CanAuthenticate reports whether the credentials hold more than ACL groups.
func (c *Credentials) CanAuthenticate() bool {
	return len(c.BasicAuths)+len(c.HMACAuths)+len(c.JWTs)+len(c.KeyAuths)+len(c.MTLSAuths)+len(c.OAuth2s) > 0
}

// Among leaves out the credentials that old lacks, ACL groups aside, and reports whether there were any.
func (c *Credentials) Among(old Credentials) (known Credentials, anyNew bool) {
	known = Credentials{
		ACLs:       c.ACLs,
		BasicAuths: keepKnown(c.BasicAuths, old.BasicAuths, &anyNew, func(c *kong.BasicAuth) *string { return c.Username }),
		HMACAuths:  keepKnown(c.HMACAuths, old.HMACAuths, &anyNew, func(c *kong.HMACAuth) *string { return c.Username }),
		JWTs:       keepKnown(c.JWTs, old.JWTs, &anyNew, func(c *kong.JWTAuth) *string { return c.Key }),
		KeyAuths:   keepKnown(c.KeyAuths, old.KeyAuths, &anyNew, func(c *kong.KeyAuth) *string { return c.Key }),
		MTLSAuths:  keepKnown(c.MTLSAuths, old.MTLSAuths, &anyNew, func(c *kong.MTLSAuth) *string { return c.SubjectName }),
		OAuth2s:    keepKnown(c.OAuth2s, old.OAuth2s, &anyNew, func(c *kong.Oauth2Credential) *string { return c.ClientID }),
	}
	return known, anyNew
}

func keepKnown[T any](now, old []T, anyNew *bool, key func(T) *string) []T {
	if slices.EqualFunc(now, old, func(a, b T) bool { return lo.FromPtr(key(a)) == lo.FromPtr(key(b)) }) {
		return now
	}
	known := lo.KeyBy(old, func(c T) string { return lo.FromPtr(key(c)) })
	kept := lo.Filter(now, func(c T, _ int) bool { return lo.HasKey(known, lo.FromPtr(key(c))) })
	*anyNew = *anyNew || len(kept) < len(now)
	return kept
}

// NamedAmong returns the consumer without the names that old lacks or has for another namespace, and reports whether
// there were any. Kong wants a name, so one that would have none gets a custom_id that no caller has.
func (c *Consumer) NamedAmong(old *Consumer) (known kong.Consumer, anyNew bool) {
	moved := old.Source != nil && old.Source.Namespace != c.Source.Namespace
	keep := func(name, before *string) *string {
		if name == nil || !moved && *name == lo.FromPtr(before) {
			return name
		}
		anyNew = true
		return nil
	}
	known = c.Consumer
	known.Username, known.CustomID = keep(c.Username, old.Username), keep(c.CustomID, old.CustomID)
	if known.Username == nil && known.CustomID == nil {
		known.CustomID = new("kongrant-" + *c.ID)
	}
	return known, anyNew
}

// SetConsumers replaces the consumers by a stage's. What belongs to one whose name is withheld then refers to it by what is left.
func (s *KongState) SetConsumers(consumers []*Consumer) {
	s.Consumers = consumers
	unnamed := lo.FilterSliceToMap(consumers, func(c *Consumer) (string, *Consumer, bool) { return *c.ID, c, c.Final != nil })
	if len(unnamed) == 0 {
		return
	}
	s.Plugins = lo.Map(s.Plugins, func(instance *Instance, _ int) *Instance {
		if c := instance.Consumer; c != nil && unnamed[*c.ID] != nil {
			instance = new(*instance)
			instance.Consumer = unnamed[*c.ID]
		}
		return instance
	})
	s.CustomEntities = lo.Map(s.CustomEntities, func(entity *CustomEntity, _ int) *CustomEntity {
		if c := entity.Parent.Consumer; c != nil && unnamed[*c.ID] != nil {
			entity = new(*entity)
			entity.Parent.Consumer = unnamed[*c.ID]
		}
		return entity
	})
}
