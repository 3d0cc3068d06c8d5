package testenv

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

const thisModule = "github.com/kongrant/kongrant"

type crd = apiextensionsv1.CustomResourceDefinition

// crdFolders says where CRDs come from. A later one replaces an earlier one of the same name.
var crdFolders = []struct{ module, folder string }{
	{"sigs.k8s.io/gateway-api", "config/crd/standard"},
	{"github.com/kong/kubernetes-configuration/v2", "config/crd/ingress-controller"},
	{"github.com/kong/kubernetes-configuration/v2", "config/crd/ingress-controller-incubator"},
	{thisModule, "deploy/crds"},
}

var readCRDs = sync.OnceValues(func() ([]*crd, error) {
	var opts envtest.CRDInstallOptions
	for _, source := range crdFolders {
		dir, err := moduleFolder(source.module, source.folder)
		if err != nil {
			return nil, err
		}
		opts.Paths = append(opts.Paths, dir)
	}
	err := envtest.ReadCRDFiles(&opts)
	return opts.CRDs, err
})

// moduleFolder returns where a folder of a Go module is on disk.
func moduleFolder(module, folder string) (string, error) {
	root, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", module).Output()
	if err != nil {
		return "", fmt.Errorf("find the module %s: %w", module, err)
	}
	return filepath.Join(strings.TrimSpace(string(root)), folder), nil
}

// InstallCRDs installs CRDs that WithoutCRDs left out, each given by its name or its whole group,
// and waits until they are served.
func (c *Cluster) InstallCRDs(t testing.TB, namesOrGroups ...string) {
	t.Helper()
	crds, _, err := splitCRDs(namesOrGroups)
	require.NoError(t, err)
	_, err = envtest.InstallCRDs(c.Config, crdInstallOptions(crds))
	require.NoError(t, err)
}

// InstallOldestGatewayAPI installs the experimental CRDs of the oldest release that kongrant supports, in a
// cluster that was started without Gateway API's.
func (c *Cluster) InstallOldestGatewayAPI(t testing.TB) {
	t.Helper()
	download := exec.Command("go", "mod", "download", "-json", "sigs.k8s.io/gateway-api@v1.1.0")
	download.Dir = t.TempDir() // Outside the module, whose go.sum must not change.
	output, err := download.Output()
	require.NoError(t, err, string(output))
	var module struct{ Dir string }
	require.NoError(t, json.Unmarshal(output, &module))
	_, err = envtest.InstallCRDs(c.Config, envtest.CRDInstallOptions{Paths: []string{filepath.Join(module.Dir, "config/crd/experimental")}, MaxTime: patience})
	require.NoError(t, err)
}

// splitCRDs returns the CRDs that have one of the given names or groups, and the others.
func splitCRDs(namesOrGroups []string) (named, others []*crd, err error) {
	others, err = readCRDs()
	if err != nil {
		return nil, nil, err
	}
	for _, name := range namesOrGroups {
		var found []*crd
		found, others = lo.FilterReject(others, func(c *crd, _ int) bool { return c.Name == name || c.Spec.Group == name })
		if len(found) == 0 {
			return nil, nil, fmt.Errorf("no CRD has the name or group %q", name)
		}
		named = append(named, found...)
	}
	return named, others, nil
}

func crdInstallOptions(crds []*crd) envtest.CRDInstallOptions {
	// envtest writes the server's replies into the objects, so each cluster gets its own.
	copies := lo.Map(crds, func(c *crd, _ int) *crd { return c.DeepCopy() })
	return envtest.CRDInstallOptions{CRDs: copies, MaxTime: patience}
}
