package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kongrant/kongrant/internal/limits"
	"github.com/kongrant/kongrant/internal/store"
)

// reader holds what the chunks of one input share.
type reader struct {
	namespace string
	aliases   limits.Expansion
	observers []Observer
}

// Observer sees each entry on the goroutine that has just read it.
type Observer = func(*store.Entry)

func newReader(namespace string, observers ...Observer) (*reader, error) {
	if validation.IsDNS1123Label(namespace) != nil {
		return nil, fmt.Errorf("namespace %q must be %s", namespace, namespaceRule)
	}
	return &reader{namespace: namespace, aliases: limits.Expansion{Limit: limits.AliasBytes}, observers: observers}, nil
}

var decoders = sync.Pool{New: func() any { return &decoder{} }}

// read fills in what a chunk holds.
func (r *reader) read(c *chunk) error {
	if len(c.text) <= largeChunk || c.form != wholeDocuments {
		return r.readWhole(c)
	}
	pieces := r.cut(c, chunkSize)
	if pieces == nil {
		return r.readWhole(c)
	}
	err := r.readPieces(c, pieces)
	// The cut may be to blame, or an item's alias of another's anchor. Only the whole can tell.
	if fault, isFault := errors.AsType[*Fault](err); isFault && (limits.CheckSize(c.text) == nil || fault.Cause == LooseAlias) {
		return r.readWhole(c)
	}
	return err
}

func (r *reader) readPieces(c *chunk, pieces []*chunk) error {
	if err := inParallel(len(pieces), func(i int) error { return r.read(pieces[i]) }); err != nil {
		return err
	}
	for _, piece := range pieces {
		c.origins = append(c.origins, piece.origins...)
		c.manifests, c.promises, c.stray = c.manifests+piece.manifests, append(c.promises, piece.promises...), cmp.Or(c.stray, piece.stray)
		piece.origins = nil
	}
	return nil
}

func (r *reader) readWhole(c *chunk) error {
	d := decoders.Get().(*decoder) //nolint:forcetypeassert // The pool holds one type.
	defer func() {
		clear(d.stack[:cap(d.stack)]) // It would keep whole documents alive.
		decoders.Put(d)
	}()
	var at spot
	return c.documents(func(root *yaml.Node) error {
		if err := r.inspect(c, root); err != nil {
			return err
		}
		if got, _ := resolve(root); got == null {
			return nil
		}
		if !c.holdsObjects(root) {
			c.stray = cmp.Or(c.stray, c.errorf(root.Line, "this is not a Kubernetes object: it needs apiVersion, kind and metadata"))
			return nil
		}
		c.manifests++
		return c.objects(root, c.implied, func(node *yaml.Node, gvk schema.GroupVersionKind) error {
			at = at.next(node.Line)
			return r.readObject(d, node, gvk, c, at)
		})
	})
}

func (r *reader) readObject(d *decoder, node *yaml.Node, gvk schema.GroupVersionKind, c *chunk, at spot) error {
	entry, err := d.entry(node, gvk, r.namespace)
	switch {
	case err != nil:
		return c.errorf(node.Line, "%s", err)
	case entry == nil:
		c.promises = append(c.promises, madeSecrets(node, gvk.GroupKind(), r.namespace)...)
		return nil
	}
	if by := hiddenBy(node, entry); by != "" && !c.inMemory && !isCiphertext(entry.Name) {
		c.promises = append(c.promises, Promise{entry.Ref, by})
		return nil
	}
	if entry.Defect != nil && isEncrypted(node) {
		return c.encrypted(node)
	}
	c.origins, c.promises = append(c.origins, origin{entry, c, at}), append(c.promises, issuedSecrets(node, entry)...)
	for _, observe := range r.observers {
		observe(entry)
	}
	return nil
}

func (c *chunk) encrypted(node *yaml.Node) *Fault {
	return &Fault{c.place(node.Line), `it is encrypted: pipe the output of "sops decrypt" into "-f -"`, Encrypted}
}

// isManifest reports whether a document is meant as an object, or as a bare list of them. Other
// tools' files have fields named kind or apiVersion too, so one alone must have a value that we read.
func isManifest(root *yaml.Node) bool {
	if root.Kind == yaml.SequenceNode {
		return len(root.Content) > 0 && named(members(nil, root.Content[0]), "apiVersion").value != nil && isManifest(root.Content[0])
	}
	var (
		buffer                     [8]member
		apiVersion, kind, metadata member
	)
	for _, m := range members(buffer[:0], root) {
		switch {
		case strings.EqualFold(m.name, "apiVersion"):
			apiVersion = m
		case strings.EqualFold(m.name, "kind"):
			kind = m
		case m.name == "metadata":
			metadata = m
		}
	}
	if apiVersion.text() != "" && kind.text() != "" || kind.repeated {
		return true
	}
	return metadata.value != nil && readsKindOrVersion(kind.text(), apiVersion.text()) || kind.text() == "List" ||
		strings.Contains(apiVersion.text(), store.KongGroup)
}

func readsKindOrVersion(kind, apiVersion string) bool {
	return slices.ContainsFunc(store.Kinds(), func(k *store.Kind) bool {
		return strings.EqualFold(k.Kind, kind) || k.GroupVersion().String() == apiVersion
	})
}

// objects visits the object that a manifest is, or those in the lists that it is.
func (c *chunk) objects(node *yaml.Node, implied schema.GroupVersionKind, visit func(*yaml.Node, schema.GroupVersionKind) error) error {
	held, err := c.contentsOf(node, implied)
	if err != nil {
		return err
	}
	if !held.isList {
		return visit(node, held.kind)
	}
	for _, item := range held.items {
		if err := c.objects(item, held.kind, visit); err != nil {
			return err
		}
	}
	return nil
}

// contents is one object of a kind, or a list whose items are of that kind unless they say otherwise.
type contents struct {
	kind   schema.GroupVersionKind
	isList bool
	items  []*yaml.Node
}

func (c *chunk) contentsOf(node *yaml.Node, implied schema.GroupVersionKind) (contents, error) {
	if target(node).Kind == yaml.SequenceNode {
		return contents{implied, true, target(node).Content}, nil
	}
	var buffer [8]member
	top := members(buffer[:0], node)
	gvk, err := c.kindOf(node, top, implied)
	if err != nil {
		return contents{}, err
	}
	itemKind, namedList := strings.CutSuffix(gvk.Kind, "List")
	field := named(top, "items")
	if !namedList || field.value == nil && itemKind != "" {
		return contents{kind: gvk}, nil
	}
	if field.value == nil || field.repeated {
		return contents{}, c.errorf(node.Line, `a %s needs one field "items"`, gvk.Kind)
	}
	if got, _ := resolve(field.value); got != list && got != null {
		return contents{}, c.errorf(field.key.Line, "items must be a list, not %s", got)
	}
	held := contents{isList: true, items: field.items()}
	if itemKind != "" {
		// The API server leaves the kind off the items of a typed list.
		held.kind = gvk.GroupVersion().WithKind(itemKind)
	}
	return held, nil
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
	case isCiphertext(kind.text()):
		return gvk, c.encrypted(node)
	case err != nil:
		return gvk, c.errorf(apiVersion.key.Line, "apiVersion must be group/version, or v1")
	case gvk.Kind == "":
		return gvk, c.errorf(node.Line, "the object has no kind")
	case gvk.Version == "":
		return gvk, c.errorf(node.Line, "the object has no apiVersion")
	}
	return gvk, nil
}
