package controller

import (
	"context"
	"slices"

	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kongrant/kongrant/internal/dataplane/adminapi"
	"github.com/kongrant/kongrant/internal/dataplane/share"
	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/provision"
	"github.com/kongrant/kongrant/internal/store"
)

// addProvisioner has the controller deploy a Kong for each managed Gateway, if it has a namespace for them.
func (c *Controller) addProvisioner() (err error) {
	if c.options.ManagedNamespace == "" {
		return nil
	}
	c.provisioner, err = provision.New(provision.Options{
		Cluster: c.options.Cluster, Namespace: c.options.ManagedNamespace,
		Leads:   func() bool { return c.leadership.current() != nil },
		Watches: func(namespace string) bool { return c.mirror.Watches(store.Gateways.Kind, namespace) },
		Observe: func(ctx context.Context, gateway types.NamespacedName, seen provision.Observation) {
			c.post(ctx, func(l *loop) { l.observe(ctx, gateway, seen) })
		},
	})
	if err != nil {
		return err
	}
	return c.Add(c.provisioner.Run)
}

func (p *pool) isManaged() bool { return p.gateway.Name != "" }

// followGateways gives each managed Gateway a pool, and ends the pools of those that are gone.
func (l *loop) followGateways(ctx context.Context) {
	// A kind that the role cannot list counts as empty, which is no reason to delete every Kong.
	if l.provisioner == nil || !l.gatewaysChanged || l.mirror.Unlisted(store.Gateways.Kind) || l.mirror.Unlisted(store.GatewayClasses.Kind) {
		return
	}
	l.gatewaysChanged = false
	var gateways []types.NamespacedName
	l.mirror.Read(func(objects *store.Store) {
		for _, gateway := range share.Gateways(objects.Snapshot()) {
			gateways = append(gateways, types.NamespacedName{Namespace: gateway.Namespace, Name: gateway.Name})
		}
	})
	wanted := lo.Keyify(gateways)
	for gateway, gone := range l.managed {
		if !lo.HasKey(wanted, gateway) {
			gone.setNodes(ctx, nil)
			gone.ended = true
			delete(l.managed, gateway)
			l.shares.Delete(gateway)
			l.accepted.Delete(gateway)
			l.status.Forget(gateway)
		}
	}
	for _, gateway := range gateways {
		if l.managed[gateway] == nil {
			l.managed[gateway] = l.newPool(gateway, l.shareOptions(gateway))
		}
	}
	l.provisioner.SetGateways(ctx, gateways)
}

func (l *loop) shareOptions(gateway types.NamespacedName) translator.Options {
	options := l.options.Translation
	options.Gateway, options.KongHosts = gateway, slices.Clone(options.KongHosts)
	for _, service := range provision.Services(gateway) {
		options.KongHosts = append(options.KongHosts, service+"."+l.options.ManagedNamespace+".svc")
	}
	return options
}

// observe takes in the state of a managed Gateway's Kong.
func (l *loop) observe(ctx context.Context, gateway types.NamespacedName, seen provision.Observation) {
	p := l.managed[gateway]
	if p == nil {
		return
	}
	addresses := adminAddresses(seen.AdminSlices, []string{provision.AdminPortName}, "")
	for i := range addresses {
		addresses[i].serverName, addresses[i].keys = provision.ServerName, seen.Keys
	}
	p.setNodes(ctx, addresses)
	l.status.Observe(gateway, seen)
}

// adminOptions gives a managed Kong its own keys, and none of the shared Kong's credentials.
func (p *pool) adminOptions(at address) adminapi.Options {
	options := p.options.Admin
	if p.isManaged() {
		options = adminapi.Options{
			CACert: at.keys.ServerCert, ClientCert: at.keys.ClientCert, ClientKey: at.keys.ClientKey,
			Timeout: options.Timeout, FilterTags: options.FilterTags, Concurrency: options.Concurrency,
		}
	}
	options.TLSServerName = lo.CoalesceOrEmpty(options.TLSServerName, at.serverName)
	return options
}

// assumeTarget has a pool translated although no node has answered. A managed Gateway's pods are
// made from its translation, and the shared pool's gives the classes their status even with no shared Kong.
func (p *pool) assumeTarget() {
	if p.provisioner != nil && p.discovered && len(p.targets) == 0 && (p.isManaged() || len(p.nodes) == 0) {
		p.targetFor(adminapi.Info{DBLess: true, Target: kongspec.Target{Flavor: kongspec.Expressions}})
	}
}
