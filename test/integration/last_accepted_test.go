package integration

import (
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/kongrant/kongrant/test/kongfake"
)

const awaitsLastAccepted = "it stays unconfigured while other Kong nodes may serve the last accepted version"

func sharedLimit(config string) string {
	return plugin("$platform", "limit", "rate-limiting", config)
}

var (
	limitedShop = shop + "\n---" + sharedLimit("{minute: 3}") + "\n---" + service("orders", "$platform:auth,$platform:limit")
	refusedEdit = sharedLimit(refusedLimit)
)

// tolerateTypo returns a sidecar that leads and runs the last accepted version of a plugin with a
// typo, and a second pod that cannot know that version.
func tolerateTypo(w *world, typo string) (old, fresh *Controller, oldKong, freshKong *kongfake.Kong) {
	t := w.t
	w.apply(limitedShop)
	old, oldKong = w.startWithFake("POD_NAMESPACE=$platform")
	w.awaitCondition("KongPlugin", "$platform", "limit", "Programmed", "True/Programmed")
	w.apply(typo)
	w.awaitCondition("KongPlugin", "$platform", "limit", "LastAcceptedVersion", "True/LastAcceptedVersion")

	freshKong = kongfake.Start(t, kongfake.Options{})
	fresh = w.start("POD_NAMESPACE=$platform", "--kong-admin-url="+freshKong.URL)
	fresh.awaitLog(t, awaitsLastAccepted)
	assert.Empty(t, freshKong.Accepted())
	assert.False(t, fresh.Ready())
	return old, fresh, oldKong, freshKong
}

func TestANewPodIsNotReadyWithoutThePluginThatItsPeersRun(t *testing.T) {
	for name, typo := range map[string]string{
		"refused by Kong":     refusedEdit,
		"refused by kongrant": sharedLimit("{minute: 3}") + "\ninstance_name: a/b",
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			_, fresh, _, kong := tolerateTypo(w, typo)
			w.apply(sharedLimit("{minute: 7}") + "\ninstance_name: ab")
			fresh.AwaitReady(t)
			awaitConfig(t, kong, "/orders")
			requireAlwaysProtected(t, kong)
			w.awaitCondition("KongPlugin", "$platform", "limit", "LastAcceptedVersion", "")
		})
	}
}

func TestANewPodServesOnceNoPeerDoes(t *testing.T) {
	for name, end := range map[string]func(*testing.T, *Controller, *kongfake.Kong){
		"the peer is gone":        func(t *testing.T, old *Controller, _ *kongfake.Kong) { old.Stop(t) },
		"the peer's Kong is down": func(_ *testing.T, _ *Controller, kong *kongfake.Kong) { kong.Intercept(unavailable) },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			old, fresh, oldKong, freshKong := tolerateTypo(w, refusedEdit)
			end(t, old, oldKong)
			fresh.AwaitReady(t)
			awaitConfig(t, freshKong, "/orders", blocked)
			w.awaitCondition("KongPlugin", "$platform", "limit", "LastAcceptedVersion", "")
			w.startWithFake("POD_NAMESPACE=$platform")
		})
	}
}

func TestAServingPeerLeadsBeforeAWaitingPod(t *testing.T) {
	w := newWorld(t)
	w.apply(limitedShop)
	leader, _ := w.startWithFake("POD_NAMESPACE=$platform")
	leader.awaitLog(t, "Leading")
	peer, _ := w.startWithFake("POD_NAMESPACE=$platform")
	w.apply(refusedEdit)
	w.awaitCondition("KongPlugin", "$platform", "limit", "Programmed", "False/Invalid")

	// The leader's pod restarts, and is the first to find the Lease free.
	leader.Stop(t)
	kong := kongfake.Start(t, kongfake.Options{})
	restarted := w.start("POD_NAMESPACE=$platform", "--kong-admin-url="+kong.URL)
	peer.awaitLog(t, "Leading")
	restarted.awaitLog(t, awaitsLastAccepted)
	assert.Empty(t, kong.Accepted())
}

func TestAPluginThatNeverRanKeepsNoPodWaiting(t *testing.T) {
	w := newWorld(t)
	w.apply(shop, limitedRoute("bad", refusedLimit))
	w.startWithFake("POD_NAMESPACE=$platform")
	w.awaitCondition("KongPlugin", "$partners", "bad", "Programmed", "False/Invalid")
	_, kong := w.startWithFake("POD_NAMESPACE=$platform")
	awaitConfig(t, kong, "/orders", blocked)
}

func TestAnEmptyGatewayWaitsForASlowPeerToBeRead(t *testing.T) {
	w := newWorld(t)
	w.apply(limitedShop)
	first, slow := w.startWithFake()
	w.apply(refusedEdit)
	w.awaitCondition("KongPlugin", "$platform", "limit", "LastAcceptedVersion", "True/LastAcceptedVersion")
	first.Kill()

	released := make(chan struct{})
	release := sync.OnceFunc(func() { close(released) })
	defer release()
	slow.Intercept(func(http.ResponseWriter, *http.Request) bool { <-released; return false })
	empty := kongfake.Start(t, kongfake.Options{})
	w.start("--kong-admin-url="+empty.URL+","+slow.URL).awaitLog(t, awaitsLastAccepted)
	// By now the new controller has written status, and has asked again whether to wait.
	assert.Never(t, func() bool { return len(empty.Accepted()) > 0 }, 4*time.Second, 100*time.Millisecond)
	release()
	awaitConfig(t, empty, "/orders", `"minute":3`)
	requireAlwaysProtected(t, empty)
}

func TestANewPodDoesNotWaitForOneWhoseKongNeverStarts(t *testing.T) {
	w := newWorld(t)
	old, fresh, _, _ := tolerateTypo(w, refusedEdit)
	fresh.Kill()
	old.Stop(t)
	down := kongfake.Start(t, kongfake.Options{})
	down.Intercept(unavailable)
	w.start("POD_NAMESPACE=$platform", "--kong-admin-url="+down.URL).awaitLog(t, "Cannot configure the Kong node")
	_, kong := w.startWithFake("POD_NAMESPACE=$platform")
	awaitConfig(t, kong, "/orders", blocked)
}
