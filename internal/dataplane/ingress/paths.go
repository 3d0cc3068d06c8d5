package ingress

import (
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"
	networkingv1 "k8s.io/api/networking/v1"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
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

// routePaths returns the match of an Ingress path. Beside an error, that is the match
// to block in its place, if any, and widest is the most that it could have meant.
func (s pathSyntax) routePaths(object *store.Entry, path networkingv1.HTTPIngressPath) (match, widest kongstate.PathMatch, finding *findings.Finding) {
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
		match, err = regexPaths(pattern, pathType, s.flavor)
	} else {
		match, err = literalPaths(text, pathType)
	}
	if err == nil {
		return match, widest, finding
	}
	// Left out, the path would hand its requests to a wider one.
	widestStart := kongspec.WidestStart(pattern)
	widest = kongstate.KongPathMatch(kongstate.RegexForm(widestStart))
	if start := kongspec.LiteralStart(pattern); isRegex && len(start) > 1 && widestStart == start {
		return kongstate.KongPathMatch(kongstate.PrefixForm(start)), widest, findings.Errorf(findings.UnsupportedValue,
			"Kong cannot match path %q, so all that starts with %q is blocked: %v", text, start, err)
	}
	return kongstate.PathMatch{}, widest, findings.Errorf(findings.UnsupportedValue, "Kong cannot match path %q", text).SoLeftOut(": " + err.Error())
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

func literalPaths(text string, pathType networkingv1.PathType) (kongstate.PathMatch, error) {
	// Kong merges the slashes of a request before it matches it.
	for strings.Contains(text, "//") {
		text = strings.ReplaceAll(text, "//", "/")
	}
	path, err := kongspec.NormalizePath(text)
	switch {
	case err != nil:
		return kongstate.PathMatch{}, err
	case pathType == networkingv1.PathTypeExact:
		// Unquoted, as Kong Ingress Controller leaves it, the exact path /a.b would match /axb too.
		return kongstate.KongPathMatch(kongstate.ExactForm(path)), nil
	case pathType == networkingv1.PathTypePrefix:
		return kongstate.PrefixMatch(strings.TrimSuffix(path, "/")), nil
	}
	return kongstate.KongPathMatch(kongstate.PrefixForm(path)), nil
}

// regexPaths spells a path type into a regular expression, which Kong anchors at the start only.
func regexPaths(pattern string, pathType networkingv1.PathType, flavor kongspec.RouterFlavor) (kongstate.PathMatch, error) {
	pattern, err := kongspec.RegexPath(pattern, flavor)
	if err != nil {
		return kongstate.PathMatch{}, err
	}
	switch base := strings.TrimSuffix(pattern, "/"); {
	case pathType == networkingv1.PathTypeExact:
		pattern += "$"
	case pathType == networkingv1.PathTypePrefix && base != "":
		if backslashes := len(base) - len(strings.TrimRight(base, `\`)); backslashes%2 == 1 {
			base = base[:len(base)-1] // It escaped the last slash.
		}
		// As two paths, the one that ends in a slash would keep the last segment from a capture such as (.*).
		pattern = base + "(?:/|$)"
	}
	_, err = kongspec.RegexPath(pattern, flavor)
	return kongstate.KongPathMatch(kongstate.RegexForm(pattern)), err
}
