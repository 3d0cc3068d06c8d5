package annotations

import (
	"slices"
	"strings"
)

// foreignDomains are those of other ingress controllers' annotations.
var foreignDomains = []string{"ingress.kubernetes.io", "nginx.org", "nginx.com", "haproxy.org", "haproxy-ingress.github.io", "projectcontour.io"}

// IsForeign reports whether an annotation is addressed to another ingress controller.
func IsForeign(key string) bool {
	domain, name, _ := strings.Cut(key, "/")
	// Kong Ingress Controller reads the first, and the second is a mark left by GKE.
	if key == "ingress.kubernetes.io/service-upstream" || key == "ingress.kubernetes.io/force-ssl-redirect" || name == "backends" {
		return false
	}
	return slices.ContainsFunc(foreignDomains, func(foreign string) bool { return domain == foreign || strings.HasSuffix(domain, "."+foreign) })
}

// equivalents gives Kong's way for the annotations whose names hold one of some words. The first that fits counts.
var equivalents = []struct {
	words    []string
	kong     string
	protects bool
}{
	{[]string{"whitelist", "allowlist", "allow-list", "denylist", "deny-list", "inbound-cidrs"}, "the ip-restriction plugin", true},
	{[]string{"auth"}, "an authentication plugin, such as basic-auth, key-auth or jwt", true},
	{[]string{"limit"}, "the rate-limiting plugin", true},
	{[]string{"body-size"}, "the request-size-limiting plugin", true},
	{[]string{"cors"}, "the cors plugin", false},
	{[]string{"rewrite"}, "konghq.com/strip-path or konghq.com/rewrite", false},
	{[]string{"ssl-redirect", "redirect-to-https"}, "konghq.com/protocols: https, with konghq.com/https-redirect-status-code", false},
	{[]string{"timeout"}, "konghq.com/connect-timeout, read-timeout or write-timeout on the Service", false},
	{[]string{"backend-protocol"}, "konghq.com/protocol on the Service", false},
	{[]string{"use-regex"}, `a path that starts with "/~"`, false},
	{[]string{"affinity", "load-balance", "hash-by"}, "a KongUpstreamPolicy", false},
}

// KongEquivalent names what does the job of a foreign annotation in Kong, or "", and says whether that job is to refuse requests.
func KongEquivalent(key string) (kong string, protects bool) {
	_, name, _ := strings.Cut(key, "/")
	for _, equivalent := range equivalents {
		if slices.ContainsFunc(equivalent.words, func(word string) bool { return strings.Contains(name, word) }) {
			return equivalent.kong, equivalent.protects
		}
	}
	return "", false
}
