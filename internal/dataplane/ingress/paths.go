package ingress

import (
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"
	networkingv1 "k8s.io/api/networking/v1"

	"github.com/kongrant/kongrant/internal/dataplane/routesettings"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// Kong 2 took any other path for a regular expression.
var legacyPlainPath = regexp.MustCompile(`^[a-zA-Z0-9._~/%-]*$`)

var pathTypes = []networkingv1.PathType{networkingv1.PathTypeExact, networkingv1.PathTypePrefix, networkingv1.PathTypeImplementationSpecific}

// pathSyntax is what the meaning of a path depends on, besides its Ingress.
type pathSyntax struct {
	flavor      kongspec.RouterFlavor
	legacyRegex bool
}

// routePaths returns the Kong paths that match an Ingress path. Beside an error, they are the ones
// to block in its place, if any, and gap is the widest that it could have meant.
func (s pathSyntax) routePaths(object *store.Entry, path networkingv1.HTTPIngressPath) (paths []string, gap string, finding *findings.Finding) {
	text := lo.CoalesceOrEmpty(path.Path, "/")
	pathType := lo.FromPtrOr(path.PathType, networkingv1.PathTypeImplementationSpecific)
	pattern, isRegex := text, false
	// An exact path has no regex prefix: /~alice is that path.
	if pathType != networkingv1.PathTypeExact {
		pattern, isRegex = strings.CutPrefix(text, routesettings.Of(object, s.flavor).RegexPrefix)
	}
	isRegex = isRegex || s.legacyRegex && !legacyPlainPath.MatchString(text)
	if !isRegex && strings.ContainsAny(text, `*()[]|\`) {
		finding = findings.Warningf(findings.LiteralPath, "path %q is matched as text, not as a regular expression", text).
			WithHint(`for a regular expression, start it with "/~" and use pathType ImplementationSpecific`)
	}

	var err error
	if isRegex {
		paths, err = regexPaths(pattern, pathType, s.flavor)
	} else {
		paths, err = literalPaths(text, pathType)
	}
	if err == nil {
		return paths, "", finding
	}
	// Left out, the path would hand its requests to a wider one.
	gap = "~" + kongspec.WidestStart(pattern)
	if start := kongspec.LiteralStart(pattern); isRegex && len(start) > 1 && gap == "~"+start {
		return []string{start}, gap, findings.Errorf(findings.UnsupportedValue,
			"Kong cannot match path %q, so all that starts with %q is blocked: %v", text, start, err)
	}
	return nil, gap, findings.Errorf(findings.UnsupportedValue, "Kong cannot match path %q, so it is left out: %v", text, err)
}

// correctPath returns what was meant by a path with a typo in its type or no leading slash, and the finding
// that blocks it. Left out, such a path would hand its requests to a wider one.
func correctPath(path networkingv1.HTTPIngressPath) (networkingv1.HTTPIngressPath, *findings.Finding) {
	var problem *findings.Finding
	if path.PathType != nil && !slices.Contains(pathTypes, *path.PathType) {
		written := string(*path.PathType)
		problem = findings.Errorf(findings.InvalidObject, "pathType %q is not Exact, Prefix or ImplementationSpecific", written)
		path.PathType = new(lo.FindOrElse(pathTypes, networkingv1.PathTypeImplementationSpecific,
			func(known networkingv1.PathType) bool { return strings.EqualFold(string(known), written) }))
	}
	if path.Path != "" && path.Path[0] != '/' {
		problem = findings.Errorf(findings.InvalidObject, `path %q must start with "/"`, path.Path)
		path.Path = "/" + path.Path
	}
	return path, problem
}

func literalPaths(text string, pathType networkingv1.PathType) ([]string, error) {
	// Kong merges the slashes of a request before it matches it.
	for strings.Contains(text, "//") {
		text = strings.ReplaceAll(text, "//", "/")
	}
	path, err := kongspec.NormalizePath(text)
	if err != nil {
		return nil, err
	}
	// Unquoted, as Kong Ingress Controller leaves it, the exact path /a.b would match /axb too.
	return pathsOfType(path, pathType, "", regexp.QuoteMeta), nil
}

func regexPaths(pattern string, pathType networkingv1.PathType, flavor kongspec.RouterFlavor) ([]string, error) {
	pattern, err := kongspec.RegexPath(pattern, flavor)
	if err != nil {
		return nil, err
	}
	paths := pathsOfType(pattern, pathType, "~", func(pattern string) string { return pattern })
	for _, path := range paths {
		if _, err := kongspec.RoutePath(path, flavor); err != nil {
			return nil, err
		}
	}
	return paths, nil
}

// pathsOfType spells a path type in Kong's terms, where a plain path is a prefix of any text and a
// regular expression is anchored at the start only.
func pathsOfType(path string, pathType networkingv1.PathType, marker string, asRegex func(string) string) []string {
	switch pathType {
	case networkingv1.PathTypeExact:
		return []string{"~" + asRegex(path) + "$"}
	case networkingv1.PathTypePrefix:
		base := strings.TrimSuffix(path, "/")
		if base == "" {
			return []string{marker + "/"}
		}
		if marker != "" {
			if backslashes := len(base) - len(strings.TrimRight(base, `\`)); backslashes%2 == 1 {
				base = base[:len(base)-1] // It escaped the last slash.
			}
			// As two paths, the one that ends in a slash would keep the last segment from a capture such as (.*).
			return []string{marker + base + "(?:/|$)"}
		}
		return []string{base + "/", "~" + asRegex(base) + "$"}
	default:
		return []string{marker + path}
	}
}
