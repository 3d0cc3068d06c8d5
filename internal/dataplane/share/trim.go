package share

import (
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/lazy"
)

// Trim takes out of a finished state the callers that no route admits, with their plugins, and the vaults and
// CA certificates that nothing refers to.
func Trim(state *kongstate.KongState, withheld []*kongstate.Instance) {
	if admits := admission(state, slices.Concat(state.Plugins, withheld)); admits != nil {
		state.Consumers = lo.Filter(state.Consumers, func(consumer *kongstate.Consumer, _ int) bool { return admits(consumer) })
		consumers, groups := lo.Keyify(state.Consumers), map[*kongstate.ConsumerGroup]bool{}
		for _, consumer := range state.Consumers {
			for _, group := range consumer.Groups {
				groups[group] = true
			}
		}
		state.ConsumerGroups = lo.Filter(state.ConsumerGroups, func(group *kongstate.ConsumerGroup, _ int) bool { return groups[group] })
		isGone := func(scope kongstate.Scope) bool {
			return scope.Consumer != nil && !lo.HasKey(consumers, scope.Consumer) || scope.Group != nil && !groups[scope.Group]
		}
		state.Plugins = slices.DeleteFunc(state.Plugins, func(instance *kongstate.Instance) bool { return isGone(instance.Scope) })
		state.CustomEntities = slices.DeleteFunc(state.CustomEntities, func(entity *kongstate.CustomEntity) bool { return isGone(entity.Parent) })
	}
	text := sync.OnceValue(func() string { return referringText(state) })
	state.Vaults = lo.Filter(state.Vaults, func(vault *kongstate.Vault, _ int) bool {
		return strings.Contains(text(), "vault://"+*vault.Prefix+"/")
	})
	state.CACertificates = lo.Filter(state.CACertificates, func(ca *kongstate.CACertificate, _ int) bool { return strings.Contains(text(), *ca.ID) })
}

// admission returns whether some route admits a consumer. It returns nil if a plugin may identify any of them.
func admission(state *kongstate.KongState, instances []*kongstate.Instance) func(*kongstate.Consumer) bool {
	for _, instance := range instances {
		pluginType := instance.Plugin.Type
		isConfined := state.HasBoundary && kongspec.AuthenticatesConsumers(pluginType)
		if kongspec.MayIdentify(pluginType) && !isConfined && !instance.HasCaller() {
			return nil
		}
	}
	namespaces, anonymous := map[string]bool{}, map[*kongstate.Consumer]bool{}
	for _, route := range state.Routes {
		for _, requirement := range route.Admission {
			// Kong answers 500 if it lacks this consumer, admitted or not.
			for _, consumer := range requirement.Anonymous {
				anonymous[consumer] = true
			}
		}
	}
	return func(consumer *kongstate.Consumer) bool {
		namespace := consumer.Source.Namespace
		return anonymous[consumer] || lazy.Get(namespaces, namespace, func() bool {
			return slices.ContainsFunc(state.Routes, func(route *kongstate.Route) bool {
				return len(route.Admission) > 0 && route.Admission.AdmitsNamespace(namespace)
			})
		})
	}
}

// referringText holds, in lower case, every value that can name a vault or a CA certificate.
func referringText(state *kongstate.KongState) string {
	var text strings.Builder
	for plugin := range lo.Keyify(lo.Map(state.Plugins, func(instance *kongstate.Instance, _ int) *kongstate.Plugin { return instance.Plugin })) {
		text.Write(plugin.Config)
	}
	for _, service := range state.Services {
		lo.Must0(json.MarshalWrite(&text, service.CACertificates))
	}
	for _, certificate := range state.Certificates {
		text.WriteString(strings.Join(lo.FromSlicePtr([]*string{certificate.Cert, certificate.Key, certificate.CertAlt, certificate.KeyAlt}), " "))
	}
	for _, entity := range state.CustomEntities {
		lo.Must0(json.MarshalWrite(&text, entity.Fields))
	}
	for _, consumer := range state.Consumers {
		lo.Must0(json.MarshalWrite(&text, &consumer.Credentials, jsontext.AllowInvalidUTF8(true)))
	}
	return strings.ToLower(text.String())
}
