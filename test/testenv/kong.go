package testenv

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// BackendHost is a name that Kong resolves to 127.0.0.1. The API server refuses loopback addresses
// in EndpointSlices, so tests reach their backends through ExternalName Services with this name.
const BackendHost = "backend.test"

// KongOptions configures StartKong. The zero value gives a DB-less Kong with one worker.
type KongOptions struct {
	// Handlers holds the Lua of further plugins, by type. They have no settings.
	Handlers map[string]string
	// RouterFlavor is traditional, traditional_compatible (the default) or expressions.
	RouterFlavor string
	// Postgres, if set, is migrated and used as Kong's database.
	Postgres *Postgres
	// ProxyListen adds HTTP listeners in Kong's syntax, such as FreeAddr(t) + " http2".
	ProxyListen []string
	// StreamListen adds TCP, TLS and UDP listeners, such as FreeAddr(t) + " udp".
	StreamListen []string
	// Hosts are more names that, like BackendHost, resolve to 127.0.0.1.
	Hosts []string
	// Env holds more settings, such as "KONG_LOG_LEVEL": "debug". They override all others.
	Env map[string]string
}

// Kong is a running Kong Gateway.
type Kong struct {
	AdminURL  string
	StatusURL string
	ProxyURL  string
	// ProxyTLSURL speaks HTTP/1.1 and HTTP/2. Its default certificate is self-signed.
	ProxyTLSURL string

	bin     string
	prefix  string
	env     []string
	process *process
}

// KongBin returns the command that KONG_BIN names, else kong on the PATH, else "".
func KongBin() string {
	onPath, _ := exec.LookPath("kong")
	return cmp.Or(os.Getenv("KONG_BIN"), onPath)
}

// StartKong starts KongBin until the test ends, or skips the test if there is none.
// It returns once the Admin API answers.
func StartKong(t testing.TB, opts KongOptions) *Kong {
	t.Helper()
	bin := KongBin()
	if bin == "" {
		t.Skip("Kong is not installed (put kong on the PATH, or set KONG_BIN)")
	}
	dir := serverDir(t, "kong")
	hostsFile := filepath.Join(dir, "hosts")
	hosts := fmt.Sprintf("%s localhost %s %s\n", loopback, BackendHost, strings.Join(opts.Hosts, " "))
	require.NoError(t, os.WriteFile(hostsFile, []byte(hosts), 0o644))

	admin, status, proxy, proxyTLS := FreeAddr(t), FreeAddr(t), FreeAddr(t), FreeAddr(t)
	k := &Kong{
		AdminURL:    "http://" + admin,
		StatusURL:   "http://" + status,
		ProxyURL:    "http://" + proxy,
		ProxyTLSURL: "https://" + proxyTLS,
		bin:         bin,
		prefix:      filepath.Join(dir, "prefix"),
		env:         os.Environ(),
	}
	settings := map[string]string{
		"KONG_PREFIX":                 k.prefix,
		"KONG_NGINX_WORKER_PROCESSES": "1",
		"KONG_ROUTER_FLAVOR":          cmp.Or(opts.RouterFlavor, "traditional_compatible"),
		"KONG_ADMIN_LISTEN":           admin,
		"KONG_ADMIN_GUI_LISTEN":       "off",
		"KONG_STATUS_LISTEN":          status,
		"KONG_PROXY_LISTEN":           strings.Join(append([]string{proxy, proxyTLS + " http2 ssl"}, opts.ProxyListen...), ", "),
		"KONG_STREAM_LISTEN":          cmp.Or(strings.Join(opts.StreamListen, ", "), "off"),
	}
	maps.Copy(settings, KongIsolation(hostsFile))
	maps.Copy(settings, databaseSettings(opts.Postgres))
	maps.Copy(settings, installPlugins(t, dir, opts.Handlers))
	maps.Copy(settings, opts.Env)
	for name, value := range settings {
		k.env = append(k.env, name+"="+value)
	}

	if opts.Postgres != nil {
		run(t, k.command("migrations", "bootstrap"))
	}
	t.Cleanup(func() {
		k.Stop(t)
		if t.Failed() {
			log := k.ErrorLog()
			t.Logf("the end of Kong's error log:\n%s", log[max(0, len(log)-4096):])
		}
	})
	k.start(t)
	return k
}

// KongIsolation returns the variables that keep Kong in the foreground, and from calling anything beyond this machine of its own accord.
func KongIsolation(hostsFile string) map[string]string {
	return map[string]string{
		"KONG_NGINX_DAEMON": "off", "KONG_DNS_HOSTSFILE": hostsFile, "KONG_DNS_RESOLVER": loopback,
		"KONG_ANONYMOUS_REPORTS": "off", "AWS_EC2_METADATA_DISABLED": "true",
	}
}

func databaseSettings(pg *Postgres) map[string]string {
	if pg == nil {
		return map[string]string{"KONG_DATABASE": "off"}
	}
	return map[string]string{
		"KONG_DATABASE":    "postgres",
		"KONG_PG_HOST":     pg.Host,
		"KONG_PG_PORT":     strconv.Itoa(pg.Port),
		"KONG_PG_USER":     pg.User,
		"KONG_PG_DATABASE": pg.Database,
	}
}

// Stop stops Kong, if it is running, and waits until its ports are closed.
func (k *Kong) Stop(t testing.TB) {
	t.Helper()
	if k.process != nil {
		k.process.stop(t)
	}
}

// Restart starts a running or stopped Kong anew on the same ports. Like a new pod, it has lost
// any DB-less configuration.
func (k *Kong) Restart(t testing.TB) {
	t.Helper()
	k.Stop(t)
	require.NoError(t, os.RemoveAll(k.prefix))
	k.start(t)
}

// PostConfig sends a DB-less configuration in JSON. If Kong refuses it, the error holds Kong's
// reply. An accepted configuration goes live a little later, so poll for its effect.
func (k *Kong) PostConfig(ctx context.Context, config []byte) error {
	// No flatten_errors: with it, Kong leaves out the reason for some rejections.
	return call(ctx, http.MethodPost, k.AdminURL+"/config", config, http.StatusCreated)
}

func (k *Kong) start(t testing.TB) {
	t.Helper()
	k.process = startProcess(t, k.command("start"), "TERM")
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	// One worker serves both listeners, and this one never needs TLS or a token.
	k.process.await(t, func() error { return call(ctx, http.MethodGet, k.StatusURL+"/status", nil, http.StatusOK) })
}

func (k *Kong) command(args ...string) *exec.Cmd {
	cmd := exec.Command(k.bin, args...)
	cmd.Env = k.env
	return cmd
}

// ErrorLog returns what Kong has logged since it last started.
func (k *Kong) ErrorLog() string {
	log, err := os.ReadFile(filepath.Join(k.prefix, "logs", "error.log"))
	if err != nil {
		return err.Error()
	}
	return string(log)
}

func call(ctx context.Context, method, url string, body []byte, wantStatus int) error {
	req, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	req.Header.Set("Content-Type", "application/json")
	req.Close = true // a pooled connection would not survive Restart
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	reply, err := io.ReadAll(resp.Body)
	if resp.StatusCode != wantStatus {
		return fmt.Errorf("%s %s: %s: %s", method, url, resp.Status, reply)
	}
	return err
}

// installPlugins writes plugins under a folder, and returns the settings with which Kong loads them.
func installPlugins(t testing.TB, dir string, handlers map[string]string) map[string]string {
	if len(handlers) == 0 {
		return nil
	}
	types := "bundled"
	for name, handler := range handlers {
		folder := filepath.Join(dir, "kong", "plugins", name)
		schema := fmt.Sprintf(`return {name = %q, fields = {{config = {type = "record", fields = {}}}}}`, name)
		require.NoError(t, os.MkdirAll(folder, 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(folder, "handler.lua"), []byte(handler), 0o644))
		require.NoError(t, os.WriteFile(filepath.Join(folder, "schema.lua"), []byte(schema), 0o644))
		types += "," + name
	}
	return map[string]string{"KONG_PLUGINS": types, "KONG_LUA_PACKAGE_PATH": dir + "/?.lua;;"}
}
