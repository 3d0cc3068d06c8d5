package cluster

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"

	"github.com/kongrant/kongrant/internal/store"
)

const (
	pageSize        = 500
	minWatchSeconds = 300
)

// Query selects objects of one kind.
type Query struct {
	Kind *store.Kind
	// Namespace is empty for all.
	Namespace      string
	Labels, Fields string

	// metadataOnly yields entries that hold a PartialObjectMetadata.
	metadataOnly bool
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
func (s source) usesProtobuf() bool { return isBuiltIn(s.Kind) && !isBulky(s.Kind) }

func (s source) request(options metav1.ListOptions) *rest.Request {
	options.LabelSelector, options.FieldSelector = s.Labels, s.Fields
	accept := runtime.ContentTypeJSON
	switch {
	case s.usesProtobuf():
		accept = runtime.ContentTypeProtobuf
	case s.metadataOnly && options.Watch:
		accept += ";as=PartialObjectMetadata;g=meta.k8s.io;v=v1"
	case s.metadataOnly:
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
		list, err := request.Do(ctx).Get()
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

// watch reports changes until the server ends the watch.
func (s source) watch(ctx context.Context, resourceVersion string, each func(watch.EventType, *store.Entry)) error {
	seconds := minWatchSeconds + rand.Int64N(minWatchSeconds) //nolint:gosec // It only spreads the load.
	// A proxy that has lost its API server may keep the connection open and silent for good.
	ctx, cancel := context.WithTimeout(ctx, time.Duration(seconds)*time.Second+requestTimeout)
	defer cancel()
	request := s.request(metav1.ListOptions{Watch: true, ResourceVersion: resourceVersion, AllowWatchBookmarks: true, TimeoutSeconds: &seconds})
	if !s.usesProtobuf() {
		return s.watchJSON(ctx, request, each)
	}
	events, err := request.Watch(ctx)
	if err != nil {
		return err
	}
	defer events.Stop()
	for event := range events.ResultChan() {
		if event.Type == watch.Error {
			return apierrors.FromObject(event.Object)
		}
		each(event.Type, s.entry(event.Object))
	}
	return nil
}

func (s source) watchJSON(ctx context.Context, request *rest.Request, each func(watch.EventType, *store.Entry)) error {
	body, err := request.Stream(ctx)
	if err != nil {
		return err
	}
	defer body.Close()
	for decoder := jsontext.NewDecoder(limitDepth(body, 1), lenient); ; {
		var event struct {
			Type   watch.EventType `json:"type"`
			Object jsontext.Value  `json:"object"`
		}
		if err := json.UnmarshalDecode(decoder, &event); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if event.Type == watch.Error {
			failure := &apierrors.StatusError{}
			return cmp.Or[error](json.Unmarshal(event.Object, &failure.ErrStatus), failure)
		}
		entry, err := s.decode(event.Object)
		if err != nil {
			return err
		}
		each(event.Type, entry)
	}
}
