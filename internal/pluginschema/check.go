package pluginschema

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/kongspec"
)

// maxFaults bounds what is said about one config.
const maxFaults = 10

// Fault is a reason why Kong would refuse a config. It quotes no value, and no key from a Secret.
type Fault struct {
	// Field is a path such as config.redis.port or config.limits[sms].minute.
	Field string
	// Message is a sentence that starts with the path.
	Message string
	// InSecret is set if a Secret supplied the field.
	InSecret bool
}

// opaque stands for a value that only Kong can work out. No check passes or fails on it.
type opaque struct{}

// Check returns the first faults in a config, which is a JSON object or empty. secretPaths holds a
// JSON pointer to each part of it that came from a Secret.
func (s *Schema) Check(config []byte, secretPaths []string) []Fault {
	return (&checker{}).checkConfig(s, config, secretPaths)
}

// CheckOutsideSecrets is Check for a config in which the values at secretPaths are not the real ones.
func (s *Schema) CheckOutsideSecrets(config []byte, secretPaths []string) []Fault {
	return (&checker{secretsUnknown: true}).checkConfig(s, config, secretPaths)
}

func (c *checker) checkConfig(s *Schema, config []byte, secretPaths []string) []Fault {
	c.secrets = lo.Map(secretPaths, func(pointer string, _ int) []string { return strings.Split("config"+pointer, "/") })
	var given value = map[string]value{}
	if len(config) > 0 && json.Unmarshal(config, &given) != nil {
		return []Fault{{Field: "config", Message: "config holds a number that is out of range"}}
	}
	c.path = []step{{name: "config"}}
	entity := map[string]value{"config": c.check(s.root.Fields.byName["config"], given, false)}
	if c.path = nil; len(c.faults) == 0 {
		c.checkEntity(&s.root, entity)
	}
	return c.faults
}

type checker struct {
	path           []step
	secrets        [][]string
	secretsUnknown bool
	faults         []Fault
	// guessing is set below a shorthand that may fill in any field.
	guessing bool
}

// check reports the faults in a value, and returns it with defaults filled in. It changes no input.
func (c *checker) check(f *field, v value, required bool) value {
	if v == (opaque{}) || f == nil {
		return v
	}
	if c.secretsUnknown && c.inSecret(len(c.path)) {
		return opaque{}
	}
	if v == nil {
		if required || f.Required {
			c.fail("must not be null")
		}
		return nil
	}
	before := len(c.faults)
	completed, want := c.checkType(f, v)
	switch {
	case strings.HasSuffix(want, "number") && describe(v) == "a number":
		c.fail("must be %s", want)
	case want != "":
		c.fail("must be %s, not %s", want, describe(v))
	case len(c.faults) > before || completed == (opaque{}) || f.takesAsReference(v):
	case v == "" && f.LenMin == nil:
		c.fail("must not be empty")
	default:
		if problem, _ := f.violation(completed); problem != "" {
			c.fail("%s", problem)
		}
	}
	return completed
}

// checkType descends into a value, or says which type it should have had.
func (c *checker) checkType(f *field, v value) (completed value, want string) {
	members, isMap := v.(map[string]value)
	items, isList := v.([]value)
	// Lua cannot tell an empty map from an empty list.
	empty := (isMap || isList) && len(members)+len(items) == 0
	switch f.Type {
	case "record":
		if isMap || empty {
			return c.checkRecord(f, members), ""
		}
		return v, "a map"
	case "map":
		if isMap || empty {
			return c.checkMap(f, members), ""
		}
		return v, "a map"
	case "array", "set":
		if isList || empty {
			return c.checkList(f, items), ""
		}
		return v, "a list"
	case "integer":
		if n, isNumber := v.(float64); isNumber && n == math.Floor(n) {
			return v, ""
		}
		return v, "a whole number"
	case "string", "number", "boolean":
		if describe(v) == "a "+f.Type {
			return v, ""
		}
		return v, "a " + f.Type
	}
	return opaque{}, ""
}

func (c *checker) checkList(f *field, items []value) []value {
	completed := make([]value, len(items))
	for i, item := range items {
		c.at(step{index: i, kind: inList}, func() { completed[i] = c.check(f.Elements, item, true) })
	}
	if f.Type == "set" && lo.EveryBy(completed, isScalar) {
		return lo.Uniq(completed)
	}
	return completed
}

func (c *checker) checkMap(f *field, members map[string]value) map[string]value {
	completed := make(map[string]value, len(members))
	for _, key := range slices.Sorted(maps.Keys(members)) {
		c.at(step{name: key, kind: inMap}, func() {
			c.at(step{kind: keyItself}, func() { c.check(f.Keys, key, true) })
			completed[key] = c.check(f.Values, members[key], true)
		})
	}
	return completed
}

func (c *checker) checkRecord(f *field, members map[string]value) map[string]value {
	before, guessing := len(c.faults), c.guessing
	defer func() { c.guessing = guessing }()
	members = c.expandShorthands(f, members)
	unknown := lo.Filter(lo.Keys(members), func(name string, _ int) bool { return f.Fields.byName[name] == nil && members[name] != (opaque{}) })
	slices.Sort(unknown)
	for _, name := range unknown {
		c.at(step{name: name, kind: unknownField}, func() { c.fail("is not a field of this plugin%s", c.suggest(name, f.Fields.names)) })
	}
	completed := make(map[string]value, len(f.Fields.names))
	for _, name := range f.Fields.names {
		member := f.Fields.byName[name]
		v, given := members[name]
		c.at(step{name: name}, func() {
			switch {
			case v == nil && c.guessing:
				completed[name] = opaque{}
			case given && (v != false || member.Type != "record"): // Kong reads false for a record as absent.
				completed[name] = c.check(member, v, false)
			default:
				completed[name] = c.absent(member)
			}
		})
	}
	// After a fault in a field, these would mostly be its echoes.
	if len(c.faults) == before {
		c.checkEntity(f, completed)
	}
	return completed
}

// absent returns what Kong puts in place of a field that is not given.
func (c *checker) absent(f *field) value {
	switch {
	case f.Auto, f.Nilable && !f.Default.given:
		return opaque{}
	case f.Default.given:
		// Serving may have changed a default's form, so its faults are not the user's.
		return (&checker{}).check(f, f.Default.value, false)
	case f.Required && f.Type == "record":
		return c.checkRecord(f, nil)
	case f.Required:
		c.fail("is required")
	}
	return nil
}

// expandShorthands takes out the older names of fields. A Lua function turns each into newer fields,
// which therefore become opaque.
func (c *checker) expandShorthands(f *field, members map[string]value) map[string]value {
	for _, name := range f.Shorthands.names {
		v, given := members[name]
		if !given {
			continue
		}
		shorthand := f.Shorthands.byName[name]
		c.at(step{name: name}, func() { c.check(shorthand, v, false) })
		members = lo.OmitByKeys(members, []string{name})
		c.guessing = c.guessing || len(shorthand.Deprecation.ReplacedWith) == 0
		for _, replacement := range shorthand.Deprecation.ReplacedWith {
			members = withFallback(members, replacement.Path, opaque{})
		}
	}
	return members
}

// withFallback puts a value at a path, unless one is there. It changes no input.
func withFallback(members map[string]value, path []string, replacement value) map[string]value {
	if len(path) == 0 {
		return members
	}
	switch inner, isMap := members[path[0]].(map[string]value); {
	case len(path) > 1 && (isMap || isEmpty(members[path[0]])):
		replacement = withFallback(inner, path[1:], replacement)
	case members[path[0]] != nil:
		return members
	}
	return lo.Assign(members, map[string]value{path[0]: replacement})
}

func (f *field) takesAsReference(v value) bool {
	text, _ := v.(string)
	return f.Referenceable && kongspec.IsVaultReference(text)
}

func describe(v value) string {
	switch v.(type) {
	case string:
		return "a string"
	case float64:
		return "a number"
	case bool:
		return "a boolean"
	case []value:
		return "a list"
	}
	return "a map"
}

func isScalar(v value) bool {
	switch v.(type) {
	case []value, map[string]value:
		return false
	}
	return true
}

func isEmpty(v value) bool {
	size, measurable := length(v)
	return v == nil || measurable && size == 0
}

func (c *checker) fail(format string, args ...any) {
	if len(c.faults) < maxFaults {
		field, subject := c.describePath()
		c.faults = append(c.faults, Fault{Field: field, Message: subject + " " + fmt.Sprintf(format, args...), InSecret: c.inSecret(len(c.path))})
	}
}
