package plugins

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/limits"
	"github.com/kongrant/kongrant/internal/store"
	apisv1 "github.com/kongrant/kongrant/pkg/apis/configuration/v1"
	"github.com/kongrant/kongrant/pkg/findings"
)

// Parsers quote their input in errors, so no message in this file passes a parser's error on.

// canonicalConfig gives equal configs equal bytes, however they were written or stored.
func canonicalConfig(raw []byte) (config jsontext.Value, isObject bool) {
	config = bytes.Clone(raw)
	if len(raw) == 0 || config.Kind() == 'n' {
		return nil, true
	}
	if config.Kind() != '{' || config.Format(jsontext.ReorderRawObjects(true), jsontext.CanonicalizeRawFloats(true)) != nil {
		return nil, false
	}
	if string(config) == "{}" {
		return nil, true
	}
	return config, true
}

// readSecrets completes a plugin's config from the Secrets that it names.
func (c *Catalog) readSecrets(plugin *kongstate.Plugin, spec *pluginSpec) *findings.Finding {
	if spec.configFrom != nil {
		return c.readConfigFrom(plugin, *spec.configFrom)
	}
	if len(spec.patches) > 0 {
		return c.applyPatches(plugin, spec.patches)
	}
	return nil
}

// pluginSecret returns no Secret and no problem for a Secret that cannot be read. The rest of the plugin is known all the same.
func (c *Catalog) pluginSecret(plugin *kongstate.Plugin, source apisv1.NamespacedSecretKey, field string) (store.Item[*corev1.Secret], *findings.Finding) {
	// asClusterPlugin has confined a KongPlugin to its own namespace.
	secret := store.Secrets.ForAdministrator(c.in.Snapshot, source.Namespace, source.Secret)
	name := store.Secrets.Ref(source.Namespace, source.Secret)
	switch {
	case secret.Entry == nil && c.in.Unread(name):
		plugin.ConfigUnknown = true
		c.in.Report(plugin.Source, stage.Unknown(name).At(field))
	case secret.Entry == nil:
		return secret, invalidPlugin(field, "%s does not exist", name)
	case secret.Defect != nil:
		return secret, invalidPlugin(field, "%s is invalid", name)
	case !lo.HasKey(secret.Value.Data, source.Key):
		return secret, invalidPlugin(field, "%s has no key %q", name, source.Key)
	default:
		plugin.Secrets = append(plugin.Secrets, secret.Entry)
	}
	return secret, nil
}

// standIn takes the place of a value that cannot be read, so that configs differ if its source does.
func standIn(source apisv1.NamespacedSecretKey) jsontext.Value {
	value, _ := json.Marshal(source) //nolint:errchkjson // It holds only strings.
	return value
}

// secretConfigs reads each key of a Secret as a whole config, when first asked.
type secretConfigs map[string]func() (jsontext.Value, error)

func readSecretConfigs(secret *store.Entry) secretConfigs {
	return lo.MapValues(store.Secrets.Item(secret).Value.Data, func(value []byte, _ string) func() (jsontext.Value, error) {
		return sync.OnceValues(func() (jsontext.Value, error) {
			if err := limits.CheckEmbedded(value); err != nil {
				return nil, fmt.Errorf("cannot be read: %w", err)
			}
			raw, err := yaml.YAMLToJSONStrict(value)
			// An empty value is more likely a Secret not yet filled in than a wish for all defaults.
			if config, isObject := canonicalConfig(raw); err == nil && isObject && string(raw) != "null" {
				return config, nil
			}
			return nil, errors.New("does not hold a JSON or YAML map")
		})
	})
}

func (c *Catalog) readConfigFrom(plugin *kongstate.Plugin, source apisv1.NamespacedSecretKey) *findings.Finding {
	secret, problem := c.pluginSecret(plugin, source, "configFrom")
	if problem != nil {
		return problem
	}
	if secret.Entry == nil {
		plugin.Config, plugin.SecretPaths = standIn(source), []string{""}
		return nil
	}
	config, err := (*store.Derive(secret.Entry, readSecretConfigs))[source.Key]()
	if err != nil {
		return invalidPlugin("configFrom", "key %q of %s %v", source.Key, secret.Ref, err)
	}
	plugin.Config, plugin.SecretPaths = config, []string{""}
	return nil
}

// A patch creates what its path passes through, so large indexes would build huge arrays.
const maxPatchDepth, maxPatchIndexes = 32, 5000

func sumOfIndexes(path string) (sum int) {
	for part := range strings.SplitSeq(path, "/") {
		index, _ := strconv.Atoi(strings.TrimPrefix(part, "-")) // What is no number gives 0.
		sum += max(0, min(index, maxPatchIndexes+1))
	}
	return sum
}

func (c *Catalog) applyPatches(plugin *kongstate.Plugin, patches []apisv1.NamespacedConfigPatch) *findings.Finding {
	type operation struct {
		Op    string         `json:"op"`
		Path  string         `json:"path"`
		Value jsontext.Value `json:"value"`
	}
	operations, size, indexes := make([]operation, len(patches)), 0, 0
	for i, patch := range patches {
		field := fmt.Sprintf("configPatches[%d]", i)
		if !strings.HasPrefix(patch.Path, "/") || strings.Count(patch.Path, "/") > maxPatchDepth {
			return invalidPlugin(field+".path", `path %q must start with "/" and have at most %d parts`, patch.Path, maxPatchDepth)
		}
		if indexes += sumOfIndexes(patch.Path); indexes > maxPatchIndexes {
			return invalidPlugin(field+".path", "the indexes in the patches' paths add up to more than the limit of %d", maxPatchIndexes)
		}
		secret, problem := c.pluginSecret(plugin, patch.ValueFrom.SecretValue, field)
		if problem != nil {
			return problem
		}
		value := standIn(patch.ValueFrom.SecretValue)
		if secret.Entry != nil {
			value = secret.Value.Data[patch.ValueFrom.SecretValue.Key]
		}
		if size += len(value); size > limits.EmbeddedBytes {
			return invalidPlugin(field, "the patches' values together are over the limit of %d MiB", limits.EmbeddedBytes>>20)
		}
		if !value.IsValid() {
			var err error
			if value, err = jsontext.AppendQuote(nil, value); err != nil {
				return invalidPlugin(field, "key %q of %s does not hold UTF-8 text", patch.ValueFrom.SecretValue.Key, secret.Ref)
			}
		} else if err := limits.CheckJSONDepth(value); err != nil {
			return invalidPlugin(field, "key %q of %s cannot be read: %v", patch.ValueFrom.SecretValue.Key, secret.Ref, err)
		}
		operations[i] = operation{"add", patch.Path, value}
		plugin.SecretPaths = append(plugin.SecretPaths, patch.Path)
	}
	document := jsontext.Value(cmp.Or(string(plugin.Config), "{}"))
	options := jsonpatch.NewApplyOptions()
	options.EnsurePathExistsOnAdd = true
	encoded, err := json.Marshal(operations)
	var patch jsonpatch.Patch
	if err == nil {
		patch, err = jsonpatch.DecodePatch(encoded)
	}
	if err == nil {
		document, err = patch.ApplyWithOptions(document, options)
	}
	config, isObject := canonicalConfig(document)
	if err != nil || !isObject {
		return invalidPlugin("configPatches", "a patch's path does not fit the shape of config")
	}
	plugin.Config = config
	return nil
}
