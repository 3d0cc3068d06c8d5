package consumers

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/kong/go-kong/kong"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/annotations"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/apis/configuration/v1alpha1"
)

const (
	aclType  = "acl"
	mtlsType = "mtls-auth"
)

// credential is what one Secret holds, or one object of Kong Operator's credential kinds.
type credential struct {
	secret *store.Entry
	data   map[string][]byte
	kind   string
	// key is the value that identifies the credential among those of its kind.
	key   string
	addTo func(*kongstate.Credentials)
	// authority is the id of the only CA certificate that may vouch for an mtls-auth credential, or "".
	authority string
	// vaultReferences holds the values that a Kong which allows it would look up in a vault.
	vaultReferences []string
	// problem completes a sentence about the Secret. It never quotes a value.
	problem, hint string
}

var jwtAlgorithms = []string{"HS256", "HS384", "HS512", "RS256", "RS384", "RS512", "ES256", "ES384", "ES512", "PS256", "PS384", "PS512", "EdDSA"}

// Kong would give key-auth and jwt credentials new ids on every push, resetting their rate limits.
var credentialReaders = map[string]func(*credential){
	aclType: func(c *credential) {
		entity := &kong.ACLGroup{Group: c.identity("group"), Tags: kongstate.Tags(c.secret)}
		c.addTo = func(to *kongstate.Credentials) { to.ACLs = append(to.ACLs, entity) }
	},
	"basic-auth": func(c *credential) {
		entity := &kong.BasicAuth{Username: c.identity("username"), Password: c.required("password"), Tags: kongstate.Tags(c.secret)}
		c.addTo = func(to *kongstate.Credentials) { to.BasicAuths = append(to.BasicAuths, entity) }
	},
	"hmac-auth": func(c *credential) {
		entity := &kong.HMACAuth{Username: c.identity("username"), Secret: c.optional("secret"), Tags: kongstate.Tags(c.secret)}
		c.addTo = func(to *kongstate.Credentials) { to.HMACAuths = append(to.HMACAuths, entity) }
	},
	"jwt": func(c *credential) {
		entity := &kong.JWTAuth{
			ID: c.id(), Key: c.identity("key"), Algorithm: c.oneOf("algorithm", jwtAlgorithms...), Secret: c.optional("secret"),
			RSAPublicKey: c.optional("rsa_public_key"), Tags: kongstate.Tags(c.secret),
		}
		if entity.Algorithm != nil && !strings.HasPrefix(*entity.Algorithm, "HS") {
			if !kongspec.IsJWTKey(lo.FromPtr(entity.RSAPublicKey), *entity.Algorithm) {
				c.fail("needs a PEM public key in rsa_public_key for its algorithm")
			}
		}
		c.addTo = func(to *kongstate.Credentials) { to.JWTs = append(to.JWTs, entity) }
	},
	"key-auth": func(c *credential) {
		entity := &kong.KeyAuth{ID: c.id(), Key: c.identity("key"), TTL: c.seconds("ttl"), Tags: kongstate.Tags(c.secret)}
		c.addTo = func(to *kongstate.Credentials) { to.KeyAuths = append(to.KeyAuths, entity) }
	},
	mtlsType: func(c *credential) {
		entity := &kong.MTLSAuth{ID: c.id(), SubjectName: c.identity("subject_name"), Tags: kongstate.Tags(c.secret)}
		// Without that limit, the subject would be accepted from every authority.
		if _, limited := c.data["ca_certificate"]; limited {
			if c.authority = strings.ToLower(strings.TrimSpace(lo.FromPtr(c.optional("ca_certificate")))); !kongstate.IsUUID(c.authority) {
				c.fail("must hold the id of a CA certificate in key ca_certificate")
			}
			entity.CACertificate = &kong.CACertificate{ID: new(c.authority)}
		}
		c.addTo = func(to *kongstate.Credentials) { to.MTLSAuths = append(to.MTLSAuths, entity) }
	},
	"oauth2": func(c *credential) {
		entity := &kong.Oauth2Credential{
			Name: c.required("name"), ClientID: c.identity("client_id"), ClientSecret: c.optional("client_secret"),
			ClientType: c.oneOf("client_type", "confidential", "public"), RedirectURIs: c.urls("redirect_uris"), Tags: kongstate.Tags(c.secret),
		}
		entity.HashSecret = c.flag("hash_secret")
		c.addTo = func(to *kongstate.Credentials) { to.OAuth2s = append(to.OAuth2s, entity) }
	},
}

func readCredential(secret *store.Entry) credential {
	c := credential{secret: secret}
	if object, declared := secret.Object.(v1alpha1.CredentialObject); declared {
		fields := object.Credential()
		c.kind, c.data = fields.Type, lo.MapValues(fields.Values, func(value, _ string) []byte { return []byte(value) })
	} else {
		c.kind, c.data = annotations.CredentialType(secret.Object.GetLabels()), store.Secrets.Item(secret).Value.Data
	}
	if c.kind == "hmac" {
		c.kind = "hmac-auth" // Kong Operator labels it so.
	}
	if read := credentialReaders[c.kind]; read != nil {
		read(&c)
		return c
	}
	c.problem = "is not labelled as a credential"
	if c.kind != "" {
		c.problem = fmt.Sprintf("is labelled with the unknown credential type %q", c.kind)
	}
	c.hint = annotations.CredentialAdvice + ": " + strings.Join(slices.Sorted(maps.Keys(credentialReaders)), ", ")
	if c.data["kongCredType"] != nil {
		c.hint = "its key kongCredType is not read; " + c.hint
	}
	return c
}

func (c *credential) fail(format string, args ...any) {
	c.problem = cmp.Or(c.problem, fmt.Sprintf(format, args...))
}

// id ignores a Secret's own id key, with which one namespace could claim another's credential id.
func (c *credential) id() *string {
	kind := "credential"
	if c.secret.Type.Operator {
		kind = c.secret.Kind
	}
	return kongstate.StableID(kind, c.secret.Namespace, c.secret.Name)
}

func (c *credential) optional(key string) *string {
	value := c.data[key]
	if !utf8.Valid(value) || slices.Contains(value, 0) {
		c.fail("does not hold text in key %q", key)
	}
	text := string(value)
	if kongspec.IsVaultReference(text) {
		c.vaultReferences = append(c.vaultReferences, text)
	}
	return lo.EmptyableToPtr(text)
}

func (c *credential) required(key string) *string {
	value := c.optional(key)
	if value == nil {
		c.fail("needs a value for key %q", key)
	}
	return value
}

func (c *credential) identity(key string) *string {
	value := c.required(key)
	c.key = lo.FromPtr(value)
	return value
}

func (c *credential) oneOf(key string, allowed ...string) *string {
	value := strings.TrimSpace(lo.FromPtr(c.optional(key)))
	if value != "" && !slices.Contains(allowed, value) {
		c.fail("must hold one of %s in key %q", strings.Join(allowed, ", "), key)
	}
	return lo.EmptyableToPtr(value)
}

func (c *credential) flag(key string) *bool {
	text := c.optional(key)
	if text == nil {
		return nil
	}
	value, err := strconv.ParseBool(strings.TrimSpace(*text))
	if err != nil {
		c.fail("must hold true or false in key %q", key)
	}
	return &value
}

func (c *credential) seconds(key string) *int {
	const longest = 100_000_000 // Kong's limit.
	text := c.optional(key)
	if text == nil {
		return nil
	}
	value, err := strconv.Atoi(strings.TrimSpace(*text))
	if err != nil || value < 0 || value > longest {
		c.fail("must hold a number of seconds up to %d in key %q", longest, key)
	}
	return &value
}

func (c *credential) urls(key string) (urls []*string) {
	for text := range strings.SplitSeq(lo.FromPtr(c.optional(key)), ",") {
		if text = strings.TrimSpace(text); text == "" {
			continue
		}
		if parsed, err := url.Parse(text); err != nil || parsed.Scheme == "" || parsed.Host == "" || strings.Contains(text, "#") {
			c.fail("must hold absolute URLs without fragments, separated by commas, in key %q", key)
		}
		urls = append(urls, &text)
	}
	return urls
}
