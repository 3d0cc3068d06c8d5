package gatewayroutes

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/samber/lo"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kongrant/kongrant/internal/annotations"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/pkg/findings"
)

// ruleMatch is one match of a rule, without the criteria that Kong cannot express.
type ruleMatch struct {
	path kongstate.PathMatch
	// leftOut is set if Kong cannot match the path at all.
	leftOut *kongstate.LeftOut
	// prefix is a prefix match's path without its last slash.
	prefix           *string
	method           *string
	headers, queries []kongstate.ValueMatch
	problem          *findings.Finding
	lost             annotations.Criteria
}

func (m *ruleMatch) lose(what string, err error) {
	m.problem = cmp.Or(m.problem, findings.Errorf(findings.UnsupportedValue, "Kong cannot match %s: %v", what, err))
}

func (m *ruleMatch) losePath(what, text string, err error) {
	m.lose(what, err)
	m.leftOut = &kongstate.LeftOut{}
	m.path = kongstate.PathMatch{Class: kongstate.RegexPath, Forms: []kongstate.PathForm{kongstate.RegexForm(kongspec.WidestStart(text))}}
}

func (p *planner) httpMatch(spec gatewayv1.HTTPRouteMatch, _ int) (m ruleMatch) {
	path := lo.FromPtr(spec.Path)
	text := lo.FromPtrOr(path.Value, "/")
	if err := m.readPath(lo.FromPtrOr(path.Type, gatewayv1.PathMatchPathPrefix), text, p.flavor); err != nil {
		m.losePath(fmt.Sprintf("path %q", text), strings.TrimPrefix(text, "^"), err)
	}
	if method := strings.ToUpper(string(lo.FromPtr(spec.Method))); kongspec.IsMethod(method) {
		m.method = &method
	} else if spec.Method != nil {
		m.lose(fmt.Sprintf("method %q", *spec.Method), errors.New("it is not an HTTP method"))
		m.lost.Methods++
	}
	for _, header := range spec.Headers {
		m.addHeader(string(header.Name), header.Value, string(lo.FromPtr(header.Type)), p.flavor)
	}
	for _, query := range spec.QueryParams {
		m.addQuery(string(query.Name), query.Value, string(lo.FromPtr(query.Type)), p.flavor)
	}
	return m
}

func (m *ruleMatch) readPath(pathType gatewayv1.PathMatchType, text string, flavor kongspec.RouterFlavor) error {
	if pathType == gatewayv1.PathMatchRegularExpression {
		return m.readRegexPath(strings.TrimPrefix(text, "^"), flavor)
	}
	path, err := kongspec.NormalizePath(text)
	switch {
	case err != nil:
		return err
	case pathType == gatewayv1.PathMatchExact:
		m.path = kongstate.PathMatch{Class: kongstate.ExactPath, Forms: []kongstate.PathForm{kongstate.ExactForm(path)}}
	case pathType == gatewayv1.PathMatchPathPrefix:
		m.prefix = new(strings.TrimSuffix(path, "/"))
		m.path = kongstate.PrefixMatch(*m.prefix)
	default:
		return fmt.Errorf("its type %q is not Exact, PathPrefix or RegularExpression", pathType)
	}
	return nil
}

func (m *ruleMatch) readRegexPath(pattern string, flavor kongspec.RouterFlavor) (err error) {
	// A stray bracket must not find its partner in the group below.
	if kongspec.HasTopLevelAlternative(pattern) && kongspec.CheckRegex(pattern, flavor) == nil {
		// Kong would anchor the first alternative only. It wants a slash first, which {0} takes back.
		pattern = "/{0}(?:" + pattern + ")"
	}
	if flavor == kongspec.Expressions {
		pattern, err = kongspec.ExpressionPath(pattern)
	} else {
		pattern, err = kongspec.RegexPath(pattern, flavor)
	}
	if err != nil {
		return err
	}
	m.path = kongstate.PathMatch{Class: kongstate.RegexPath, Forms: []kongstate.PathForm{kongstate.RegexForm(pattern)}}
	return nil
}

var grpcName = regexp.MustCompile(`^[\w.]*$`)

func (p *planner) grpcMatch(spec gatewayv1.GRPCRouteMatch, _ int) (m ruleMatch) {
	const anyName = "[^/]+"
	method := lo.FromPtr(spec.Method)
	service, name := lo.FromPtr(method.Service), lo.FromPtr(method.Method)
	var err error
	switch matchType := lo.FromPtrOr(method.Type, gatewayv1.GRPCMethodMatchExact); {
	case matchType == gatewayv1.GRPCMethodMatchRegularExpression:
		whole := func(pattern string) string {
			return "(?:" + cmp.Or(strings.TrimSuffix(strings.TrimPrefix(pattern, "^"), "$"), anyName) + ")"
		}
		err = cmp.Or(kongspec.CheckRegex(service, p.flavor), kongspec.CheckRegex(name, p.flavor))
		if err == nil {
			err = m.readRegexPath("/"+whole(service)+"/"+whole(name)+"$", p.flavor)
		}
	case matchType != gatewayv1.GRPCMethodMatchExact:
		err = fmt.Errorf("its type %q is not Exact or RegularExpression", matchType)
	case !grpcName.MatchString(service + name):
		err = errors.New("names hold letters, digits, dots and underscores only")
	case service != "" && name != "":
		err = m.readPath(gatewayv1.PathMatchExact, "/"+service+"/"+name, p.flavor)
	case name != "":
		// It ranks above no criterion and below every service.
		m.path = kongstate.PathMatch{Class: kongstate.PrefixPath, Length: 2, Forms: []kongstate.PathForm{
			kongstate.RegexForm("/" + anyName + "/" + regexp.QuoteMeta(name) + "$"),
		}}
	default:
		err = m.readPath(gatewayv1.PathMatchPathPrefix, "/"+service, p.flavor)
	}
	if err != nil {
		m.losePath(fmt.Sprintf("method %q", service+"/"+name), "/", err)
	}
	for _, header := range spec.Headers {
		m.addHeader(string(header.Name), header.Value, string(lo.FromPtr(header.Type)), p.flavor)
	}
	return m
}

// The traditional_compatible router puts a header's pattern in lower case, which would turn \D into \d.
var upperCaseSyntax = regexp.MustCompile(`\\[A-Z]|\(\?[a-z-]*[A-Z]`)

func (m *ruleMatch) addHeader(name, value, matchType string, flavor kongspec.RouterFlavor) {
	header, err := valueMatch(strings.ToLower(name), value, matchType, flavor)
	switch {
	case named(m.headers, header.Name):
		return
	case !kongspec.IsHeaderName(name) || header.Name == "host":
		m.lose(fmt.Sprintf("header %q", name), errors.New("its router does not know that name"))
	case err != nil:
		m.lose("header "+name, err)
	case header.Regex && flavor != kongspec.Expressions && flavor != kongspec.Traditional && upperCaseSyntax.MatchString(value):
		m.lose("header "+name, errors.New("the traditional_compatible router takes no upper-case escapes or flags"))
	default:
		m.headers = append(m.headers, header)
		return
	}
	m.lost.Headers++
}

var queryName = regexp.MustCompile(`^\w+$`)

func (m *ruleMatch) addQuery(name, value, matchType string, flavor kongspec.RouterFlavor) {
	query, err := valueMatch(name, value, matchType, flavor)
	switch {
	case named(m.queries, name):
		return
	case flavor != kongspec.Expressions:
		err = errors.New("that needs the expressions router")
	case !queryName.MatchString(name):
		err = errors.New("its router takes letters, digits and underscores only in the name")
	}
	if err != nil {
		m.lose(fmt.Sprintf("query parameter %q", name), err)
		m.lost.Queries++
	} else {
		m.queries = append(m.queries, query)
	}
}

// named reports whether a list has a criterion on the name. Gateway API ignores a second one.
func named(list []kongstate.ValueMatch, name string) bool {
	return slices.ContainsFunc(list, func(m kongstate.ValueMatch) bool { return m.Name == name })
}

func valueMatch(name, value, matchType string, flavor kongspec.RouterFlavor) (kongstate.ValueMatch, error) {
	match := kongstate.ValueMatch{Name: name, Value: value, Regex: matchType == "RegularExpression"}
	switch {
	case !isHeaderValue(value):
		return match, errors.New("its value is empty or holds a control character")
	case match.Regex && flavor == kongspec.Expressions:
		return match, kongspec.CheckRegex(value, flavor)
	case match.Regex:
		return match, kongspec.CheckHeaderRegex("(?i)"+value, flavor)
	case len(value) > kongspec.MaxPathBytes:
		return match, fmt.Errorf("its value is over the limit of %d bytes", kongspec.MaxPathBytes)
	case matchType != "" && matchType != "Exact":
		return match, fmt.Errorf("its type %q is not Exact or RegularExpression", matchType)
	}
	return match, nil
}

func isHeaderValue(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(c rune) bool { return c != '\t' && unicode.IsControl(c) || c == unicode.ReplacementChar })
}
