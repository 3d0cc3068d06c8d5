// Package cluster reads, once, the objects that a translation needs from a live cluster. It writes
// nothing, and it keeps track of what the user may not read, so that this is not taken for absent.
package cluster

import (
	"context"
	"encoding/json"
	"slices"
	"sync"

	"github.com/samber/lo"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"

	"github.com/kongrant/kongrant/internal/annotations"
	"github.com/kongrant/kongrant/internal/store"
)

const (
	// maxProbes bounds the lists made only to find the namespaces in which the user has rights.
	maxProbes = 2000
	// maxGets is the number of objects past which one list is cheaper than a request for each.
	maxGets = 100
)

// fetchedByName holds the kinds that are large or confidential. Of these, only CA certificates are
// listed; the others are fetched when a translation asks for them.
var fetchedByName = []*store.Kind{store.Secrets.Kind, store.ConfigMaps.Kind}

// Reader holds what has been read of one cluster. Only Received may be called concurrently.
type Reader struct {
	api *api

	lock    sync.Mutex
	objects map[store.Ref]*store.Entry
	// restricted holds the kinds that the user may not list across the cluster, each with the
	// namespaces in which they may.
	restricted map[*store.Kind]map[string]bool
	tried      map[string]bool
	// fetched holds the objects asked for by name, and whether the answer was given.
	fetched map[store.Ref]bool
}

// NewReader makes no request.
func NewReader(config *rest.Config) (*Reader, error) {
	api, err := newAPI(config)
	return &Reader{
		api: api, objects: map[store.Ref]*store.Entry{}, restricted: map[*store.Kind]map[string]bool{},
		tried: map[string]bool{}, fetched: map[store.Ref]bool{},
	}, err
}

// Received counts the objects that have arrived so far.
func (r *Reader) Received() int64 { return r.api.received.Load() }

// Read lists every kind that the cluster serves. What the user may not list across the cluster is
// listed by namespace: in those given, and in all others if the user can name them.
func (r *Reader) Read(ctx context.Context, namespaces []string) error {
	if err := r.api.discover(ctx); err != nil {
		return err
	}
	err := inParallel(ctx, lo.Keys(r.api.resources), func(ctx context.Context, kind *store.Kind) error { return r.list(ctx, kind, "") })
	if err == nil {
		err = inParallel(ctx, lo.Values(r.api.unsupported), r.listUnsupported)
	}
	if err != nil || len(r.restricted) == 0 {
		return err
	}
	all, err := r.api.namespaces(ctx)
	if err != nil && !apierrors.IsForbidden(err) {
		return err
	}
	if len(all)*len(r.restricted) <= maxProbes {
		namespaces = slices.Concat(namespaces, all)
	}
	_, err = r.tryNamespaces(ctx, namespaces)
	return err
}

func (r *Reader) list(ctx context.Context, kind *store.Kind, namespace string) error {
	labels := lo.Ternary(slices.Contains(fetchedByName, kind), annotations.CACertificateSelector, "")
	err := r.api.eachItem(ctx, r.api.resources[kind], namespace, labels, func(item json.RawMessage) { r.keep(decode(kind, item)) })
	r.lock.Lock()
	defer r.lock.Unlock()
	switch {
	case apierrors.IsForbidden(err) && namespace == "":
		r.restricted[kind] = map[string]bool{}
	case apierrors.IsForbidden(err):
	case err != nil:
		return err
	case namespace != "":
		r.restricted[kind][namespace] = true
	}
	return nil
}

// listUnsupported finds the objects, such as TCPIngresses, that a move from Kong Ingress Controller
// would silently leave behind. They change no translation, so a refusal is no gap.
func (r *Reader) listUnsupported(ctx context.Context, resource schema.GroupVersionResource) error {
	err := r.api.eachItem(ctx, resource, "", "", func(item json.RawMessage) {
		if object := new(metav1.PartialObjectMetadata); json.Unmarshal(item, object) == nil {
			r.keep(store.Unsupported(object))
		}
	})
	return lo.Ternary(apierrors.IsForbidden(err), nil, err)
}

func (r *Reader) keep(entry *store.Entry) {
	r.lock.Lock()
	defer r.lock.Unlock()
	r.objects[entry.Ref] = entry
}

// tryNamespaces lists the restricted kinds in the namespaces not yet tried, and reports whether there were any.
func (r *Reader) tryNamespaces(ctx context.Context, namespaces []string) (bool, error) {
	var lists []lo.Tuple2[*store.Kind, string]
	for _, namespace := range namespaces {
		if len(r.restricted) == 0 || r.tried[namespace] || validation.IsDNS1123Label(namespace) != nil {
			continue
		}
		r.tried[namespace] = true
		for kind := range r.restricted {
			if kind.Namespaced {
				lists = append(lists, lo.T2(kind, namespace))
			}
		}
	}
	return len(lists) > 0, inParallel(ctx, lists, func(ctx context.Context, list lo.Tuple2[*store.Kind, string]) error {
		return r.list(ctx, list.A, list.B)
	})
}

// fetch gets the objects of a kind that were looked for and not yet asked for, and reports whether there were any.
func (r *Reader) fetch(ctx context.Context, kind *store.Kind, reads store.Reads) (bool, error) {
	wanted := map[store.Ref]bool{}
	for ref := range reads.Of(kind) {
		// No object can have a name that is unfit for a URL.
		named := validation.IsDNS1123Subdomain(ref.Name) == nil && validation.IsDNS1123Label(ref.Namespace) == nil
		if _, asked := r.fetched[ref]; !asked && r.objects[ref] == nil {
			if r.fetched[ref] = true; named {
				wanted[ref] = true
			}
		}
	}
	if len(wanted) > maxGets && r.restricted[kind] == nil {
		return true, r.api.eachItem(ctx, r.api.resources[kind], "", "", func(item json.RawMessage) {
			if entry := decode(kind, item); wanted[entry.Ref] {
				r.keep(entry)
			}
		})
	}
	return len(wanted) > 0, inParallel(ctx, lo.Keys(wanted), func(ctx context.Context, ref store.Ref) error {
		switch entry, err := r.api.get(ctx, kind, ref); {
		case err == nil:
			r.keep(entry)
		case apierrors.IsForbidden(err):
			r.lock.Lock()
			defer r.lock.Unlock()
			r.fetched[ref] = false
		case !apierrors.IsNotFound(err):
			return err
		}
		return nil
	})
}
