package gateway

import (
	"fmt"
	"strings"
	"testing"
)

func (r *rig) testWildcardsTakeNoHeldHost(t *testing.T) {
	const method, header, sni = "konghq.com/methods: GET", "konghq.com/headers.accept: a", "konghq.com/snis: shop.test"
	inLab := func(manifests string) string {
		return strings.ReplaceAll(manifests, "metadata: {name:", "metadata: {namespace: lab, creationTimestamp: '2010-01-01T00:00:00Z', name:")
	}
	// The wildcards are older than the holder.
	lab, outcomes := r.services, map[string]string{"GET http://other.test/plain": "two"}
	for i, host := range []string{"*.test", ""} {
		lab += ingress(fmt.Sprint("plain", i), host, "/plain", "two")
		for j, annotations := range []string{method, header, method + ", " + header, method + ", " + header + ", " + sni} {
			path := fmt.Sprintf("/%d/%d", i, j)
			lab += ingress(fmt.Sprintf("wide%d%d, annotations: {%s}", i, j, annotations), host, path, "two")
			for _, url := range []string{"http://shop.test", "https://shop.test", "http://shop.test:80"} {
				outcomes["GET "+url+path+" accept:a"], outcomes["GET "+url+path+"/x accept:a"], outcomes["GET "+url+"/plain/x"] = "one", "one", "one"
			}
		}
	}
	holder := ingress("shop", "shop.test", "/", "one")
	r.apply(t, holder, inLab(lab))
	if r.flavor == "traditional" {
		delete(outcomes, "GET http://other.test/plain") // That router prefers even a longer path to a named host.
	}
	r.expect(t, outcomes)
}
