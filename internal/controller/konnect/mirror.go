package konnect

import (
	"context"
	"time"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/adminapi"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
)

// RunMirror copies the configuration to Konnect until ctx ends. accepted returns what Kong runs, or nil if this replica must not write.
func (o Options) RunMirror(ctx context.Context, accepted func() *kongstate.KongState) error {
	var written *kongstate.KongState
	return o.repeat(ctx, "Cannot show the configuration in Konnect; Kong is not affected", func(client *adminapi.Client) (time.Duration, error) {
		state := accepted()
		if state == nil {
			client.ForgetDatabase() // Another replica may write meanwhile.
			written = nil
		}
		if state == written {
			return o.MirrorPeriod, nil
		}
		_, err := client.WriteDatabase(ctx, o.withoutSecrets(state), adminapi.WriteOptions{})
		if err == nil {
			written = state
		}
		return o.MirrorPeriod, err
	})
}

// redactedKey is a vault reference, which Kong's schema takes in place of a key.
const redactedKey = "{vault://redacted-value}"

// withoutSecrets lists what may be shown, so that a new type of entity is not sent until it is added here.
func (o Options) withoutSecrets(state *kongstate.KongState) *kongstate.KongState {
	shown := &kongstate.KongState{
		Services: state.Services, Routes: state.Routes, Upstreams: state.Upstreams, ConsumerGroups: state.ConsumerGroups,
		SNIs: state.SNIs, CACertificates: state.CACertificates,
	}
	for _, certificate := range state.Certificates {
		public := *certificate
		public.Key, public.CertAlt, public.KeyAlt = new(redactedKey), nil, nil
		shown.Certificates = append(shown.Certificates, &public)
	}
	if !o.WithoutConsumers {
		for _, consumer := range state.Consumers {
			public := *consumer
			public.Credentials = kongstate.Credentials{ACLs: consumer.Credentials.ACLs}
			shown.Consumers = append(shown.Consumers, &public)
		}
	}
	// With its secrets masked, Konnect's schema might refuse a plugin. Of an outdated one, nobody knows which parts are secret.
	shown.Plugins = lo.Reject(state.Plugins, func(i *kongstate.Instance, _ int) bool {
		return len(i.Plugin.SecretPaths) > 0 || i.Plugin.Outdated || o.WithoutConsumers && i.Consumer != nil
	})
	return shown
}
