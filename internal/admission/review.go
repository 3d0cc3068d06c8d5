// Package admission is the validating webhook. It has no checks of its own: it translates the
// object under review with the few others that bear on it, and sorts the findings into faults,
// which deny, and warnings.
package admission

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/samber/lo"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kongrant/kongrant/internal/annotations"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/share"
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/store"
	kongv1 "github.com/kongrant/kongrant/pkg/apis/configuration/v1"
	"github.com/kongrant/kongrant/pkg/findings"
)

// Cluster is what the controller knows. A review only reads it.
type Cluster struct {
	// Objects must have had a Snapshot taken since its last change.
	Objects *store.Store
	// Result is the latest translation, and Options what it was made with. Options.Unread tells the
	// Secrets that exist but are not kept.
	Result  *translator.Result
	Options translator.Options
	// Namespaces, unless empty, lists the only ones that are watched.
	Namespaces []string
	// Validate is nil while no gateway answers. It is called after the View has returned.
	Validate PluginValidator
	// Shares has one element for each managed Gateway.
	Shares []Share
}

// Share is the Result and the Options of a managed Gateway's Kong.
type Share struct {
	Result  *translator.Result
	Options translator.Options
}

// kongsFor returns the cluster as each Kong that an object is for sees it.
func (c Cluster) kongsFor(object *store.Entry) (views []Cluster) {
	gateways, nothingElse := share.GatewaysOf(c.Objects, object)
	if object.Type == store.Gateways.Kind && share.ClassOf(c.Objects.Snapshot(), object) != nil {
		gateways, nothingElse = []*store.Entry{object}, true
	}
	if c.Options.IgnoreManagedClasses {
		return []Cluster{c}
	}
	for _, gateway := range gateways {
		view := c
		view.Options.Gateway, view.Options.OwnGateway = types.NamespacedName{Namespace: gateway.Namespace, Name: gateway.Name}, true
		// A new Gateway has no translation yet, and so nobody holds anything there.
		view.Options.Accepted = kongstate.Memory{Settings: c.Result.Memory.Settings}
		if known, found := lo.Find(c.Shares, func(s Share) bool { return s.Options.Gateway == view.Options.Gateway }); found {
			view.Result, view.Options = known.Result, known.Options
		} else {
			view.Result = translator.Translate(c.Objects, view.Options)
		}
		views = append(views, view)
	}
	if !nothingElse || views == nil {
		views = append(views, c)
	}
	return views
}

// kongs returns the cluster as each Kong sees it.
func (c Cluster) kongs() []Cluster {
	views := []Cluster{c}
	for _, s := range c.Shares {
		c.Result, c.Options = s.Result, s.Options
		views = append(views, c)
	}
	return views
}

func (c Cluster) class() string { return cmp.Or(c.Options.IngressClass, stage.DefaultIngressClass) }

// verdict is the outcome of a review. Any fault denies the request.
type verdict struct {
	faults, warnings []findings.Finding
	// plugin is the object, if it is a plugin that would run, and storedPlugin the version before it.
	plugin, storedPlugin *kongstate.Plugin
}

// review judges a change. old is nil for a creation, and next for a deletion.
func review(cluster Cluster, old, next *store.Entry) verdict {
	var v verdict
	if namespace := cmp.Or(next, old).Namespace; namespace != "" && len(cluster.Namespaces) > 0 && !slices.Contains(cluster.Namespaces, namespace) {
		return v
	}
	if next != nil {
		v = examine(cluster, next)
	}
	if old == nil {
		return v
	}
	if old.Type.IsGrant() && (next == nil || revokes(old, next)) {
		for _, kong := range cluster.kongs() {
			v.warnings = lo.Union(v.warnings, lostPermissions(kong, old, next))
		}
		v.warnings = append(v.warnings, lostAdmissions(cluster, old, next)...)
	} else if next == nil {
		v.warnings = lostPlugin(cluster, old)
	}
	if len(v.faults) == 0 {
		if v.plugin != nil {
			v.storedPlugin = examine(cluster, old).plugin
		}
		return v
	}
	// A fault that is already stored must not stand in the way of other edits.
	stored := lo.Keyify(lo.Map(examine(cluster, old).faults, func(f findings.Finding, _ int) string { return f.Message }))
	revocation := revokes(old, next)
	tolerated, faults := lo.FilterReject(v.faults, func(f findings.Finding, _ int) bool { return revocation || lo.HasKey(stored, f.Message) })
	return verdict{faults: faults, warnings: append(tolerated, v.warnings...)}
}

// examine judges one version of an object.
func examine(cluster Cluster, object *store.Entry) (v verdict) {
	for _, view := range cluster.kongsFor(object) {
		next := examineFor(view, object)
		v = verdict{faults: lo.Union(v.faults, next.faults), warnings: lo.Union(v.warnings, next.warnings), plugin: next.plugin}
	}
	return v
}

func examineFor(cluster Cluster, object *store.Entry) verdict {
	// These kinds need no class, but one can say that they are for another gateway.
	if class := annotations.IngressClass(object.Annotations()); class != "" && class != cluster.class() &&
		(object.Type == store.KongPlugins.Kind || object.Type == store.Secrets.Kind) {
		return verdict{}
	}
	if slices.Contains(cluster.Options.SettingsMaps(), object.Ref) {
		return verdict{faults: cluster.Options.CheckSettings(object)}
	}
	if object.Type == store.Secrets.Kind {
		return examineSecret(cluster, object)
	}
	var found []findings.Finding
	if object.Type == store.Services.Kind || object.Type == store.KongServiceFacades.Kind {
		found = serviceAnnotations(object)
	}
	e := newExcerpt(cluster, object.Ref, object)
	var v verdict
	if object.Type.Matters(object.Object) {
		result := e.translate()
		found = append(found, about(object.Ref, result)...)
		v.warnings = slices.Concat(narrowing(object, result), brokenBackends(object, result))
		if plugin := result.Plugins[object.Ref]; plugin != nil && !plugin.Outdated {
			v.plugin = plugin
		}
	}
	faults, warnings := lo.FilterReject(found, func(f findings.Finding, _ int) bool { return e.isFault(f) })
	return verdict{faults: faults, warnings: append(warnings, v.warnings...), plugin: v.plugin}
}

// serviceAnnotations finds what a translation reports in full only once a route leads to the Service.
func serviceAnnotations(service *store.Entry) []findings.Finding {
	values := service.Annotations()
	malformed := lo.FilterMap(annotations.Plugins(values, service.Object.GetLabels()), func(ref annotations.PluginRef, _ int) (*findings.Finding, bool) {
		return ref.Malformed, ref.Malformed != nil
	})
	return lo.FromSlicePtr(slices.Concat(malformed, annotations.ParseService(values).Problems, annotations.Unsupported(service.Kind, values)))
}

// about returns the findings that an object's owner should see in a reply.
func about(object store.Ref, result *translator.Result) []findings.Finding {
	return lo.Filter(result.Findings, func(f findings.Finding, _ int) bool {
		// An excerpt lacks the routes that lead to a Service, so it cannot say that there are none.
		unrouted := f.Reason == findings.InvalidReference && f.Severity == findings.Warning
		return f.Object() == object.WithoutGroup() && f.Severity != findings.Info && f.Reason != findings.Unknown && !unrouted
	})
}

// narrowing warns a caller that it takes another namespace's plugin off everyone else's requests.
func narrowing(object *store.Entry, result *translator.Result) (warnings []findings.Finding) {
	if !isCaller(object) {
		return nil
	}
	narrowed := lo.Filter(result.Findings, func(f findings.Finding, _ int) bool { return f.Reason == findings.Narrowed })
	for _, row := range result.References {
		if row.From == object && row.Grant != nil && slices.ContainsFunc(narrowed, func(f findings.Finding) bool { return f.Related.Contains(row.To) }) {
			warnings = append(warnings, *findings.Warningf(findings.Narrowed,
				"this narrows %s: services and routes that run it for every request will run it only for the callers that name it", row.To).At(row.Field))
		}
	}
	return warnings
}

// brokenBackends tells a route about the Services of its own namespace that will block it.
func brokenBackends(object *store.Entry, result *translator.Result) (warnings []findings.Finding) {
	for _, route := range result.State.Routes {
		cause := route.Blocked
		if route.Source == object && cause != nil && cause.Severity == findings.Error &&
			cause.Kind == store.Services.Kind.Kind && cause.Namespace == object.Namespace {
			warnings = append(warnings, *findings.Warningf(cause.Reason, "%s blocks this route: %s", store.Services.Ref(cause.Namespace, cause.Name), cause.Message))
		}
	}
	return warnings
}

// examineSecret judges a Secret by what it is labelled as, and by the plugins that read it.
func examineSecret(cluster Cluster, secret *store.Entry) verdict {
	var v verdict
	if annotations.CredentialType(secret.Object.GetLabels()) != "" {
		// A credential is read only for a consumer, so one stands in.
		consumer := store.KongConsumers.Entry(&kongv1.KongConsumer{
			ObjectMeta: metav1.ObjectMeta{Namespace: secret.Namespace, Annotations: annotations.ForClass(cluster.class())},
			CustomID:   "stand-in", Credentials: []string{secret.Name},
		}, nil)
		v.faults = about(consumer.Ref, newExcerpt(cluster, secret.Ref, secret, consumer).translate())
		for i := range v.faults {
			v.faults[i].Field = ""
		}
	}
	if !cluster.Result.Reads.Concern(secret) {
		return v
	}
	e := newExcerpt(cluster, secret.Ref, secret)
	for ref, plugin := range cluster.Result.Plugins {
		if ref.Namespace == secret.Namespace && len(plugin.SecretPaths) > 0 {
			e.seek(ref)
		}
	}
	result := e.translate()
	faults, warnings := lo.FilterReject(about(secret.Ref, result), func(f findings.Finding, _ int) bool { return e.isFault(f) })
	for _, f := range result.Findings {
		plugin := store.KongPlugins.Ref(f.Namespace, f.Name)
		if f.Reason == findings.InvalidPlugin && f.Kind == plugin.Kind && !cluster.Result.Plugins[plugin].Outdated {
			warnings = append(warnings, findings.Finding{Reason: f.Reason, Message: fmt.Sprintf("this breaks %s: %s", plugin, f.Message)})
		}
	}
	return verdict{faults: append(v.faults, faults...), warnings: warnings}
}
