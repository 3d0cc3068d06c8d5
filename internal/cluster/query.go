package cluster

import (
	"context"
	"io"
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"

	"github.com/kongrant/kongrant/internal/cluster/order"
	"github.com/kongrant/kongrant/internal/store"
)

const pageSize = 500

// Query selects objects of one kind.
type Query struct {
	Kind *store.Kind
	// Namespace is empty for all.
	Namespace      string
	Labels, Fields string

	// metadataOnly yields entries that hold a PartialObjectMetadata.
	metadataOnly bool
}

// Named selects one object.
func Named(kind *store.Kind, namespace, name string) Query {
	return Query{Kind: kind, Namespace: namespace, Fields: fields.OneTermEqualSelector(metav1.ObjectNameField, name).String()}
}

// source is a Query with the place where the cluster serves it.
type source struct {
	Query
	client   *Client
	resource schema.GroupVersionResource
}

func (c *Client) open(ctx context.Context, query Query) (source, error) {
	resource, err := c.locate(ctx, query.Kind)
	return source{query, c, resource}, err
}

// usesProtobuf is false for what may be large: JSON is read an object at a time, not a page.
func (s source) usesProtobuf() bool {
	return !order.FetchedOnDemand(s.Kind) && s.Kind.New != nil && (isBuiltIn(s.Kind) || s.metadataOnly)
}

func (s source) request(options metav1.ListOptions) *rest.Request {
	options.LabelSelector, options.FieldSelector = s.Labels, s.Fields
	accept := runtime.ContentTypeJSON
	if s.usesProtobuf() {
		accept = runtime.ContentTypeProtobuf
	}
	if s.metadataOnly && options.Watch {
		accept += ";as=PartialObjectMetadata;g=meta.k8s.io;v=v1"
	} else if s.metadataOnly {
		accept += ";as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"
	}
	return s.client.request(http.MethodGet, s.resource, s.Namespace).VersionedParams(&options, scheme.ParameterCodec).SetHeader("Accept", accept)
}

// list is a consistent read, because a stale one could bring back a revoked grant.
func (s source) list(ctx context.Context, each func(*store.Entry)) (resourceVersion string, err error) {
	options := metav1.ListOptions{Limit: pageSize}
	for {
		page, err := s.page(ctx, s.request(options), each)
		if err != nil {
			return "", err
		}
		if options.Continue = page.GetContinue(); options.Continue == "" {
			return page.GetResourceVersion(), nil
		}
	}
}

func (s source) page(ctx context.Context, request *rest.Request, each func(*store.Entry)) (metav1.ListInterface, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if s.usesProtobuf() {
		list, err := s.decodeProtobuf(request.Do(ctx))
		if err != nil {
			return nil, err
		}
		if err := meta.EachListItemWithAlloc(list, func(item runtime.Object) error { each(s.entry(item)); return nil }); err != nil {
			return nil, err
		}
		return meta.ListAccessor(list)
	}
	body, err := request.Stream(ctx)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	var page struct {
		Metadata metav1.ListMeta `json:"metadata"`
		// Items keeps nothing: each is handed on as it is read.
		Items []struct{} `json:"items"`
	}
	handOn := json.UnmarshalFromFunc(func(decoder *jsontext.Decoder, _ *struct{}) error {
		raw, err := decoder.ReadValue()
		if err != nil {
			return err
		}
		entry, err := s.decode(raw)
		if err == nil {
			each(entry)
		}
		return err
	})
	return &page.Metadata, json.UnmarshalRead(limitDepth(body, 2), &page, lenient, json.WithUnmarshalers(handOn))
}

// get is for users who may get an object and not list its kind.
func (s source) get(ctx context.Context, ref store.Ref) (*store.Entry, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	body, err := s.client.request(http.MethodGet, s.resource, ref.Namespace).Name(ref.Name).Stream(ctx)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	raw, err := io.ReadAll(limitDepth(body, 0))
	if err != nil {
		return nil, err
	}
	return s.decode(raw)
}

func (s source) decodeProtobuf(result rest.Result) (runtime.Object, error) {
	if !s.metadataOnly {
		return result.Get()
	}
	list := &metav1.PartialObjectMetadataList{}
	return list, result.Into(list)
}
