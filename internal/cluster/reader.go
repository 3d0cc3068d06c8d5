package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/samber/lo"
	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"

	"github.com/kongrant/kongrant/internal/annotations"
	"github.com/kongrant/kongrant/internal/cluster/order"
	"github.com/kongrant/kongrant/internal/store"
)

const (
	// maxProbes bounds the lists made only to find the namespaces in which the user has rights.
	maxProbes = 2000
	// maxGets is the number of objects past which one list is cheaper than a request for each.
	maxGets       = 100
	parallelReads = 16
)

// Reader holds what has been read of one cluster. It writes nothing, and it keeps track of what the
// user may not read, so that this is not taken for absent. Only Received may be called concurrently.
type Reader struct {
	client *Client
	// sources holds the kinds that the cluster serves.
	sources  map[*store.Kind]source
	received atomic.Int64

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
	client, err := newClient(config, true)
	return &Reader{
		client: client, sources: map[*store.Kind]source{}, objects: map[store.Ref]*store.Entry{}, restricted: map[*store.Kind]map[string]bool{},
		tried: map[string]bool{}, fetched: map[store.Ref]bool{},
	}, err
}

// Received counts the objects that have arrived so far.
func (r *Reader) Received() int64 { return r.received.Load() }

// Read lists every kind that the cluster serves. What the user may not list across the cluster is
// listed by namespace: in those given, and in all others if the user can name them.
func (r *Reader) Read(ctx context.Context, namespaces []string) error {
	err := inParallel(ctx, store.Kinds(), func(ctx context.Context, kind *store.Kind) error {
		source, err := r.client.open(ctx, Query{Kind: kind})
		if errors.Is(err, errNotServed) {
			return nil
		} else if err != nil {
			return err
		}
		r.lock.Lock()
		r.sources[kind] = source
		r.lock.Unlock()
		return r.list(ctx, source)
	})
	if err == nil {
		err = r.listUnsupported(ctx)
	}
	if err != nil || len(r.restricted) == 0 {
		return err
	}
	all := lo.FilterMapToSlice(r.objects, func(ref store.Ref, entry *store.Entry) (string, bool) {
		return ref.Name, entry.Type == store.Namespaces.Kind
	})
	if len(all)*len(r.restricted) <= maxProbes {
		namespaces = slices.Concat(namespaces, all)
	}
	_, err = r.tryNamespaces(ctx, namespaces)
	return err
}

func (r *Reader) each(ctx context.Context, source source, visit func(*store.Entry)) error {
	_, err := source.list(ctx, func(entry *store.Entry) {
		r.received.Add(1)
		visit(entry)
	})
	if err != nil {
		return fmt.Errorf("list %s: %w", source.resource.GroupResource(), err)
	}
	return nil
}

// list takes, of Secrets and ConfigMaps, only CA certificates. The others are fetched when a translation asks for them.
func (r *Reader) list(ctx context.Context, source source) error {
	kind, namespace := source.Kind, source.Namespace
	if order.FetchedOnDemand(kind) {
		source.Labels = annotations.CACertificateSelector
	}
	err := r.each(ctx, source, r.keep)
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

// listUnsupported finds the objects, such as KongKeys, that are addressed to a Kong
// controller and have no effect here. They change no translation, so a refusal is no gap.
func (r *Reader) listUnsupported(ctx context.Context) error {
	sources := map[string]source{}
	for _, name := range []string{"v1", "v1beta1", "v1alpha1"} {
		version := schema.GroupVersion{Group: store.KongGroup, Version: name}
		resources, err := r.client.resources(ctx, version)
		if err != nil {
			return err
		}
		for _, resource := range resources {
			if slices.Contains(resource.Verbs, "list") && store.KindNamed(version.WithKind(resource.Kind).GroupKind()) == nil {
				kind := &store.Kind{GroupVersionKind: version.WithKind(resource.Kind), Versions: []string{name}, Namespaced: resource.Namespaced}
				sources[resource.Kind] = source{Query{Kind: kind, metadataOnly: true}, r.client, version.WithResource(resource.Name)}
			}
		}
	}
	return inParallel(ctx, lo.Values(sources), func(ctx context.Context, source source) error {
		err := r.each(ctx, source, func(entry *store.Entry) {
			r.keep(store.Unsupported(entry.Object.(*metav1.PartialObjectMetadata))) //nolint:forcetypeassert // The query is metadataOnly.
		})
		if apierrors.IsForbidden(err) {
			return nil
		}
		return err
	})
}

func (r *Reader) keep(entry *store.Entry) {
	r.lock.Lock()
	defer r.lock.Unlock()
	r.objects[entry.Ref] = entry
}

// tryNamespaces lists the restricted kinds in the namespaces not yet tried, and reports whether there were any.
func (r *Reader) tryNamespaces(ctx context.Context, namespaces []string) (bool, error) {
	var lists []source
	for _, namespace := range namespaces {
		if len(r.restricted) == 0 || r.tried[namespace] || validation.IsDNS1123Label(namespace) != nil {
			continue
		}
		r.tried[namespace] = true
		for kind := range r.restricted {
			if kind.Namespaced {
				source := r.sources[kind]
				source.Namespace = namespace
				lists = append(lists, source)
			}
		}
	}
	return len(lists) > 0, inParallel(ctx, lists, r.list)
}

// fetch gets the objects of a kind that were looked for and not yet asked for, and reports whether there were any.
func (r *Reader) fetch(ctx context.Context, kind *store.Kind, reads store.Reads) (bool, error) {
	wanted := map[store.Ref]bool{}
	for _, ref := range reads.Missed {
		if ref != kind.Ref(ref.Namespace, ref.Name) {
			continue
		}
		// No object can have a name that is unfit for a URL.
		named := validation.IsDNS1123Subdomain(ref.Name) == nil && validation.IsDNS1123Label(ref.Namespace) == nil
		if _, asked := r.fetched[ref]; !asked && r.objects[ref] == nil {
			if r.fetched[ref] = true; named {
				wanted[ref] = true
			}
		}
	}
	if len(wanted) > maxGets && r.restricted[kind] == nil {
		return true, r.each(ctx, r.sources[kind], func(entry *store.Entry) {
			if wanted[entry.Ref] {
				r.keep(entry)
			}
		})
	}
	return len(wanted) > 0, inParallel(ctx, lo.Keys(wanted), func(ctx context.Context, ref store.Ref) error {
		switch entry, err := r.sources[kind].get(ctx, ref); {
		case err == nil:
			r.received.Add(1)
			r.keep(entry)
		case apierrors.IsForbidden(err):
			r.lock.Lock()
			defer r.lock.Unlock()
			r.fetched[ref] = false
		case !apierrors.IsNotFound(err):
			return fmt.Errorf("get %s: %w", ref, err)
		}
		return nil
	})
}

func inParallel[T any](ctx context.Context, items []T, work func(context.Context, T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelReads)
	for _, item := range items {
		group.Go(func() error { return work(ctx, item) })
	}
	return group.Wait()
}
