package pluginschema

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
	"weak"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/kongspec"
)

// FormatVersion is the version of a Catalog's JSON form.
const FormatVersion = 1

// Catalog is the schemas of all plugins of one gateway. Its JSON form is a file that users keep.
type Catalog struct {
	Version     int              `json:"version"`
	KongVersion string           `json:"kongVersion"`
	Edition     kongspec.Edition `json:"edition"`
	// Plugins holds each type's schema as Kong served it.
	Plugins map[string]jsontext.Value `json:"plugins"`
}

// Write writes the same bytes for the same schemas, although Kong serves their keys in any order.
func (c *Catalog) Write(w io.Writer) error {
	var text jsontext.Value
	text, err := json.Marshal(c)
	if err == nil {
		err = text.Indent(jsontext.WithIndent("  "), jsontext.ReorderRawObjects(true))
	}
	if err == nil {
		_, err = w.Write(append(text, '\n'))
	}
	return err
}

// ReadCatalog reads a Catalog's JSON form.
func ReadCatalog(text []byte) (*Catalog, error) {
	// The version is read by itself, because another one may give the other fields other types.
	var header struct {
		Version int `json:"version"`
	}
	var syntax *json.SyntaxError
	switch err := json.Unmarshal(text, &header); {
	case errors.As(err, &syntax):
		return nil, fmt.Errorf("it is not JSON: %w", err)
	case err != nil || header.Version < 1:
		return nil, errors.New(`it was not written by "kongrant schemas": it has no version number`)
	case header.Version > FormatVersion:
		return nil, fmt.Errorf("it has version %d, and this kongrant reads version %d: upgrade, or save the schemas again", header.Version, FormatVersion)
	}
	catalog := &Catalog{}
	switch err := json.Unmarshal(text, catalog); {
	case err != nil:
		return nil, err
	case catalog.Plugins == nil:
		return nil, errors.New("it has no field plugins")
	case catalog.Edition != kongspec.Community && catalog.Edition != kongspec.Enterprise:
		return nil, fmt.Errorf("its edition must be %s or %s", kongspec.Community, kongspec.Enterprise)
	}
	return catalog, nil
}

// Set holds every type of plugin that a gateway has. The schema is nil if Parse cannot read it: one
// odd custom plugin must neither stop the checking of the others nor be taken for absent.
type Set map[string]*Schema

// ParseAll reads the served schema of each type.
func ParseAll(served map[string]jsontext.Value) Set {
	return lo.MapValues(served, func(text jsontext.Value, _ string) *Schema {
		// Each Kong process writes the members of an object in an order of its own.
		canonical := text.Clone()
		_ = canonical.Canonicalize() // What is not JSON stays as it is, and does not parse.
		key := sha256.Sum256(canonical)
		shared.Lock()
		defer shared.Unlock()
		schema := shared.bySum[key].Value()
		if schema == nil {
			schema, _ = Parse(text)
			shared.bySum[key] = weak.Make(schema)
		}
		return schema
	})
}

// shared lets the many Kongs of one version share their schemas.
var shared = struct {
	sync.Mutex
	bySum map[[sha256.Size]byte]weak.Pointer[Schema]
}{bySum: map[[sha256.Size]byte]weak.Pointer[Schema]{}}

// Traits returns the value for kongspec.Target.Plugins.
func (s Set) Traits() map[string]kongspec.PluginTraits {
	return lo.MapValues(s, func(schema *Schema, pluginType string) kongspec.PluginTraits {
		if schema == nil {
			known, _ := kongspec.Target{}.Plugin(pluginType)
			return known
		}
		return schema.Traits()
	})
}
