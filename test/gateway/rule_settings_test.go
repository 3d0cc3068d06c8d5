package gateway

import (
	"net"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func (r *rig) testCORS(t *testing.T) {
	cors := func(path, settings string) string { return filtered(path, "{type: CORS, cors: {"+settings+"}}", toOne) }
	found := r.apply(t, plainGateway, plugin("auth", "key-auth", "{}"), route("HTTPRoute", "app", "",
		cors("/one", "allowOrigins: ['https://shop.test:443'], allowMethods: [PUT], allowHeaders: [x-a], exposeHeaders: [x-b], maxAge: 60"),
		cors("/wild", "allowOrigins: ['https://*.shop.test']"), cors("/none", ""),
		cors("/all", "allowOrigins: ['*'], allowMethods: ['*'], allowHeaders: ['*'], exposeHeaders: ['*'], allowCredentials: true")),
		route("HTTPRoute", "private, annotations: {konghq.com/plugins: auth}", "", cors("/private", "allowOrigins: ['*']")))
	assert.Empty(t, errorsIn(found))
	allowed := func(got reply) string {
		var values []string
		for _, name := range []string{"Allow-Origin", "Allow-Methods", "Allow-Headers", "Expose-Headers", "Max-Age", "Allow-Credentials"} {
			values = append(values, got.Get("Access-Control-"+name))
		}
		return got.outcome() + " " + strings.Join(values, "|")
	}
	preflight := func(path, origin string) reply {
		return r.send(t, "OPTIONS http://h.test"+path, "Origin:"+origin, "Access-Control-Request-Method:PUT", "Access-Control-Request-Headers:x-c")
	}
	assert.Equal(t, "200 https://shop.test|PUT|x-a|x-b|60|", allowed(preflight("/one", "https://shop.test")))
	assert.Equal(t, "one https://shop.test|||x-b||", allowed(r.send(t, "GET http://h.test/one", "Origin:https://shop.test")))
	assert.Equal(t, "200 https://a.b.shop.test|GET,HEAD,POST|Accept||5|", allowed(preflight("/wild", "https://a.b.shop.test")))
	assert.Equal(t, "200 https://any.test|PUT|x-c||5|true", allowed(preflight("/all", "https://any.test")))
	for path, origins := range map[string][]string{
		"/one":  {"https://shopxtest", "https://shop.test.evil.test", "http://shop.test", "https://shop.test:444", "null"},
		"/wild": {"https://shop.test", "https://evilshop.test", "https://a.shop.test.evil.test", "https://a.shop.test:444"},
		"/none": {"https://shop.test"},
	} {
		for _, origin := range origins {
			got := preflight(path, origin)
			assert.Equal(t, "200 ", got.outcome()+" "+got.Get("Access-Control-Allow-Origin"), "%s from %s", path, origin)
		}
	}
	assert.Equal(t, "200", preflight("/private", "https://any.test").outcome())
	assert.Equal(t, "401", r.send(t, "PUT http://h.test/private", "Origin:https://any.test").outcome())
}

func (r *rig) testRetries(t *testing.T) {
	// This backend hangs up on everyone.
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	var calls atomic.Int32
	go func() {
		for connection, err := listener.Accept(); err == nil; connection, err = listener.Accept() {
			calls.Add(1)
			_ = connection.Close()
		}
	}()
	const toBroken = "backendRefs: [{name: broken, port: 80}], "
	r.apply(t, plainGateway, service("broken", portOf(listener.Addr().String())), route("HTTPRoute", "app", "",
		at("/twice", toBroken+"retry: {attempts: 2}"), at("/often", toBroken+"retry: {attempts: 8, codes: [503]}"),
		at("/limited", toBroken+"retry: {attempts: 8}, timeouts: {request: 20s, backendRequest: 10s}")))
	for path, want := range map[string]int32{"/twice": 3, "/often": 9, "/limited": 2} {
		assert.Equal(t, "502", r.send(t, "GET http://h.test"+path).outcome(), path)
		assert.Equal(t, want, calls.Swap(0), path)
	}
}
