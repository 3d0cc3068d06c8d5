package conformance

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kongrant/kongrant/test/integration"
	"github.com/kongrant/kongrant/test/testenv"
)

// fleet does what an administrator would: it gives each Gateway a controller, and a Kong that has
// an address of its own and listens on the ports that the Gateway was created with.
type fleet struct {
	t       *testing.T
	cluster *testenv.Cluster
	start   startKong

	controllers map[types.UID]*integration.Controller
	kongs       []*proxy
}

// startKong returns the URL of a new Kong's Admin API.
type startKong func(address string, sockets []socket) string

// proxy is a Kong. It is slow to start, so it goes on to serve the next Gateway whose sockets it has.
type proxy struct {
	adminURL, address string
	sockets           []socket
	gateway           types.UID
}

type socket struct {
	port     gatewayv1.PortNumber
	protocol gatewayv1.ProtocolType
}

func newFleet(t *testing.T, cluster *testenv.Cluster, start startKong) *fleet {
	return &fleet{t: t, cluster: cluster, start: start, controllers: map[types.UID]*integration.Controller{}}
}

func (f *fleet) sync(ctx context.Context) error {
	var gateways gatewayv1.GatewayList
	if err := f.cluster.Client.List(ctx, &gateways); err != nil {
		return err
	}
	for uid, controller := range f.controllers {
		if !slices.ContainsFunc(gateways.Items, func(g gatewayv1.Gateway) bool { return g.UID == uid }) {
			controller.Kill()
			delete(f.controllers, uid)
		}
	}
	for _, gateway := range gateways.Items {
		if f.controllers[gateway.UID] == nil {
			kong := f.idleKong(socketsOf(gateway))
			kong.gateway = gateway.UID
			f.controllers[gateway.UID] = integration.StartController(f.t, f.cluster, "--kong-admin-url="+kong.adminURL,
				"--gateway-to-reconcile="+client.ObjectKeyFromObject(&gateway).String(), "--publish-status-address="+kong.address)
		}
	}
	return nil
}

func socketsOf(gateway gatewayv1.Gateway) []socket {
	sockets := lo.Map(gateway.Spec.Listeners, func(l gatewayv1.Listener, _ int) socket { return socket{l.Port, l.Protocol} })
	// With the usual ports always open, most Gateways can use the same Kongs.
	sockets = append(sockets, socket{80, gatewayv1.HTTPProtocolType}, socket{443, gatewayv1.HTTPSProtocolType})
	return lo.UniqBy(sockets, func(s socket) string { return fmt.Sprint(s.port, s.protocol == gatewayv1.UDPProtocolType) })
}

func (f *fleet) idleKong(sockets []socket) *proxy {
	for _, kong := range f.kongs {
		if f.controllers[kong.gateway] == nil && lo.Every(kong.sockets, sockets) {
			return kong
		}
	}
	kong := &proxy{address: fmt.Sprint("127.0.1.", len(f.kongs)+1), sockets: sockets}
	kong.adminURL = f.start(kong.address, sockets)
	f.kongs = append(f.kongs, kong)
	return kong
}

func kongOptions(flavor, address string, sockets []socket) testenv.KongOptions {
	options := testenv.KongOptions{RouterFlavor: flavor}
	for _, s := range sockets {
		switch listen := fmt.Sprint(address, ":", s.port); s.protocol {
		case gatewayv1.HTTPProtocolType:
			options.ProxyListen = append(options.ProxyListen, listen+" http2")
		case gatewayv1.HTTPSProtocolType:
			options.ProxyListen = append(options.ProxyListen, listen+" http2 ssl")
		case gatewayv1.TCPProtocolType:
			options.StreamListen = append(options.StreamListen, listen)
		case gatewayv1.TLSProtocolType:
			options.StreamListen = append(options.StreamListen, listen+" ssl")
		case gatewayv1.UDPProtocolType:
			options.StreamListen = append(options.StreamListen, listen+" udp")
		}
	}
	return options
}
