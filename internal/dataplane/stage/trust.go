package stage

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// AllNamespaces trusts every namespace, if it is among the trusted ones.
const AllNamespaces = "*"

// Trust holds the namespaces to which the limits of the namespace boundary do not apply.
type Trust map[string]bool

// ParseTrust reads a list of namespaces as users type it.
func ParseTrust(namespaces []string) (Trust, error) {
	trust := Trust{}
	for _, namespace := range namespaces {
		switch namespace = strings.TrimSpace(namespace); {
		case namespace == "":
		case namespace == AllNamespaces || validation.IsDNS1123Label(namespace) == nil:
			trust[namespace] = true
		default:
			return nil, fmt.Errorf("%q is not the name of a namespace, or %q for all", namespace, AllNamespaces)
		}
	}
	return trust, nil
}

// Includes reports whether a namespace is trusted. A cluster-scoped object, whose namespace is "", always is.
func (t Trust) Includes(namespace string) bool { return namespace == "" || t[namespace] || t.IsTotal() }

// IsTotal reports whether every namespace is trusted, so that there is no boundary.
func (t Trust) IsTotal() bool { return t[AllNamespaces] }
