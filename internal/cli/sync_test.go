package cli_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/test/kongfake"
	"github.com/kongrant/kongrant/test/testenv"
)

func configure(t *testing.T, adminURL, entities string) {
	response, err := http.Post(adminURL+"/config", "application/json", strings.NewReader(`{"_format_version":"3.0",`+entities+`}`))
	require.NoError(t, err)
	defer response.Body.Close()
	require.Equal(t, http.StatusCreated, response.StatusCode)
}

func TestSyncPushesWhatTranslatePrints(t *testing.T) {
	first, second := kongfake.Start(t, kongfake.Options{}), kongfake.Start(t, kongfake.Options{})
	line := "sync --kong-admin-url " + first.URL + "," + second.URL + granted
	assert.Equal(t, outcome{stdout: first.URL + ": synced\n" + second.URL + ": synced\n"}, run(t, line, ""))
	assert.JSONEq(t, run(t, "translate"+granted, "").stdout, string(second.Running()))

	posts := first.Posts()
	assert.Zero(t, run(t, line, "").status)
	assert.Equal(t, posts, first.Posts())
}

func TestSyncPushesNoErrorsUnlessTold(t *testing.T) {
	const refused = `{apiVersion: configuration.konghq.com/v1, kind: KongClusterPlugin, plugin: rate-limiting, config: {minute: -1},
  metadata: {name: limit, labels: {global: "true"}, annotations: {kubernetes.io/ingress.class: kong}}}`
	for reason, input := range map[string]string{"RefNotPermitted": denied, "Kong rejected it": granted + " -f -"} {
		kong := kongfake.Start(t, kongfake.Options{})
		got := run(t, "sync --kong-admin-url "+kong.URL+input, refused)
		assert.Equal(t, 1, got.status)
		assert.Contains(t, got.stderr, reason)
		assert.Contains(t, got.stderr, "--allow-errors")
		assert.Empty(t, kong.Accepted())

		got = run(t, "sync --allow-errors --kong-admin-url "+kong.URL+input, refused)
		assert.Equal(t, 1, got.status)
		assert.Contains(t, got.stderr, reason)
		assert.Contains(t, string(kong.Running()), "request-termination")
	}
}

func TestSyncOverwritesNobodyUnlessTold(t *testing.T) {
	for message, tags := range map[string]string{
		"not made from Kubernetes objects": `[]`,
		"probably by a controller":         `["k8s-name:a","k8s-namespace:b","k8s-kind:Service","k8s-uid:1"]`,
	} {
		ours, theirs := kongfake.Start(t, kongfake.Options{}), kongfake.Start(t, kongfake.Options{})
		configure(t, theirs.URL, `"services":[{"name":"theirs","host":"localhost","tags":`+tags+`}]`)
		line := "sync --kong-admin-url " + ours.URL + "," + theirs.URL + granted
		got := run(t, line, "")
		assert.Equal(t, 2, got.status)
		assert.Contains(t, got.stderr, message)
		assert.Zero(t, ours.Posts())
		assert.Contains(t, string(theirs.Running()), "theirs")

		assert.Zero(t, run(t, line+" --overwrite", "").status)
		assert.NotContains(t, string(theirs.Running()), "theirs")
	}
}

func TestSyncSaysWhatKongForbidsReading(t *testing.T) {
	kong := kongfake.Start(t, kongfake.Options{Enterprise: true})
	line := "sync --kong-admin-url " + kong.URL + granted
	require.Zero(t, run(t, line, "").status)
	kong.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path == "/vaults" {
			w.WriteHeader(http.StatusForbidden)
		}
		return r.URL.Path == "/vaults"
	})
	got := run(t, line, "")
	assert.Zero(t, got.status)
	assert.Contains(t, got.stderr, "Kong forbids reading /vaults")
}

func TestSyncRefusesBadFlags(t *testing.T) {
	line := "sync --kong-admin-url " + kongfake.Start(t, kongfake.Options{}).URL + granted
	for flags, message := range map[string]string{
		" --kong-admin-url localhost:1":                   "must look like http://",
		" --kong-admin-token a --kong-admin-token-file b": "cannot both be set",
		" --kong-admin-ca-cert-file testdata/absent":      "no such file",
		" --kong-admin-filter-tag=":                       "needs tags",
		" --proxy-timeout-seconds 0":                      "must be above 0",
	} {
		got := run(t, line+flags, "")
		assert.Equal(t, 2, got.status, flags)
		assert.Contains(t, got.stderr, message)
	}
}

func TestSyncDryRun(t *testing.T) {
	for mode, options := range map[string]func(*testing.T) testenv.KongOptions{
		"DB-less": func(*testing.T) testenv.KongOptions { return testenv.KongOptions{} },
		"database": func(t *testing.T) testenv.KongOptions {
			return testenv.KongOptions{Postgres: testenv.StartPostgres(t), Env: map[string]string{
				"KONG_DB_UPDATE_FREQUENCY": "0.1", "KONG_WORKER_STATE_UPDATE_FREQUENCY": "0.1",
			}}
		},
	} {
		t.Run(mode, func(t *testing.T) {
			line := "sync --kong-admin-url " + testenv.StartKong(t, options(t)).AdminURL
			planned := run(t, line+granted+" --dry-run", "")
			require.Zero(t, planned.status, planned.stderr)
			assert.Contains(t, planned.stdout, "create plugin key-auth")
			assert.Equal(t, planned, run(t, line+granted+" --dry-run", ""), "the first changed nothing")

			assert.Contains(t, run(t, line+granted, "").stdout, ": synced")
			assert.Regexp(t, `^\S+: up to date\n$`, run(t, line+granted+" --dry-run", "").stdout)

			revoked := run(t, line+" -f testdata/shop.yaml -n shop --dry-run --allow-errors", "").stdout
			assert.Contains(t, revoked, "create plugin request-termination")
			assert.Contains(t, revoked, "delete plugin key-auth")
			assert.NotContains(t, revoked, "update service")
		})
	}
}
