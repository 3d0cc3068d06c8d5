package adminapi

import (
	"context"
	"slices"

	"github.com/kong/go-database-reconciler/pkg/dump"
	"github.com/kong/go-database-reconciler/pkg/utils"
	"github.com/kong/go-kong/kong"

	"github.com/kongrant/kongrant/internal/dataplane/rows"
)

// listing reads our entities kind after kind. They take several times the memory of their rows, so
// those of a kind are dropped before the next is read, unless they are to be compared.
type listing struct {
	*Client
	reader *kong.Client
	stored rows.Stored
	keeps  bool
	// err is the first failure, after which nothing more is read.
	err error
}

type lister[Entity any] = func(ctx context.Context, reader *kong.Client, tags []string) ([]Entity, error)

func list[Entity any](ctx context.Context, l *listing, read lister[Entity], add func(rows.Stored, Entity)) (entities []Entity) {
	if l.err == nil {
		entities, l.err = read(ctx, l.reader, l.ownTags())
	}
	for _, entity := range entities {
		add(l.stored, entity)
	}
	if !l.keeps {
		return nil
	}
	return entities
}

func listRows[Entity any](ctx context.Context, l *listing, kind *rows.Kind, read lister[Entity]) []Entity {
	return list(ctx, l, read, func(stored rows.Stored, entity Entity) { rows.Add(stored, kind, entity) })
}

// readAll begins with the kind that takes the most memory.
func (l *listing) readAll(ctx context.Context) (*utils.KongRawState, error) {
	raw := &utils.KongRawState{
		Plugins:      listRows(ctx, l, rows.Plugin, dump.GetAllPlugins),
		Services:     listRows(ctx, l, rows.Service, dump.GetAllServices),
		Routes:       listRows(ctx, l, rows.Route, dump.GetAllRoutes),
		Upstreams:    listRows(ctx, l, rows.Upstream, dump.GetAllUpstreams),
		Targets:      listRows(ctx, l, rows.Target, l.targets),
		Certificates: listRows(ctx, l, rows.Certificate, dump.GetAllCertificates),
		SNIs:         listRows(ctx, l, rows.SNI, dump.GetAllSNIs),
		Vaults:       listRows(ctx, l, rows.Vault, dump.GetAllVaults),
		Consumers:    listRows(ctx, l, rows.Consumer, dump.GetAllConsumers),
		ACLGroups:    listRows(ctx, l, rows.ACL, dump.GetAllACLGroups),
		HMACAuths:    listRows(ctx, l, rows.HMACAuth, dump.GetAllHMACAuths),
		JWTAuths:     listRows(ctx, l, rows.JWT, dump.GetAllJWTAuths),
		KeyAuths:     listRows(ctx, l, rows.KeyAuth, dump.GetAllKeyAuths),
		MTLSAuths:    listRows(ctx, l, rows.MTLSAuth, dump.GetAllMTLSAuths),
	}
	for _, credential := range listRows(ctx, l, rows.BasicAuth, dump.GetAllBasicAuths) {
		raw.BasicAuths = append(raw.BasicAuths, &kong.BasicAuthOptions{BasicAuth: *credential})
	}
	if !l.isKonnect() {
		raw.Oauth2Creds = listRows(ctx, l, rows.OAuth2, dump.GetAllOauth2Creds)
	}
	if !l.options.SkipCACertificates {
		raw.CACertificates = listRows(ctx, l, rows.CACertificate, dump.GetAllCACertificates)
	}
	raw.ConsumerGroups = list(ctx, l, consumerGroups, rows.Stored.AddGroup)
	return raw, l.err
}

func (l *listing) targets(ctx context.Context, reader *kong.Client, tags []string) ([]*kong.Target, error) {
	if l.isKonnect() {
		return dump.GetAllTargetsFromKonnect(ctx, reader, tags)
	}
	targets, err := askEach(ctx, l.Client, l.stored.IDs(rows.Upstream), func(ctx context.Context, id string) ([]*kong.Target, error) {
		return dump.GetAllTargets(ctx, reader, []*kong.Upstream{{ID: &id}}, tags)
	})
	return slices.Concat(targets...), err
}

func consumerGroups(ctx context.Context, reader *kong.Client, tags []string) ([]*kong.ConsumerGroupObject, error) {
	groups, err := dump.GetAllConsumerGroupsDefault(ctx, reader, tags, dump.SelectTag)
	if kong.IsNotFoundErr(err) || kong.IsForbiddenErr(err) {
		return nil, nil // Only a licensed Kong Enterprise has them.
	}
	return groups, err
}
