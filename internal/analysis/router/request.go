package router

import (
	"cmp"
	"fmt"
	"net/url"
	"path"
	"strings"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/kongspec"
)

// Request is an HTTP request as Kong's router sees it.
type Request struct {
	Method, Scheme, Host, Port, Path string
	Query                            url.Values
	// headers has the names in the form of a router field.
	headers map[string][]string
}

// NewRequest reads a request from its method, its URL and header lines such as "X-Env: test".
func NewRequest(method, address string, headers []string) (Request, error) {
	parsed, err := url.Parse(address)
	if err != nil {
		return Request{}, err
	}
	if parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Hostname() == "" {
		return Request{}, fmt.Errorf("%q is not an http or https URL with a host", parsed.Redacted())
	}
	// Like Kong, resolve dot segments and merge slashes, but keep a final slash.
	escaped := strings.NewReplacer("%2e", ".", "%2E", ".").Replace(parsed.EscapedPath())
	clean := path.Clean("/" + escaped)
	if clean != "/" && lo.Contains([]string{"", ".", ".."}, escaped[strings.LastIndex(escaped, "/")+1:]) {
		clean += "/"
	}
	request := Request{
		Method: strings.ToUpper(method), Scheme: parsed.Scheme, Host: parsed.Hostname(),
		Port: cmp.Or(parsed.Port(), lo.Ternary(parsed.Scheme == "https", "443", "80")), Query: parsed.Query(), headers: map[string][]string{},
	}
	if request.Path, err = kongspec.NormalizePath(clean); err != nil {
		return Request{}, fmt.Errorf("path %q: %w", clean, err)
	}
	for _, line := range headers {
		name, value, found := strings.Cut(line, ":")
		if !found {
			return Request{}, fmt.Errorf(`header %q must have the form "Name: value"`, line)
		}
		field := headerField(strings.TrimSpace(name))
		request.headers[field] = append(request.headers[field], strings.TrimSpace(value))
	}
	return request, nil
}

// String leaves out the query and the headers, which may hold a key.
func (r Request) String() string { return r.Method + " " + r.Scheme + "://" + r.Host + r.Path }

// The router fields that both kinds of route use.
const (
	hostField     = "http.host"
	pathField     = "http.path"
	methodField   = "http.method"
	protocolField = "net.protocol"
	portField     = "net.dst.port"
	sniField      = "tls.sni"
	headerPrefix  = "http.headers."
	queryPrefix   = "http.queries."
)

func headerField(name string) string {
	return headerPrefix + strings.ReplaceAll(strings.ToLower(name), "-", "_")
}

// values returns what the request has in a router field.
func (r Request) values(field string) []string {
	switch field {
	case hostField:
		return []string{r.Host}
	case pathField:
		return []string{r.Path}
	case methodField:
		return []string{r.Method}
	case protocolField:
		return []string{r.Scheme}
	case portField:
		return []string{r.Port}
	case sniField:
		return lo.Ternary(r.Scheme == "https", []string{r.Host}, nil)
	}
	if name, isQuery := strings.CutPrefix(field, queryPrefix); isQuery {
		return r.Query[name]
	}
	return r.headers[field]
}
