package rejection

import (
	"slices"
	"strconv"
	"strings"

	"github.com/kongrant/kongrant/internal/dataplane/adminapi"
	"github.com/kongrant/kongrant/internal/dataplane/rollout"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/store"
)

var matchFields = []string{"paths", "hosts", "methods", "headers", "snis", "sources", "destinations", "expression"}

// Blame traces faults to the objects of a translation. The state must not be a stage, whose entities
// may come from older versions of objects, or from none.
func Blame(state *kongstate.KongState, faults []adminapi.Fault) []Rejection {
	if len(faults) == 0 {
		return nil
	}
	s := newRejectionSet(state)
	for _, f := range faults {
		route := s.routes[rollout.DeclaredName(f.Name)]
		field, _, _ := strings.Cut(strings.ReplaceAll(f.Field, "[", "."), ".")
		aboutMatch := slices.Contains(matchFields, field) || strings.HasPrefix(f.Message, "Router Expression")
		if f.EntityType != "route" {
			route = nil
		}
		switch kind, ref, _ := kongstate.OwnerOf(f.Tags); {
		case route != nil && (route.Blocked != nil || aboutMatch):
			// Blocking keeps the match, so the route would be refused again.
			s.reject(route.Source.Ref, describe(f, nil), *route.Name)
		case route != nil:
			s.reject(route.Source.Ref, describe(f, nil))
		case f.Taken && (s.leaveOutRoutesOf(state, f) || s.withholdInstance(state, f)):
			// A clash in a database is laid to the routes concerned.
		case f.EntityType == "license" && state.License != nil && state.License.Source != nil:
			s.reject(state.License.Source.Ref, describe(f, nil)) // A license has no tags.
		case f.EntityType == "license":
			s.reject(kongstate.KonnectLicense, describe(f, nil))
		case kind != nil && f.EntityType == "plugin" && s.objects[ref] == nil:
			// A stage has carried the plugin over, so setting an object aside would not remove it.
		case kind != nil:
			s.reject(ref, describe(f, s.plugins[ref]))
		}
	}
	return s.list()
}

// leaveOutRoutesOf reports whether a fault is about a service or its upstream. Kong would refuse those again
// for as long as any route, even a blocked one, keeps them in the configuration.
func (s *rejectionSet) leaveOutRoutesOf(state *kongstate.KongState, f adminapi.Fault) (found bool) {
	for _, service := range state.Services {
		if f.EntityType == "service" && *service.Name == f.Name || f.EntityType == "upstream" && service.Upstream != nil && *service.Upstream.Name == f.Name {
			found = true
			s.reject(service.Source.Ref, describe(f, nil)).MakesRoom = service.Source.Type == store.KongServices.Kind
			for _, route := range service.Routes {
				s.reject(route.Source.Ref, describe(f, nil), *route.Name)
			}
		}
	}
	return found
}

// withholdInstance reports whether a fault is about a plugin on a route or service. Only the routes there
// are blocked, since the plugin is sound wherever else it is used.
func (s *rejectionSet) withholdInstance(state *kongstate.KongState, f adminapi.Fault) bool {
	instance, found := lo.Find(state.Plugins, func(i *kongstate.Instance) bool { return i.Plugin.Type == f.Name && !i.Blocks && i.ID() == f.ID })
	if !found {
		return false
	}
	routes := instance.Routes()
	for _, route := range routes {
		rejection := s.reject(route.Source.Ref, describe(f, nil))
		rejection.Withheld = append(rejection.Withheld, f.ID)
	}
	return len(routes) > 0
}

const withheld = " (Kong's words are withheld, since they may quote a Secret)"

// describe words a fault without anything that came from a Secret. Kong may quote any part of a
// value, so its message is dropped whole wherever it could be about such a value.
func describe(f adminapi.Fault, plugin *kongstate.Plugin) string {
	subject := strings.TrimSpace(f.EntityType + " field " + f.Field)
	if f.Field == "" {
		subject = f.EntityType
	}
	if f.Taken {
		if !adminapi.IsSecret(f.EntityType) && f.Name != "" {
			subject += " " + f.Name
		}
		return subject + " clashes with one that is in the database already; look for one without the filter tag, and rename or delete it"
	}
	// An error of a consumer's as a whole may be about the credentials in it.
	if adminapi.IsSecret(f.EntityType) || f.EntityType == "consumer" && !slices.Contains([]string{"username", "custom_id"}, f.Field) {
		return subject + " is invalid or already in use" + withheld
	}
	if plugin == nil || len(plugin.SecretPaths) == 0 {
		return subject + ": " + f.Message
	}
	path := strings.FieldsFunc(f.Field, func(c rune) bool { return strings.ContainsRune(".[]", c) })
	if len(path) == 0 || path[0] == "@entity" {
		return "its config is invalid" + withheld
	}
	for _, pointer := range plugin.SecretPaths {
		secret := append([]string{"config"}, slices.Collect(jsontext.Pointer(pointer).Tokens())...)
		if overlaps(path, secret) {
			// Below that point even the names of fields are the Secret's.
			return "plugin field " + strings.Join(path[:min(len(path), len(secret))], ".") + " is invalid" + withheld
		}
	}
	return subject + ": " + f.Message
}

// overlaps reports whether one of two fields may hold the other. Kong counts from 1 or from 0, and
// a patch may append, so nothing from an index on tells them apart. A name may hold dots itself.
func overlaps(field, secret []string) bool {
	secret = strings.FieldsFunc(strings.Join(secret, "."), func(c rune) bool { return strings.ContainsRune(".[]", c) })
	for i := range min(len(field), len(secret)) {
		if _, err := strconv.Atoi(field[i]); err == nil || strings.HasPrefix(field[i], "@") {
			return true
		}
		if field[i] != secret[i] {
			return false
		}
	}
	return true
}
