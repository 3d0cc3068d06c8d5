package cluster

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/kongrant/kongrant/internal/cluster/order"
	"github.com/kongrant/kongrant/internal/store"
)

// countingServer takes 10 ms for a list, and has 100 Secrets in each namespace.
type countingServer struct {
	mu sync.Mutex
	*requests
	work        sync.WaitGroup
	lists, done int
}

func newCountingServer(t *testing.T, fault func(context.Context, order.Selection) error) *countingServer {
	s := &countingServer{}
	s.requests = &requests{
		canSpan: true, wishes: map[order.Selection]*wish{}, slots: make(chan struct{}, parallelRequests),
		size: func(order.Selection) int { return 100 },
		post: func(task func()) {
			s.mu.Lock()
			defer s.mu.Unlock()
			if task(); t.Context().Err() == nil {
				s.start(t.Context(), &s.work)
			}
		},
		list: func(ctx context.Context, selection order.Selection, _ []order.Selection) (map[order.Selection]*store.Entry, error) {
			s.post(func() { s.lists++ })
			time.Sleep(10 * time.Millisecond)
			return nil, fault(ctx, selection)
		},
	}
	t.Cleanup(s.work.Wait)
	return s
}

// wishFor asks for some Secrets in each of some namespaces.
func (s *countingServer) wishFor(namespaces, names int) {
	s.post(func() {
		for i := range namespaces * names {
			s.add(order.Selection{Kind: store.Secrets.Kind, Namespace: fmt.Sprint(i / names), Name: fmt.Sprint(i % names)}, func(*store.Entry) { s.done++ })
		}
	})
}

func (s *countingServer) after(duration time.Duration) (lists, done int) {
	time.Sleep(duration)
	s.post(func() { lists, done = s.lists, s.done })
	return lists, done
}

func noFault(context.Context, order.Selection) error { return nil }

func TestBurstsShareLists(t *testing.T) {
	for _, test := range []struct{ namespaces, names, lists int }{{1, 3, 3}, {1, 40, 1}, {10, 40, 10}, {500, 2, 1}} {
		synctest.Test(t, func(t *testing.T) {
			server := newCountingServer(t, noFault)
			server.wishFor(test.namespaces, test.names)
			lists, done := server.after(time.Minute)
			assert.Equal(t, test.lists, lists, "%+v", test)
			assert.Equal(t, test.namespaces*test.names, done)
		})
	}
}

func TestWishesMadeDuringAListShareTheNext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := newCountingServer(t, noFault)
		for range 100 {
			server.wishFor(1, 1)
		}
		_, done := server.after(15 * time.Millisecond)
		assert.Equal(t, 1, done, "a list that began before a wish does not meet it")
		lists, done := server.after(time.Minute)
		assert.Equal(t, []int{2, 100}, []int{lists, done})
	})
}

func TestOneUnreadableObjectHoldsUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := newCountingServer(t, func(_ context.Context, list order.Selection) error {
			if (list.Namespace == "" || list.Namespace == "0") && (list.Name == "" || list.Name == "0") {
				return errors.New("cannot decrypt it")
			}
			return nil
		})
		server.wishFor(100, 6)
		_, done := server.after(time.Second)
		assert.Equal(t, 599, done)
	})
}

func TestHangingListsMakeWay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := newCountingServer(t, func(ctx context.Context, list order.Selection) error {
			if list.Namespace != "30" {
				<-ctx.Done()
			}
			return ctx.Err()
		})
		server.wishFor(31, 1)
		_, done := server.after(2 * slowRequest)
		assert.Equal(t, 1, done)
	})
}
