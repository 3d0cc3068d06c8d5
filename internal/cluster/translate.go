package cluster

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/store"
)

// Change is laid over a cluster's objects, in memory. The zero value changes nothing.
type Change struct {
	Apply  []*store.Entry
	Delete []store.Ref
}

// Translate translates the cluster as it would be after the change, and returns the objects too.
// It follows the translation to the Secrets and the namespaces that Read did not cover.
func (r *Reader) Translate(ctx context.Context, change Change, options translator.Options) (*store.Store, *translator.Result, error) {
	changed := lo.Keyify(append(lo.Map(change.Apply, func(e *store.Entry, _ int) store.Ref { return e.Ref }), change.Delete...))
	var mu sync.Mutex
	missed := map[string]bool{}
	promised := options.Unread
	options.Unread = func(ref store.Ref) bool {
		unread := !lo.HasKey(changed, ref) && r.Unread(ref)
		if unread {
			mu.Lock()
			defer mu.Unlock()
			missed[ref.Namespace] = true
		}
		return unread || promised != nil && promised(ref)
	}
	for {
		objects := store.New(lo.Values(r.objects)...)
		for _, entry := range change.Apply {
			objects.Put(Applied(entry, r.objects[entry.Ref]))
		}
		for _, ref := range change.Delete {
			objects.Delete(ref)
		}
		result := translator.Translate(objects, options)
		again, err := r.tryNamespaces(ctx, lo.Keys(missed))
		for _, kind := range []*store.Kind{store.Secrets.Kind, store.ConfigMaps.Kind} {
			if err == nil {
				var more bool
				more, err = r.fetch(ctx, kind, result.Reads)
				again = again || more
			}
		}
		if err != nil || !again {
			return objects, result, err
		}
	}
}

// Applied gives an object the age and uid that it would have in the cluster, whatever its file says.
// Age settles shared names, and a new object counts as the newest.
func Applied(entry, stored *store.Entry) *store.Entry {
	if entry.IsUnsupported() {
		return entry
	}
	identity := entry.Type.New()
	if stored != nil {
		identity = stored.Object
	}
	object := entry.Object.DeepCopyObject().(store.Object) //nolint:forcetypeassert // A copy has the same type.
	object.SetCreationTimestamp(identity.GetCreationTimestamp())
	object.SetUID(identity.GetUID())
	if status := store.StatusOf(object); stored != nil && status.IsValid() {
		// An apply leaves status alone, and some kinds have their id there.
		status.Set(store.StatusOf(stored.Object))
	}
	return entry.Type.Entry(object, entry.Defect)
}

// Unread reports whether the user could not find out if an object exists. With no name, it reports
// whether any object of the kind and namespace may have been missed.
func (r *Reader) Unread(ref store.Ref) bool {
	if answered, asked := r.fetched[ref]; asked {
		return !answered
	}
	listed, restricted := r.restricted[store.KindOfRef(ref)]
	return restricted && !listed[ref.Namespace] && r.objects[ref] == nil
}

// Gaps says what the user may not read, a phrase for each group of kinds. It is empty if nothing was missed.
func (r *Reader) Gaps() []string {
	kindsAt := map[string][]string{}
	for kind, listed := range r.restricted {
		if kind == store.GatewayConfigurations.Kind {
			continue // It bears on no configuration, and a class that names one says so itself.
		}
		where := ""
		if names := slices.Sorted(maps.Keys(listed)); len(names) > 5 {
			where = fmt.Sprintf(" outside %d namespaces", len(names))
		} else if len(names) > 1 {
			where = " outside namespaces " + strings.Join(names, ", ")
		} else if len(names) == 1 {
			where = " outside namespace " + names[0]
		}
		kindsAt[where] = append(kindsAt[where], kind.Kind)
	}
	var gaps []string
	for _, where := range slices.Sorted(maps.Keys(kindsAt)) {
		gaps = append(gaps, someKinds(kindsAt[where])+where)
	}
	if refused := lo.Count(lo.Values(r.fetched), false); refused > 0 {
		gaps = append(gaps, fmt.Sprintf("%d of the Secrets and ConfigMaps in use", refused))
	}
	return gaps
}

// familiarKinds are those that best tell a developer what is hidden.
var familiarKinds = []string{"KongClusterPlugin", "KongPlugin", "ReferenceGrant", "Secret", "Gateway", "Ingress"}

// someKinds shortens a long list to its familiar kinds.
func someKinds(kinds []string) string {
	slices.Sort(kinds)
	familiar, others := lo.FilterReject(kinds, func(kind string, _ int) bool { return slices.Contains(familiarKinds, kind) })
	if len(familiar) == 0 || len(others) <= len(familiarKinds) {
		return strings.Join(kinds, ", ")
	}
	return fmt.Sprintf("%s and %d other kinds", strings.Join(familiar, ", "), len(others))
}
