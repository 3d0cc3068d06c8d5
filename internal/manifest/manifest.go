// Package manifest reads Kubernetes objects as the API server would store them, from files or from
// memory, and remembers where each was written.
//
// A file is cut into chunks of whole documents, and a large List into chunks of items. Each chunk is
// parsed into YAML nodes, and the nodes are decoded straight into typed objects, on all cores.
package manifest

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"runtime"

	"k8s.io/apimachinery/pkg/api/equality"

	"k8s.io/client-go/util/workqueue"

	"github.com/kongrant/kongrant/internal/limits"
	"github.com/kongrant/kongrant/internal/store"
)

// Set is the objects of some files.
type Set struct {
	// Entries holds each object once, in the order of the input.
	Entries []*store.Entry
	// Clashes lists the later definitions that differ from those in Entries.
	Clashes []Clash
	// Promises lists the Secrets and ConfigMaps that the files provide without showing their content.
	Promises []Promise

	// origins runs parallel to Entries.
	origins []origin
}

// Clash is an object that is defined twice, differently.
type Clash struct {
	First, Second     *store.Entry
	FirstAt, SecondAt Place
}

func (c Clash) Error() string {
	return fmt.Sprintf("%s: %s is already defined, differently, at %s", c.SecondAt, c.Second.Ref, c.FirstAt)
}

// origin is an object, and where it was written.
type origin struct {
	entry *store.Entry
	chunk *chunk
	spot
}

// spot tells apart the objects of a chunk.
type spot struct {
	line int
	// nth counts the objects before this one on the line, as in compact JSON.
	nth int
}

// next returns the spot of the following object, which starts on line.
func (s spot) next(line int) spot {
	if line == s.line {
		return spot{line, s.nth + 1}
	}
	return spot{line, 0}
}

func (o origin) String() string { return o.place().String() }

func (o origin) place() Place { return o.chunk.place(o.line) }

// Load reads files and, for the path "-", stdin, and fails at the first fault or clash. Package
// repository is for input as users bring it.
func Load(paths []string, stdin io.Reader, defaultNamespace string, observers ...Observer) (set *Set, err error) {
	files := make([]*File, len(paths))
	for i, path := range paths {
		if files[i], err = Open(path, stdin, limits.InputBytes); err != nil {
			return nil, err
		}
	}
	if err := Parse(files, defaultNamespace, observers...); err != nil {
		return nil, err
	}
	for _, file := range files {
		if file.Fault != nil {
			return nil, file.Fault
		}
	}
	return withoutClashes(Collect(files))
}

func withoutClashes(set *Set) (*Set, error) {
	if len(set.Clashes) > 0 {
		return nil, set.Clashes[0]
	}
	return set, nil
}

// Collect merges the objects of parsed files, keeping the first definition of each.
func Collect(files []*File) *Set {
	var chunks []*chunk
	for _, file := range files {
		chunks = append(chunks, file.chunks...)
	}
	return collect(chunks)
}

func collect(chunks []*chunk) *Set {
	type identity struct {
		store.Ref
		kind *store.Kind
	}
	count := 0
	for _, c := range chunks {
		count += len(c.origins)
	}
	set := &Set{Entries: make([]*store.Entry, 0, count), origins: make([]origin, 0, count)}
	seen := make(map[identity]int, count)
	for _, c := range chunks {
		set.Promises = append(set.Promises, c.promises...)
		for _, at := range c.origins {
			entry := at.entry
			id := identity{entry.Ref, entry.Type}
			first, repeated := seen[id]
			if !repeated {
				seen[id] = len(set.Entries)
				set.Entries, set.origins = append(set.Entries, entry), append(set.origins, at)
			} else if other := set.Entries[first]; !equality.Semantic.DeepEqual(entry.Object, other.Object) || !equality.Semantic.DeepEqual(entry.Defect, other.Defect) {
				set.Clashes = append(set.Clashes, Clash{set.Entries[first], entry, set.origins[first].place(), at.place()})
			}
		}
	}
	return set
}

// inParallel runs work for 0 to count-1 on all cores, and returns the error of the lowest index.
func inParallel(count int, work func(int) error) error {
	errs := make([]error, count)
	workqueue.ParallelizeUntil(context.Background(), runtime.GOMAXPROCS(0), count, func(i int) { errs[i] = work(i) })
	return cmp.Or(errs...)
}
