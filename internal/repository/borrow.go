package repository

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/store"
)

// Overlays are as often parts of one cluster (apps/shop, platform) as alternatives (dev, prod). So an
// environment borrows what it refers to and lacks, but never from an alternative to itself.

// borrowing is what one environment has taken from the others.
type borrowing struct {
	entries []*store.Entry
	// from has the lender of each borrowed object, and the environment itself for its own.
	from map[store.Ref]*Environment
	// offers has every environment's objects, under their names and under their kind and namespace.
	offers  map[store.Ref][]offer
	lenders func() []*Environment
}

type offer struct {
	entry *store.Entry
	from  *Environment
}

// classKinds are borrowed whole, since an object may belong to a class that it does not name.
var classKinds = []store.Ref{store.IngressClasses.Ref("", ""), store.GatewayClasses.Ref("", "")}

func lend(all []*Environment) {
	offers, resources := map[store.Ref][]offer{}, map[*Environment][]string{}
	for _, e := range all {
		for _, entry := range e.own.Entries {
			if !entry.IsUnsupported() {
				kind := entry.Type.Ref(entry.Namespace, "")
				offers[entry.Ref], offers[kind] = append(offers[entry.Ref], offer{entry, e}), append(offers[kind], offer{entry, e})
			}
		}
		for _, o := range e.overlays {
			resources[e] = append(resources[e], o.realResources()...)
		}
	}
	for _, e := range all {
		name := e.Name
		e.borrowing = &borrowing{
			from: map[store.Ref]*Environment{}, offers: offers,
			lenders: sync.OnceValue(func() []*Environment { return lendersOf(e, name, all, resources) }),
		}
		for _, entry := range e.own.Entries {
			e.borrowing.from[entry.Ref] = e
		}
	}
}

// lendersOf orders the other environments by how much of their path they share with the borrower's.
// Overlays with a file in common are alternatives, so apps/prod gets platform/prod and not platform/dev.
func lendersOf(borrower *Environment, name string, all []*Environment, resources map[*Environment][]string) (lenders []*Environment) {
	likeness := map[*Environment]int{}
	for _, e := range all {
		likeness[e] = sharedWords(name, e.Name)
	}
	likeness[borrower] = len(name) + 1
	likest := map[string]int{}
	for _, e := range slices.SortedStableFunc(slices.Values(all), func(a, b *Environment) int { return cmp.Compare(likeness[b], likeness[a]) }) {
		if slices.ContainsFunc(resources[e], func(path string) bool { return likest[path] > likeness[e] }) {
			continue
		}
		for _, path := range resources[e] {
			likest[path] = likeness[e]
		}
		lenders = append(lenders, e)
	}
	return lenders[1:]
}

// sharedWords counts the words of one path that are in another.
func sharedWords(path, other string) int {
	isBreak := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	words := strings.FieldsFunc(path, isBreak)
	return len(slices.DeleteFunc(strings.FieldsFunc(other, isBreak), func(word string) bool { return !slices.Contains(words, word) }))
}

// Borrow takes from other environments what a translation missed. If it took any, translate again.
func (e *Environment) Borrow(result *translator.Result) bool {
	b := e.borrowing
	if b == nil {
		return false
	}
	wanted := slices.Concat(classKinds, result.Reads.Missed)
	for _, row := range result.References {
		if row.Denied() {
			wanted = append(wanted, store.ReferenceGrants.Ref(row.To.Namespace, ""), store.KongReferenceGrants.Ref(row.To.Namespace, ""), row.To)
		}
	}
	before, asked := len(b.entries), map[store.Ref]bool{}
	for _, ref := range wanted {
		if asked[ref] || b.offers[ref] == nil {
			continue
		}
		asked[ref] = true
		for _, lender := range b.lenders() {
			for _, offered := range b.offers[ref] {
				if offered.from == lender && b.from[offered.entry.Ref] == nil {
					b.from[offered.entry.Ref] = lender
					b.entries = append(b.entries, offered.entry)
				}
			}
		}
	}
	return len(b.entries) > before
}

// lenderOf returns the environment whose files hold an object.
func (e *Environment) lenderOf(kind, namespace, name string) *Environment {
	if e.borrowing != nil {
		for _, known := range store.Kinds() {
			if lender := e.borrowing.from[known.Ref(namespace, name)]; known.Kind == kind && lender != nil {
				return lender
			}
		}
	}
	return e
}

// Owns reports whether an object is the environment's own, and not borrowed.
func (e *Environment) Owns(kind, namespace, name string) bool {
	return e.lenderOf(kind, namespace, name) == e
}

// withLenders returns the environment, followed by those that it may borrow from.
func (e *Environment) withLenders() []*Environment {
	if e.borrowing == nil {
		return []*Environment{e}
	}
	return append([]*Environment{e}, e.borrowing.lenders()...)
}
