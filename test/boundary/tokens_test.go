package boundary

import (
	"crypto/tls"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/internal/cli"
	"github.com/kongrant/kongrant/test/testenv"
)

// tokenServer is a Kong with a database, for without one it issues no tokens.
type tokenServer struct {
	*testenv.Kong
	t    *testing.T
	port string
}

type tokens struct {
	Access   string `json:"access_token"`
	Refresh  string `json:"refresh_token"`
	Redirect string `json:"redirect_uri"`
}

func (k tokenServer) load(manifests string) {
	var output strings.Builder
	input := strings.NewReader(strings.ReplaceAll(manifests, backendPort, k.port))
	args := strings.Fields("sync -f - --allow-errors --policy kong/policy --kong-admin-url " + k.AdminURL)
	require.LessOrEqual(k.t, cli.Run(k.t.Context(), args, input, &output, &output), 1, output.String())
	k.Restart(k.t) // It then has all that is in the database.
}

// ask posts a form to an endpoint of a route, as the client "app" and with the provision_key of the route's namespace.
func (k tokenServer) ask(route, endpoint, form string) (got tokens) {
	namespace, path, _ := strings.Cut(route, "/")
	form += "&client_id=app&authenticated_userid=admin&provision_key=" + namespace
	sent := lo.Must(http.NewRequestWithContext(k.t.Context(), http.MethodPost, k.ProxyTLSURL+"/"+path+"/oauth2/"+endpoint, strings.NewReader(form)))
	sent.Host = namespace + ".test"
	sent.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}
	response, err := client.Do(sent)
	require.NoError(k.t, err)
	require.NoError(k.t, json.UnmarshalRead(response.Body, &got))
	require.NoError(k.t, response.Body.Close())
	return got
}

// issue returns what each flow gives at a route. A code is exchanged at another, of the same Service.
func (k tokenServer) issue(route, exchange string) []tokens {
	implicit := lo.Must(url.Parse(k.ask(route, "authorize", "response_type=token").Redirect))
	code := lo.Must(url.Parse(k.ask(route, "authorize", "response_type=code").Redirect)).Query().Get("code")
	return []tokens{
		k.ask(route, "token", "grant_type=password"),
		k.ask(route, "token", "grant_type=client_credentials"),
		{Access: lo.Must(url.ParseQuery(implicit.Fragment)).Get("access_token")},
		k.ask(exchange, "token", "grant_type=authorization_code&code="+code),
	}
}

func (k tokenServer) use(route, token string) answer {
	return request{to: route, header: "Authorization:Bearer " + token}.sendTo(k.t, k.Kong)
}

func oauth2(name, flow, more string) string {
	namespace, _, _ := strings.Cut(name, "/")
	return plugin(name, "oauth2", fmt.Sprintf("enable_%s: true, pkce: none, provision_key: %s, %s", flow, namespace, more))
}

func TestTokensStayWithTheirIssuer(t *testing.T) {
	if testenv.KongBin() == "" {
		t.Skip("Kong is not installed")
	}
	kong, port := testenv.StartKong(t, testenv.KongOptions{Postgres: testenv.StartPostgres(t)}), startBackend(t)
	// A public client has no secret, so only its plugin's provision_key guards it.
	world := oauth2("trusted/oauth2", "password_grant", "global_credentials: true") + app("trusted/api", "oauth2", "") + consumerWith("trusted/app", "", "app") +
		credential("trusted/app", "oauth2", "name: app, client_id: app, client_type: public, redirect_uris: 'https://app.test/'") +
		service("lab/api", "") + oauth2("lab/exchange", "client_credentials", "") + ingress("lab/exchange", "api", "exchange")
	var routes []string
	for _, flow := range []string{"password_grant", "client_credentials", "implicit_grant", "authorization_code"} {
		for _, more := range []string{"", "token_expiration: 0", "global_credentials: true"} {
			name := fmt.Sprintf("r%02d", len(routes))
			routes, world = append(routes, "lab/"+name), world+oauth2("lab/"+name, flow, more)+ingress("lab/"+name, "api", name)
		}
	}
	// Two sessions that set no secret have the same one.
	world += plugin("lab/session", "session", "") + ingress("lab/login", "api", "exchange, session") + plugin("shop/session", "session", "") +
		plugin("shop/auth", "key-auth", "anonymous: nobody") + plugin("shop/out", "request-termination", "status_code: 401") +
		consumerWith("shop/nobody", "out") + app("shop/api", "auth, session", "")

	waysIn := func(t *testing.T, settings string) (ways []string) {
		k := tokenServer{kong, t, port}
		k.load(world + settings)
		refresh := func(got tokens) string {
			return k.ask("trusted/api", "token", "grant_type=refresh_token&refresh_token="+got.Refresh).Access
		}
		require.Equal(t, served, k.use("trusted/api", refresh(k.ask("trusted/api", "token", "grant_type=password"))))
		for _, route := range routes {
			for _, got := range k.issue(route, "lab/exchange") {
				if got.Access != "" && k.use("trusted/api", got.Access) == served || got.Refresh != "" && k.use("trusted/api", refresh(got)) == served {
					ways = append(ways, route)
				}
			}
		}
		own := k.ask("lab/exchange", "token", "grant_type=client_credentials").Access
		require.Equal(t, served, k.use("lab/exchange", own), "lab keeps the tokens that stay at home")
		if (request{to: "shop/api", header: "Cookie:" + k.use("lab/login", own).cookie}).sendTo(t, kong).status == http.StatusOK {
			ways = append(ways, "session")
		}
		return ways
	}
	t.Run("by default", func(t *testing.T) { assert.Empty(t, waysIn(t, policy(""))) })
	t.Run("with trust", func(t *testing.T) {
		assert.Equal(t, []string{"lab/r00", "lab/r02", "lab/r05", "lab/r08", "lab/r09", "lab/r10", "session"}, waysIn(t, trustingLab))
	})
}
