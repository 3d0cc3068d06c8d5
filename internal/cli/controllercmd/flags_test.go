package controllercmd

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/internal/controller"
	"github.com/kongrant/kongrant/internal/store"
)

func controllerOptions(t *testing.T, args ...string) (controller.Options, error) {
	t.Helper()
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, os.WriteFile(kubeconfig, nil, 0o600))
	var flags controllerFlags
	cmd := &cobra.Command{}
	flags.register(cmd)
	if err := cmd.ParseFlags(append(args, "--kubeconfig="+kubeconfig, "--apiserver-host=http://127.0.0.1:1")); err != nil {
		return controller.Options{}, err
	}
	if err := setFromEnvironment(cmd.Flags()); err != nil {
		return controller.Options{}, err
	}
	return flags.options(cmd)
}

func TestControllerTakesTheChartsVariables(t *testing.T) {
	for name, value := range map[string]string{
		"POD_NAMESPACE": "kong", "CONTROLLER_ELECTION_ID": "leader", "CONTROLLER_INGRESS_CLASS": "from-variable",
		"CONTROLLER_KONG_ADMIN_TLS_SKIP_VERIFY": "true", "CONTROLLER_KONG_ADMIN_SVC": "kong/admin", "CONTROLLER_PUBLISH_SERVICE": "kong/proxy",
		"CONTROLLER_PUBLISH_SERVICE_UDP": "kong/udp", "CONTROLLER_WATCH_NAMESPACE": "a, b", "CONTROLLER_ANONYMOUS_REPORTS": "false",
		"CONTROLLER_FEATURE_GATES": "GatewayAlpha=true,FillIDs=true", "CONTROLLER_ENABLE_CONTROLLER_KONGCLUSTERPLUGIN": "false",
		"CONTROLLER_SECRET_LABEL_SELECTOR": "konghq.com/secret", "CONTROLLER_NOT_A_FLAG": "x",
	} {
		t.Setenv(name, value)
	}
	options, err := controllerOptions(t, "--ingress-class=from-flag")
	require.NoError(t, err)
	assert.Equal(t, "from-flag", options.Translation.IngressClass)
	assert.Equal(t, "kong/leader", options.ElectionLease.String())
	assert.Equal(t, "kong/admin", options.AdminService.String())
	assert.Equal(t, "kong/proxy", options.PublishService.String())
	assert.True(t, options.Admin.TLSSkipVerify)
	assert.Equal(t, []string{"a", "b", "kong"}, options.Scope.Namespaces, "the publish Service's namespace is watched too")
	assert.Contains(t, options.Scope.Without, "KongClusterPlugin")
	assert.Equal(t, "konghq.com/secret=true", options.Scope.Labels[store.Secrets.Kind])
}

func TestControllerRefusesWhatItCannotHonor(t *testing.T) {
	for want, args := range map[string][]string{
		"must be the id of a control plane":  {"--konnect-sync-enabled"},
		"are needed to reach Konnect":        {"--konnect-licensing-enabled", "--konnect-runtime-group-id=5f0c7a52-1d3e-4b8a-9c47-2e6b8d1a9f30"},
		"must be an https URL":               {"--konnect-sync-enabled", "--konnect-address=http://konnect.test"},
		"needs --control-plane":              {"--sync-to-konnect"},
		"must be one of off, rbac":           {"--metrics-access-filter=open"},
		"Typo=true is not a known gate":      {"--feature-gates=Typo=true"},
		"asks the gateway":                   {"--kong-edition=enterprise"},
		"not both":                           {"--kong-admin-svc=kong/admin", "--kong-admin-url=http://localhost:8001"},
		"must be NAMESPACE/NAME":             {"--publish-service=proxy"},
		"must look like http://host:8001":    {"--kong-admin-url=localhost:8001"},
		"which --watch-namespace leaves out": {"--watch-namespace=shop", "--hostname-ownership=kong/owners"},
		"is not the name of a namespace":     {"--watch-namespace=a/b"},
	} {
		_, err := controllerOptions(t, args...)
		assert.ErrorContains(t, err, want)
	}
	t.Setenv("CONTROLLER_UPDATE_STATUS", "perhaps")
	_, err := controllerOptions(t)
	assert.ErrorContains(t, err, "variable CONTROLLER_UPDATE_STATUS")
}

func TestGatesSwitchKindsAndRewritesOff(t *testing.T) {
	options, err := controllerOptions(t, "--feature-gates=RewriteURIs=false,KongServiceFacade=false,KongCustomEntity=true,FillIDs=false")
	require.NoError(t, err)
	assert.True(t, options.Translation.NoRewrites)
	assert.Equal(t, []string{"KongServiceFacade"}, options.Scope.Without)
}

func TestAFlagWithNoEffectIsLogged(t *testing.T) {
	var flags controllerFlags
	cmd := &cobra.Command{}
	flags.register(cmd)
	require.NoError(t, cmd.ParseFlags([]string{
		"--enable-reverse-sync", "--force-leader-election=enabled", "--anonymous-reports=false", "--feature-gates=FillIDs=false",
	}))
	var log strings.Builder
	flags.kic.logIdle(cmd.Flags(), newLogger(&log, "text", "info"))
	assert.Regexp(t, `^.*flag=--enable-reverse-sync .*\n.*flag=--force-leader-election .*\n.*gate=FillIDs .*\n$`, log.String())
}

func TestDebugLinesHaveAPlainLevel(t *testing.T) {
	var log strings.Builder
	newLogger(&log, "json", "debug").V(1).Info("pushed")
	assert.Contains(t, log.String(), `"level":"DEBUG",`)
}

func TestTheDebugPortIsOnLoopbackUnlessToldOtherwise(t *testing.T) {
	for want, args := range map[string][]string{
		"127.0.0.1:10256": {"--dump-config"},
		"127.0.0.1:9000":  {"--profiling", "--diagnostic-server-port=9000"},
		"[::]:10256":      {"--dump-config", "--diagnostic-server-host=::"},
	} {
		options, err := controllerOptions(t, args...)
		require.NoError(t, err)
		assert.Equal(t, want, options.DebugAddress)
	}
}
