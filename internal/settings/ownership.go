package settings

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kongrant/kongrant/internal/kongspec"
)

// Ownership says which namespace may use which hosts.
type Ownership map[OwnedHost]bool

// OwnedHost is a host pattern that a namespace may use. The pattern "" stands for "*".
type OwnedHost struct{ Namespace, Pattern string }

// ParseOwnership reads ownership.yaml.
func ParseOwnership(text []byte) (Ownership, error) {
	root, err := parseDocument(text, "no namespace owns a hostname")
	if err != nil {
		return nil, err
	}
	if root.Kind != yaml.MappingNode {
		return nil, fmt.Errorf("line %d: it is not a map from namespaces to lists of hostnames", root.Line)
	}
	var lists map[string]yaml.Node
	if err := root.Decode(&lists); err != nil {
		if repeated, is := errors.AsType[*yaml.TypeError](err); is {
			return nil, errors.New(repeated.Errors[0])
		}
		return nil, err
	}
	owners := Ownership{}
	for _, namespace := range slices.Sorted(maps.Keys(lists)) {
		list := lists[namespace]
		var entries []yaml.Node
		if list.Decode(&entries) != nil {
			return nil, fmt.Errorf("line %d: namespace %s needs a list of hostnames, as in [a.example.com]", list.Line, namespace)
		}
		for _, entry := range entries {
			var host string
			if entry.Decode(&host) != nil || host != "*" && (!kongspec.IsRouteHost(host) || strings.Contains(host, ":")) {
				return nil, fmt.Errorf("line %d: %q, listed for %s, is not a hostname", entry.Line, host, namespace)
			}
			owners[OwnedHost{Namespace: namespace, Pattern: kongspec.BareHost(host)}] = true
		}
	}
	return owners, nil
}
