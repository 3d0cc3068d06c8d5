// Package provision deploys a Kong for each managed Gateway, in one namespace, and tells what has become of it.
//
// Owner references cannot cross namespaces, so a label ties each object to its Kong. An object whose
// Kong is not wanted is deleted, which also covers a Gateway that went while no controller ran.
package provision

import (
	"context"
	"errors"
	"reflect"
	"sync"

	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/kongrant/kongrant/internal/dataplane/managed"
)

// Options configure a Provisioner.
type Options struct {
	Cluster   *rest.Config
	Namespace string
	// Leads reports whether this replica may write. Every replica observes.
	Leads func() bool
	// Watches reports whether the controller sees the Gateways of a namespace. The Kongs of others are left alone.
	Watches func(namespace string) bool
	// Observe is called for each Gateway once its Kong's state is known, and after each change to that.
	Observe func(context.Context, types.NamespacedName, Observation)
}

// Provisioner is made by New and does nothing until Run. Its other methods never wait.
type Provisioner struct {
	options Options
	cache   cache.Cache
	// client reads past the cache.
	client client.Client
	// The queues hold the names of Kongs. Observing has its own, so that no write delays the news of a pod.
	toApply   workqueue.TypedRateLimitingInterface[string]
	toObserve workqueue.TypedInterface[string]

	mu sync.Mutex
	// wishes is keyed by the Kong's name. It is nil while the Gateways are not known.
	wishes map[string]wish
	// synced is set once the cache is filled, and until then denial is why it cannot be.
	synced bool
	denial error
}

// wish is what a Gateway should have.
type wish struct {
	gateway types.NamespacedName
	// planned is unset until the Gateway has been translated. After that a nil kong asks for none.
	planned bool
	kong    *managed.Kong
	// failure is that of the last attempt to deploy it.
	failure error
}

// watched returns an object of each kind that the Provisioner writes or reads.
func watched() []client.Object {
	return []client.Object{
		&appsv1.Deployment{}, &corev1.Service{}, &corev1.Secret{}, &policyv1.PodDisruptionBudget{}, &networkingv1.NetworkPolicy{}, &discoveryv1.EndpointSlice{},
	}
}

// New makes no request.
func New(options Options) (p *Provisioner, err error) {
	p = &Provisioner{
		options: options, toObserve: workqueue.NewTyped[string](),
		toApply: workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[string](firstRetry, longestRetry)),
	}
	// With no need for discovery, the controller can start while the API server is away.
	mapper := meta.NewDefaultRESTMapper(nil)
	for _, object := range watched() {
		kind, err := apiutil.GVKForObject(object, scheme.Scheme)
		if err != nil {
			return nil, err
		}
		mapper.Add(kind, meta.RESTScopeNamespace)
		mapper.Add(kind.GroupVersion().WithKind(kind.Kind+"List"), meta.RESTScopeNamespace) // The cache asks for that too.
	}
	config := rest.CopyConfig(options.Cluster)
	config.QPS, config.WarningHandlerWithContext = -1, rest.NoWarnings{} // One request is made at a time.
	if p.client, err = client.New(config, client.Options{Mapper: mapper, FieldOwner: fieldOwner}); err != nil {
		return nil, err
	}
	p.cache, err = cache.New(config, cache.Options{
		Mapper: mapper, DefaultNamespaces: map[string]cache.Config{options.Namespace: {}},
		DefaultLabelSelector: labels.SelectorFromSet(labels.Set{nameLabel: nameValue}), DefaultTransform: cache.TransformStripManagedFields(),
		DefaultWatchErrorHandler: p.noteWatchError,
	})
	return p, err
}

// Run works until ctx ends. Without the rights, it waits for them.
func (p *Provisioner) Run(ctx context.Context) error {
	var work sync.WaitGroup
	defer work.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	context.AfterFunc(ctx, p.toObserve.ShutDown)

	reconciler, err := controller.NewTypedUnmanaged("kongs", controller.TypedOptions[string]{
		Reconciler: reconcile.TypedFunc[string](p.reconcile), Logger: logr.FromContextOrDiscard(ctx), SkipNameValidation: new(true),
		UsePriorityQueue: new(false),
		NewQueue: func(string, workqueue.TypedRateLimiter[string]) workqueue.TypedRateLimitingInterface[string] {
			return p.toApply
		},
	})
	if err != nil {
		return err
	}
	for _, object := range watched() {
		if _, err := p.cache.GetInformer(ctx, object, cache.BlockUntilSynced(false)); err != nil {
			return err
		}
		if err := reconciler.Watch(source.TypedKind(p.cache, object, handler.TypedEnqueueRequestsFromMapFunc(p.noteChange))); err != nil {
			return err
		}
	}
	work.Go(func() { _ = p.cache.Start(ctx) }) // It fails only if it is started twice.
	work.Go(func() { p.observeAll(ctx) })
	if !p.cache.WaitForCacheSync(ctx) {
		return nil
	}
	p.change(func() { p.synced, p.denial = true, nil })
	p.Resync(ctx)
	return reconciler.Start(ctx)
}

func (p *Provisioner) change(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
}

func (p *Provisioner) noteChange(_ context.Context, object client.Object) []string {
	name := object.GetLabels()[kongLabel]
	p.toObserve.Add(name)
	if _, isSlice := object.(*discoveryv1.EndpointSlice); isSlice || name == "" {
		return nil
	}
	return []string{name}
}

func (p *Provisioner) noteWatchError(ctx context.Context, reflector *toolscache.Reflector, err error) {
	if !apierrors.IsForbidden(err) {
		toolscache.DefaultWatchErrorHandler(ctx, reflector, err)
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.denial != nil {
		return
	}
	p.denial = err
	logr.FromContextOrDiscard(ctx).Error(err, "Cannot deploy Kongs for managed Gateways; will try again", "namespace", p.options.Namespace)
	for name := range p.wishes {
		p.toObserve.Add(name)
	}
}

// SetGateways says which managed Gateways there are. The Kong of any other is deleted.
func (p *Provisioner) SetGateways(ctx context.Context, gateways []types.NamespacedName) {
	var before map[string]wish
	p.change(func() {
		before, p.wishes = p.wishes, make(map[string]wish, len(gateways))
		for _, gateway := range gateways {
			name := Name(gateway)
			known, isKnown := before[name]
			if !isKnown {
				known = wish{gateway: gateway}
				p.toObserve.Add(name)
			}
			p.wishes[name] = known
		}
		for name := range before {
			if _, stays := p.wishes[name]; !stays {
				p.toApply.Add(name)
			}
		}
	})
	if before == nil {
		p.Resync(ctx)
	}
}

// Plan says what one of those Gateways is to have. With nil it gets no Kong.
func (p *Provisioner) Plan(gateway types.NamespacedName, kong *managed.Kong) {
	name := Name(gateway)
	p.change(func() {
		if known, exists := p.wishes[name]; exists && (!known.planned || !reflect.DeepEqual(known.kong, kong)) {
			p.wishes[name] = wish{gateway: gateway, planned: true, kong: kong}
			p.toApply.Add(name)
		}
	})
}

// Resync looks at every Kong again, as a new leader must.
func (p *Provisioner) Resync(ctx context.Context) {
	var synced bool
	p.change(func() {
		synced = p.synced
		for name := range p.wishes {
			p.toApply.Add(name)
			p.toObserve.Add(name)
		}
	})
	if !synced {
		return
	}
	objects, err := p.cached(ctx)
	if err != nil && ctx.Err() == nil {
		logr.FromContextOrDiscard(ctx).Error(err, "Cannot look for Kongs that are no longer wanted")
	}
	for _, object := range objects {
		p.toApply.Add(object.GetLabels()[kongLabel])
	}
}

// cached returns the objects that have been written, the Deployments first.
func (p *Provisioner) cached(ctx context.Context, options ...client.ListOption) (objects []client.Object, _ error) {
	for _, list := range []client.ObjectList{
		&appsv1.DeploymentList{}, &corev1.ServiceList{}, &corev1.SecretList{}, &policyv1.PodDisruptionBudgetList{}, &networkingv1.NetworkPolicyList{},
	} {
		failure := p.cache.List(ctx, list, append(options, client.HasLabels{kongLabel})...)
		items, err := meta.ExtractList(list)
		if err := errors.Join(failure, err); err != nil {
			return nil, err
		}
		for _, item := range items {
			objects = append(objects, item.(client.Object)) //nolint:forcetypeassert // They are objects.
		}
	}
	return objects, nil
}
