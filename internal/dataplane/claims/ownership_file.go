package claims

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/limits"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/internal/yamlline"
	"github.com/kongrant/kongrant/pkg/findings"
)

const ownershipKey = "ownership.yaml"

// ErrNoOwnership says that hosts have owners, and that no good version of their ConfigMap is known.
var ErrNoOwnership = errors.New("hostname ownership is unknown")

// ReadOwnership returns nil if hosts have no owners. A ConfigMap that is malformed or deleted leaves
// its last good version in force: with no owners every route would go, and with no limits any could come.
func ReadOwnership(in *stage.Input) (kongstate.Ownership, error) {
	name := in.Options.HostnameOwnership
	if name.Name == "" {
		return nil, nil
	}
	ref := store.ConfigMaps.Ref(name.Namespace, name.Name)
	file := &ownershipFile{err: errors.New("it does not exist")}
	if object := store.ConfigMaps.ForAdministrator(in.Snapshot, name.Namespace, name.Name); object.Entry != nil {
		file = store.Derive(object.Entry, readOwnershipFile)
	} else if in.Unread(ref) {
		in.Report(&store.Entry{Ref: ref}, stage.Unknown(ref))
		return nil, nil
	}
	if file.err == nil {
		return file.owners, nil
	}
	report := func(effect string) {
		in.Report(&store.Entry{Ref: ref}, findings.Errorf(findings.InvalidOwnership, "%v; %s", file.err, effect).At("data["+ownershipKey+"]"))
	}
	if last := in.Options.Accepted.Ownership; last != nil {
		report("its last good version stays in effect")
		return last, nil
	}
	report("no configuration can be made without it")
	return nil, fmt.Errorf("%w: %s: %w", ErrNoOwnership, ref, file.err)
}

type ownershipFile struct {
	owners kongstate.Ownership
	err    error
}

func readOwnershipFile(object *store.Entry) ownershipFile {
	text, found := store.ConfigMaps.Item(object).Value.Data[ownershipKey]
	if !found || object.Defect != nil {
		return ownershipFile{err: errors.New("it has no readable key " + ownershipKey)}
	}
	owners, err := parseOwnership([]byte(text))
	if err != nil {
		return ownershipFile{err: fmt.Errorf("%s: %w", ownershipKey, err)}
	}
	return ownershipFile{owners: owners}
}

func parseOwnership(text []byte) (kongstate.Ownership, error) {
	root, err := parseDocument(text)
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
	owners := kongstate.Ownership{}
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
			owners[kongstate.OwnedHost{Namespace: namespace, Pattern: kongspec.BareHost(host)}] = true
		}
	}
	return owners, nil
}

var (
	parserPrefix     = regexp.MustCompile(`^yaml: (line \d+: )?`)
	unquotedWildcard = regexp.MustCompile(`[\[,\s]\*`)
)

// parseDocument returns the root of the one document in the text.
func parseDocument(text []byte) (*yaml.Node, error) {
	if len(text) > limits.EmbeddedBytes {
		return nil, fmt.Errorf("it is over the limit of %d MiB", limits.EmbeddedBytes>>20)
	}
	var root *yaml.Node
	for parser := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		switch err := parser.Decode(&document); {
		case errors.Is(err, io.EOF) && root == nil:
			// A block that is indented too little, or a template with no values, leaves it so.
			return nil, errors.New("it is empty; write {} if no namespace owns a hostname")
		case errors.Is(err, io.EOF):
			if line, err := (&limits.Expansion{Limit: limits.EmbeddedBytes}).Check(root); err != nil {
				return nil, fmt.Errorf("line %d: %w", line, err)
			}
			return root, nil
		case err != nil:
			return nil, syntaxError(text, err)
		case document.Content[0].ShortTag() == "!!null":
		case root != nil:
			return nil, fmt.Errorf("line %d: a second document starts; remove the ---", document.Line)
		default:
			root = document.Content[0]
		}
	}
}

func syntaxError(text []byte, err error) error {
	line, message := yamlline.OfFault(text, 1, err), parserPrefix.ReplaceAllString(err.Error(), "")
	if lines := bytes.Split(text, []byte("\n")); unquotedWildcard.Match(lines[line-1]) {
		message += `; put quotes around a hostname that starts with *`
	}
	return fmt.Errorf("line %d: invalid YAML: %s", line, message)
}
