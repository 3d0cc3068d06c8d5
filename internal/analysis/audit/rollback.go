package audit

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"
	networkingv1 "k8s.io/api/networking/v1"

	"github.com/kongrant/kongrant/internal/annotations"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// auditRollback finds what kongrant serves, and would stop Kong Ingress Controller 3.5 or lose a plugin under it.
func (a *auditor) auditRollback() {
	for _, service := range a.State.Services {
		a.auditBackendPlugins(service)
	}
	for _, route := range a.State.Routes {
		a.auditRepeatedPlugins(route.Source, route.ExtensionRefs)
	}
	for _, object := range lo.Uniq(lo.Map(a.State.Routes, func(route *kongstate.Route, _ int) *store.Entry { return route.Source })) {
		switch object.Type {
		case store.Ingresses.Kind:
			a.auditLiteralPaths(object)
		case store.HTTPRoutes.Kind:
			a.auditRedirects(object)
			a.auditTimeouts(object)
		}
	}
	for _, consumer := range a.State.Consumers {
		a.auditRepeatedPlugins(consumer.Source, nil)
		if consumer.Username == nil && len(pluginsOf(consumer.Source)) > 0 {
			a.stopsPushes(consumer.Source, annotations.PluginsField, "it has plugins and no username", "give it a username")
		}
	}
	for _, instance := range a.State.Plugins {
		for _, loser := range instance.Displaced {
			if row := loser.Decider(); row != nil && loser.Binding == nil && instance.Binding == nil {
				a.stopsPushes(row.From, row.Field, "it has two plugins of type "+loser.Plugin.Type+" for the same requests", "keep one of them")
			}
		}
	}
	for _, row := range a.References {
		// Kong Operator's kinds have no other grant, and that controller serves none of them.
		if row.Plugin != nil && row.Grant != nil && row.Grant.Kind == store.KongReferenceGrants.Kind.Kind && !row.From.Type.Operator {
			a.warn(a.objects.Get(row.Grant.Ref), findings.BreaksRollback,
				"Kong Ingress Controller reads no KongReferenceGrant, and would serve requests without %s", row.To).
				WithHint("a ReferenceGrant with the same spec works with both controllers")
		}
	}
}

func (a *auditor) stopsPushes(object *store.Entry, field, cause, remedy string) {
	if !object.Type.Operator {
		a.warn(object, findings.BreaksRollback, "%s, so Kong would refuse every push from Kong Ingress Controller", cause).
			At(field).WithHint("to be able to go back to that controller, %s", remedy)
	}
}

func pluginsOf(object *store.Entry) []string { return annotations.WrittenPlugins(object.Annotations()) }

func (a *auditor) auditRepeatedPlugins(object *store.Entry, filters []kongstate.ExtensionRef) {
	named := slices.Concat(pluginsOf(object), lo.Uniq(lo.Map(filters, func(filter kongstate.ExtensionRef, _ int) string { return filter.Name })))
	for _, name := range lo.FindDuplicates(named) {
		a.stopsPushes(object, annotations.PluginsField, "it names plugin "+name+" twice", "name it once")
	}
}

// auditBackendPlugins knows that the other controller adds a plugin to a rule's Kong service once for each Service that lists it.
func (a *auditor) auditBackendPlugins(service *kongstate.Service) {
	listing := lo.Filter(lo.Uniq(service.Backends), func(backend *store.Entry, _ int) bool { return len(pluginsOf(backend)) > 0 })
	for _, backend := range listing {
		a.auditRepeatedPlugins(backend, nil)
	}
	if len(listing) > 1 && service.Problem == nil {
		for _, route := range service.Routes {
			a.stopsPushes(route.Source, "spec.rules", fmt.Sprintf("backends %s and %s of one rule list the same plugins", listing[0].Ref, listing[1].Ref),
				"move the plugins from the Services to this route")
		}
	}
}

// auditLiteralPaths knows that the other controller passes a path on as written, and as a regular expression unless
// its type is ImplementationSpecific.
func (a *auditor) auditLiteralPaths(object *store.Entry) {
	for i, rule := range store.Ingresses.Item(object).Value.Spec.Rules {
		for j, path := range lo.FromPtr(rule.HTTP).Paths {
			normal, err := kongspec.NormalizePath(path.Path)
			if err != nil || strings.HasPrefix(path.Path, "/~") {
				continue
			}
			pathType, field := lo.FromPtrOr(path.PathType, networkingv1.PathTypeImplementationSpecific), fmt.Sprintf("spec.rules[%d].http.paths[%d].path", i, j)
			if normal != path.Path && pathType != networkingv1.PathTypeExact {
				a.stopsPushes(object, field, fmt.Sprintf("path %q has an escape that Kong wants decoded", path.Path), fmt.Sprintf("write %q", normal))
			} else if pathType != networkingv1.PathTypeImplementationSpecific && !isRegex(path.Path) {
				a.stopsPushes(object, field, fmt.Sprintf("path %q is no valid regular expression", path.Path), "use pathType ImplementationSpecific")
			}
		}
	}
}

func isRegex(path string) bool {
	if !strings.ContainsAny(path, `()[\*+?{`) {
		return true
	}
	_, err := regexp.Compile(path)
	return err == nil
}

// auditRedirects knows that the other controller gives Kong's redirect plugin only a path for these.
func (a *auditor) auditRedirects(object *store.Entry) {
	if _, available := a.options.Target.Plugin("redirect"); !available {
		return
	}
	for i, rule := range store.HTTPRoutes.Item(object).Value.Spec.Rules {
		for j, filter := range rule.Filters {
			if filter.RequestRedirect != nil && filter.RequestRedirect.Hostname == nil {
				a.stopsPushes(object, fmt.Sprintf("spec.rules[%d].filters[%d].requestRedirect", i, j), "a redirect names no hostname", "give it one")
			}
		}
	}
}

// auditTimeouts knows that the other controller passes a timeout of zero on, which Kong does not take.
func (a *auditor) auditTimeouts(object *store.Entry) {
	for i, rule := range store.HTTPRoutes.Item(object).Value.Spec.Rules {
		if timeout, err := time.ParseDuration(string(lo.FromPtr(lo.FromPtr(rule.Timeouts).BackendRequest))); err == nil && timeout == 0 {
			a.stopsPushes(object, fmt.Sprintf("spec.rules[%d].timeouts.backendRequest", i), "a timeout is zero", "give a long one, such as 24h")
		}
	}
}
