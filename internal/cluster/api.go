package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/samber/lo"
	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"

	"github.com/kongrant/kongrant/internal/store"
)

const (
	pageSize       = 500
	parallelism    = 16
	requestTimeout = time.Minute
)

// api makes the requests. All of them are GETs.
type api struct {
	discovery *discovery.DiscoveryClient
	// resources holds the kinds that the cluster serves.
	resources map[*store.Kind]schema.GroupVersionResource
	// unsupported holds, by kind, the other resources of Kong's groups.
	unsupported map[string]schema.GroupVersionResource
	received    atomic.Int64
}

func newAPI(config *rest.Config) (*api, error) {
	config = rest.CopyConfig(config)
	config.QPS = -1 // parallelism is the limit.
	config.Timeout = requestTimeout
	config.WarningHandler = rest.NoWarnings{}
	client, err := discovery.NewDiscoveryClientForConfig(config)
	return &api{discovery: client, resources: map[*store.Kind]schema.GroupVersionResource{}, unsupported: map[string]schema.GroupVersionResource{}}, err
}

// facadeVersion holds KongServiceFacade, the one kind of Kong Ingress Controller's outside store.KongGroup.
var facadeVersion = schema.GroupVersion{Group: "incubator.ingress-controller.konghq.com", Version: "v1alpha1"}

// discover finds each kind's resource. A list alone could not tell an absent CRD from a forbidden one.
func (a *api) discover(ctx context.Context) error {
	served := map[schema.GroupVersion]*metav1.APIResourceList{facadeVersion: {}}
	for _, kind := range store.Kinds() {
		for _, name := range kind.Versions {
			served[schema.GroupVersion{Group: kind.Group, Version: name}] = &metav1.APIResourceList{}
		}
	}
	err := inParallel(ctx, lo.Keys(served), func(ctx context.Context, version schema.GroupVersion) error {
		err := receive(ctx, a.request(version.WithResource(""), ""), served[version])
		return lo.Ternary(apierrors.IsNotFound(err) && version.Group != "", nil, err)
	})
	for version, list := range served {
		for _, resource := range list.APIResources {
			if slices.Contains(resource.Verbs, "list") {
				a.addResource(version.WithKind(resource.Kind), version.WithResource(resource.Name))
			}
		}
	}
	return err
}

func (a *api) addResource(gvk schema.GroupVersionKind, resource schema.GroupVersionResource) {
	kind, _ := store.Resolve(gvk)
	if kind != nil {
		if other, found := a.resources[kind]; !found || slices.Index(kind.Versions, gvk.Version) < slices.Index(kind.Versions, other.Version) {
			a.resources[kind] = resource
		}
	} else if store.KindNamed(gvk.GroupKind()) == nil && (gvk.Group == store.KongGroup || gvk.Group == facadeVersion.Group) {
		a.unsupported[gvk.Kind] = resource
	}
}

func (a *api) request(resource schema.GroupVersionResource, namespace string) *rest.Request {
	prefix := "/apis"
	if resource.Group == "" {
		prefix = "/api"
	}
	return a.discovery.RESTClient().Verb(http.MethodGet).AbsPath(prefix, resource.Group, resource.Version).
		NamespaceIfScoped(namespace, namespace != "").Resource(resource.Resource).SetHeader("Accept", "application/json")
}

func receive[T any](ctx context.Context, request *rest.Request, into *T) error {
	result := request.Do(ctx)
	body, _ := result.Raw()
	if err := result.Error(); err != nil { // Unlike Raw's, this error has the server's own words.
		return err
	}
	return json.Unmarshal(body, into)
}

// eachItem visits the objects of a resource, a page at a time. An empty namespace means all.
func (a *api) eachItem(ctx context.Context, resource schema.GroupVersionResource, namespace, labels string, visit func(json.RawMessage)) error {
	for token := ""; ; {
		var page struct {
			Metadata metav1.ListMeta   `json:"metadata"`
			Items    []json.RawMessage `json:"items"`
		}
		request := a.request(resource, namespace).Param("limit", strconv.Itoa(pageSize)).Param("continue", token).Param("labelSelector", labels)
		if err := receive(ctx, request, &page); err != nil {
			return fmt.Errorf("list %s: %w", resource.GroupResource(), err)
		}
		for _, item := range page.Items {
			visit(item)
		}
		a.received.Add(int64(len(page.Items)))
		if token = page.Metadata.Continue; token == "" {
			return nil
		}
	}
}

func (a *api) get(ctx context.Context, kind *store.Kind, ref store.Ref) (*store.Entry, error) {
	var item json.RawMessage
	if err := receive(ctx, a.request(a.resources[kind], ref.Namespace).Name(ref.Name), &item); err != nil {
		return nil, fmt.Errorf("get %s: %w", ref, err)
	}
	a.received.Add(1)
	return decode(kind, item), nil
}

func (a *api) namespaces(ctx context.Context) (names []string, err error) {
	err = a.eachItem(ctx, schema.GroupVersionResource{Version: "v1", Resource: "namespaces"}, "", "", func(item json.RawMessage) {
		var namespace metav1.PartialObjectMetadata
		if json.Unmarshal(item, &namespace) == nil {
			names = append(names, namespace.Name)
		}
	})
	return names, err
}

// decode passes over unknown fields, as an informer does: the cluster may be newer than our types.
func decode(kind *store.Kind, item json.RawMessage) *store.Entry {
	object := kind.New()
	var defect *store.Defect
	if kjson.Unmarshal(item, object) != nil {
		// The decoder's own error might quote a value.
		defect = &store.Defect{Message: "a field of the stored object has the wrong type"}
	}
	object.SetManagedFields(nil)
	object.GetObjectKind().SetGroupVersionKind(kind.GroupVersionKind)
	return kind.Entry(object, defect)
}

func inParallel[T any](ctx context.Context, items []T, work func(context.Context, T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelism)
	for _, item := range items {
		group.Go(func() error { return work(ctx, item) })
	}
	return group.Wait()
}
