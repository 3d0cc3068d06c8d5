package conformance

import (
	"flag"
	"io/fs"
	"net"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
	"sigs.k8s.io/gateway-api/conformance"
	conformancev1 "sigs.k8s.io/gateway-api/conformance/apis/v1"
	"sigs.k8s.io/gateway-api/conformance/tests"
	"sigs.k8s.io/gateway-api/conformance/utils/config"
	"sigs.k8s.io/gateway-api/conformance/utils/suite"
	"sigs.k8s.io/yaml"

	"github.com/kongrant/kongrant/internal/version"
	"github.com/kongrant/kongrant/test/integration"
	"github.com/kongrant/kongrant/test/kubelet"
	"github.com/kongrant/kongrant/test/testenv"
)

var (
	reportFlag = flag.String("report", "", "file for the suite's report on TestTraffic")
	flavorFlag = flag.String("flavor", "", "router flavor of one Kong for all of TestTraffic's Gateways; without it they are managed")
)

// managedClass lets the suite's Gateways choose their labels, annotations and, in one block, addresses.
const (
	className    = "kong"
	managedClass = `
{apiVersion: v1, kind: ConfigMap, metadata: {namespace: kongrant, name: parameters}, data: {parameters.yaml: "{
  replicas: 1, allow: {labels: ['*'], annotations: ['*'], addresses: [127.255.0.0/24]}}"}}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: GatewayClass, metadata: {name: kong}, spec: {controllerName: kongrant.io/gateway-controller,
  parametersRef: {group: "", kind: ConfigMap, namespace: kongrant, name: parameters}}}`
	sharedClass = `{apiVersion: gateway.networking.k8s.io/v1, kind: GatewayClass, metadata: {name: kong},
  spec: {controllerName: konghq.com/kic-gateway-controller}}`
	sharedAddress = "127.255.0.1"
)

// skipped gives the cause of each test that cannot pass.
var skipped = map[string]string{
	"BackendTLSPolicyConflictResolution": "it wants a Host header that differs from the server name, and Kong has one value for both",
	"GatewayInfrastructureMetadata":      "it looks for the pods in the Gateway's namespace, and they are in the controller's",
}

// skippedOnOneKong has those that Gateways cannot pass while they share a Kong, whatever its router.
var skippedOnOneKong = map[string]string{
	"HTTPRouteMultipleGateways":                 "two Gateways answer the same request differently, and Kong cannot tell which was dialled",
	"GatewaySecretReferenceGrantAllInNamespace": "a second Gateway brings a default certificate, and Kong has one",
	"GatewaySecretReferenceGrantSpecific":       "the same",
}

// withoutTraffic names the tests that only read status.
var withoutTraffic = strings.Fields(`
	BackendTLSPolicyObservedGenerationBump GatewayClassObservedGenerationBump GatewayInvalidParametersRef GatewayInvalidRouteKind
	GatewayInvalidTLSConfiguration GatewayListenerUnsupportedProtocol GatewayModifyListeners GatewayObservedGenerationBump GatewayStaticAddresses
	GatewaySecretInvalidReferenceGrant GatewaySecretMissingReferenceGrant GatewaySecretReferenceGrantAllInNamespace
	GatewaySecretReferenceGrantSpecific GatewayWithAttachedRoutes GatewayWithAttachedRoutesWithPort8080 HTTPRouteDisallowedKind
	HTTPRouteInvalidCrossNamespaceParentRef HTTPRouteInvalidParentRefNotMatchingSectionName HTTPRouteObservedGenerationBump`)

// TestStatus has stand-ins for Kong, and pods that run nothing.
func TestStatus(t *testing.T) {
	cluster := startManaged(t)
	selected := lo.Filter(tests.ConformanceTests, func(test suite.ConformanceTest, _ int) bool { return slices.Contains(withoutTraffic, test.ShortName) })
	require.Len(t, selected, len(withoutTraffic))
	for i := range selected {
		selected[i].Features = nil // Or the suite would skip some without failing.
	}
	kubelet.Start(t, cluster, kubelet.Options{Kong: (&kubelet.FakeKongs{T: t}).Run})
	run(t, cluster, selected)
}

// TestTraffic has real Kongs and echo servers. Managed Gateways get the whole suite, and a shared Kong the Core tests of HTTP and gRPC.
func TestTraffic(t *testing.T) {
	if *reportFlag == "" {
		t.Skip("make conformance runs this")
	}
	require.NotEmpty(t, testenv.KongBin(), "KONG_BIN must name a real Kong")
	requireIsolation(t)
	cluster := lo.Ternary(*flavorFlag == "", startManaged, startShared)(t)
	kubelet.Start(t, cluster, kubelet.Options{Kong: kubelet.RealKong, Other: echoServers(t), Forward: true})
	selected := tests.ConformanceTests
	if *flavorFlag != "" {
		core := suite.GatewayHTTPConformanceProfile.CoreFeatures.Union(suite.GatewayGRPCConformanceProfile.CoreFeatures)
		selected = lo.Filter(selected, func(test suite.ConformanceTest, _ int) bool { return core.HasAll(test.Features...) })
	}
	report := run(t, cluster, selected)
	require.NoError(t, os.WriteFile(*reportFlag, lo.Must(yaml.Marshal(report)), 0o644))
}

// requireIsolation keeps requests for the pods' addresses off any real network.
func requireIsolation(t *testing.T) {
	links, err := net.Interfaces()
	require.NoError(t, err)
	up := lo.FilterMap(links, func(link net.Interface, _ int) (string, bool) { return link.Name, link.Flags&net.FlagUp != 0 })
	require.ElementsMatch(t, []string{"lo", "pods"}, up, "the test must run under ./isolate")
}

func startManaged(t *testing.T) *testenv.Cluster {
	return startCluster(t, managedClass, "--kong-admin-url=", "--managed-gateways-namespace=kongrant")
}

func startShared(t *testing.T) *testenv.Cluster {
	kong := testenv.StartKong(t, testenv.KongOptions{
		RouterFlavor: *flavorFlag, ProxyListen: []string{sharedAddress + ":80 http2", sharedAddress + ":443 http2 ssl"},
	})
	return startCluster(t, sharedClass, "--kong-admin-url="+kong.AdminURL, "--publish-status-address="+sharedAddress)
}

// startCluster returns once the one controller has accepted the class.
func startCluster(t *testing.T, manifests string, flags ...string) *testenv.Cluster {
	cluster, class := testenv.StartCluster(t, testenv.ClusterOptions{}), &gatewayv1.GatewayClass{}
	cluster.Apply(t, manifests)
	integration.StartController(t, cluster, flags...)
	require.Eventually(t, func() bool {
		return cluster.Client.Get(t.Context(), client.ObjectKey{Name: className}, class) == nil && class.Status.SupportedFeatures != nil
	}, integration.Patience, pollInterval)
	return cluster
}

const (
	pollInterval = 500 * time.Millisecond
	// kongStart replaces those limits of a minute that include the wait for a new Gateway's Kong.
	kongStart = 3 * time.Minute
)

// run runs those of the tests whose features the class claims.
func run(t *testing.T, cluster *testenv.Cluster, selected []suite.ConformanceTest) *conformancev1.ConformanceReport {
	address := func(ip string) []gatewayv1.GatewaySpecAddress {
		return []gatewayv1.GatewaySpecAddress{{Type: new(gatewayv1.IPAddressType), Value: ip}}
	}
	profiles := []suite.ConformanceProfileName{suite.GatewayHTTPConformanceProfileName, suite.GatewayGRPCConformanceProfileName}
	skip := lo.Keys(skipped, skippedOnOneKong)
	if *flavorFlag == "" {
		profiles = append(profiles, suite.GatewayTLSConformanceProfileName, suite.GatewayTCPConformanceProfileName, suite.GatewayUDPConformanceProfileName)
		skip = lo.Keys(skipped)
	}
	s, err := suite.NewConformanceTestSuite(suite.ConformanceOptions{
		ConfigurableOptions: suite.ConfigurableOptions{
			GatewayClassName: className, CleanupTestResources: true, Mode: *flavorFlag,
			UsableNetworkAddresses: address("127.255.0.1"), UnusableNetworkAddresses: address("127.255.1.1"),
			TimeoutConfig: config.TimeoutConfig{
				LatestObservedGenerationSet: kongStart, GatewayStatusMustHaveListeners: kongStart, GatewayListenersMustHaveConditions: kongStart,
				RouteMustHaveParents: kongStart, GatewayMustHaveAddress: kongStart, GatewayMustHaveCondition: kongStart,
			},
			SkipTests:           skip,
			Implementation:      conformancev1.Implementation{Organization: "kongrant", Project: "kongrant", Version: version.String()},
			ConformanceProfiles: profiles,
		},
		Client: cluster.Client, ClientOptions: client.Options{Scheme: cluster.Client.Scheme(), Mapper: cluster.Client.RESTMapper()},
		Clientset: kubernetes.NewForConfigOrDie(cluster.Config), RestConfig: rest.CopyConfig(cluster.Config), ManifestFS: []fs.FS{&conformance.Manifests},
	})
	require.NoError(t, err)
	s.Setup(t, selected)
	// This returns only when the parallel tests have finished too.
	t.Run("suite", func(t *testing.T) { require.NoError(t, s.Run(t, selected)) })
	report, err := s.Report()
	require.NoError(t, err)
	return report
}
