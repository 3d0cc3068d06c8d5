package audit_test

import (
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"

	"github.com/kongrant/kongrant/pkg/findings"
)

// Kong 3.9.3 refused the configuration that Kong Ingress Controller 3.5.13 made of each kind of input with a warning here, but for the grant.
func TestWhatBreaksARollback(t *testing.T) {
	route := func(annotations, rule string) string {
		return object("gateway.networking.k8s.io/v1", "HTTPRoute", "shop/route", annotations,
			"spec: {parentRefs: [{namespace: edge, name: edge}], rules: ["+rule+"]}")
	}
	service := func(name, plugins string) string {
		return object("v1", "Service", "shop/"+name, "konghq.com/plugins: '"+plugins+"'", "spec: {ports: [{port: 80}]}")
	}
	path := func(text string) string { return strings.Replace(app("shop", ""), "path: /,", "path: '"+text+"',", 1) }
	const (
		both   = "{backendRefs: [{name: a, port: 80}, {name: b, port: 80}]}"
		filter = "{filters: [{type: ExtensionRef, extensionRef: {group: " + kong + ", kind: KongPlugin, name: one}}], backendRefs: [{name: a, port: 80}]}"
	)
	plugins := plugin("shop/one", "rate-limiting", "") + plugin("shop/two", "rate-limiting", "") + plugin("platform/limit", "cors", "")
	for name, c := range map[string]struct{ manifests, want string }{
		"backends with the same plugin": {service("a", "one") + service("b", "one") + route("", both), "list the same plugins"},
		"the plugin on the route":       {service("a", "") + service("b", "") + route("konghq.com/plugins: one", both), ""},
		"listed twice":                  {app("shop", "one,one"), "names plugin one twice"},
		"annotation and filter":         {service("a", "") + route("konghq.com/plugins: one", filter), "names plugin one twice"},
		"only a filter":                 {service("a", "") + route("", filter), ""},
		"two of one type":               {app("shop", "one,two"), "two plugins of type rate-limiting"},
		"no username":                   {strings.Replace(consumer("shop/bob", "one"), "username:", "custom_id:", 1), "no username"},
		"an escape":                     {path("/a%20b"), `write "/a b"`},
		"a reserved escape":             {path("/a%2Fb"), ""},
		"no regular expression":         {path("/a(b"), "no valid regular expression"},
		"a redirect to HTTPS":           {route("", "{filters: [{type: RequestRedirect, requestRedirect: {scheme: https}}]}"), "names no hostname"},
		"a redirect to a host":          {route("", "{filters: [{type: RequestRedirect, requestRedirect: {hostname: a.test}}]}"), ""},
		"no timeout":                    {service("a", "") + route("", "{timeouts: {backendRequest: 0s}, backendRefs: [{name: a, port: 80}]}"), "timeout is zero"},
		"a timeout":                     {service("a", "") + route("", "{timeouts: {backendRequest: 1s}, backendRefs: [{name: a, port: 80}]}"), ""},
		"a ReferenceGrant":              {app("shop", "platform:limit") + grant("", fromServices, toLimit), ""},
		"a KongReferenceGrant": {
			app("shop", "platform:limit") + object(kong+"/v1alpha1", "KongReferenceGrant", "platform/grant", "", "spec: {from: ["+fromServices+"], to: ["+toLimit+"]}"),
			"without KongPlugin platform/limit",
		},
	} {
		_, _, found := run(t, gateway("All", "")+plugins+c.manifests)
		found = lo.Filter(found, func(f findings.Finding, _ int) bool { return f.Reason == findings.BreaksRollback })
		if assert.Len(t, found, min(len(c.want), 1), name) && c.want != "" {
			assert.Contains(t, found[0].Message+" "+found[0].Hint, c.want, name)
		}
	}
}
