package diff

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/analysis/effect"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/store"
)

// compareEntities reports the rest of the configuration, by the names of its fields and never by value.
func (c *comparison) compareEntities() {
	before, after := c.before.State, c.after.State
	compareAll(c, "service", before.Services, after.Services,
		func(s *kongstate.Service) entity { return entity{*s.Name, s.Source, s.Tags} },
		func(a, b *kongstate.Service) []string {
			old, oldUpstream, upstream := a.Service, lo.FromPtr(a.Upstream), lo.FromPtr(b.Upstream)
			if a.Upstream != nil && b.Upstream != nil && oldUpstream.Source == nil && upstream.Source == nil {
				// The name of a generated upstream changes when routes come to share it, and no request sees it.
				old.Host, oldUpstream.Name = b.Host, upstream.Name
			}
			return append(changedFields(old, b.Service), changedFields(oldUpstream, upstream)...)
		})
	compareAll(c, "consumer", before.Consumers, after.Consumers, func(e *kongstate.Consumer) entity { return entityOf(e.Source) },
		func(a, b *kongstate.Consumer) []string {
			sameGroups := slices.EqualFunc(a.Groups, b.Groups, func(x, y *kongstate.ConsumerGroup) bool { return x.Source.Ref == y.Source.Ref })
			return slices.Concat(changedFields(a.Consumer, b.Consumer), changedFields(a.Credentials, b.Credentials), unless(sameGroups, "groups"))
		})
	compareAll(c, "consumer group", before.ConsumerGroups, after.ConsumerGroups, func(e *kongstate.ConsumerGroup) entity { return entityOf(e.Source) },
		func(a, b *kongstate.ConsumerGroup) []string { return changedFields(a.ConsumerGroup, b.ConsumerGroup) })
	compareAll(c, "TLS host", before.SNIs, after.SNIs, sniEntity, func(a, b *kongstate.SNI) []string {
		return changedFields(a.Certificate.Certificate, b.Certificate.Certificate)
	})
	compareAll(c, "certificate", before.Certificates, after.Certificates, func(e *kongstate.Certificate) entity { return entityOf(e.Source) },
		func(a, b *kongstate.Certificate) []string { return changedFields(a.Certificate, b.Certificate) })
	compareAll(c, "CA certificate", before.CACertificates, after.CACertificates, func(e *kongstate.CACertificate) entity { return entityOf(e.Source) },
		func(a, b *kongstate.CACertificate) []string { return changedFields(a.CACertificate, b.CACertificate) })
	compareAll(c, "vault", before.Vaults, after.Vaults, func(e *kongstate.Vault) entity { return entityOf(e.Source) },
		func(a, b *kongstate.Vault) []string { return changedFields(a.Vault, b.Vault) })
	compareAll(c, "custom entity", before.CustomEntities, after.CustomEntities,
		func(e *kongstate.CustomEntity) entity {
			return entity{name: fmt.Sprint(e.Source.Ref, e.Type, e.Parent.Handles()), source: e.Source}
		},
		func(a, b *kongstate.CustomEntity) []string {
			return unless(reflect.DeepEqual(a.Fields, b.Fields), "fields")
		})
	compareAll(c, "license", declaredLicense(before), declaredLicense(after), func(l *kongstate.License) entity { return entity{source: l.Source} },
		func(a, b *kongstate.License) []string { return changedFields(a.License, b.License) })
}

// entity is the name that something has on both sides, with its object and tags.
type entity struct {
	name   string
	source *store.Entry
	tags   []*string
}

// entityOf is for what an object has only one of.
func entityOf(source *store.Entry) entity { return entity{name: source.String(), source: source} }

func sniEntity(s *kongstate.SNI) entity           { return entity{s.Name, s.Source, s.Tags} }
func consumerEntity(c *kongstate.Consumer) entity { return entity{nameOf(c), c.Source, c.Tags} }
func vaultEntity(v *kongstate.Vault) entity       { return entity{*v.Prefix, v.Source, v.Tags} }
func caEntity(ca *kongstate.CACertificate) entity { return entity{*ca.ID, ca.Source, ca.Tags} }

func declaredLicense(state *kongstate.KongState) []*kongstate.License {
	if state.License == nil || state.License.Source == nil {
		return nil
	}
	return []*kongstate.License{state.License}
}

func compareAll[T any](c *comparison, subject string, before, after []*T, identify func(*T) entity, differences func(a, b *T) []string) {
	report := func(kind Kind, changed *T, fields []string) {
		source := identify(changed).source
		others := lo.Reject(c.after.ReferencesOf(source), func(row *kongstate.Reference, _ int) bool { return kongstate.IsPlugin(row.To) })
		c.add(Change{
			Kind: kind, Namespace: source.Namespace, Subject: subject, Detail: strings.Join(fields, ", "),
			Objects: []store.Ref{source.Ref}, Grants: effect.Grants(others),
		})
	}
	key := func(item *T) string { return identify(item).name }
	unmatched := lo.KeyBy(before, key)
	for _, now := range after {
		name := key(now)
		if old := unmatched[name]; old == nil {
			report(Added, now, nil)
		} else if fields := differences(old, now); len(fields) > 0 {
			report(Changed, now, fields)
		}
		delete(unmatched, name)
	}
	for _, old := range before {
		if unmatched[key(old)] != nil {
			report(Removed, old, nil)
		}
	}
}

// changedFields names the fields in which two Kong entities differ.
func changedFields[T any](before, after T) []string {
	if reflect.DeepEqual(before, after) {
		return nil
	}
	return differingFields(reflect.ValueOf(before), reflect.ValueOf(after))
}

// differingFields passes over ids and tags: they hold the objects' uids and affect no request.
func differingFields(a, b reflect.Value) (names []string) {
	for i := range a.NumField() {
		switch field := a.Type().Field(i); {
		case field.Name == "ID" || field.Name == "Tags" || !field.IsExported():
		case field.Anonymous:
			names = append(names, differingFields(a.Field(i), b.Field(i))...)
		case differs(a.Field(i), b.Field(i)):
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			names = append(names, lo.CoalesceOrEmpty(name, strings.ToLower(field.Name)))
		}
	}
	return names
}

// differs looks into lists of entities, such as credentials, whose ids and tags do not count either.
func differs(a, b reflect.Value) bool {
	if a.Kind() != reflect.Slice || a.Len() != b.Len() {
		return !reflect.DeepEqual(a.Interface(), b.Interface())
	}
	return lo.SomeBy(lo.Range(a.Len()), func(i int) bool {
		x, y := reflect.Indirect(a.Index(i)), reflect.Indirect(b.Index(i))
		return x.Kind() == reflect.Struct && len(differingFields(x, y)) > 0 || x.Kind() != reflect.Struct && differs(x, y)
	})
}
