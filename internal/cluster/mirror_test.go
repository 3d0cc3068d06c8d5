package cluster

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"

	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/test/seeds"
)

// secretServer serves one namespace's Secrets. Its watches lag behind its lists until flush.
type secretServer struct {
	sync.Mutex
	secrets map[string]corev1.Secret
	// events holds the change that made each resourceVersion. Those before oldest are forgotten.
	events []secretEvent
	oldest int
	down   bool

	watcher *io.PipeWriter
	sent    int

	requests, watches int
	lists             []url.Values
}

type secretEvent struct {
	Type   watch.EventType `json:"type"`
	Object corev1.Secret   `json:"object"`
}

func (s *secretServer) RoundTrip(request *http.Request) (*http.Response, error) {
	s.Lock()
	defer s.Unlock()
	s.requests++
	query := request.URL.Query()
	status, body := http.StatusOK, []byte(`{"resources": [{"name": "secrets", "kind": "Secret"}]}`)
	switch from, _ := strconv.Atoi(query.Get("resourceVersion")); {
	case s.down:
		status = http.StatusServiceUnavailable
	case query.Has("watch") && from < s.oldest:
		body = []byte(`{"type": "ERROR", "object": {"code": 410, "reason": "Expired"}}`)
	case query.Has("watch"):
		reader, writer := io.Pipe()
		s.watches++
		context.AfterFunc(request.Context(), func() { writer.CloseWithError(request.Context().Err()) })
		s.watcher, s.sent = writer, from
		return &http.Response{StatusCode: status, Body: reader}, nil
	case strings.HasSuffix(request.URL.Path, "/secrets"):
		s.lists = append(s.lists, query)
		name, named := strings.CutPrefix(query.Get("fieldSelector"), "metadata.name=")
		body = lo.Must(json.Marshal(corev1.SecretList{
			ListMeta: metav1.ListMeta{ResourceVersion: strconv.Itoa(len(s.events))},
			Items:    lo.Filter(lo.Values(s.secrets), func(secret corev1.Secret, _ int) bool { return !named || secret.Name == name }),
		}))
	}
	return &http.Response{StatusCode: status, Body: io.NopCloser(bytes.NewReader(body))}, nil
}

func (s *secretServer) change(name string, remove bool) {
	version := strconv.Itoa(len(s.events) + 1)
	event := secretEvent{watch.Modified, corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name, ResourceVersion: version}, Data: map[string][]byte{"key": []byte(version)},
	}}
	if _, exists := s.secrets[name]; remove && !exists {
		return
	}
	if s.secrets[name] = event.Object; remove {
		event.Type = watch.Deleted
		delete(s.secrets, name)
	}
	s.events = append(s.events, event)
}

func (s *secretServer) flush(most int) {
	for ; s.watcher != nil && s.sent < len(s.events) && most > 0; s.sent, most = s.sent+1, most-1 {
		_ = json.NewEncoder(s.watcher).Encode(s.events[s.sent]) // The watch may have timed out.
	}
}

// endWatch drops what the watch has yet to send. With no cause, the stream ends cleanly.
func (s *secretServer) endWatch(cause error) {
	if s.watcher != nil {
		s.watcher.CloseWithError(cause)
		s.watcher = nil
	}
}

// The API server's watches lag, break and expire, and the server itself goes down.
func TestSecretsCatchUpAfterAnyMixOfChangesAndOutages(t *testing.T) {
	names := []string{"a", "b", "c", "d"}
	scope := Scope{Without: lo.Without(lo.Map(store.Kinds(), func(kind *store.Kind, _ int) string { return kind.Kind }), store.Secrets.Kind.Kind)}
	for _, name := range names[1:] {
		scope.Order.Settings = append(scope.Order.Settings, store.Secrets.Ref("shop", name))
	}
	seeds.Each(t, 300, func(t *testing.T, seed uint64) {
		synctest.Test(t, func(t *testing.T) {
			random, server := rand.New(rand.NewPCG(seed, 0)), &secretServer{secrets: map[string]corev1.Secret{}, events: []secretEvent{{}}}
			client, err := NewClient(&rest.Config{Host: "http://127.0.0.1:1", Transport: server})
			require.NoError(t, err)
			mirror := NewMirror(client, scope)
			go mirror.Run(t.Context())

			serve := func(action func()) func() {
				return func() {
					server.Lock()
					defer server.Unlock()
					action()
				}
			}
			change := serve(func() { server.change(names[random.IntN(len(names))], random.IntN(3) == 0) })
			pause := func() { time.Sleep(2 * time.Second) }
			steps := []func(){
				change, change, change, pause,
				serve(func() { server.flush(1 + random.IntN(3)) }),
				serve(func() { server.endWatch([]error{nil, io.ErrUnexpectedEOF}[random.IntN(2)]) }),
				serve(func() { server.oldest = len(server.events) }),
				serve(func() { server.down = random.IntN(3) == 0 }),
			}
			for range 60 {
				synctest.Wait()
				steps[random.IntN(len(steps))]()
			}

			serve(func() { server.down = false })()
			for range 3 {
				time.Sleep(10 * time.Second)
				serve(func() { server.flush(len(server.events)) })()
			}
			synctest.Wait()
			mirror.Update(func(*store.Entry) {})
			require.NoError(t, mirror.Incomplete(), "seed %d", seed)
			mirror.Read(func(objects *store.Store) {
				for _, name := range names {
					ref := store.Secrets.Ref("shop", name)
					secret, exists := server.secrets[name]
					inUse := slices.Contains(scope.Order.Settings, ref)
					require.Equal(t, exists && !inUse, mirror.Unread(ref), "seed %d", seed)
					require.Equal(t, exists && inUse, objects.Get(ref) != nil, "seed %d", seed)
					if exists && inUse {
						require.Equal(t, secret.Data, store.Secrets.Item(objects.Get(ref)).Value.Data, "seed %d", seed)
					}
				}
			})
		})
	})
}
