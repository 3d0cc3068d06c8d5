package cluster

import (
	"context"
	"errors"
	"io"
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/streaming"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/scheme"
	restwatch "k8s.io/client-go/rest/watch"
)

// watch yields items. It makes one attempt, and leaves retries to a Reflector.
func (s source) watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	options.Watch = true
	body, err := s.request(options).MaxRetries(0).Stream(ctx)
	if err != nil {
		return nil, err
	}
	var decoder watch.Decoder = jsonEvents{s.Query, jsontext.NewDecoder(limitDepth(body, 1), lenient), body}
	if s.usesProtobuf() {
		info, _ := runtime.SerializerInfoForMediaType(scheme.Codecs.SupportedMediaTypes(), runtime.ContentTypeProtobuf)
		frames := streaming.NewDecoder(info.StreamSerializer.NewFrameReader(body), info.StreamSerializer)
		decoder = protobufEvents{s.Query, restwatch.NewDecoder(frames, info.Serializer)}
	}
	reporter := apierrors.NewClientErrorReporter(http.StatusInternalServerError, http.MethodGet, "ClientWatchDecoding")
	return watch.NewStreamWatcherWithLogger(logr.FromContextOrDiscard(ctx), decoder, reporter), nil
}

type protobufEvents struct {
	query Query
	watch.Decoder
}

func (p protobufEvents) Decode() (watch.EventType, runtime.Object, error) {
	event, object, err := p.Decoder.Decode()
	if err != nil || event == watch.Error {
		return event, object, err
	}
	entry := p.query.entry(object)
	return event, item{entry.Object, entry}, nil
}

// jsonEvents decodes as lists do, so that no object can stop the watch of its kind.
type jsonEvents struct {
	query   Query
	decoder *jsontext.Decoder
	body    io.Closer
}

func (j jsonEvents) Decode() (watch.EventType, runtime.Object, error) {
	var event struct {
		Type   watch.EventType `json:"type"`
		Object jsontext.Value  `json:"object"`
	}
	if err := json.UnmarshalDecode(j.decoder, &event); errors.Is(err, io.ErrUnexpectedEOF) {
		return "", nil, io.ErrUnexpectedEOF // Unwrapped, it lets the Reflector resume where it would list again.
	} else if err != nil {
		return "", nil, err
	}
	if event.Type == watch.Error {
		status := &metav1.Status{}
		return event.Type, status, json.Unmarshal(event.Object, status)
	}
	entry, err := j.query.decode(event.Object)
	if err != nil {
		return "", nil, err
	}
	return event.Type, item{entry.Object, entry}, nil
}

func (j jsonEvents) Close() { _ = j.body.Close() }
