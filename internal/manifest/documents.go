package manifest

import (
	"cmp"
	"fmt"
	"strings"
	"sync/atomic"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
)

// reader holds what the chunks of one input share.
type reader struct {
	namespace string
	// expanded counts towards MaxAliasBytes.
	expanded atomic.Int64
}

func newReader(namespace string) (*reader, error) {
	if validation.IsDNS1123Label(namespace) != nil {
		return nil, fmt.Errorf("namespace %q must be %s", namespace, namespaceRule)
	}
	return &reader{namespace: namespace}, nil
}

// read parses a chunk and fills in what it holds.
func (r *reader) read(c *chunk) error { return r.readAs(c, schema.GroupVersionKind{}) }

// readAs is read for a chunk whose documents are of the implied kind unless they say otherwise.
func (r *reader) readAs(c *chunk, implied schema.GroupVersionKind) error {
	var d decoder
	var at spot
	return c.documents(func(root *yaml.Node) error {
		if err := (inspection{r, c, root}).check(root, nil, 1); err != nil {
			return err
		}
		if got, _ := resolve(root); got == null {
			return nil
		}
		if implied.Empty() && !isManifest(root) {
			c.strayLine = cmp.Or(c.strayLine, root.Line)
			return nil
		}
		c.manifests++
		return c.objects(root, implied, func(node *yaml.Node, gvk schema.GroupVersionKind) error {
			entry, err := d.entry(node, gvk, r.namespace)
			if err != nil {
				return c.errorf(node.Line, "%s", err)
			}
			if at = at.next(node.Line); entry != nil {
				c.entries, c.origins = append(c.entries, entry), append(c.origins, origin{c, at})
			}
			return nil
		})
	})
}

// isManifest reports whether a document is meant as an object, or as a bare list of them.
func isManifest(root *yaml.Node) bool {
	if root.Kind == yaml.SequenceNode {
		return len(root.Content) > 0 && named(members(nil, root.Content[0]), "apiVersion").value != nil
	}
	var buffer [8]member
	for _, m := range members(buffer[:0], root) {
		if strings.EqualFold(m.name, "apiVersion") || strings.EqualFold(m.name, "kind") || m.name == "metadata" {
			return true
		}
	}
	return false
}

// objects visits the object that a manifest is, or those in the lists that it is.
func (c *chunk) objects(node *yaml.Node, implied schema.GroupVersionKind, visit func(*yaml.Node, schema.GroupVersionKind) error) error {
	items := target(node).Content
	if target(node).Kind != yaml.SequenceNode {
		var buffer [8]member
		top := members(buffer[:0], node)
		gvk, err := c.kindOf(node, top, implied)
		if err != nil {
			return err
		}
		itemKind, namedList := strings.CutSuffix(gvk.Kind, "List")
		field := named(top, "items")
		if !namedList || field.value == nil && itemKind != "" {
			return visit(node, gvk)
		}
		if field.value == nil || field.repeated {
			return c.errorf(node.Line, `a %s needs one field "items"`, gvk.Kind)
		}
		if got, _ := resolve(field.value); got != list && got != null {
			return c.errorf(field.key.Line, "items must be a list, not %s", got)
		}
		// The API server leaves the kind off the items of a typed list.
		items, implied = field.items(), schema.GroupVersionKind{}
		if itemKind != "" {
			implied = gvk.GroupVersion().WithKind(itemKind)
		}
	}
	for _, item := range items {
		if err := c.objects(item, implied, visit); err != nil {
			return err
		}
	}
	return nil
}

func (c *chunk) kindOf(node *yaml.Node, top []member, implied schema.GroupVersionKind) (schema.GroupVersionKind, error) {
	apiVersion, kind := named(top, "apiVersion"), named(top, "kind")
	if kind.repeated {
		// Otherwise the first object would vanish behind the second.
		return implied, c.errorf(kind.key.Line, `kind is given more than once: is a "---" missing between two objects?`)
	}
	version, err := schema.ParseGroupVersion(apiVersion.text())
	if version.Empty() {
		version = implied.GroupVersion()
	}
	gvk := version.WithKind(cmp.Or(kind.text(), implied.Kind))
	switch {
	case err != nil:
		return gvk, c.errorf(apiVersion.key.Line, "apiVersion must be group/version, or v1")
	case gvk.Kind == "":
		return gvk, c.errorf(node.Line, "the object has no kind")
	case gvk.Version == "":
		return gvk, c.errorf(node.Line, "the object has no apiVersion")
	}
	return gvk, nil
}
