package router

import (
	"cmp"
	"fmt"
	"net/url"
	"path"
	"strings"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/kongspec/expression"
)

// Request is an HTTP request as Kong's router sees it.
type Request struct {
	Method, Scheme, Host, Port, Path string
	Query                            url.Values
	// headers has the names in the form of a router field.
	headers map[string][]string
}

var defaultPorts = map[string]string{"http": "80", "https": "443"}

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
		Port: cmp.Or(parsed.Port(), defaultPorts[parsed.Scheme]), Query: parsed.Query(), headers: map[string][]string{},
	}
	if request.Path, err = kongspec.NormalizePath(clean); err != nil {
		return Request{}, fmt.Errorf("path %q: %w", clean, err)
	}
	for _, line := range headers {
		name, value, found := strings.Cut(line, ":")
		if !found {
			return Request{}, fmt.Errorf(`header %q must have the form "Name: value"`, line)
		}
		field := expression.Header(strings.TrimSpace(name))
		request.headers[field] = append(request.headers[field], strings.TrimSpace(value))
	}
	return request, nil
}

// String leaves out the query and the headers, which may hold a key.
func (r Request) String() string { return r.Method + " " + r.Scheme + "://" + r.Host + r.Path }

// values returns what the request has in a router field.
func (r Request) values(field string) []string {
	switch field {
	case expression.Host:
		return []string{r.Host}
	case expression.Path:
		return []string{r.Path}
	case expression.Method:
		return []string{r.Method}
	case expression.Protocol:
		return []string{r.Scheme}
	case expression.Port:
		return []string{r.Port}
	case expression.SNI:
		if r.Scheme != "https" {
			return nil
		}
		return []string{r.Host}
	}
	if name, isQuery := strings.CutPrefix(field, expression.QueryPrefix); isQuery {
		return r.Query[name]
	}
	return r.headers[field]
}
