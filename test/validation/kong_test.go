package validation

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/pkg/kongrant"
	"github.com/kongrant/kongrant/test/seeds"
	"github.com/kongrant/kongrant/test/testenv"
)

var flavors = []kongrant.RouterFlavor{kongrant.TraditionalCompatible, kongrant.Expressions, kongrant.Traditional}

type object = map[string]any

func eachSeed(t *testing.T, check func(*testing.T, generator)) {
	seeds.Each(t, 1, func(t *testing.T, seed uint64) { check(t, generator{rand.New(rand.NewPCG(seed, 0))}) })
}

// realKong has two workers for HTTP, and the same two for streams.
type realKong struct{ *testenv.Kong }

const loadsPerPush = 4

func startKong(t *testing.T, flavor kongrant.RouterFlavor) realKong {
	return realKong{testenv.StartKong(t, testenv.KongOptions{
		RouterFlavor: string(flavor), StreamListen: []string{testenv.FreeAddr(t)},
		Env: map[string]string{"KONG_NGINX_WORKER_PROCESSES": "2", "KONG_LOG_LEVEL": "info", "KONG_ADMIN_ACCESS_LOG": "off"},
	})}
}

func (k realKong) call(t *testing.T, method, path string, body []byte) (status int, reply []byte) {
	request, err := http.NewRequestWithContext(t.Context(), method, k.AdminURL+path, bytes.NewReader(body))
	require.NoError(t, err)
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err, "%s", body)
	defer response.Body.Close()
	return response.StatusCode, lo.Must(io.ReadAll(response.Body))
}

// validate returns why Kong's schema refuses an entity of a collection such as "routes", or nil.
func (k realKong) validate(t *testing.T, collection string, entity object) error {
	status, reply := k.call(t, http.MethodPost, "/schemas/"+collection+"/validate", lo.Must(json.Marshal(entity)))
	require.NotEqual(t, http.StatusNotFound, status, collection)
	if status != http.StatusOK {
		return errors.New(string(reply))
	}
	return nil
}

var (
	loaded  = regexp.MustCompile(`declarative reconfigure took`)
	trouble = regexp.MustCompile(`(?m)^.*\[(error|crit|alert)\].*$`)
	// No resolver listens, which is no fault of a configuration.
	noDNS = regexp.MustCompile(`(recv|send)\(\) failed \(111`)
)

// load pushes a configuration, and returns why Kong refused it or why a worker did not load all of it.
func (k realKong) load(t *testing.T, config []byte) error {
	before := len(k.ErrorLog())
	if err := k.PostConfig(t.Context(), config); err != nil {
		return err
	}
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		log := k.ErrorLog()[before:]
		if lines := lo.Reject(trouble.FindAllString(log, -1), func(line string, _ int) bool { return noDNS.MatchString(line) }); len(lines) > 0 {
			return fmt.Errorf("accepted, but not loaded: %s", strings.Join(lo.Slice(lines, 0, 3), "\n"))
		}
		if len(loaded.FindAllString(log, -1)) >= loadsPerPush {
			return nil
		}
	}
	return errors.New("accepted, but never loaded")
}

func translate(t *testing.T, flavor kongrant.RouterFlavor, manifests ...object) *kongrant.Result {
	result, err := kongrant.TranslateReader(bytes.NewReader(lo.Must(json.Marshal(manifests))),
		kongrant.Options{RouterFlavor: flavor, TrustedNamespaces: []string{"*"}})
	require.NoError(t, err)
	return result
}
