// Package manifest reads Kubernetes objects as the API server would store them, from files or from
// memory, and remembers where each was written.
//
// A file is cut into chunks of whole documents, and a large List into chunks of items. Each chunk is
// parsed into YAML nodes, and the nodes are decoded straight into typed objects, on all cores.
package manifest

import (
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/kongrant/kongrant/internal/store"
)

// Set is the objects of one input.
type Set struct {
	// Entries holds each object once, in the order of the input.
	Entries []*store.Entry
	// Skipped names the things in a folder that might have been manifests and were not read.
	Skipped []Skipped

	// origins runs parallel to Entries.
	origins []origin
}

// Skipped is a path that was not read.
type Skipped struct {
	Path, Why string
}

// origin is where an object was written.
type origin struct {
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

func (o origin) String() string { return o.chunk.place(o.line) }

// Load reads files, folders and, for the path "-", stdin. Objects without a namespace get
// defaultNamespace. An error means that the input is unusable; a fault within one object is that
// entry's Defect instead.
func Load(paths []string, stdin io.Reader, defaultNamespace string, observers ...Observer) (*Set, error) {
	r, err := newReader(defaultNamespace, observers...)
	if err != nil {
		return nil, err
	}
	input := sources{stdin: stdin}
	for _, path := range paths {
		if err := input.add(path); err != nil {
			return nil, err
		}
	}
	var chunks []*chunk
	for _, file := range input.files {
		chunks = append(chunks, file.chunks...)
	}
	if err := inParallel(len(chunks), func(i int) error { return r.read(chunks[i]) }); err != nil {
		return nil, err
	}
	empty := true
	for _, file := range input.files {
		if file.manifests() > 0 {
			empty = false
		} else if file.isStdin {
			return nil, errors.New("standard input holds no manifests")
		}
		if err := input.checkStrays(file); err != nil {
			return nil, err
		}
	}
	if empty {
		return nil, fmt.Errorf("no manifests in %s", strings.Join(paths, ", "))
	}
	set, err := collect(chunks)
	if err != nil {
		return nil, err
	}
	set.Skipped = input.skipped
	return set, nil
}

// collect merges the chunks' entries, keeping the first of identical definitions.
func collect(chunks []*chunk) (*Set, error) {
	type identity struct {
		store.Ref
		kind *store.Kind
	}
	count := 0
	for _, c := range chunks {
		count += len(c.entries)
	}
	set := &Set{Entries: make([]*store.Entry, 0, count), origins: make([]origin, 0, count)}
	seen := make(map[identity]int, count)
	for _, c := range chunks {
		for i, entry := range c.entries {
			id := identity{entry.Ref, entry.Type}
			first, repeated := seen[id]
			if !repeated {
				seen[id] = len(set.Entries)
				set.Entries, set.origins = append(set.Entries, entry), append(set.origins, c.origins[i])
			} else if !same(entry, set.Entries[first]) {
				return nil, fmt.Errorf("%s: %s is already defined, differently, at %s", c.origins[i], entry.Ref, set.origins[first])
			}
		}
	}
	return set, nil
}

func same(a, b *store.Entry) bool {
	return equality.Semantic.DeepEqual(a.Object, b.Object) && equality.Semantic.DeepEqual(a.Defect, b.Defect)
}

// inParallel runs work for 0 to count-1 on all cores, and returns the error of the lowest index.
func inParallel(count int, work func(int) error) error {
	var (
		next    atomic.Int64
		failed  atomic.Bool
		workers sync.WaitGroup
	)
	errs := make([]error, count)
	for range min(count, runtime.GOMAXPROCS(0)) {
		workers.Go(func() {
			for !failed.Load() {
				i := int(next.Add(1)) - 1
				if i >= count {
					return
				}
				if errs[i] = work(i); errs[i] != nil {
					failed.Store(true)
				}
			}
		})
	}
	workers.Wait()
	if i := slices.IndexFunc(errs, func(err error) bool { return err != nil }); i >= 0 {
		return errs[i]
	}
	return nil
}
