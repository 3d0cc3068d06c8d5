package integration

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authorizationv1 "k8s.io/api/authorization/v1"
)

// testedRole is the role that controllers run under: that of deploy/base, unless it is "namespaced"
// or "chart". Under those, a test of a kind that the role cannot see has to say so with needsRole.
var testedRole = lo.CoalesceOrEmpty(os.Getenv("KONGRANT_TEST_ROLE"), "base")

func needsRole(t *testing.T, roles ...string) {
	if !lo.Contains(roles, testedRole) {
		t.Skipf("the role %q cannot see what this test needs", testedRole)
	}
}

// The Lease of an election may be in any of a world's namespaces.
const electionRole = `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: election},
  rules: [{apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create, get, update]}]}`

// kubeconfig makes a ServiceAccount with the tested role, and waits until its rights are in effect.
func (w *world) kubeconfig() string {
	w.t.Helper()
	require.Contains(w.t, []string{"base", "namespaced", "chart"}, testedRole, "KONGRANT_TEST_ROLE")
	read := func(path string) string { return string(lo.Must(os.ReadFile(path))) }
	manifests := []string{
		read("../../deploy/base/role/role.yaml"), read("../../deploy/components/operator-kinds/role.yaml"), read("../testenv/kong-chart-role.yaml"),
		electionRole, `{apiVersion: v1, kind: ServiceAccount, metadata: {namespace: $platform, name: kongrant}}`,
	}
	scopes := []string{"kind: ClusterRoleBinding, metadata: {name: $class-ROLE}"}
	if testedRole == "namespaced" {
		scopes = lo.Map([]string{"$platform", "$shop", "$partners"}, func(namespace string, _ int) string {
			return "kind: RoleBinding, metadata: {namespace: " + namespace + ", name: ROLE}"
		})
	}
	for _, role := range []string{lo.Ternary(testedRole == "chart", "kong-chart", "kongrant"), "kongrant-operator-kinds", "election"} {
		for _, scope := range scopes {
			manifests = append(manifests, fmt.Sprintf(`{apiVersion: rbac.authorization.k8s.io/v1, %s, roleRef: {kind: ClusterRole, name: %s},
			  subjects: [{kind: ServiceAccount, namespace: $platform, name: kongrant}]}`, strings.ReplaceAll(scope, "ROLE", role), role))
		}
	}
	w.apply(manifests...)

	// The API server learns of bindings in order, so the last stands for all.
	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User:               w.expand("system:serviceaccount:$platform:kongrant"),
		ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: w.expand("$partners"), Verb: "get", Group: "coordination.k8s.io", Resource: "leases"},
	}}
	Eventually(w.t, func(t *assert.CollectT) {
		answer := review.DeepCopy()
		require.NoError(t, w.cluster.Client.Create(w.t.Context(), answer))
		assert.True(t, answer.Status.Allowed)
	})
	return w.cluster.KubeconfigFor(w.t, w.expand("$platform"), "kongrant")
}
