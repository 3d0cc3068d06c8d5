package swap

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/util/cert"

	"github.com/kongrant/kongrant/internal/analysis/diff"
	"github.com/kongrant/kongrant/internal/analysis/router"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/test/testenv"
)

var (
	ours = flag.String("kongrant", "", "`path` of the kongrant binary")
	peer = flag.String("peer", "", "`path` of a binary of Kong Ingress Controller")
)

const (
	patience = 4 * time.Minute
	// quietPeriod outlasts the peer's three-second cycle, and the five seconds in which Kong loads a change in its database.
	quietPeriod = 10 * time.Second
)

const certificate = `{apiVersion: v1, kind: Secret, type: kubernetes.io/tls, metadata: {namespace: kong, name: tls}, stringData: {tls.crt: %q, tls.key: %q}}`

func TestSwap(t *testing.T) {
	if *ours == "" || *peer == "" {
		t.Skip("run with make swap PEER=path/to/kic")
	}
	cluster := testenv.StartCluster(t, testenv.ClusterOptions{})
	startBackends(t, cluster)
	certPEM, keyPEM := lo.Must2(cert.GenerateSelfSignedCertKey("gateway.test", nil, nil))
	cluster.Apply(t, fmt.Sprintf(certificate, certPEM, keyPEM))
	for _, path := range []string{"../testenv/kong-chart-role.yaml", "testdata/release.yaml", "testdata/same.yaml", "testdata/differs.yaml"} {
		cluster.Apply(t, string(lo.Must(os.ReadFile(path))))
	}
	for _, chart := range []string{"kong", "ingress"} {
		for _, flavor := range []string{"traditional", "traditional_compatible", "expressions"} {
			for _, mode := range []string{"dbless", "postgres"} {
				t.Run(chart+"-"+flavor+"-"+mode, func(t *testing.T) { swap(t, install(t, cluster, chart, flavor, mode == "postgres")) })
			}
		}
	}
}

func swap(t *testing.T, r *release) {
	r.replaceController(t, *peer)
	underPeer := r.settle(t, "the peer serves", func(got answers) []string {
		return lo.FilterMap(requests, func(q request, _ int) (string, bool) {
			return fmt.Sprint(q, ": ", got[q]), q.status != 0 && got[q].status != q.status
		})
	})
	announced, text := r.diff(t)
	t.Log("before the switch, diff says:\n" + text)

	underOurs := r.switchToOurs(t, "the switch", underPeer)
	checkAnnouncements(t, announced, underPeer, underOurs)

	// The way back has the two steps of docs/migration.md.
	r.flags = []string{"--prepare-rollback", "--trusted-namespaces=*"}
	underOurs = r.switchToOurs(t, "the preparation", underOurs)
	ourRoutes := r.routes(t)
	stop := r.startTraffic(t)
	r.replaceController(t, *peer)
	underPeerAgain := r.settle(t, "the peer serves again", func(got answers) []string {
		return lo.Reject(differences(underPeer, got), func(line string, _ int) bool { return strings.Contains(line, tiedHost) })
	})
	checkTraffic(t, "the rollback", stop(), underOurs, underPeerAgain)
	checkIdentities(t, ourRoutes, r.routes(t))
}

// switchToOurs starts kongrant under traffic, and returns the answers once it has made all its changes.
func (r *release) switchToOurs(t *testing.T, step string, before answers) answers {
	t.Helper()
	stop := r.startTraffic(t)
	r.replaceController(t, append([]string{*ours, "controller"}, r.flags...)...)
	after := r.settle(t, "kongrant serves", func(answers) []string {
		changes, text := r.diff(t)
		return append(r.stagedRoutes(t), lo.Slice([]string{text}, 0, len(changes))...)
	})
	checkTraffic(t, step, stop(), before, after)
	return after
}

// checkIdentities finds what traffic shows only by chance. The peer pushes in one step, so a route or
// service with a new id can serve before Kong has loaded its plugins, and a deleted route after Kong has dropped them.
func checkIdentities(t *testing.T, before, after []*kongstate.Route) {
	t.Helper()
	alike := func(routes []*kongstate.Route) []string {
		return lo.FilterMap(routes, func(route *kongstate.Route, _ int) (string, bool) {
			// The peer gives a rule that redirects a service, which no request reaches.
			service := lo.Ternary(route.Source.Name == "moved", nil, lo.FromPtr(route.Backend).ID)
			return fmt.Sprint(*route.Name, " ", *route.ID, " to ", lo.FromPtr(service)), strings.Contains(router.Summary(route), ".same.test")
		})
	}
	assert.NotEmpty(t, alike(after))
	assert.ElementsMatch(t, alike(before), alike(after), "the rollback adds, moves or deletes routes")
}

// settle returns the answers once nothing is amiss, and they have stayed the same for the quiet period.
func (r *release) settle(t *testing.T, goal string, amiss func(answers) []string) answers {
	t.Helper()
	var last answers
	var problems []string
	for since, deadline := time.Now(), time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(2 * time.Second) {
		r.controller.requireRunning(t)
		got := r.askAll(t.Context())
		if changed := differences(last, got); changed != nil {
			last, since, problems = got, time.Now(), changed
		} else if time.Since(since) > quietPeriod {
			if problems = amiss(got); len(problems) == 0 {
				return got
			}
			since = time.Now()
		}
	}
	require.FailNow(t, "it never came about that "+goal, strings.Join(problems, "\n"))
	return nil
}

func differences(before, after answers) (lines []string) {
	for _, q := range requests {
		if before[q] != after[q] {
			lines = append(lines, fmt.Sprintf("%s: %s, was %s", q, after[q], before[q]))
		}
	}
	return lines
}

// strays allows a request its old and its new answer. One that fails on either side may fail in another way between them.
func strays(seen map[exchange]int, before, after answers) (lines []string) {
	for e, count := range seen {
		old, now := before[e.request], after[e.request]
		if e.answer != old && e.answer != now && (!e.answer.fails() || !old.fails() && !now.fails()) {
			lines = append(lines, fmt.Sprintf("%s got %s %d times; it had %s before and %s after", e.request, e.answer, count, old, now))
		}
	}
	return lines
}

func checkTraffic(t *testing.T, during string, seen map[exchange]int, before, after answers) {
	t.Helper()
	for _, line := range strays(seen, before, after) {
		t.Errorf("during %s, %s", during, line)
	}
	total := lo.Sum(slices.Collect(maps.Values(seen)))
	assert.Greater(t, total, 10*len(requests), "too few requests were sent")
	t.Logf("%d requests during %s", total, during)
}

// checkAnnouncements holds diff to the answers, host by host: each case has a host of its own. The stranger is a case of its own on each.
func checkAnnouncements(t *testing.T, changes []*diff.Change, before, after answers) {
	t.Helper()
	t.Log("the answers that differ:\n" + strings.Join(differences(before, after), "\n"))
	type subject struct {
		host       string
		isStranger bool
	}
	for s, own := range lo.GroupBy(requests, func(q request) subject { return subject{q.host(), q.header == strangersKey} }) {
		differs := lo.SomeBy(own, func(q request) bool { return before[q] != after[q] })
		announced := lo.SomeBy(changes, func(c *diff.Change) bool {
			return strings.Contains(fmt.Sprint(c.Routes, c.Requests), s.host) && slices.Contains(c.Callers.First, stranger) == s.isStranger
		})
		assert.False(t, differs && !s.isStranger && strings.HasSuffix(s.host, ".same.test"), "%s is answered differently", s.host)
		if s.host == tiedHost && announced {
			continue
		}
		assert.Equal(t, differs, announced, "whether %+v is answered differently, and whether diff said so", s)
	}
}
