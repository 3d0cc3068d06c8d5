package expression

import (
	"cmp"
	"strings"

	"github.com/kongrant/kongrant/internal/kongspec"
)

// These say what Kong makes of a route's fields.

// OfHost matches an entry of hosts, which may have a wildcard and a port.
func OfHost(host *string) Node {
	if name, port, hasPort := strings.Cut(*host, ":"); hasPort {
		return And{OfName(Host, name), Compare(Port, Equals, cmp.Or(strings.TrimLeft(port, "0"), "0"))}
	}
	return OfName(Host, *host)
}

// OfName matches a name that may start or end with a wildcard.
func OfName(field, name string) Node {
	if suffix, found := strings.CutPrefix(name, "*"); found {
		return Compare(field, HasSuffix, suffix)
	}
	if prefix, found := strings.CutSuffix(name, "*"); found {
		return Compare(field, HasPrefix, prefix)
	}
	return Compare(field, Equals, name)
}

// OfPath matches an entry of paths: a prefix, or after "~" a regular expression.
func OfPath(path string) Node {
	if pattern, isRegex := strings.CutPrefix(path, "~"); isRegex {
		return Compare(Path, Matches, "^"+strings.ReplaceAll(pattern, "(?<", "(?P<"))
	}
	return Compare(Path, HasPrefix, path)
}

// OfMethod matches an entry of methods.
func OfMethod(method *string) Node { return Compare(Method, Equals, *method) }

// AndHeader also asks for one of the values of an entry of headers.
func AndHeader(all And, name string, values []string, flavor kongspec.RouterFlavor) And {
	return AndOneOf(all, values, func(value string) Node {
		predicate := &Predicate{Field: Header(name), Operator: Equals, Operand: kongspec.LowerASCII(value), Lower: true, AnyValue: true}
		if pattern, isRegex := strings.CutPrefix(predicate.Operand, "~*"); isRegex {
			predicate.Operator, predicate.Operand = Matches, pattern
			if flavor == kongspec.Traditional {
				predicate.Operand = value[len("~*"):] // That router keeps a pattern's case.
			}
		}
		return predicate
	})
}

// AndSNIs also asks for one of the server names, which a plain request need not have.
func AndSNIs(all And, names []*string) And {
	if len(names) == 0 {
		return all
	}
	var alternatives Or
	for _, name := range names {
		alternatives = append(alternatives, OfName(SNI, *name))
	}
	return append(all, append(alternatives, Compare(Protocol, Differs, "https")))
}
