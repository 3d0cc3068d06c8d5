package boundary

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/samber/lo"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/internal/analysis/router"
	"github.com/kongrant/kongrant/internal/dataplane/chain"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/render"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/test/testenv"
)

// request goes to NAMESPACE/NAME. key and user are the consumers whose key and password it carries,
// and header is one more, as NAME:VALUE.
type request struct{ to, method, key, user, header string }

// answer has, for a request that reached the backend, what the backend saw.
type answer struct {
	status int
	// forged says that a transformer changed the request, and groups that an acl listed the consumer's.
	forged, groups bool
	// cookie is the one that the answer sets, as NAME=VALUE.
	cookie string
}

// gateway loads manifests, and returns how it then answers.
type gateway func(t *testing.T, manifests string) func(request) answer

// onEachGateway runs a test on a model of Kong's plugins, and on Kong itself if there is one.
func onEachGateway(t *testing.T, test func(t *testing.T, load gateway, isKong bool)) {
	t.Run("model", func(t *testing.T) { test(t, counters{}.load, false) })
	t.Run("Kong", func(t *testing.T) { test(t, startKong(t), true) })
}

// startBackend returns the port of a server that tells what it saw.
func startBackend(t *testing.T) string {
	backend := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header()["Forged"], w.Header()["Groups"] = r.Header["Forged"], r.Header["X-Consumer-Groups"]
		if r.Method == http.MethodDelete || r.Header.Get("X-Consumer-Username") == "forged" {
			w.Header().Set("Forged", "yes")
		}
	}))
	t.Cleanup(backend.Close)
	return lo.Must(url.Parse(backend.URL)).Port()
}

func (r request) sendTo(t *testing.T, kong *testenv.Kong) answer {
	namespace, path, _ := strings.Cut(r.to, "/")
	sent := lo.Must(http.NewRequestWithContext(t.Context(), cmp.Or(r.method, http.MethodGet), kong.ProxyURL+"/"+path, nil))
	if sent.Host = namespace + ".test"; r.key != "" {
		sent.Header.Set("apikey", r.key)
	}
	if r.user != "" {
		sent.SetBasicAuth(r.user, "secret")
	}
	if name, value, found := strings.Cut(r.header, ":"); found {
		sent.Header.Set(name, value)
	}
	response, err := http.DefaultClient.Do(sent)
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	cookie, _, _ := strings.Cut(response.Header.Get("Set-Cookie"), ";")
	return answer{response.StatusCode, response.Header.Get("Forged") != "", response.Header.Get("Groups") != "", cookie}
}

// startKong has one worker, so that one reply shows that a configuration is live.
func startKong(t *testing.T) gateway {
	kong := testenv.StartKong(t, testenv.KongOptions{})
	port, loads := startBackend(t), 0
	return func(t *testing.T, manifests string) func(request) answer {
		send := func(r request) answer { return r.sendTo(t, kong) }
		// Plugins are loaded last, and this one answers ahead of any global authentication.
		loads++
		marker := fmt.Sprint("marker/m", loads)
		state := translate(t, strings.ReplaceAll(manifests+app(marker, "", ""), backendPort, port)).State
		route, _ := lo.Find(state.Routes, func(r *kongstate.Route) bool { return r.Source.Namespace == "marker" })
		state.Plugins = append(state.Plugins, &kongstate.Instance{
			Plugin: kongstate.Generated(route.Source, kongstate.PreFunction, kongstate.FunctionConfig("return kong.response.exit(418)")),
			Scope:  kongstate.Scope{Route: route, Service: route.Backend},
		})
		require.NoError(t, kong.PostConfig(t.Context(), render.DBLess(state)))
		require.Eventually(t, func() bool { return send(request{to: marker}).status == http.StatusTeapot }, time.Minute, 5*time.Millisecond)
		return send
	}
}

// counters is what the model keeps from one configuration to the next.
type counters map[string]int

// load runs the plugins that these tests use as Kong's source has them.
func (counted counters) load(t *testing.T, manifests string) func(request) answer {
	state := translate(t, manifests).State
	routes, instances := router.New(state.Routes, kongspec.TraditionalCompatible), chain.NewIndex(state.Plugins)
	consumers := map[string]*kongstate.Consumer{} // by username, and by each credential
	for _, c := range state.Consumers {
		consumers[*c.Username] = c
		for _, credential := range c.Credentials.KeyAuths {
			consumers["key:"+*credential.Key] = c
		}
		for _, credential := range c.Credentials.BasicAuths {
			consumers["user:"+*credential.Username] = c
		}
	}
	return func(r request) answer {
		namespace, path, _ := strings.Cut(r.to, "/")
		matched := routes.Match(lo.Must(router.NewRequest(cmp.Or(r.method, http.MethodGet), "http://"+namespace+".test/"+path, nil)))
		if len(matched) == 0 {
			return answer{status: http.StatusNotFound}
		}
		route, s := matched[0], session{request: r, consumers: consumers, counted: counted}
		everyone := instances.ForEveryone(route, route.Blocked != nil)
		for _, pluginType := range []string{
			"pre-function", "session", "key-auth", "ldap-auth", "basic-auth", "ip-restriction", "acl", "rate-limiting", "request-transformer", "request-termination",
		} {
			running := everyone
			if s.consumer != nil {
				running = instances.ForConsumer(everyone, route, route.Blocked != nil, s.consumer)
			}
			if instance := running.Of(pluginType); instance != nil {
				if status := s.run(instance); status != 0 {
					return answer{status: status}
				}
			}
		}
		if s.seen.status = http.StatusOK; everyone.Of("session") != nil && s.hasCredential && s.consumer != nil {
			s.seen.cookie = "session=" + *s.consumer.Username
		}
		return s.seen
	}
}

// session is one request on its way through the model.
type session struct {
	request
	consumers           map[string]*kongstate.Consumer
	counted             counters
	consumer            *kongstate.Consumer
	hasCredential       bool
	authenticatedGroups bool
	seen                answer
}

// run returns the status with which a plugin answers, or 0.
func (s *session) run(instance *kongstate.Instance) int {
	plugin := instance.Plugin
	config := struct {
		Anonymous  string   `json:"anonymous"`
		Preflight  bool     `json:"run_on_preflight"`
		HideGroups bool     `json:"hide_groups_header"`
		Status     int      `json:"status_code"`
		Deny       []string `json:"deny"`
		Access     []string `json:"access"`
		Limit      int      `json:"year"`
	}{Preflight: true}
	_ = json.Unmarshal(plugin.Config, &config) // It may be empty.
	switch plugin.Type {
	case "pre-function":
		if strings.Contains(config.Access[0], "exit(500") {
			return http.StatusInternalServerError
		}
		s.authenticatedGroups = s.method == http.MethodOptions
	case "key-auth":
		if config.Preflight || s.method != http.MethodOptions {
			return s.authenticate(s.consumers["key:"+s.key], config.Anonymous)
		}
	case "session":
		if name, found := strings.CutPrefix(s.header, "Cookie:session="); found && s.consumers[name] != nil {
			s.consumer, s.hasCredential = s.consumers[name], true
		}
	case "ldap-auth": // The directory accepts everyone.
		if s.user == "" {
			return http.StatusUnauthorized
		}
		s.consumer, s.hasCredential = nil, true
	case "rate-limiting":
		return s.count(instance.Scope, config.Limit)
	case "basic-auth":
		return s.authenticate(s.consumers["user:"+s.user], config.Anonymous)
	case "ip-restriction":
		if config.Deny != nil {
			return http.StatusForbidden
		}
	case "acl":
		s.seen.groups = !config.HideGroups && s.consumer != nil && len(s.consumer.Credentials.ACLs) > 0
		return s.checkGroups(plugin.ACLLists())
	case "request-transformer":
		s.seen.forged = true
	case "request-termination":
		return config.Status
	}
	return 0
}

func (s *session) count(scope kongstate.Scope, limit int) int {
	key := fmt.Sprint(lo.FromPtr(lo.FromPtr(scope.Route).ID), "/", lo.FromPtr(lo.FromPtr(scope.Service).ID), "/", s.key)
	if s.counted[key] >= limit {
		return http.StatusTooManyRequests
	}
	s.counted[key]++
	return 0
}

func (s *session) authenticate(holder *kongstate.Consumer, anonymous string) int {
	switch {
	case anonymous != "" && s.hasCredential:
	case holder != nil:
		s.consumer, s.hasCredential = holder, true
	case anonymous == "":
		return http.StatusUnauthorized
	default:
		s.consumer = s.consumers[anonymous]
	}
	return 0
}

func (s *session) checkGroups(lists kongstate.ACLLists) int {
	switch {
	case s.authenticatedGroups && !s.hasCredential && slices.Contains(lists.Allow, "kongrant:unidentified"), s.consumer != nil && lists.Permits(s.consumer):
		return 0
	case s.hasCredential || s.consumer != nil && len(s.consumer.Credentials.ACLs) > 0:
		return http.StatusForbidden
	}
	return http.StatusUnauthorized
}
