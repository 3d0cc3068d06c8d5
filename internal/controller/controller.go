// Package controller keeps Kong nodes configured from a cluster.
//
// The shared Kong is one pool of nodes, and so is the Kong of each managed Gateway. One goroutine, the loop,
// owns the mirror of the cluster and translates it for each target, or kind of Kong in a pool, that a change bears
// on. Each node has a goroutine, its pusher, that converges on its target's latest translation,
// and the leader has a goroutine that writes status. None of those makes the loop wait.
package controller

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/types"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/flowcontrol"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/kongrant/kongrant/internal/cluster"
	"github.com/kongrant/kongrant/internal/cluster/order"
	"github.com/kongrant/kongrant/internal/controller/konnect"
	"github.com/kongrant/kongrant/internal/controller/status"
	"github.com/kongrant/kongrant/internal/dataplane/adminapi"
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/panics"
	"github.com/kongrant/kongrant/internal/provision"
	"github.com/kongrant/kongrant/internal/store"
)

// Options configure a Controller.
type Options struct {
	Cluster *rest.Config
	Scope   cluster.Scope
	// Translation holds the settings that come from flags. The controller fills in the rest.
	Translation translator.Options
	// AllowUnsupportedGatewayAPI starts the controller with any release of those CRDs.
	AllowUnsupportedGatewayAPI bool

	// AdminURLs are the Kong nodes, unless AdminService has a name.
	AdminURLs    []string
	AdminService types.NamespacedName
	AdminPorts   []string
	Admin        adminapi.Options

	// Konnect is a control plane that only shows the configuration, or has the license.
	Konnect konnect.Options
	// ManagedNamespace is where managed Gateways get their Kongs. With none, they get none.
	ManagedNamespace string

	// ElectionLease is the Lease that replicas compete for. With no namespace, this replica always leads.
	ElectionLease types.NamespacedName

	WriteStatus, WriteEvents bool
	// WriteRate and WriteBurst limit those writes, per second.
	WriteRate, WriteBurst int
	// PublishAddresses are the proxy's addresses, or else PublishService has them.
	PublishAddresses []string
	PublishService   types.NamespacedName
	// These are the same for UDP. With neither, the others count for UDP too.
	PublishUDPAddresses []string
	PublishUDPService   types.NamespacedName

	ProbeAddress, MetricsAddress, DebugAddress string
	// MetricsByRBAC serves metrics only to the accounts that may get their path.
	MetricsByRBAC         bool
	DumpConfig, Profiling bool
}

// Controller is made by New and does nothing until Run.
type Controller struct {
	options Options
	log     logr.Logger
	manager manager.Manager
	client  *cluster.Client
	mirror  *cluster.Mirror
	status  *status.Writer
	metrics *metrics
	// provisioner is nil without a ManagedNamespace.
	provisioner *provision.Provisioner

	// tasks carries work for the loop from the other goroutines.
	tasks      chan func(*loop)
	leadership leadership
	writers    writers
	// unready holds why the controller is not ready, or a nil error.
	unready atomic.Pointer[error]
	latest  atomic.Pointer[translation]
	// shares holds the latest *translation of each managed Gateway, by its name.
	shares sync.Map
	// workingClient is a working node of the kind that latest is for, or nil.
	workingClient atomic.Pointer[adminapi.Client]
	// accepted holds the last *kongstate.KongState that a node took, by its pool's gateway. It is kept only for the dump and for Konnect.
	accepted sync.Map
}

// New prepares a controller. A process can have only one controller, because its metrics are global.
func New(options Options, log logr.Logger) (*Controller, error) {
	options.Translation.SharedKong, options.Translation.IgnoreManagedClasses = true, options.ManagedNamespace == ""
	c := &Controller{options: options, log: log, metrics: newMetrics(), tasks: make(chan func(*loop), 64)}
	c.unready.Store(new(errors.New("starting")))
	var err error
	if c.client, err = cluster.NewClient(options.Cluster); err != nil {
		return nil, err
	}
	ctrlmetrics.Registry.MustRegister(c.client.Collectors()...)
	scope := options.Scope
	scope.Order = orderOptions(options.Translation)
	if options.ManagedNamespace == "" {
		scope.Without = append(slices.Clip(scope.Without), store.GatewayConfigurations.Kind.Kind)
	}
	c.mirror = cluster.NewMirror(c.client, scope)
	if c.status, err = c.newStatusWriter(); err != nil {
		return nil, err
	}
	metricsServer := metricsserver.Options{BindAddress: options.MetricsAddress}
	if options.MetricsByRBAC {
		metricsServer.FilterProvider = allowByRBAC
	}
	c.manager, err = manager.New(options.Cluster, manager.Options{
		Logger: log, HealthProbeBindAddress: options.ProbeAddress, Metrics: metricsServer,
		BaseContext: func() context.Context { return logr.NewContext(context.Background(), log) },
	})
	if err != nil {
		return nil, err
	}
	elect, err := c.newElection()
	if err != nil {
		return nil, err
	}
	return c, errors.Join(
		c.manager.AddHealthzCheck("ping", healthz.Ping),
		c.manager.AddReadyzCheck("configured", func(*http.Request) error { return *c.unready.Load() }),
		c.addDebugServer(), c.addKonnectJobs(), c.addProvisioner(),
		c.Add(untilDone(c.mirror.Run)), c.Add(untilDone(c.followAddresses)), c.Add(untilDone(c.followUDPAddresses)), c.Add(untilDone(elect)),
		c.Add(untilDone(c.findNodes)), c.Add(untilDone(c.runLoop)),
	)
}

// orderOptions tells the mirror which objects bear on each other. A ConfigMap that a flag names must be
// among the Settings, or its data is never fetched.
func orderOptions(translation translator.Options) order.Options {
	return order.Options{
		IngressClass: cmp.Or(translation.IngressClass, stage.DefaultIngressClass), SkipsUnresolved: translation.SkipUnresolved,
		GlobalBindingNamespaces: translation.Operator.GlobalBindingNamespaces, Settings: translation.SettingsMaps(),
	}
}

func (c *Controller) newStatusWriter() (*status.Writer, error) {
	options := status.Options{
		Status: c.options.WriteStatus, ElectionID: c.options.ElectionLease.Name, DeploysKongs: c.options.ManagedNamespace != "",
		Limiter: flowcontrol.NewTokenBucketRateLimiter(float32(c.options.WriteRate), c.options.WriteBurst),
	}
	if len(c.options.PublishAddresses)+len(c.options.PublishUDPAddresses) == 0 {
		options.Service, options.UDPService = c.options.PublishService, c.options.PublishUDPService
	}
	if c.options.WriteEvents {
		config := rest.CopyConfig(c.options.Cluster)
		config.QPS, config.Timeout = -1, time.Minute
		var err error
		if options.Events, err = corev1client.NewForConfig(config); err != nil {
			return nil, err
		}
	}
	return status.NewWriter(c.client, c.mirror, options), nil
}

// Add has Run start another job on every replica. If the job fails or panics, the controller stops, since
// what the job has left behind cannot be trusted.
func (c *Controller) Add(job func(context.Context) error) error {
	return c.manager.Add(manager.RunnableFunc(func(ctx context.Context) error {
		err := panics.Catch(func() error { return job(ctx) })
		if stack := panics.Stack(err); stack != "" {
			c.log.Error(err, "Stopping; please report this", "stack", stack)
		}
		return err
	}))
}

func untilDone(job func(context.Context)) func(context.Context) error {
	return func(ctx context.Context) error {
		job(ctx)
		return nil
	}
}

// Run works until ctx ends.
func (c *Controller) Run(ctx context.Context) error {
	if err := c.checkGatewayAPI(ctx); err != nil {
		return err
	}
	return c.manager.Start(ctx)
}

// View is the controller's knowledge at one moment. Nothing in it may be changed.
type View struct {
	// Objects may be a little ahead of Result. It has only the Secrets and ConfigMaps that are in use.
	Objects *store.Store
	Result  *translator.Result
	// Options are those that gave Result, with Unread telling the Secrets and ConfigMaps not in Objects.
	Options translator.Options
	// Kong is a node that Result is for, or nil if none works. The node is only to be asked, not configured.
	Kong *adminapi.Client
	// Shares returns the Result and Options of each managed Gateway that has been translated.
	Shares func() []View
}

// Read calls read, from any goroutine, unless nothing has been translated yet. Changes in the
// cluster wait until it returns, so it must be quick and must not keep View.Objects.
func (c *Controller) Read(read func(View)) (called bool) {
	latest := c.latest.Load()
	if latest != nil {
		c.mirror.Read(func(objects *store.Store) {
			view := c.viewOf(latest, objects)
			view.Kong = c.workingClient.Load()
			view.Shares = func() (shares []View) {
				for _, share := range c.shares.Range {
					shares = append(shares, c.viewOf(share.(*translation), objects)) //nolint:forcetypeassert // It holds nothing else.
				}
				return shares
			}
			read(view)
		})
	}
	return latest != nil
}

func (c *Controller) viewOf(tr *translation, objects *store.Store) View {
	view := View{Objects: objects, Result: tr.report.Result, Options: tr.effective}
	view.Options.Unread = c.mirror.Unread
	return view
}

// post has the loop run a task.
func (c *Controller) post(ctx context.Context, task func(*loop)) {
	select {
	case c.tasks <- task:
	case <-ctx.Done():
	}
}

func (c *Controller) followAddresses(ctx context.Context) {
	c.follow(ctx, c.options.PublishAddresses, c.options.PublishService, func(addresses []string) {
		c.status.SetAddresses(addresses)
		if len(c.options.PublishUDPAddresses) == 0 && c.options.PublishUDPService.Name == "" {
			c.status.SetUDPAddresses(addresses)
		}
	})
}

func (c *Controller) followUDPAddresses(ctx context.Context) {
	c.follow(ctx, c.options.PublishUDPAddresses, c.options.PublishUDPService, c.status.SetUDPAddresses)
}

// follow publishes fixed addresses, or else a Service's as they change.
func (c *Controller) follow(ctx context.Context, fixed []string, service types.NamespacedName, publish func([]string)) {
	switch {
	case len(fixed) > 0:
		publish(fixed)
	case service.Name != "" && c.options.WriteStatus:
		c.client.Follow(ctx, cluster.Named(store.Services.Kind, service.Namespace, service.Name), func(found []*store.Entry) {
			if len(found) == 0 {
				c.log.Info("The Service to publish does not exist", "service", service)
				publish(nil)
				return
			}
			publish(status.AddressesOf(store.Services.Item(found[0]).Value))
		})
	}
}
