package findings

import (
	"slices"
	"unique"

	"github.com/kongrant/kongrant/pkg/grants"
)

// Refs is a list of objects. Unlike a slice it is comparable, so a Finding can be a map key.
type Refs struct{ last unique.Handle[link] }

type link struct {
	earlier Refs
	ref     grants.Ref
}

// With returns the list with more objects at its end.
func (r Refs) With(refs ...grants.Ref) Refs {
	for _, ref := range refs {
		r = Refs{unique.Make(link{r, ref})}
	}
	return r
}

// List returns the objects in order.
func (r Refs) List() []grants.Ref {
	if r == (Refs{}) {
		return nil
	}
	last := r.last.Value()
	return append(last.earlier.List(), last.ref)
}

// Contains reports whether the list holds an object.
func (r Refs) Contains(ref grants.Ref) bool { return slices.Contains(r.List(), ref) }

// Equal reports whether both lists hold the same objects in the same order.
func (r Refs) Equal(other Refs) bool { return r == other }

// refsIn returns the objects among a format's arguments.
func refsIn(args []any) (refs Refs) {
	for _, arg := range args {
		if ref, isRef := arg.(grants.Ref); isRef {
			refs = refs.With(ref)
		}
	}
	return refs
}
