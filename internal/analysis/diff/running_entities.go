package diff

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/kong/go-kong/kong"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/pkg/findings"
)

// compareRest reports the entities that bear on no route in particular.
func (t *takeover) compareRest() {
	before, after := t.before.State, t.after.State
	compareAll(&t.comparison, "consumer", before.Consumers, after.Consumers, consumerEntity, t.consumerDifferences)
	compareAll(&t.comparison, "TLS host", before.SNIs, after.SNIs, sniEntity, func(a, b *kongstate.SNI) []string {
		return unless(pemText(a.Certificate.Cert) == pemText(b.Certificate.Cert), b.Name+" gets another certificate")
	})
	compareAll(&t.comparison, "CA certificate", before.CACertificates, after.CACertificates, caEntity, func(a, b *kongstate.CACertificate) []string {
		return unless(pemText(a.Cert) == pemText(b.Cert), "cert")
	})
	compareAll(&t.comparison, "vault", before.Vaults, after.Vaults, vaultEntity, func(a, b *kongstate.Vault) []string {
		// Kong fills in the rest of the config.
		same := reflect.DeepEqual(encode(lo.PickByKeys(a.Config, lo.Keys(b.Config))), encode(lo.Assign(b.Config)))
		return append(unless(*a.Name == *b.Name, "name"), unless(same, "config")...)
	})
}

func unless(same bool, difference string) []string {
	if same {
		return nil
	}
	return []string{difference}
}

func pemText(text *string) string { return strings.Join(strings.Fields(lo.FromPtr(text)), "") }

func (t *takeover) consumerDifferences(old, now *kongstate.Consumer) []string {
	groups := func(c *kongstate.Consumer) []string {
		return lo.Map(c.Groups, func(group *kongstate.ConsumerGroup, _ int) string { return *group.Name })
	}
	fields := append(unless(lo.FromPtr(old.CustomID) == lo.FromPtr(now.CustomID), "custom_id"), unless(lo.ElementsMatch(groups(old), groups(now)), "groups")...)
	if fault := t.faults[now.Source.WithoutGroup()]; old == now || fault != nil && fault.Reason == findings.Unknown {
		return fields
	}
	before, after := credentialsOf(old), credentialsOf(now)
	for _, key := range slices.SortedFunc(maps.Keys(lo.Assign(before, after)), func(a, b credentialKey) int { return strings.Compare(a.kind, b.kind) }) {
		was, had := before[key]
		switch is, has := after[key]; {
		case !has && !t.running.Keeps(was.tags):
			fields = append(fields, "it loses a credential of type "+key.kind)
		case !had:
			fields = append(fields, "it gains a credential of type "+key.kind)
		case is.secret != "" && is.secret != was.secret:
			fields = append(fields, "a credential of type "+key.kind+" gets another secret")
		}
	}
	return lo.Uniq(fields)
}

type credentialKey struct{ kind, name string }

// credential has no secret where Kong keeps only a hash, or draws one itself.
type credential struct {
	secret string
	tags   []*string
}

func credentialsOf(consumer *kongstate.Consumer) map[credentialKey]credential {
	all, held := map[credentialKey]credential{}, consumer.Credentials
	put := func(kind string, name, secret *string, tags []*string) {
		all[credentialKey{kind, lo.FromPtr(name)}] = credential{pemText(secret), tags}
	}
	for _, c := range held.ACLs {
		if !strings.HasPrefix(*c.Group, kongstate.OwnGroupPrefix) {
			put("acl", c.Group, nil, c.Tags)
		}
	}
	lo.ForEach(held.BasicAuths, func(c *kong.BasicAuth, _ int) { put("basic-auth", c.Username, nil, c.Tags) })
	lo.ForEach(held.HMACAuths, func(c *kong.HMACAuth, _ int) { put("hmac-auth", c.Username, c.Secret, c.Tags) })
	lo.ForEach(held.JWTs, func(c *kong.JWTAuth, _ int) { put("jwt", c.Key, lo.CoalesceOrEmpty(c.RSAPublicKey, c.Secret), c.Tags) })
	lo.ForEach(held.KeyAuths, func(c *kong.KeyAuth, _ int) { put("key-auth", c.Key, nil, c.Tags) })
	lo.ForEach(held.MTLSAuths, func(c *kong.MTLSAuth, _ int) { put("mtls-auth", c.SubjectName, nil, c.Tags) })
	lo.ForEach(held.OAuth2s, func(c *kong.Oauth2Credential, _ int) { put("oauth2", c.ClientID, nil, c.Tags) })
	return all
}
