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

	stop := r.startTraffic(t)
	r.replaceController(t, *ours, "controller")
	underOurs := r.settle(t, "kongrant serves", func(answers) []string {
		changes, text := r.diff(t)
		return append(r.stagedRoutes(t), lo.Slice([]string{text}, 0, len(changes))...)
	})
	checkTraffic(t, "the switch", stop(), underPeer, underOurs)
	checkAnnouncements(t, announced, underPeer, underOurs)

	stop = r.startTraffic(t)
	r.replaceController(t, *peer)
	r.settle(t, "the peer serves again", func(got answers) []string {
		return lo.Reject(differences(underPeer, got), func(line string, _ int) bool { return strings.Contains(line, tiedHost) })
	})
	// The peer pushes in one step, so a route that it adds can be live before its plugins. It does add those
	// that it answers differently, and on the expressions router all of an HTTPRoute's, to which it gives other names.
	kept, added := map[exchange]int{}, map[exchange]int{}
	for e, count := range stop() {
		q := e.request
		if underOurs[q] != underPeer[q] || q.host() == tiedHost || r.flavor == "expressions" && r.isHTTPRouteHost(t, q.host()) {
			added[e] = count
		} else {
			kept[e] = count
		}
	}
	checkTraffic(t, "the rollback", kept, underOurs, underPeer)
	for _, line := range strays(added, underOurs, underPeer) {
		t.Log("on a route that the peer rewrote, " + line)
	}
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

// checkAnnouncements holds diff to the answers, host by host: each case has a host of its own.
func checkAnnouncements(t *testing.T, changes []*diff.Change, before, after answers) {
	t.Helper()
	t.Log("the answers that differ:\n" + strings.Join(differences(before, after), "\n"))
	for host, own := range lo.GroupBy(requests, request.host) {
		differs := lo.SomeBy(own, func(q request) bool { return before[q] != after[q] })
		announced := lo.SomeBy(changes, func(c *diff.Change) bool {
			return strings.Contains(fmt.Sprint(c.Routes, c.Requests), host)
		})
		assert.False(t, differs && strings.HasSuffix(host, ".same.test"), "%s is answered differently", host)
		if host == tiedHost && announced {
			continue
		}
		assert.Equal(t, differs, announced, "whether %s is answered differently, and whether diff said so", host)
	}
}
