package render

import (
	"hash/maphash"
	"io"
	"iter"
	"reflect"
	"slices"

	"github.com/go-json-experiment/json"
)

// batchSize is the mean number of entities in a batch. A smaller one lets two versions share more of their text.
const batchSize = 32

// batch is a run of entities, which is encoded or kept as a whole.
type batch struct {
	batchID
	entities
	text string
}

// batchID finds the batch that an earlier state had in the same place.
type batchID struct {
	section string
	// end is the hash of the last entity's name.
	end uint64
}

type entities interface {
	write(io.Writer, json.Options) error
	// same is true only if both would write the same.
	same(entities) bool
	len() int
	// only returns the entity at an index by itself.
	only(int) entities
}

// collection says how one kind of entity is written.
type collection[From, Entity any] struct {
	section string
	entity  func(From) Entity
	// hash is of a name that an entity keeps through edits.
	hash func(From) uint64
	// same is a quick way to tell that two would be written alike. Nil compares their Entity deeply.
	same func(a, b From) bool
}

var seed = maphash.MakeSeed()

func hash[Name comparable](name Name) uint64 { return maphash.Comparable(seed, name) }

// batches cuts a list where the entities' names say, so that one that comes or goes shifts no other batch.
func (c *collection[From, Entity]) batches(list []From) iter.Seq[*batch] {
	return func(yield func(*batch) bool) {
		start := 0
		for i, item := range list {
			if end := c.hash(item); end%batchSize == 0 || i == len(list)-1 {
				if !yield(&batch{batchID: batchID{c.section, end}, entities: run[From, Entity]{c, list[start : i+1]}}) {
					return
				}
				start = i + 1
			}
		}
	}
}

type run[From, Entity any] struct {
	of   *collection[From, Entity]
	list []From
}

func (r run[From, Entity]) write(w io.Writer, options json.Options) error {
	return json.MarshalWrite(w, convert(r.list, r.of.entity), options)
}

func (r run[From, Entity]) len() int { return len(r.list) }

func (r run[From, Entity]) only(i int) entities { return run[From, Entity]{r.of, r.list[i : i+1]} }

func (r run[From, Entity]) same(other entities) bool {
	same := r.of.same
	if same == nil {
		same = func(a, b From) bool { return reflect.DeepEqual(r.of.entity(a), r.of.entity(b)) }
	}
	return slices.EqualFunc(r.list, other.(run[From, Entity]).list, same) //nolint:forcetypeassert // A section has one type.
}
