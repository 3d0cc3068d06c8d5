package rejection

import (
	"slices"
	"strconv"
	"strings"

	"github.com/kongrant/kongrant/internal/dataplane/adminapi"
	"github.com/kongrant/kongrant/internal/dataplane/rollout"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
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
		switch kind, ref, _ := kongstate.OwnerOf(f.Tags); {
		case f.EntityType == "route" && route != nil && (route.Blocked != nil || aboutMatch):
			// Blocking keeps the match, so the route would be refused again.
			s.reject(route.Source.Ref, describe(f, nil), *route.Name)
		case f.EntityType == "route" && route != nil:
			s.reject(route.Source.Ref, describe(f, nil))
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

const withheld = " (Kong's words are withheld, since they may quote a Secret)"

// describe words a fault without anything that came from a Secret. Kong may quote any part of a
// value, so its message is dropped whole wherever it could be about such a value.
func describe(f adminapi.Fault, plugin *kongstate.Plugin) string {
	subject := strings.TrimSpace(f.EntityType + " field " + f.Field)
	if f.Field == "" {
		subject = f.EntityType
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
