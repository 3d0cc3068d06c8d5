package validation

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/pkg/findings"
	"github.com/kongrant/kongrant/pkg/kongrant"
)

// refusedOnPurpose matches our messages about what Kong's schema accepts. docs/check.md lists these.
var refusedOnPurpose = regexp.MustCompile(strings.Join([]string{
	// It would harm other namespaces.
	`would take more than \d+ MiB`, `over the limit of \d+ bytes`, `and the limit is 4096`, `PCRE's recursion, conditions`,
	`gives 404 to other routes' requests`,
	`successes or failures must be from 0 to 254, not 255`, `type must be one of tcp, http, https, not "grpc`, `(concurrency|priority).* "?2147483648`,
	`"(\*|\*[^.*][^*]*|[^*]*[^.*]\*)" is not a server name`, `a{256}.*" is not an? (host|server name)|must be a DNS name, and is ".*a{256}`,
	// No request would match it, or other requests than it says.
	`starts no escape`, `control character`, `NUL character`, `no value is given`, `its value is empty`, `put "\|" inside parentheses`,
	`takes no upper-case escapes`, `"[^"]*:[^"]*:[^"]*" is not a host( |,|$)`, `"([\d.]+\.)?0\d[\d.:]*" is not`,
	`header (named )?"[\w-]+\\n"`, `needs a PEM public key`, `must hold a number of seconds`, `does not hold text`, `must hold absolute URLs`,
	// Kubernetes or Kong Ingress Controller does not take it either.
	`must start with "/"`, `Kong cannot name a route "[^"]*:\d`, `"tls_passthrough" is not one of`, `must be a whole number that fits`,
	// kongrant cannot write it, or cannot rank it among other routes.
	`must be whole seconds`, `cannot match on sources or destinations`, `that kongrant knows`, `too large for PCRE`, `a lookbehind of varying`,
}, "|"))

func refusals(result *kongrant.Result) string {
	return strings.Join(lo.FilterMap(result.Findings, func(f findings.Finding, _ int) (string, bool) { return f.Message, f.Severity == findings.Error }), "; ")
}

var longRun = regexp.MustCompile(`a{60,}`)

func shown(value any) string {
	return longRun.ReplaceAllStringFunc(string(lo.Must(json.Marshal(value))), func(run string) string { return fmt.Sprintf("<%d times a>", len(run)) })
}

func TestWeRefuseWhatKongRefusesAndNoMore(t *testing.T) {
	for _, flavor := range flavors {
		t.Run(string(flavor), func(t *testing.T) {
			kong := startKong(t, flavor)
			eachSeed(t, func(t *testing.T, g generator) {
				var all []sample
				for _, name := range slices.Sorted(maps.Keys(fields)) {
					refused := 0
					for range fields[name].count {
						s := fields[name].sample(tenant{g, flavor, fmt.Sprint("t", len(all))})
						all = append(all, s)
						if compare(t, kong, flavor, name, s) {
							refused++
						}
					}
					if fields[name].count >= 30 {
						assert.True(t, 0 < refused && refused < fields[name].count, "%s: the values all fall on one side", name)
					}
				}
				requireLoads(t, kong, flavor, all)
			})
		})
	}
}

// compare checks our refusal of a sample against Kong's schema. What we pass is checked by loading it.
func compare(t *testing.T, kong realKong, flavor kongrant.RouterFlavor, field string, s sample) (refused bool) {
	ours := refusals(translate(t, flavor, s.manifests...))
	switch {
	case s.collection == "" || refusedOnPurpose.MatchString(ours):
	case ours != "" && kong.validate(t, s.collection, s.entity) == nil:
		t.Errorf("%s: only we refuse %s: %s", field, shown(s.entity), shown(ours))
	case ours == "" && s.sameVerdict && kong.validate(t, s.collection, s.entity) != nil:
		t.Errorf("%s: only Kong refuses %s", field, shown(s.entity))
	}
	return ours != ""
}

// requireLoads pushes the translation of all samples, valid or not. If that fails, it halves them to name one.
func requireLoads(t *testing.T, kong realKong, flavor kongrant.RouterFlavor, samples []sample) {
	result := translate(t, flavor, lo.FlatMap(samples, func(s sample, _ int) []object { return s.manifests })...)
	err := kong.load(t, result.DBLess())
	if err == nil {
		return
	}
	if strings.HasPrefix(err.Error(), "accepted") {
		kong.Restart(t)
	}
	if len(samples) == 1 {
		t.Errorf("Kong does not take our translation of %s: %s", shown(samples[0].manifests), shown(err.Error()))
		return
	}
	requireLoads(t, kong, flavor, samples[:len(samples)/2])
	requireLoads(t, kong, flavor, samples[len(samples)/2:])
	require.True(t, t.Failed(), "Kong takes each half, but not both: %s", shown(err.Error()))
}
