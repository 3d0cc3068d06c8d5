// Package settings reads what the cluster's owner decides in ConfigMaps: the policy, and who owns which hostname.
package settings

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kongrant/kongrant/internal/annotations"
	"github.com/kongrant/kongrant/internal/kongspec"
)

// Settings holds a good version of each ConfigMap, or nil where there is none. Neither is ever modified.
type Settings struct {
	Ownership Ownership
	Policy    *Policy
}

// Policy is policy.yaml.
type Policy struct {
	Trusted []string
	Require []Requirement
	// Namespaces holds the limits of each namespace that is named, and under "*" those of the others.
	Namespaces map[string]Limits
}

// Requirement asks every route to run one of some types of plugin.
type Requirement struct {
	AnyOf  []string
	Except []Exemption
}

// Exemption covers the routes that meet all of its lists. A nil list asks nothing.
type Exemption struct {
	Namespaces, Hosts []string
	// Paths are whole paths, or with "/*" at the end all that lie below one.
	Paths []string
}

// Limits is what one namespace may have. A nil field sets no limit, but for Vaults.
type Limits struct {
	AllowPlugins, RefusePlugins, Vaults              []string
	MaxRoutes, MaxPlugins, MaxConsumers, MaxGateways *int
}

const otherNamespaces = "*"

// LimitsOf returns the limits of a namespace that is not trusted. The policy may be nil.
func (p *Policy) LimitsOf(namespace string) Limits {
	if p == nil {
		return Limits{}
	}
	if limits, named := p.Namespaces[namespace]; named {
		return limits
	}
	return p.Namespaces[otherNamespaces]
}

// NamedNamespaces returns the namespaces that the policy names, sorted.
func (p *Policy) NamedNamespaces() []string {
	names := slices.AppendSeq(slices.Clone(p.Trusted), maps.Keys(p.Namespaces))
	for _, requirement := range p.Require {
		for _, exemption := range requirement.Except {
			names = append(names, exemption.Namespaces...)
		}
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == otherNamespaces })
}

// AllowsPlugin reports whether the namespace may have plugins of a type.
func (l Limits) AllowsPlugin(pluginType string) bool {
	return (l.AllowPlugins == nil || slices.Contains(l.AllowPlugins, pluginType)) && !slices.Contains(l.RefusePlugins, pluginType)
}

// ParsePolicy reads policy.yaml. It passes over nothing, because a misspelt field would lift a limit.
func ParsePolicy(text []byte) (*Policy, error) {
	root, err := parseDocument(text, "the policy decides nothing")
	if err != nil {
		return nil, err
	}
	policy := &Policy{}
	err = readFields(root, map[string]reader{
		"trusted":    texts(&policy.Trusted, `the name of a namespace, or "*"`, isNamespaceOrAll),
		"require":    eachElement(policy.readRequirement),
		"namespaces": policy.readNamespaces,
	})
	if err != nil {
		return nil, err
	}
	return policy, nil
}

func (p *Policy) readRequirement(node *yaml.Node) error {
	var requirement Requirement
	err := readFields(node, map[string]reader{"anyOf": pluginTypes(&requirement.AnyOf), "except": eachElement(requirement.readExemption)})
	if err == nil && len(requirement.AnyOf) == 0 {
		return faultAt(node, "a requirement needs anyOf, with a type of plugin")
	}
	p.Require = append(p.Require, requirement)
	return err
}

func (r *Requirement) readExemption(node *yaml.Node) error {
	var exemption Exemption
	err := readFields(node, map[string]reader{
		"namespaces": texts(&exemption.Namespaces, "the name of a namespace", isNamespace),
		"hosts":      texts(&exemption.Hosts, "a hostname", func(host string) bool { return kongspec.IsHostname(strings.TrimPrefix(host, "*.")) }),
		"paths":      texts(&exemption.Paths, "a path such as /healthz or /public/*", exemptPath.MatchString),
	})
	if err == nil && len(node.Content) == 0 {
		return faultAt(node, "an exemption needs namespaces, hosts or paths")
	}
	for i, host := range exemption.Hosts {
		exemption.Hosts[i] = strings.ToLower(host)
	}
	r.Except = append(r.Except, exemption)
	return err
}

// readNamespaces lays each namespace's fields over those of "*", wherever that stands.
func (p *Policy) readNamespaces(node *yaml.Node) error {
	p.Namespaces = map[string]Limits{}
	readSome := func(others bool) error {
		return eachEntry(node, func(key, value *yaml.Node) error {
			if !isNamespaceOrAll(key.Value) {
				return faultAt(key, `%q is not the name of a namespace, or "*"`, key.Value)
			}
			if (key.Value == otherNamespaces) != others {
				return nil
			}
			limits := p.Namespaces[otherNamespaces]
			err := readFields(value, map[string]reader{
				"allowPlugins": pluginTypes(&limits.AllowPlugins), "refusePlugins": pluginTypes(&limits.RefusePlugins),
				"vaults":    texts(&limits.Vaults, "the prefix of a vault", vaultPrefix.MatchString),
				"maxRoutes": count(&limits.MaxRoutes), "maxPlugins": count(&limits.MaxPlugins), "maxConsumers": count(&limits.MaxConsumers),
				"maxGateways": count(&limits.MaxGateways),
			})
			p.Namespaces[key.Value] = limits
			return err
		})
	}
	if err := readSome(true); err != nil {
		return err
	}
	return readSome(false)
}

var (
	vaultPrefix = regexp.MustCompile(`^[a-z][a-z0-9-]*$`)
	exemptPath  = regexp.MustCompile(`^(/[\w.~:@+,=-]+)*(/[\w.~:@+,=-]+|/\*?)$`)
)

func pluginTypes(into *[]string) reader {
	return func(node *yaml.Node) error {
		bundled := kongspec.BundledPlugins()
		// A slip in a bundled type's name would pass for a custom plugin, and refuse nothing.
		err := eachElement(func(element *yaml.Node) error {
			meant := slices.IndexFunc(bundled, func(known string) bool {
				return len(known) > len("cors") && annotations.Resembles(element.Value, known)
			})
			if meant < 0 || slices.Contains(bundled, element.Value) {
				return nil
			}
			return faultAt(element, "%q looks like a misspelt type of plugin (did you mean %s?)", element.Value, bundled[meant])
		})(node)
		if err != nil {
			return err
		}
		return texts(into, "a type of plugin", annotations.IsPluginType)(node)
	}
}

func isNamespace(name string) bool { return validation.IsDNS1123Label(name) == nil }

func isNamespaceOrAll(name string) bool { return name == otherNamespaces || isNamespace(name) }
