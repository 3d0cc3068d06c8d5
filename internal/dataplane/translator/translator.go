// Package translator holds the one pure function that does all the deciding: objects in; Kong state,
// findings, references and statuses out. It only calls the stages, in order.
package translator

import (
	"slices"

	"github.com/kongrant/kongrant/internal/dataplane/backends"
	"github.com/kongrant/kongrant/internal/dataplane/boundary"
	"github.com/kongrant/kongrant/internal/dataplane/claims"
	"github.com/kongrant/kongrant/internal/dataplane/consumers"
	"github.com/kongrant/kongrant/internal/dataplane/customentities"
	"github.com/kongrant/kongrant/internal/dataplane/enforce"
	"github.com/kongrant/kongrant/internal/dataplane/entities"
	"github.com/kongrant/kongrant/internal/dataplane/gatewayapi"
	"github.com/kongrant/kongrant/internal/dataplane/gatewayroutes"
	"github.com/kongrant/kongrant/internal/dataplane/ingress"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/licenses"
	"github.com/kongrant/kongrant/internal/dataplane/managed"
	"github.com/kongrant/kongrant/internal/dataplane/plugins"
	"github.com/kongrant/kongrant/internal/dataplane/policy"
	"github.com/kongrant/kongrant/internal/dataplane/rollback"
	"github.com/kongrant/kongrant/internal/dataplane/routing"
	"github.com/kongrant/kongrant/internal/dataplane/share"
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/dataplane/tls"
	"github.com/kongrant/kongrant/internal/dataplane/vaults"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// Translate decides the configuration for the objects in a store. It does no I/O, and the same
// objects and options give the same result in whatever order they were stored.
func Translate(objects *store.Store, options Options) *Result {
	options = effective(objects, options)
	snapshot := entities.View(objects.Snapshot(), options)
	if options.OwnGateway {
		snapshot = share.View(snapshot, options.Gateway)
	}
	in := stage.NewInput(snapshot, options)
	in.ReportDefects()
	unfit := in.ReadSettings()
	if options.OwnGateway {
		in.GatewayRefusal = managed.CheckBudget(in)
	}
	catalog := plugins.Compile(in)
	placement := entities.Place(in)

	selfManaged, gateways := translateTarget(in, objects, entities.SelfManaged, placement, catalog)
	targets := map[store.Ref]*TargetResult{entities.SelfManaged: selfManaged}
	for _, name := range placement.ControlPlanes {
		targets[name], _ = translateTarget(placement.InputFor(name), objects, name, placement, catalog)
	}
	emitted := targets[placement.Selected()]
	emitted.State.License = licenses.Translate(in)
	emitted.Memory.License = emitted.State.License
	if unfit != nil {
		for _, target := range targets {
			target.State = &kongstate.KongState{}
		}
	}
	delete(targets, placement.Selected())
	delete(targets, entities.SelfManaged)

	deployed := Managed{Classes: managed.ClassStatuses(in), Gateways: share.Gateways(in.Snapshot)}
	if options.OwnGateway {
		deployed.Kong = managed.Plan(in, gateways.Sockets())
	}
	foreign := catalog.Foreign(emitted.usedPlugins)
	in.Findings = findings.Normalize(in.Findings)
	return &Result{
		TargetResult: emitted, Checked: targets, Findings: in.Findings, References: in.References, Plugins: catalog.Usable(), Foreign: foreign,
		Licenses: slices.Clone(store.KongLicenses.Listed(in.Snapshot.Whole())), UpstreamPolicies: slices.Clone(store.KongUpstreamPolicies.Listed(in.Snapshot)),
		OwnGateway: options.OwnGateway, Flavor: options.Flavor, Managed: deployed,
		Statuses: gateways.Statuses(selfManaged.State.Routes), Operator: placement.Outcome(), Unfit: unfit, Reads: in.Snapshot.Reads(),
	}
}

// effective returns the options that Translate goes by. They differ if they name a managed Gateway, whose Kong is known.
func effective(objects *store.Store, options Options) Options {
	if name := options.Gateway; name.Name != "" && !options.SharedKong && options.Operator.ControlPlane.Name == "" {
		options.OwnGateway = options.OwnGateway || share.GatewayBehind(objects, store.Gateways.Ref(name.Namespace, name.Name)) != nil
	}
	if options.OwnGateway {
		options.GatewayController, options.Flavor = stage.ManagedGatewayController, kongspec.Expressions
	}
	return options
}

// translateTarget runs the stages for one Kong.
func translateTarget(in *stage.Input, objects *store.Store, name store.Ref, placement *entities.Placement, catalog *plugins.Catalog,
) (*TargetResult, *gatewayapi.Set) {
	// Objects become services, routes and callers.
	certificates := tls.NewRegistry(in)
	gateways := gatewayapi.Read(in, certificates)
	traffic := kongstate.Concat(ingress.Translate(in, certificates), gatewayroutes.Translate(in, certificates, gateways))
	if in.Options.OwnGateway {
		share.AddCallers(in, catalog, traffic)
		placement.PlaceShare()
	}
	declared := placement.Translate(in, name, certificates)
	share.MarkBindings(in, objects, declared.Bindings)
	traffic = kongstate.Concat(traffic, declared.Traffic)
	authorities := certificates.AuthorityIDs()
	awaitCallers := stage.Go(in, func(in *stage.Input) kongstate.Callers {
		return consumers.Translate(in, declared.Credentials, authorities)
	})
	defer awaitCallers()

	// Each host, name and match goes to one claimant.
	protections := plugins.NewProtections(catalog, declared.Bindings)
	policy.LimitRoutes(in, traffic.Routes)
	traffic = enforce.LeaveOut(in, traffic)
	hosts := claims.SettleHosts(in, traffic, gateways.GatewaysOf())
	traffic = enforce.KeepOwnedHosts(in, hosts, traffic)
	traffic = claims.SettleServices(in, traffic, declared.Upstreams)
	backends.FitHashing(in, traffic)
	arranged := routing.Arrange(routing.Input{
		Routes: traffic.Routes, LeftOut: traffic.LeftOut, ListenerHosts: gateways.ListenerHosts(),
		Flavor: in.Options.Target.Flavor, Rejected: in.Options.Rejected, Protection: protections, Report: in.Report,
		Hosts: hosts,
	})
	traffic.Routes = enforce.LeaveOutParts(in, arranged)
	if in.Options.PrepareRollback {
		traffic.Routes = rollback.MergeParts(in, traffic.Routes)
	}
	claims.NameRoutes(in, traffic.Routes)
	claims.SettleChosenIDs(in, traffic, declared.IDs)
	settledTLS := certificates.Settle(traffic)

	// References become plugin instances, and what cannot be served as declared is blocked.
	callers := awaitCallers()
	resolved := plugins.Resolve(in, catalog, traffic, callers, declared.Bindings)
	state, relations := kongstate.Builder{
		Traffic: traffic, TLS: settledTLS, Callers: callers, Vaults: vaults.Translate(in, declared.ConfigStores), Attachments: resolved.Attachments,
	}.Build()
	if in.Options.OwnGateway {
		relations = share.KeepPairs(in, catalog, relations)
	}
	instances := plugins.Instantiate(in, catalog, state, resolved, relations)
	instances.All = policy.LimitPlugins(in, instances.All)
	instances.All = boundary.Apply(in, state, instances.All)
	policy.RequirePlugins(in, state.Routes, instances.All)
	result := &TargetResult{State: state, usedPlugins: resolved.Used}
	state.Plugins, result.Withheld = enforce.Block(in, state.Routes, protections, instances)
	state.CustomEntities = customentities.Translate(in, instances.All)
	if in.Options.OwnGateway {
		share.Trim(state, result.Withheld)
	}

	for _, plugin := range instances.BrokenGlobals {
		result.BrokenGlobals = append(result.BrokenGlobals, plugin.Source)
	}
	result.Memory = kongstate.Memory{Plugins: catalog.SeenByKong(state.Plugins), Settings: in.Settings, Holders: in.Holders}
	result.Neighbours = newNeighbours(in.Holders, hosts.Holding(), arranged.Holders, state.Plugins)
	return result, gateways
}
