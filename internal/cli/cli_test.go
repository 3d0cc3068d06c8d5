package cli_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/samber/lo"
	"sigs.k8s.io/yaml"

	"github.com/kongrant/kongrant/internal/cli"
	"github.com/kongrant/kongrant/pkg/findings"
)

type outcome struct {
	status         int
	stdout, stderr string
}

// run runs a command line, whose words are separated by spaces.
func run(t *testing.T, line, stdin string) outcome {
	t.Helper()
	var stdout, stderr strings.Builder
	status := cli.Run(t.Context(), strings.Fields(line), strings.NewReader(stdin), &stdout, &stderr)
	return outcome{status, stdout.String(), stderr.String()}
}

// The grant in testdata is for the namespace shop.
const (
	granted = " -f testdata/shop.yaml -f testdata/platform.yaml -n shop"
	denied  = " -f testdata/shop.yaml -f testdata/platform.yaml -n other"
)

func TestCommands(t *testing.T) {
	const (
		unchecked = "plugin config was checked against the fields of Kong"
		warned    = "{apiVersion: configuration.konghq.com/v1, kind: KongPlugin, metadata: {name: a, annotations: {konghq.com/odd: x}}, plugin: cors}"
		group     = "{apiVersion: configuration.konghq.com/v1beta1, kind: KongConsumerGroup, " +
			"metadata: {name: gold, annotations: {kubernetes.io/ingress.class: kong}}}"
	)
	for _, c := range []struct {
		line, stdin             string
		status                  int
		stdout, without, stderr string
	}{
		{line: "translate" + granted, stdout: `"name": "key-auth"`, without: "request-termination"},
		{line: "translate -o yaml" + granted, stdout: "name: key-auth"},
		{line: "translate -o deck" + granted, stdout: "name: key-auth"},
		{line: "translate --ingress-class=other" + granted, stdout: "_format_version", without: "shop.test"},
		{line: "translate" + denied, status: 1, stdout: "request-termination", without: "key-auth", stderr: "testdata/shop.yaml:6: error RefNotPermitted"},
		{line: "translate --unresolved-plugins=skip" + denied, status: 1, stdout: "shop.test", without: "request-termination", stderr: "RefNotPermitted"},
		{line: "translate -f - --kong-edition=enterprise", stdin: group, stdout: `"consumer_groups"`},
		{line: "check" + granted, stdout: "No findings.", stderr: unchecked},
		{line: "check" + denied, status: 1, stdout: "testdata/shop.yaml:6: error RefNotPermitted: Service other/api", stderr: unchecked},
		{line: "check --fail-on=never" + denied, stdout: "RefNotPermitted", stderr: unchecked},
		{line: "check -f -", stdin: warned, stdout: "<stdin>:1: warning UnsupportedAnnotation", stderr: unchecked},
		{line: "check -f - --fail-on=warning", stdin: warned, status: 1, stdout: "UnsupportedAnnotation", stderr: unchecked},
		{line: "version", stdout: "kongrant "},
		{line: "translate --help", stdout: "Examples:"},
		{line: "completion bash", stdout: "__start_kongrant"},
		{line: "__complete check --fail-on w", stdout: "warning\n", stderr: "NoFileComp"},
	} {
		got := run(t, c.line, c.stdin)
		if got.status != c.status || !strings.Contains(got.stdout, c.stdout) || c.without != "" && strings.Contains(got.stdout, c.without) ||
			!strings.Contains(got.stderr, c.stderr) || c.stderr == "" && got.stderr != "" {
			t.Errorf("%+v\ngot %+v", c, got)
		}
	}
}

func TestUnusableInputPrintsNothing(t *testing.T) {
	for line, want := range map[string]string{
		"translate":                                   "no input",
		"translate -f a.yaml b.yaml":                  `unexpected argument "b.yaml"`,
		"translate -f absent\x1b.yaml":                `absent\x1b.yaml: no such file`,
		"translate -f -":                              "<stdin>:2: invalid YAML",
		"translate -f - -f -":                         "named twice",
		"translate -o xml" + granted:                  "must be one of json, yaml, deck",
		"translate --ingress-class=" + granted:        "must not be empty",
		"translate --kong-edition=free" + granted:     "must be one of community, enterprise",
		"check -o json -f testdata/shop.yaml -n Shop": `namespace "Shop" must be`,
		"check --fail-on=fatal" + granted:             "must be one of error, warning",
		"check --odd":                                 "kongrant check --help",
		"chekc":                                       "Did you mean this?",
		"completion tcsh":                             "tcsh",
	} {
		if got := run(t, line, "a: 1\nb: c: d\n"); got.status != 2 || got.stdout != "" || !strings.Contains(got.stderr, want) {
			t.Errorf("%s: got %+v, want %q", line, got, want)
		}
	}
}

func TestYAMLSaysWhatJSONDoes(t *testing.T) {
	asJSON := func(format string) string {
		return string(lo.Must(yaml.YAMLToJSON([]byte(run(t, "translate -o "+format+granted, "").stdout))))
	}
	if got, want := asJSON("yaml"), asJSON("json"); got != want {
		t.Errorf("got %s\nwant %s", got, want)
	}
}

func TestFindingsAsJSON(t *testing.T) {
	var report struct{ Findings []findings.Finding }
	if err := json.Unmarshal([]byte(run(t, "check -o json"+denied, "").stdout), &report); err != nil {
		t.Fatal(err)
	}
	got, _ := lo.Find(report.Findings, func(f findings.Finding) bool { return f.Kind == "Service" })
	if got.Reason != findings.RefNotPermitted || got.File != "testdata/shop.yaml" || got.Line != 6 || !strings.Contains(got.Hint, "platform/shop") {
		t.Errorf("got %+v", report)
	}
}

func TestClusterDomainCompletesOnlyTheNamesOfServices(t *testing.T) {
	const line = "translate -f ../../test/golden/cases/ingress-endpoints/in.yaml"
	short, full := run(t, line, "").stdout, run(t, line+" --cluster-domain corp.test", "").stdout
	if want := strings.ReplaceAll(short, `.svc:`, `.svc.corp.test:`); full != want || full == short {
		t.Errorf("got %s\nwant %s", full, want)
	}
	if got := run(t, line+" --cluster-domain .local", ""); got.status != 2 || !strings.Contains(got.stderr, "is not a DNS name") {
		t.Errorf("got %+v", got)
	}
}
