// Package install proves the manifests in deploy/ against a real API server with RBAC on. It has no
// nodes, so the tests run each pod's container themselves, as the pod's spec says.
package install
