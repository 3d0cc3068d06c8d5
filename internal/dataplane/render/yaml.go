package render

import (
	"bytes"
	stdjson "encoding/json"
	"fmt"
	"maps"
	"runtime"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v2"
	"golang.org/x/sync/errgroup"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
)

// DBLessYAML returns the configuration of DBLess as YAML.
func DBLessYAML(state *kongstate.KongState) ([]byte, error) { return toYAML(DBLess(state)) }

// toYAML rewrites a configuration, with sorted keys. Its lists are converted in batches, side by side.
func toYAML(document []byte) ([]byte, error) {
	var members map[string]jsontext.Value
	if err := json.Unmarshal(document, &members, jsontext.AllowDuplicateNames(true)); err != nil {
		return nil, fmt.Errorf("writing YAML: %w", err)
	}
	type part struct {
		name  string
		value any
		// continues is set for each batch of a list but the first.
		continues bool
	}
	var parts []part
	for _, name := range slices.Sorted(maps.Keys(members)) {
		var list []jsontext.Value
		if json.Unmarshal(members[name], &list, jsontext.AllowDuplicateNames(true)) != nil || len(list) == 0 {
			parts = append(parts, part{name: name, value: members[name]})
		}
		for i, batch := range slices.Collect(slices.Chunk(list, batchSize)) {
			parts = append(parts, part{name, batch, i > 0})
		}
	}
	pieces := make([][]byte, len(parts))
	var workers errgroup.Group
	workers.SetLimit(runtime.GOMAXPROCS(0))
	for i, p := range parts {
		workers.Go(func() (err error) {
			// Under its name, a batch is indented and folded as it would be in the whole.
			if pieces[i], err = memberAsYAML(p.name, p.value); p.continues {
				_, pieces[i], _ = bytes.Cut(pieces[i], []byte("\n"))
			}
			return err
		})
	}
	if err := workers.Wait(); err != nil {
		return nil, fmt.Errorf("writing YAML: %w", err)
	}
	return bytes.Join(pieces, nil), nil
}

// memberAsYAML reads JSON as JSON. A YAML parser is slower, and refuses some of it, such as U+007F.
func memberAsYAML(name string, value any) ([]byte, error) {
	text, err := json.Marshal(value, jsontext.AllowDuplicateNames(true))
	if err != nil {
		return nil, err
	}
	decoder := stdjson.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	var plain any
	if err := decoder.Decode(&plain); err != nil {
		return nil, err
	}
	return yaml.Marshal(map[string]any{name: plain})
}
