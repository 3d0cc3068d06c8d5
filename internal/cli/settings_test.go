package cli_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

func TestSettingsFile(t *testing.T) {
	inRepository(t, map[string]string{
		"app.yaml": strings.ReplaceAll(shopApp("auth"), "class: kong", "class: public"), "old/a.yaml": blockIngress + " oops: 1\n",
		".kongrant.yaml":  "\uFEFF---\r\n# Shared\r\ningress-class: public\r\nexclude: [old, ci]\r\nkong-edition: enterprise\r\n",
		"ci/quiet.yaml":   "ingress-class: public\nexclude: old\nignore: [PluginNotFound]\nschemas: schemas.json\n",
		"ci/schemas.json": `{"version": 1, "edition": "community", "plugins": {"cors": {"fields": [{"config": {"type": "record", "fields": []}}]}}}`,
	})
	requireRun(t, "check -f .", 1, "error PluginNotFound")
	requireRun(t, "translate -f .", 1, "error PluginNotFound")
	requireRun(t, "check -f . --ingress-class=kong", 0, "PassedOver")
	requireRun(t, "check -f . --settings=", 2, "old/a.yaml")
	requireRun(t, "check -f . --settings ci/quiet.yaml", 0, "1 silenced")
	requireRun(t, "check -f . --settings absent.yaml", 2, "absent.yaml: no such file")
}

func TestBadSettings(t *testing.T) {
	inRepository(t, map[string]string{"app.yaml": shopApp("")})
	for text, want := range map[string]string{
		"ingressClass: a":                         ".kongrant.yaml:1: ingressClass: it is not a setting: did you mean ingress-class?",
		"kong-admin-url: http://localhost:1":      "kong-admin-url: it is not one of",
		"\nrouter-flavor: odd":                    ".kongrant.yaml:2: router-flavor: must be one of",
		"ingress-class: [a, b]":                   "it needs one plain value",
		"hostname-ownership:":                     "it needs one plain value",
		"ingress-class: a\n---\ningress-class: b": ".kongrant.yaml:3: ingress-class: it is given twice",
		"--ingress-class=a":                       "NAME: VALUE",
		"a: b\ntrusted-namespaces: [*]":           ".kongrant.yaml:2: invalid YAML",
	} {
		require.NoError(t, os.WriteFile(".kongrant.yaml", []byte(text), 0o600))
		requireRun(t, "check -f .", 2, want)
	}
}

func TestControllerReadsTheSameSettings(t *testing.T) {
	inRepository(t, map[string]string{"s.yaml": "kong-edition: enterprise\nexclude: [old]\nhostname-ownership: platform/owners\n", "empty": ""})
	const line = "controller --kubeconfig empty --watch-namespace shop --settings s.yaml"
	requireRun(t, line, 2, "ConfigMap platform/owners is in namespace platform")
	t.Setenv("CONTROLLER_HOSTNAME_OWNERSHIP", "other/owners")
	requireRun(t, line, 2, "ConfigMap other/owners is in namespace other")
}

func TestTheShippedWorkflowAndHookRun(t *testing.T) {
	var (
		workflow struct {
			Jobs map[string]struct{ Steps []struct{ Run string } }
		}
		hooks []struct {
			Entry string
			Args  []string
		}
	)
	for path, into := range map[string]any{"../../examples/ci/github-actions.yaml": &workflow, "../../.pre-commit-hooks.yaml": &hooks} {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		require.NoError(t, yaml.Unmarshal(text, into))
	}
	files := overlays()
	for name, text := range overlays() {
		files[".base/"+name] = strings.Replace(text, "auht", "auth", 1)
	}
	inRepository(t, files)
	command := func(script string) string {
		script, _, _ = strings.Cut(strings.TrimPrefix(script, "kongrant "), " >>")
		return script
	}
	steps := workflow.Jobs["check"].Steps
	requireRun(t, command(steps[len(steps)-2].Run), 1, "::error file=overlays/prod/patch.yaml,line=7,title=PluginNotFound")
	requireRun(t, command(steps[len(steps)-1].Run), 1, "### Kong", "**blocked**")
	requireRun(t, command(hooks[0].Entry+" "+strings.Join(hooks[0].Args, " ")), 1, "error PluginNotFound")
}
