// Package cluster reads a live cluster into a store.Store: a Reader does so once, for a command,
// and a Mirror keeps doing so, for the controller. Both hold, of Secrets and ConfigMaps, only those
// that are in use.
package cluster

import (
	"context"
	stdjson "encoding/json"
	"errors"
	"path"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kongrant/kongrant/internal/store"
)

const (
	requestTimeout = time.Minute
	// discoveryLife lets the kinds of one group share an answer.
	discoveryLife = time.Second
)

var errNotServed = errors.New("the cluster does not serve this kind")

// Client reaches any kind, in the first of its versions that the cluster serves. It has no rate limit.
type Client struct {
	rest    *rest.RESTClient
	metrics metrics

	mu        sync.Mutex
	discovery map[schema.GroupVersion]discovered
}

type discovered struct {
	asked     time.Time
	resources func() ([]metav1.APIResource, error)
}

// NewClient makes no request. It takes the API server to be near, where compression only costs time.
func NewClient(config *rest.Config) (*Client, error) { return newClient(config, false) }

func newClient(config *rest.Config, compress bool) (*Client, error) {
	config = rest.CopyConfig(config)
	config.GroupVersion, config.NegotiatedSerializer = &corev1.SchemeGroupVersion, scheme.Codecs.WithoutConversion()
	config.QPS, config.DisableCompression, config.WarningHandlerWithContext = -1, !compress, rest.NoWarnings{}
	client, err := rest.RESTClientFor(config)
	return &Client{rest: client, metrics: newMetrics(), discovery: map[schema.GroupVersion]discovered{}}, err
}

// locate asks discovery, which needs no rights, and so tells an absent CRD from a forbidden one.
func (c *Client) locate(ctx context.Context, kind *store.Kind) (schema.GroupVersionResource, error) {
	for _, version := range kind.Versions {
		groupVersion := schema.GroupVersion{Group: kind.Group, Version: version}
		resources, err := c.resources(ctx, groupVersion)
		if err != nil {
			return schema.GroupVersionResource{}, err
		}
		for _, resource := range resources {
			if resource.Kind == kind.Kind && path.Dir(resource.Name) == "." {
				return groupVersion.WithResource(resource.Name), nil
			}
		}
	}
	return schema.GroupVersionResource{}, errNotServed
}

func (c *Client) resources(ctx context.Context, groupVersion schema.GroupVersion) ([]metav1.APIResource, error) {
	c.mu.Lock()
	answer := c.discovery[groupVersion]
	if time.Since(answer.asked) > discoveryLife {
		answer = discovered{time.Now(), sync.OnceValues(func() ([]metav1.APIResource, error) {
			result := c.rest.Get().AbsPath(apiPath(groupVersion)).Timeout(requestTimeout).Do(ctx)
			body, _ := result.Raw()
			err := result.Error() // Unlike Raw's, this error has the server's own words.
			// Whatever lacks the core group is not a cluster, empty or not.
			if apierrors.IsNotFound(err) && groupVersion.Group != "" {
				return nil, nil
			} else if err != nil {
				return nil, err
			}
			var list metav1.APIResourceList
			err = json.Unmarshal(body, &list)
			return list.APIResources, err
		})}
		c.discovery[groupVersion] = answer
	}
	c.mu.Unlock()
	return answer.resources()
}

// confirmAbsent asks again once the API server is ready, since one that is starting knows no CRDs yet.
func (c *Client) confirmAbsent(ctx context.Context, kind *store.Kind) error {
	err := c.rest.Get().AbsPath("/readyz").Timeout(requestTimeout).Do(ctx).Error()
	if err != nil && !apierrors.IsForbidden(err) && !apierrors.IsNotFound(err) {
		return errors.New("the API server is not ready")
	}
	return c.confirmStillAbsent(ctx, kind)
}

// confirmStillAbsent asks discovery anew.
func (c *Client) confirmStillAbsent(ctx context.Context, kind *store.Kind) error {
	c.mu.Lock()
	for _, version := range kind.Versions {
		delete(c.discovery, schema.GroupVersion{Group: kind.Group, Version: version})
	}
	c.mu.Unlock()
	_, err := c.locate(ctx, kind)
	if err == nil {
		return errors.New("its CRD has just arrived")
	} else if errors.Is(err, errNotServed) {
		return nil
	}
	return err
}

func apiPath(groupVersion schema.GroupVersion) string {
	if groupVersion.Group == "" {
		return "/api/" + groupVersion.Version
	}
	return "/apis/" + groupVersion.String()
}

func (c *Client) request(verb string, resource schema.GroupVersionResource, namespace string) *rest.Request {
	return c.rest.Verb(verb).AbsPath(apiPath(resource.GroupVersion())).NamespaceIfScoped(namespace, namespace != "").Resource(resource.Resource)
}

func isBuiltIn(kind *store.Kind) bool { return scheme.Scheme.Recognizes(kind.GroupVersionKind) }

// WriteStatus stores an object's status, or fails with a conflict if the object has changed since.
func (c *Client) WriteStatus(ctx context.Context, object store.Object) error {
	kind := store.KindOf(object)
	resource, err := c.locate(ctx, kind)
	if err != nil {
		return err
	}
	// Kong's chart allows only update on Gateway API's kinds. On a built-in kind, an update would
	// also store the metadata, of which we hold only part.
	var body any
	request := c.request("PUT", resource, object.GetNamespace()).SetHeader("Content-Type", runtime.ContentTypeJSON)
	if isBuiltIn(kind) {
		request = c.request("PATCH", resource, object.GetNamespace()).SetHeader("Content-Type", string(types.JSONPatchType))
		body = []map[string]any{
			{"op": "replace", "path": "/metadata/resourceVersion", "value": object.GetResourceVersion()},
			{"op": "add", "path": "/status", "value": store.StatusOf(object).Addr().Interface()},
		}
	} else {
		// The API server stores only the status. Yet any other field that the body lacks would lose its
		// manager, and server-side apply could then no longer remove a credential, for one.
		whole := object.DeepCopyObject()
		whole.GetObjectKind().SetGroupVersionKind(resource.GroupVersion().WithKind(kind.Kind))
		body = whole
		if gateway, is := whole.(*gatewayv1.Gateway); is {
			body = gatewayBody{gateway}
		}
	}
	encoded, err := stdjson.Marshal(body)
	if err != nil {
		return err
	}
	return request.Name(object.GetName()).SubResource("status").Body(encoded).Timeout(requestTimeout).Do(ctx).Error()
}
