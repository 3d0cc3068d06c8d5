package gatewayroutes

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/samber/lo"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// filterPlan is what a rule's filters do for one match.
type filterPlan struct {
	plugins    []*kongstate.Plugin
	extensions []kongstate.ExtensionRef
	redirect   *gatewayv1.HTTPRequestRedirectFilter
	// prefix is the matched prefix, if a filter replaces it.
	prefix *string
	// host is the Host header that a filter sets.
	host string
	// target is the path that a filter sets.
	target newPath
	// onResponse is Lua that completes the response's headers.
	onResponse string
}

// transformer is the configuration of a request-transformer or a response-transformer.
type transformer struct {
	Add     transformation `json:"add,omitzero"`
	Append  transformation `json:"append,omitzero"`
	Remove  transformation `json:"remove,omitzero"`
	Replace transformation `json:"replace,omitzero"`
}

type transformation struct {
	Headers []string `json:"headers,omitzero"`
	URI     string   `json:"uri,omitzero"`
	Query   []string `json:"querystring,omitzero"`
}

type filterReader struct {
	filterPlan
	match             *ruleMatch
	request, response transformer
	cors              *corsConfig
	rewrites          bool
}

// readFilters may change the match's path, so that it captures what a rewrite keeps.
func readFilters(object *store.Entry, rule *gatewayv1.HTTPRouteRule, field string, match *ruleMatch) (plan filterPlan, problem *findings.Finding) {
	r := &filterReader{match: match}
	read := func(filters []gatewayv1.HTTPRouteFilter, field string) {
		for i := range filters {
			problem = cmp.Or(problem, r.read(&filters[i], fmt.Sprintf("%s.filters[%d]", field, i)))
		}
	}
	read(rule.Filters, field)
	if len(rule.BackendRefs) == 1 && len(rule.BackendRefs[0].Filters) > 0 {
		read(rule.BackendRefs[0].Filters, field+".backendRefs[0]")
	}
	if r.redirect != nil && r.rewrites {
		problem = cmp.Or(problem, findings.Errorf(findings.IncompatibleFilters, "a rule cannot both redirect and rewrite").At(field+".filters"))
	}
	r.addPlugin(object, "request-transformer", &r.request)
	r.addPlugin(object, "response-transformer", &r.response)
	if r.cors != nil {
		r.plugins = append(r.plugins, kongstate.Generated(object, "cors", encode(r.cors)))
	}
	return r.filterPlan, problem
}

func (r *filterReader) addPlugin(object *store.Entry, pluginType string, config *transformer) {
	if config.Add.Headers != nil || config.Append.Headers != nil || config.Remove.Headers != nil || config.Replace.Headers != nil || config.Replace.URI != "" {
		r.plugins = append(r.plugins, kongstate.Generated(object, pluginType, encode(config)))
	}
}

func (r *filterReader) read(filter *gatewayv1.HTTPRouteFilter, field string) *findings.Finding {
	settings := lo.Count([]bool{
		filter.RequestHeaderModifier != nil, filter.ResponseHeaderModifier != nil, filter.RequestRedirect != nil, filter.URLRewrite != nil,
		filter.ExtensionRef != nil, filter.RequestMirror != nil, filter.CORS != nil, filter.ExternalAuth != nil,
	}, true)
	var err error
	switch kind := filter.Type; {
	case settings != 1:
		err = fmt.Errorf("a filter needs the one setting that its type names, and this has %d", settings)
	case kind == gatewayv1.HTTPRouteFilterRequestHeaderModifier && filter.RequestHeaderModifier != nil:
		err = r.modifyRequest(filter.RequestHeaderModifier)
	case kind == gatewayv1.HTTPRouteFilterResponseHeaderModifier && filter.ResponseHeaderModifier != nil:
		err = r.response.modify(filter.ResponseHeaderModifier, func(value string) string { return value })
	case kind == gatewayv1.HTTPRouteFilterURLRewrite && filter.URLRewrite != nil:
		err = r.rewrite(filter.URLRewrite)
	case kind == gatewayv1.HTTPRouteFilterRequestRedirect && filter.RequestRedirect != nil:
		err = r.readRedirect(filter.RequestRedirect)
	case kind == gatewayv1.HTTPRouteFilterCORS && filter.CORS != nil:
		err = r.readCORS(filter.CORS)
	case kind == gatewayv1.HTTPRouteFilterExtensionRef && filter.ExtensionRef != nil:
		return r.extend(filter.ExtensionRef, field)
	default:
		err = fmt.Errorf("a filter of type %q with this setting is not supported", kind)
	}
	if err != nil {
		return unsupported(field, "%v", err)
	}
	return nil
}

func (r *filterReader) extend(ref *gatewayv1.LocalObjectReference, field string) *findings.Finding {
	if ref.Group != store.KongGroup || ref.Kind != "KongPlugin" && ref.Kind != "KongClusterPlugin" {
		return findings.Errorf(findings.InvalidKind, "an ExtensionRef must name a KongPlugin or KongClusterPlugin of group %s", store.KongGroup).At(field)
	}
	r.extensions = append(r.extensions, kongstate.ExtensionRef{Name: string(ref.Name), Field: field})
	return nil
}

func (r *filterReader) modifyRequest(filter *gatewayv1.HTTPHeaderFilter) error {
	for _, header := range filter.Set {
		if strings.EqualFold(string(header.Name), "host") {
			r.host = header.Value
		}
	}
	return r.request.modify(filter, templateValue)
}

func (t *transformer) modify(filter *gatewayv1.HTTPHeaderFilter, escape func(string) string) (err error) {
	pairs := func(headers []gatewayv1.HTTPHeader) []string {
		firsts := lo.UniqBy(headers, func(header gatewayv1.HTTPHeader) string { return strings.ToLower(string(header.Name)) })
		return lo.Map(firsts, func(header gatewayv1.HTTPHeader, _ int) string {
			value := escape(header.Value)
			if !kongspec.IsHeaderName(string(header.Name)) || !isHeaderValue(value) || value[0] == ':' {
				err = fmt.Errorf("Kong cannot give header %q that value", header.Name) //nolint:staticcheck // Kong is a name.
			}
			return string(header.Name) + ":" + value
		})
	}
	// Kong replaces only a header that is there, and adds only one that is not.
	set := pairs(filter.Set)
	t.Replace.Headers, t.Add.Headers = append(t.Replace.Headers, set...), append(t.Add.Headers, set...)
	t.Append.Headers = append(t.Append.Headers, pairs(filter.Add)...)
	t.Remove.Headers = append(t.Remove.Headers, filter.Remove...)
	if name, found := lo.Find(filter.Remove, func(name string) bool { return !kongspec.IsHeaderName(name) }); found {
		return fmt.Errorf("%q is not a header name that Kong takes", name)
	}
	return err
}

func (r *filterReader) rewrite(filter *gatewayv1.HTTPURLRewriteFilter) error {
	r.rewrites = true
	if filter.Hostname != nil {
		if r.host = string(*filter.Hostname); !kongspec.IsHostname(r.host) {
			return fmt.Errorf("%q is not a hostname", r.host)
		}
		// Kong Ingress Controller adds it too, like any header that is set, and diff would report the difference.
		r.request.Replace.Headers, r.request.Add.Headers = append(r.request.Replace.Headers, "host:"+r.host), append(r.request.Add.Headers, "host:"+r.host)
	}
	if filter.Path == nil {
		return nil
	}
	if err := r.readPath(filter.Path); err != nil {
		return err
	}
	// A request has no fragment. Kong puts the request's own query after the path, so the new one goes apart.
	path := r.target.path
	query, err := r.target.parameters()
	if err != nil {
		return err
	}
	r.request.Append.Query = query
	r.request.Replace.URI = kongspec.TemplateText(path)
	if r.prefix == nil {
		return nil
	}
	rest := "$(uri_captures[1])"
	if path == "" {
		rest = `$(uri_captures[1] or "/")`
	}
	// The capture is what follows the prefix, with its slash. It is nil if nothing does.
	r.request.Replace.URI += rest
	below := kongstate.PathForm{Text: "~" + regexp.QuoteMeta(*r.prefix) + "(/.*)", Start: *r.prefix + "/"}
	r.match.path.Forms = []kongstate.PathForm{kongstate.ExactForm(*r.prefix), below}
	if *r.prefix == "" {
		// Kong's paths start with a slash.
		r.match.path.Forms = []kongstate.PathForm{kongstate.RegexForm("/(.*)")}
		r.request.Replace.URI = kongspec.TemplateText(path) + "/$(uri_captures[1])"
	}
	return nil
}

func (r *filterReader) readPath(modifier *gatewayv1.HTTPPathModifier) (err error) {
	switch {
	case modifier.Type == gatewayv1.FullPathHTTPPathModifier && modifier.ReplaceFullPath != nil:
		r.target, err = parseNewPath(*modifier.ReplaceFullPath)
		r.target.path = cmp.Or(r.target.path, "/")
	case modifier.Type != gatewayv1.PrefixMatchHTTPPathModifier || modifier.ReplacePrefixMatch == nil:
		return fmt.Errorf("a path of type %q lacks its value or is not supported", modifier.Type)
	case r.match.prefix == nil:
		return fmt.Errorf("%s needs a match of type PathPrefix", modifier.Type)
	default:
		r.target, err = parseNewPath(*modifier.ReplacePrefixMatch)
		r.target.path, r.prefix = strings.TrimSuffix(r.target.path, "/"), r.match.prefix
	}
	return err
}
