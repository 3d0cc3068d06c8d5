package push_test

import (
	"encoding/base64"
	"flag"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/internal/kongspec"
)

var released = flag.String("released", "", "`path` of a kongrant built from commit 883a771, which then writes the database and testdata/released")

const (
	releasedObjects = "testdata/released/objects.yaml"
	// releasedWrites has, for a router flavor, a line for each write that `kongrant sync` of commit 883a771 made: method, path and body.
	releasedWrites = "testdata/released/%s.txt"
	// portMark stands for the backend's port in both.
	portMark = "BACKEND_PORT"
)

// recordReleased has the released kongrant write a database.
func recordReleased(t *testing.T, adminURL, objects, path string) {
	var (
		mu     sync.Mutex
		writes strings.Builder
	)
	recorder := interceptWrites(t, adminURL, func(r *http.Request, body string) int {
		mu.Lock()
		defer mu.Unlock()
		writes.WriteString(strings.TrimSpace(r.Method+" "+r.URL.Path+" "+body) + "\n")
		return 0
	})
	command := exec.CommandContext(t.Context(), *released, "sync", "-f", "-", "--kong-admin-url", recorder) //nolint:gosec // The tester names it.
	command.Stdin = strings.NewReader(objects)
	output, err := command.CombinedOutput()
	require.NoError(t, err, "%s", output)
	require.NoError(t, os.WriteFile(path, []byte(strings.ReplaceAll(writes.String(), fmt.Sprint(":", backendPort), ":"+portMark)), 0o600))
}

func TestADatabaseOfTheReleaseIsTakenOverInPlace(t *testing.T) {
	for _, flavors := range [][2]kongspec.RouterFlavor{
		{kongspec.TraditionalCompatible, kongspec.TraditionalCompatible},
		{kongspec.Expressions, kongspec.Expressions},
		{kongspec.TraditionalCompatible, kongspec.Expressions},
	} {
		t.Run(fmt.Sprint(flavors[0], " to ", flavors[1]), func(t *testing.T) { takeOverReleased(t, flavors[0], flavors[1]) })
	}
}

// takeOverReleased starts from what the release wrote for one router, on a Kong that may have another by now.
func takeOverReleased(t *testing.T, writtenFor, flavor kongspec.RouterFlavor) {
	kong, writes := startTwoWorkers(t, true, flavor), fmt.Sprintf(releasedWrites, writtenFor)
	startBackend(t)
	read := func(path string) string {
		return strings.ReplaceAll(string(lo.Must(os.ReadFile(path))), portMark, fmt.Sprint(backendPort))
	}
	objects := read(releasedObjects)
	if *released != "" && writtenFor == flavor {
		recordReleased(t, kong.AdminURL, objects, writes)
	} else {
		for line := range strings.Lines(read(writes)) {
			parts := strings.SplitN(strings.TrimSpace(line), " ", 3)
			status, answer := request(parts[0], kong.AdminURL+parts[1], lo.NthOrEmpty(parts, 2))
			// It tried to replace each target, and then created the target.
			require.True(t, status < http.StatusMultipleChoices || status == http.StatusNotFound && strings.Contains(parts[1], "/targets/"), "%s%s", line, answer)
		}
	}
	login := []string{"Authorization", "Basic " + base64.StdEncoding.EncodeToString([]byte("bob:pw"))}
	checks := []struct {
		path   string
		header []string
		status int
	}{
		{"/open", nil, 200},
		{"/api", nil, 401},
		{"/api", []string{"Apikey", "ann"}, 200},
		{"/api", []string{"Apikey", "wrong"}, 401},
		{"/basic", nil, 401},
		{"/basic", login, 200},
		{"/staff", []string{"Apikey", "ann"}, 200},
		{"/staff", []string{"Apikey", "cy"}, 403},
		{"/blog", nil, 401},
		{"/blog", []string{"Apikey", "di"}, 200},
		{"/rule", nil, 200},
		{"/rule/admin", nil, 401},
		{"/rule/admin", []string{"Apikey", "ann"}, 200},
	}
	// wrongAnswers asks on new connections, which reach both workers.
	wrongAnswers := func() (wrong []string) {
		for _, check := range checks {
			address := fmt.Sprint(kong.ProxyURL, check.path, "/", requests.Add(1))
			if status, body := request(http.MethodGet, address, "", append(check.header, "Connection", "close")...); status != check.status {
				wrong = append(wrong, fmt.Sprint(check, " got ", status, body))
			}
		}
		return wrong
	}
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		for range 6 {
			require.Empty(t, wrongAnswers())
		}
	}, patience, 100*time.Millisecond)

	var (
		done   atomic.Bool
		sender sync.WaitGroup
	)
	defer sender.Wait()
	defer done.Store(true)
	sender.Go(func() {
		rounds := 0
		for ; !done.Load() && assert.Empty(t, wrongAnswers()); rounds++ {
			time.Sleep(time.Millisecond)
		}
		t.Logf("%d requests", rounds*len(checks))
	})
	tap := newTap(t, kong.AdminURL)
	c := newController(t, tap.URL, objects)
	c.recover()
	changes := lo.Must(c.node.Preview(t.Context(), c.config()))
	for _, change := range changes {
		// The expressions router has other names for an HTTPRoute's routes.
		isRenamed := flavor == kongspec.Expressions && slices.Contains([]string{"route", "plugin"}, change.Kind)
		assert.True(t, change.Action != "delete" || isRenamed, change)
	}
	assert.Empty(t, c.sync())
	require.NoError(t, c.node.AwaitWorkers(t.Context()))
	assert.NotEmpty(t, tap.writes(), "the namespace boundary adds entities")
	assert.Empty(t, lo.Must(c.node.Preview(t.Context(), c.config())))
}
