package conformance

import (
	"context"
	"flag"
	"io/fs"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
	"sigs.k8s.io/gateway-api/conformance"
	conformancev1 "sigs.k8s.io/gateway-api/conformance/apis/v1"
	"sigs.k8s.io/gateway-api/conformance/tests"
	"sigs.k8s.io/gateway-api/conformance/utils/config"
	"sigs.k8s.io/gateway-api/conformance/utils/suite"
	"sigs.k8s.io/yaml"

	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/version"
	"github.com/kongrant/kongrant/test/integration"
	"github.com/kongrant/kongrant/test/kongfake"
	"github.com/kongrant/kongrant/test/testenv"
)

var (
	flavorFlag = flag.String("flavor", "", "router flavor of the Kongs for TestTraffic")
	reportFlag = flag.String("report", "", "file for the suite's report on TestTraffic")
)

const className = "kong"

// skipped gives the cause of each test that cannot pass.
var skipped = map[string]string{
	"BackendTLSPolicyConflictResolution": "it wants a Host header that differs from the server name, and Kong has one value for both",
}

// withoutTraffic names the tests that only read status.
var withoutTraffic = strings.Fields(`
	BackendTLSPolicyObservedGenerationBump GatewayClassObservedGenerationBump GatewayInvalidParametersRef GatewayInvalidRouteKind
	GatewayInvalidTLSConfiguration GatewayListenerUnsupportedProtocol GatewayModifyListeners GatewayObservedGenerationBump
	GatewaySecretInvalidReferenceGrant GatewaySecretMissingReferenceGrant GatewaySecretReferenceGrantAllInNamespace
	GatewaySecretReferenceGrantSpecific GatewayWithAttachedRoutes GatewayWithAttachedRoutesWithPort8080 HTTPRouteDisallowedKind
	HTTPRouteInvalidCrossNamespaceParentRef HTTPRouteInvalidParentRefNotMatchingSectionName HTTPRouteObservedGenerationBump`)

// TestStatus has stand-ins for Kong, and pods that run nothing.
func TestStatus(t *testing.T) {
	cluster := startCluster(t, kongspec.Expressions)
	selected := lo.Filter(tests.ConformanceTests, func(test suite.ConformanceTest, _ int) bool { return slices.Contains(withoutTraffic, test.ShortName) })
	require.Len(t, selected, len(withoutTraffic))
	for i := range selected {
		selected[i].Features = nil // Or the suite would skip some without failing.
	}
	fake := func(string, []socket) string {
		return kongfake.Start(t, kongfake.Options{Flavor: kongspec.Expressions}).URL
	}
	run(t, cluster, selected, newNode(t, cluster, "").sync, newFleet(t, cluster, fake).sync)
}

// TestTraffic is the whole suite, with real Kongs and echo servers.
func TestTraffic(t *testing.T) {
	if *flavorFlag == "" {
		t.Skip("make conformance runs this")
	}
	require.NotEmpty(t, testenv.KongBin(), "KONG_BIN must name a real Kong")
	requireIsolation(t)
	cluster := startCluster(t, kongspec.RouterFlavor(*flavorFlag))
	kong := func(address string, sockets []socket) string {
		return testenv.StartKong(t, kongOptions(*flavorFlag, address, sockets)).AdminURL
	}
	report := run(t, cluster, tests.ConformanceTests, newNode(t, cluster, buildEcho(t)).sync, newFleet(t, cluster, kong).sync)
	if *reportFlag != "" {
		require.NoError(t, os.WriteFile(*reportFlag, lo.Must(yaml.Marshal(report)), 0o644))
	}
}

// requireIsolation keeps requests for the pods' addresses off any real network.
func requireIsolation(t *testing.T) {
	links, err := net.Interfaces()
	require.NoError(t, err)
	up := lo.FilterMap(links, func(link net.Interface, _ int) (string, bool) { return link.Name, link.Flags&net.FlagUp != 0 })
	require.ElementsMatch(t, []string{"lo", "pods"}, up, "the test must run under ./isolate")
}

// startCluster returns once a controller of no Gateway has accepted the class.
func startCluster(t *testing.T, flavor kongspec.RouterFlavor) *testenv.Cluster {
	cluster := testenv.StartCluster(t, testenv.ClusterOptions{})
	class := &gatewayv1.GatewayClass{Spec: gatewayv1.GatewayClassSpec{ControllerName: stage.DefaultGatewayController}}
	class.Name = className
	require.NoError(t, cluster.Client.Create(t.Context(), class))
	integration.StartController(t, cluster, "--kong-admin-url="+kongfake.Start(t, kongfake.Options{Flavor: flavor}).URL, "--gateway-to-reconcile=default/none")
	require.Eventually(t, func() bool {
		return cluster.Client.Get(t.Context(), client.ObjectKeyFromObject(class), class) == nil && class.Status.SupportedFeatures != nil
	}, integration.Patience, pollInterval)
	return cluster
}

const (
	pollInterval = 500 * time.Millisecond
	// kongStart replaces those limits of a minute that include the wait for a new Gateway's Kong.
	kongStart = 3 * time.Minute
)

// run runs those of the tests whose features the class claims, while the stand-ins work.
func run(t *testing.T, cluster *testenv.Cluster, selected []suite.ConformanceTest, standIns ...func(context.Context) error) *conformancev1.ConformanceReport {
	ctx, stop := context.WithCancel(t.Context())
	var working sync.WaitGroup
	defer working.Wait()
	defer stop()
	for _, standIn := range standIns {
		working.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(pollInterval) {
				if err := standIn(ctx); err != nil && ctx.Err() == nil {
					t.Log("a stand-in will try again:", err)
				}
			}
		})
	}

	s, err := suite.NewConformanceTestSuite(suite.ConformanceOptions{
		ConfigurableOptions: suite.ConfigurableOptions{
			GatewayClassName: className, CleanupTestResources: true, Mode: *flavorFlag,
			TimeoutConfig: config.TimeoutConfig{
				LatestObservedGenerationSet: kongStart, GatewayStatusMustHaveListeners: kongStart, GatewayListenersMustHaveConditions: kongStart,
				RouteMustHaveParents: kongStart,
			},
			SkipTests:      lo.Keys(skipped),
			Implementation: conformancev1.Implementation{Organization: "kongrant", Project: "kongrant", Version: version.String()},
			ConformanceProfiles: []suite.ConformanceProfileName{
				suite.GatewayHTTPConformanceProfileName, suite.GatewayGRPCConformanceProfileName,
			},
		},
		Client: cluster.Client, ClientOptions: client.Options{Scheme: cluster.Client.Scheme(), Mapper: cluster.Client.RESTMapper()},
		RestConfig: rest.CopyConfig(cluster.Config), ManifestFS: []fs.FS{&conformance.Manifests},
	})
	require.NoError(t, err)
	s.Setup(t, selected)
	// This returns only when the parallel tests have finished too.
	t.Run("suite", func(t *testing.T) { require.NoError(t, s.Run(t, selected)) })
	report, err := s.Report()
	require.NoError(t, err)
	return report
}
