package gatewayroutes

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kongrant/kongrant/internal/dataplane/gatewayapi"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/kongspec"
)

const defaultRedirectStatus, seeOther = 302, 303

// readRedirect checks each value, so that all are plain ASCII which can stand in a Lua string.
func (r *filterReader) readRedirect(filter *gatewayv1.HTTPRequestRedirectFilter) (err error) {
	r.redirect = filter
	switch scheme, port := lo.FromPtrOr(filter.Scheme, "http"), lo.FromPtrOr(filter.Port, 1); {
	case scheme != "http" && scheme != "https":
		return fmt.Errorf("scheme %q is not http or https", scheme)
	case filter.Hostname != nil && !kongspec.IsHostname(string(*filter.Hostname)):
		return fmt.Errorf("%q is not a hostname", *filter.Hostname)
	case port < 1 || port > math.MaxUint16:
		return fmt.Errorf("%d is not a port", port)
	case !slices.Contains([]int{301, 302, 303, 307, 308}, lo.FromPtrOr(filter.StatusCode, defaultRedirectStatus)):
		return fmt.Errorf("%d is not the status of a redirect", *filter.StatusCode)
	case filter.Path != nil:
		err = r.readPath(filter.Path)
	}
	return err
}

// redirect makes a route answer with a redirect. Kong's plugin takes a fixed origin only, so
// anything that depends on the request needs a script.
func (t *translation) redirect(route *kongstate.Route, filters *filterPlan, a *gatewayapi.Attachment) {
	filter := filters.redirect
	status, host := lo.FromPtrOr(filter.StatusCode, defaultRedirectStatus), string(lo.FromPtr(filter.Hostname))
	if host == "" && len(route.Hosts) == 1 && !kongspec.IsWide(*route.Hosts[0]) {
		host = *route.Hosts[0]
	}
	plainScheme, plainPort := redirectTarget(filter, "http", cmp.Or(route.Port, a.Port(kongstate.Plain)))
	secureScheme, securePort := redirectTarget(filter, "https", cmp.Or(route.Port, a.Port(kongstate.Secure)))
	switch route.Schemes {
	case kongstate.Plain:
		secureScheme, securePort = plainScheme, plainPort
		keepsHost := filter.Hostname == nil || len(route.Hosts) == 1 && strings.EqualFold(host, *route.Hosts[0])
		// These are the redirects that Kong can give on an HTTPS-only route.
		if plainScheme == "https" && plainPort == "" && keepsHost && filter.Path == nil && status != seeOther {
			route.Upgrade = status
		}
	case kongstate.Secure:
		plainScheme, plainPort = secureScheme, securePort
	}

	// The plugin would answer before a guard that has to run in post-function.
	if _, available := t.in.Options.Target.Plugin("redirect"); available && route.Guard == "" && host != "" && filter.Path == nil && plainScheme == secureScheme {
		config := struct {
			KeepIncomingPath bool   `json:"keep_incoming_path"`
			Location         string `json:"location"`
			StatusCode       int    `json:"status_code"`
		}{true, plainScheme + "://" + host + plainPort + "/", status}
		route.Filters = append(slices.Clip(route.Filters), kongstate.Generated(route.Source, "redirect", encode(config)))
		return
	}
	luaHost := "kong.request.get_host()"
	if host != "" {
		luaHost = strconv.Quote(host)
	}
	route.Script = &kongstate.Script{Purpose: "redirect", Lua: strings.Join([]string{
		"local host = " + luaHost,
		fmt.Sprintf(`local origin = kong.request.get_forwarded_scheme() == "https" and %q .. host .. %q or %q .. host .. %q`,
			secureScheme+"://", securePort, plainScheme+"://", plainPort),
		"local path, query = " + redirectPath(filters) + ", kong.request.get_raw_query()",
		fmt.Sprintf(`return kong.response.exit(%d, nil, { Location = origin .. (path == "" and "/" or path) .. %s })`, status, afterPath(filters.target)),
	}, "\n")}
}

// redirectTarget returns the new scheme and ":port", or "" for the scheme's own port.
func redirectTarget(filter *gatewayv1.HTTPRequestRedirectFilter, requestScheme string, listenerPort int) (scheme, port string) {
	scheme = lo.FromPtrOr(filter.Scheme, requestScheme)
	number := int(lo.FromPtr(filter.Port))
	if number == 0 && filter.Scheme == nil {
		number = listenerPort
	}
	if number == 0 || scheme == "https" && number == 443 || scheme == "http" && number == 80 {
		return scheme, ""
	}
	return scheme, ":" + strconv.Itoa(number)
}

// afterPath returns a Lua expression for the filter's query, the request's, and the filter's fragment.
func afterPath(target newPath) string {
	expression := `(query == "" and "" or "?" .. query)`
	if target.query != "" {
		expression = fmt.Sprintf(`%q .. (query == "" and "" or "&" .. query)`, "?"+target.query)
	}
	if target.fragment != "" {
		expression += " .. " + strconv.Quote("#"+target.fragment)
	}
	return expression
}

// redirectPath returns a Lua expression.
func redirectPath(filters *filterPlan) string {
	switch {
	case filters.redirect.Path == nil:
		return "kong.request.get_raw_path()"
	case filters.prefix == nil:
		return strconv.Quote(filters.target.path)
	}
	// The prefix was matched in the normalized path, whose decoded characters need their escapes back.
	return fmt.Sprintf(`%q .. kong.request.get_path():sub(%d):gsub("[^!-~]", function(c) return ("%%%%%%02X"):format(c:byte()) end)`,
		filters.target.path, len(*filters.prefix)+1)
}
