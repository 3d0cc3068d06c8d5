// Package pluginschema checks a plugin's config against the schema that Kong serves for it. A served
// schema lacks most checks that are Lua functions, so the package may miss a fault, but what it
// reports Kong would refuse too.
package pluginschema

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/kongspec"
)

// Schema is the schema of one type of plugin. It is safe for concurrent use.
type Schema struct {
	root field
}

// Parse reads a reply to GET /schemas/plugins/NAME.
func Parse(served []byte) (*Schema, error) {
	schema := &Schema{}
	if err := json.Unmarshal(served, &schema.root); err != nil {
		return nil, err
	}
	if schema.root.Fields.names == nil {
		return nil, errors.New("the schema has no fields")
	}
	return schema, nil
}

// Traits says where the plugin can run.
func (s *Schema) Traits() kongspec.PluginTraits {
	fields := s.root.Fields.byName
	forbidden := func(scope string) bool { return fields[scope] != nil && fields[scope].Eq.isNull() }
	traits := kongspec.PluginTraits{
		NoConsumer: forbidden("consumer"), NoConsumerGroup: forbidden("consumer_group"), NoRoute: forbidden("route"), NoService: forbidden("service"),
	}
	if protocols := fields["protocols"]; protocols != nil && protocols.Elements != nil && protocols.Elements.OneOf != nil {
		traits.HTTPOnly = !lo.SomeBy(kongspec.StreamProtocols, func(protocol string) bool { return slices.Contains(protocols.Elements.OneOf, value(protocol)) })
		byDefault, _ := protocols.Default.value.([]value)
		traits.WebSockets = slices.Contains(byDefault, "ws") && slices.Contains(byDefault, "wss")
	}
	return traits
}

// value is JSON as encoding/json decodes it, or the marker opaque.
type value = any

// field is Kong's description of a value. It also serves as a condition on one.
type field struct {
	Type          string  `json:"type"`
	Description   string  `json:"description"`
	Required      bool    `json:"required"`
	Nilable       bool    `json:"nilable"`
	Auto          bool    `json:"auto"`
	Referenceable bool    `json:"referenceable"`
	Default       literal `json:"default"`

	Fields       fieldList         `json:"fields"`
	Shorthands   fieldList         `json:"shorthand_fields"`
	EntityChecks list[entityCheck] `json:"entity_checks"`
	Elements     *field            `json:"elements"`
	Keys         *field            `json:"keys"`
	Values       *field            `json:"values"`
	Deprecation  struct {
		ReplacedWith list[struct {
			Path list[string] `json:"path"`
		}] `json:"replaced_with"`
	} `json:"deprecation"`

	Eq         literal           `json:"eq"`
	Ne         literal           `json:"ne"`
	OneOf      list[value]       `json:"one_of"`
	NotOneOf   list[value]       `json:"not_one_of"`
	Contains   literal           `json:"contains"`
	Gt         *number           `json:"gt"`
	Between    list[number]      `json:"between"`
	LenEq      *int              `json:"len_eq"`
	LenMin     *int              `json:"len_min"`
	LenMax     *int              `json:"len_max"`
	UUID       bool              `json:"uuid"`
	IsRegex    bool              `json:"is_regex"`
	StartsWith string            `json:"starts_with"`
	Match      *pattern          `json:"match"`
	NotMatch   *pattern          `json:"not_match"`
	MatchAll   list[patternRule] `json:"match_all"`
	MatchNone  list[patternRule] `json:"match_none"`
	MatchAny   struct {
		Patterns list[pattern] `json:"patterns"`
		Err      string        `json:"err"`
	} `json:"match_any"`
}

type patternRule struct {
	Pattern pattern `json:"pattern"`
	Err     string  `json:"err"`
}

// literal is a value that may be null or not given.
type literal struct {
	given bool
	value value
}

func (l *literal) UnmarshalJSON(text []byte) error {
	l.given = true
	return json.Unmarshal(text, &l.value)
}

func (l literal) isNull() bool { return l.given && l.value == nil }

// list also takes {}, which is how Lua may encode an empty one.
type list[T any] []T

func (l *list[T]) UnmarshalJSON(text []byte) error {
	if bytes.Equal(text, []byte("{}")) {
		return nil
	}
	return json.Unmarshal(text, (*[]T)(l))
}

// number also takes "inf" and "-inf".
type number float64

func (n *number) UnmarshalJSON(text []byte) error {
	parsed, err := strconv.ParseFloat(string(bytes.Trim(text, `"`)), 64)
	*n = number(parsed)
	return err
}

func (n number) String() string { return strconv.FormatFloat(float64(n), 'f', -1, 64) }

// fieldList is served as a list of maps of one entry each.
type fieldList struct {
	names  []string
	byName map[string]*field
}

func (f *fieldList) UnmarshalJSON(text []byte) error {
	var entries list[map[string]*field]
	err := json.Unmarshal(text, &entries)
	f.byName = map[string]*field{}
	for _, entry := range entries {
		for name, described := range entry {
			if described == nil {
				return fmt.Errorf("field %q is null", name)
			}
			f.names, f.byName[name] = append(f.names, name), described
		}
	}
	return err
}
