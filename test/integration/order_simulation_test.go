package integration

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/internal/cluster/order"
	"github.com/kongrant/kongrant/internal/dataplane/render"
	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/test/seeds"
)

const orderSeeds = 200

// telling finds the parts of a manifest that vary, for the trace of a failure.
var telling = regexp.MustCompile(`plugins: "[^"]+"|name: (one|two|wide|other)\b|credentials: .*|stringData: .*`)

type simulatedEvent struct {
	ref   store.Ref
	entry *store.Entry
}

// simulatedWatch is one kind's events, and the objects as far as those have been delivered.
type simulatedWatch struct {
	events    []simulatedEvent
	delivered int
	stalled   bool
}

// simulation is an API server whose watches and lists move only when told to.
type simulation struct {
	*order.Sequencer
	random   *rand.Rand
	kinds    []*store.Kind
	watches  map[*store.Kind]*simulatedWatch
	revision int
	// requests take one step when called, and report whether they have ended.
	requests []func() bool
	admitted *store.Store
	trace    strings.Builder
}

func (s *simulation) write(entry *store.Entry, deletes bool, text string) {
	s.revision++
	fmt.Fprintln(&s.trace, "WRITE", s.revision, entry.Ref, "deletes:", deletes, telling.FindAllString(text, -1))
	object := entry.Object.DeepCopyObject().(store.Object)
	object.SetResourceVersion(strconv.Itoa(s.revision))
	event := simulatedEvent{entry.Ref, entry.Type.Entry(object, entry.Defect)}
	if deletes {
		event.entry = nil
	}
	if !slices.Contains(s.kinds, entry.Type) {
		s.kinds = append(s.kinds, entry.Type)
	}
	s.watches[entry.Type].events = append(s.watches[entry.Type].events, event)
}

// list returns a selection as it was after some of its kind's events.
func (s *simulation) list(selection order.Selection, events int) map[store.Ref]*store.Entry {
	objects := map[store.Ref]*store.Entry{}
	for _, event := range s.watches[selection.Kind].events[:events] {
		if (selection.Namespace == "" || selection.Namespace == event.ref.Namespace) && (selection.Name == "" || selection.Name == event.ref.Name) {
			if objects[event.ref] = event.entry; event.entry == nil {
				delete(objects, event.ref)
			}
		}
	}
	return objects
}

// Confirm is as weak as the real one: it cannot see an object that came and went since the watch's last event.
func (s *simulation) Confirm(selection order.Selection, done func()) {
	watch, listedAt := s.watches[selection.Kind], -1
	s.requests = append(s.requests, func() bool {
		if listedAt < 0 {
			listedAt = len(watch.events)
		}
		current := watch.delivered >= listedAt || maps.Equal(s.list(selection, listedAt), s.list(selection, watch.delivered))
		if current {
			done()
		}
		return current
	})
}

func (s *simulation) IsBroken(*store.Kind) bool { return false }

func (s *simulation) Fetch(object order.Selection, done func(*store.Entry)) {
	var answer map[store.Ref]*store.Entry
	s.requests = append(s.requests, func() bool {
		if answer == nil {
			answer = s.list(object, len(s.watches[object.Kind].events))
			return false
		}
		done(answer[object.Kind.Ref(object.Namespace, object.Name)])
		return true
	})
}

func (s *simulation) deliver(kind *store.Kind) {
	if watch := s.watches[kind]; !watch.stalled && watch.delivered < len(watch.events) {
		event := watch.events[watch.delivered]
		watch.delivered++
		fmt.Fprintln(&s.trace, "deliver", event.ref, "number", watch.delivered)
		s.Observe(event.ref, event.entry)
	}
}

// serve moves on each request with some chance.
func (s *simulation) serve(chance float64) {
	requests := s.requests
	s.requests = nil
	requests = slices.DeleteFunc(requests, func(step func() bool) bool { return s.random.Float64() < chance && step() })
	s.requests = append(requests, s.requests...)
}

// advance returns the configuration that would be pushed, if there is a new one.
func (s *simulation) advance(wasConsistent bool) (config []byte, progress order.Progress) {
	progress = s.Advance()
	for ref, next := range progress.Changes {
		if s.admitted.Delete(ref); next.Entry != nil {
			s.admitted.Put(next.Entry)
			fmt.Fprintln(&s.trace, "  admit", ref, next.Entry.Object.GetResourceVersion(), next.Entry.Annotations()["konghq.com/plugins"], next.Entry.Defect)
		} else {
			fmt.Fprintln(&s.trace, "  remove", ref)
		}
	}
	if progress.Consistent && (len(progress.Changes) > 0 || !wasConsistent) {
		config = render.DBLess(translator.Translate(s.admitted, modelOptions).State)
	}
	return config, progress
}

// Watches stall, lists and fetches take their time, and the first lists are taken while the cluster changes.
func TestNoOrderOfWatchEventsOpensWhatNoStateHadOpen(t *testing.T) {
	t.Parallel()
	parse, configurations := newParser(), 0
	var h history
	for _, seed := range seeds.List(orderSeeds) {
		// A history costs more than its simulation, so ten seeds share one.
		if seed%10 == 0 || h.steps == nil {
			h = newHistory(rand.New(rand.NewPCG(seed/10, 1)), 30, parse)
		}
		synctest.Test(t, func(t *testing.T) { configurations += simulate(t, seed, h, parse) })
	}
	require.Greater(t, configurations, 5*seeds.Count(orderSeeds), "too little was admitted for the test to say anything")
}

func simulate(t *testing.T, seed uint64, h history, parse func(string) *store.Entry) (configurations int) {
	random := rand.New(rand.NewPCG(seed, 0))
	s := &simulation{random: random, watches: map[*store.Kind]*simulatedWatch{}, admitted: store.New()}
	for _, kind := range store.Kinds() {
		s.watches[kind] = &simulatedWatch{}
	}
	s.Sequencer = order.New(s, order.Options{IngressClass: "kong"})
	for _, text := range h.initial {
		s.write(parse(text), false, text)
	}
	writeNext := func() {
		if len(h.steps) > 0 {
			next := h.steps[0]
			h.steps = h.steps[1:]
			s.write(parse(next.manifest), next.deletes, next.manifest)
		}
	}
	var (
		last     []byte
		progress order.Progress
	)
	check := func() {
		var config []byte
		if config, progress = s.advance(progress.Consistent); config != nil {
			last = config
			configurations++
			require.Empty(t, leaks(config, h.everOpen), "-first-seed=%d\n%s", seed, &s.trace)
		}
	}

	all := store.Kinds()
	for _, i := range random.Perm(len(all)) {
		if random.IntN(6) == 0 {
			writeNext()
		}
		for range s.watches[all[i]].events {
			s.deliver(all[i])
		}
		s.serve(0.3)
	}
	s.Start()
	// Some clusters are written to faster than they can be read, and some slower.
	for pace := 1 + random.IntN(8); len(h.steps) > 0; {
		kind := s.kinds[random.IntN(len(s.kinds))]
		switch roll := random.IntN(100); {
		case roll < pace:
			writeNext()
		case roll < 8:
		case roll < 14:
			s.watches[kind].stalled = random.IntN(3) == 0
		case roll < 15:
			time.Sleep(time.Second)
			fmt.Fprintln(&s.trace, "a second passes")
		case roll < 70:
			s.deliver(kind)
		default:
			s.serve(0.7)
		}
		check()
	}
	for range 100 {
		for _, kind := range s.kinds {
			s.watches[kind].stalled = false
			s.deliver(kind)
			check()
		}
		s.serve(1)
		check()
	}
	require.Equal(t, h.finallyOpen, passagesOf(last), "-first-seed=%d\n%s", seed, &s.trace)
	require.Empty(t, s.requests, "-first-seed=%d: requests go on although nothing changes", seed)
	require.Zero(t, progress.Deadline, "-first-seed=%d: something is still held\n%s", seed, &s.trace)
	return configurations
}
