package translator_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/dataplane/translator"
)

func goldenInput(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile("../../../test/golden/cases/" + name + "/in.yaml")
	require.NoError(t, err)
	return string(content)
}

// statusLines has a line for each status entry, with the conditions that differ from a healthy object's.
func statusLines(result *translator.Result) (lines []string) {
	add := func(subject string, conditions []metav1.Condition) {
		for _, c := range conditions {
			if c.Reason != c.Type && c.Reason != "NoConflicts" {
				subject += fmt.Sprintf(" %s=%s/%s", c.Type, c.Status, c.Reason)
			}
		}
		lines = append(lines, subject)
	}
	for _, status := range result.Statuses.Gateways {
		add("Gateway "+status.Object.Name, status.Desired.Conditions)
		for _, l := range status.Desired.Listeners {
			add(fmt.Sprintf("listener %s kinds=%d routes=%d", l.Name, len(l.SupportedKinds), l.AttachedRoutes), l.Conditions)
		}
	}
	for _, status := range result.Statuses.ListenerSets {
		add("ListenerSet "+status.Object.Name, status.Desired.Conditions)
		for _, l := range status.Desired.Listeners {
			add(fmt.Sprintf("listener %s routes=%d", l.Name, l.AttachedRoutes), l.Conditions)
		}
	}
	for _, status := range result.Statuses.Routes {
		for _, parent := range status.Desired {
			add(status.Object.Name, parent.Conditions)
		}
	}
	for _, status := range result.Statuses.Policies {
		for _, ancestor := range status.Desired {
			add("policy "+status.Object.Name, ancestor.Conditions)
		}
	}
	return lines
}

func TestStatuses(t *testing.T) {
	const healthy = "Gateway kong\nlistener http kinds=2 routes="
	for name, c := range map[string]struct {
		options translator.Options
		want    string
	}{
		"listeners": {want: `Gateway kong Accepted=True/ListenersNotValid
			listener http kinds=2 routes=2
			listener pay kinds=2 routes=1
			listener https kinds=2 routes=1
			listener borrowed kinds=2 routes=0 Programmed=False/Invalid ResolvedRefs=False/RefNotPermitted
			listener odd kinds=0 routes=0 Accepted=False/UnsupportedProtocol Programmed=False/Invalid
			listener tcp kinds=0 routes=0 ResolvedRefs=False/InvalidRouteKinds
			pay
			anywhere
			elsewhere Accepted=False/NoMatchingListenerHostname
			intruder Accepted=False/NotAllowedByListeners
			lost Accepted=False/NoMatchingParent
			secure
			squatter`},
		"listener-sets": {want: healthy + `1
			ListenerSet shop
			listener own routes=1
			ListenerSet rival Accepted=True/ListenersNotValid
			listener twin routes=0 Accepted=False/HostnameConflict Programmed=False/HostnameConflict Conflicted=True/HostnameConflict
			listener stream routes=0 Accepted=False/ProtocolConflict Programmed=False/ProtocolConflict Conflicted=True/ProtocolConflict
			listener blog routes=0
			listener default routes=0 Accepted=False/HostnameNotOwned Programmed=False/Invalid ResolvedRefs=False/InvalidCertificateRef
			listener borrowed routes=0 Programmed=False/Invalid ResolvedRefs=False/RefNotPermitted
			ListenerSet outsider Accepted=False/NotAllowed Programmed=False/NotAllowed
			blog
			shop
			by-gateway Accepted=False/HostnameNotOwned
			by-set Accepted=False/HostnameNotOwned
			outsider Accepted=False/NoMatchingParent`},
		"mistakes": {want: healthy + `2
			app ResolvedRefs=False/InvalidKind PartiallyInvalid=True/UnsupportedValue
			misspelt Accepted=False/UnsupportedValue
			twin`},
		"backend-denied":       {want: healthy + "1\napi ResolvedRefs=False/RefNotPermitted"},
		"extensionref-missing": {want: healthy + "1\napi ResolvedRefs=False/PluginNotFound"},
		"backend-tls": {want: healthy + `2
			app ResolvedRefs=False/InvalidBackendTLS
			grpc ResolvedRefs=False/InvalidBackendTLS
			policy first
			policy second Accepted=False/Conflicted
			policy spiffe Accepted=False/Invalid`},
		"ownership": {translator.Options{HostnameOwnership: types.NamespacedName{Namespace: "kong", Name: "owners"}}, healthy + `1
			app PartiallyInvalid=True/HostnameNotOwned
			hostless Accepted=False/HostnameNotOwned
			wider Accepted=False/HostnameNotOwned`},
		"to-reconcile": {
			translator.Options{Gateway: types.NamespacedName{Namespace: "kong", Name: "inner"}},
			"Gateway inner\nlistener http kinds=2 routes=1\nprivate",
		},
	} {
		t.Run(name, func(t *testing.T) {
			want := strings.Split(strings.ReplaceAll(c.want, "\t", ""), "\n")
			assert.Equal(t, want, statusLines(translateYAML(t, c.options, goldenInput(t, "gateway-"+name))))
		})
	}
}

func TestRoutesNeedAGatewayInACluster(t *testing.T) {
	assert.Empty(t, translateYAML(t, translator.Options{}, goldenInput(t, "gateway-absent")).State.Routes)
	assert.Empty(t, translateYAML(t, translator.Options{GatewayController: "example.com/other"}, goldenInput(t, "gateway-listeners")).State.Routes)
}

func TestDeniedBackendTellsNothing(t *testing.T) {
	input := goldenInput(t, "gateway-backend-denied")
	absent := strings.Replace(input, "kind: Service\nmetadata:\n  name: api", "kind: Service\nmetadata:\n  name: other", 1)
	require.NotEqual(t, input, absent)
	with, without := translateYAML(t, translator.Options{}, input), translateYAML(t, translator.Options{}, absent)
	assert.Equal(t, with.Statuses.Routes[0].Desired, without.Statuses.Routes[0].Desired)
	assert.Equal(t, with.Findings, without.Findings)
}

func TestOwnershipCoversOperatorKinds(t *testing.T) {
	const owners = "{apiVersion: v1, kind: ConfigMap, metadata: {name: owners}, data: {ownership.yaml: 'nobody: [\"*\"]'}}"
	owned := translator.Options{HostnameOwnership: types.NamespacedName{Namespace: "shop", Name: "owners"}}
	owned.Trusted = stage.Trust{"pki": true}
	routes, certificates := goldenInput(t, "operator-fields"), goldenInput(t, "operator-certificates")
	assert.NotEmpty(t, translateYAML(t, translator.Options{}, routes).State.Routes)
	assert.Empty(t, translateYAML(t, owned, routes, owners).State.Routes)
	assert.NotEmpty(t, translateYAML(t, translator.Options{Trusted: owned.Trusted}, certificates).State.SNIs)
	assert.Empty(t, translateYAML(t, owned, certificates, owners).State.SNIs)
}
