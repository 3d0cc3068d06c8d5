package gateway

import (
	"fmt"
	"strings"
	"testing"
)

// Kong fails to remove such routes as Ingresses give them, once there are enough for LuaJIT to compile
// its code. The next configuration then never goes live, which apply notices.
func (r *rig) testOverflows(t *testing.T) {
	const criteria = ", annotations: {konghq.com/methods: GET, konghq.com/headers.x: v, konghq.com/strip-path: 'true'}"
	for round := range 3 {
		var manifests strings.Builder
		for i := range 300 {
			manifests.WriteString(ingress(fmt.Sprintf("app%d-%d", round, i)+criteria, "*.apps.test", fmt.Sprintf("/r%d.%d", round, i), "one"))
		}
		r.apply(t, manifests.String())
		url := fmt.Sprintf("http://a.apps.test/r%d.7", round)
		r.expect(t, map[string]string{
			"GET " + url + " x:v": "one", "GET " + url: "404", "PUT " + url + " x:v": "404", "GET " + url + "x x:v": "404",
			"GET " + strings.Replace(url, ".7", "x7/", 1) + " x:v": "404",
		})
		if got := r.send(t, "GET "+url+"/rest", "x:v").Get("Got-Url"); got != "a.apps.test/rest" {
			t.Errorf("the backend got %q", got)
		}
	}
}
