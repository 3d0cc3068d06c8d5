package controller

import (
	"net/http"
	"net/http/pprof"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/kong/go-kong/kong"
	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/render"
)

func (c *Controller) addDebugServer() error {
	if !c.options.DumpConfig && !c.options.Profiling {
		return nil
	}
	mux := http.NewServeMux()
	if c.options.DumpConfig {
		mux.HandleFunc("GET /debug/config/successful", c.dump)
	}
	if c.options.Profiling {
		mux.HandleFunc("/debug/pprof/", pprof.Index)
		mux.HandleFunc("/debug/pprof/profile", pprof.Profile)
		mux.HandleFunc("/debug/pprof/trace", pprof.Trace)
	}
	return c.manager.Add(&manager.Server{
		Name: "debug", ShutdownTimeout: new(time.Second),
		Server: &http.Server{Addr: c.options.DebugAddress, Handler: mux, ReadHeaderTimeout: time.Minute},
	})
}

// acceptedBy returns what the Kong of a managed Gateway, or with no name the shared Kong, last took. It may be nil.
func (c *Controller) acceptedBy(gateway types.NamespacedName) *kongstate.KongState {
	value, _ := c.accepted.Load(gateway)
	state, _ := value.(*kongstate.KongState)
	return state
}

func (c *Controller) dump(w http.ResponseWriter, request *http.Request) {
	gateway := request.URL.Query().Get("gateway")
	namespace, name, _ := strings.Cut(gateway, "/")
	accepted := c.acceptedBy(types.NamespacedName{Namespace: namespace, Name: name})
	if accepted == nil {
		http.Error(w, "no Kong node has accepted a configuration from this replica"+
			lo.Ternary(gateway == "", "", " for that Gateway, which must be a managed one, given as NAMESPACE/NAME"), http.StatusServiceUnavailable)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = render.WriteDBLess(w, redacted(*accepted)) // It fails only if the client has gone.
}

// redacted leaves out whatever came from a Secret, the license, and the settings of vaults and custom entities.
func redacted(state kongstate.KongState) *kongstate.KongState {
	mask := new("REDACTED")
	state.Consumers = copies(state.Consumers, func(c *kongstate.Consumer) { c.Credentials = kongstate.Credentials{} })
	state.Certificates = copies(state.Certificates, func(c *kongstate.Certificate) { c.Cert, c.Key, c.CertAlt, c.KeyAlt = mask, mask, nil, nil })
	state.CACertificates = copies(state.CACertificates, func(c *kongstate.CACertificate) { c.Cert = mask })
	state.Vaults = copies(state.Vaults, func(v *kongstate.Vault) { v.Config = nil })
	if state.License != nil {
		state.License = &kongstate.License{License: kong.License{ID: state.License.ID, Payload: mask}}
	}
	state.CustomEntities = copies(state.CustomEntities, func(e *kongstate.CustomEntity) { e.Fields = map[string]jsontext.Value{} })
	state.Plugins = copies(state.Plugins, func(i *kongstate.Instance) {
		// Of a version recovered from a node, nobody knows which parts are secret.
		if len(i.Plugin.SecretPaths) > 0 || i.Plugin.Outdated {
			i.Plugin = new(*i.Plugin)
			i.Plugin.Config = jsontext.Value(`"REDACTED"`)
		}
	})
	return &state
}

func copies[T any](originals []*T, change func(*T)) []*T {
	return lo.Map(originals, func(original *T, _ int) *T {
		copied := new(*original)
		change(copied)
		return copied
	})
}
