package validation

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/kongspec/regex"
	"github.com/kongrant/kongrant/pkg/kongrant"
)

func TestPatternsGetTheVerdictOfEachEngine(t *testing.T) {
	kong := startKong(t, kongrant.Expressions)
	eachSeed(t, func(t *testing.T, g generator) {
		for range 500 {
			pattern := g.regexOfDepth(g.IntN(3))
			ours := kongspec.CheckRegex(pattern, kongrant.Expressions)
			if pattern == "" || ours != nil && refusedOnPurpose.MatchString(ours.Error()) {
				continue
			}
			theirs := kong.validate(t, "routes", expression("http.headers.a", pattern))
			assert.True(t, (ours == nil) == (theirs == nil), "Rust, %q: we say %v, Kong says %v", pattern, ours, theirs)

			ours, theirs = kongspec.CheckRegex(pattern, kongrant.Traditional), kong.validate(t, "plugins", pcrePlugin(pattern))
			if ours == nil || !refusedOnPurpose.MatchString(ours.Error()) {
				assert.True(t, (ours == nil) == (theirs == nil), "PCRE, %q: we say %v, Kong says %v", pattern, ours, theirs)
			}
		}
	})
}

var echo = []object{{"name": "request-termination", "config": object{"status_code": 200, "echo": true}}}

// captures returns what Kong's router took from a path, or nil if no route matched.
func (k realKong) captures(t *testing.T, host, path string) any {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, k.ProxyURL+(&url.URL{Path: path}).EscapedPath(), nil)
	require.NoError(t, err)
	request.Host = host
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	var echoed struct {
		Request struct {
			Captures any `json:"uri_captures"`
		}
	}
	require.NoError(t, json.NewDecoder(response.Body).Decode(&echoed))
	return echoed.Request.Captures
}

func TestShrunkPatternsMatchAndCaptureTheSame(t *testing.T) {
	kong := startKong(t, kongrant.TraditionalCompatible)
	eachSeed(t, func(t *testing.T, g generator) {
		const patterns, requests = 30, 30
		var routes []object
		for i := range patterns {
			run := func() string { return `\w` + g.word(`{3} {1,3} {0,3} {3,} {1,3}? {0,4}? {2,4}`) }
			pattern := "/" + g.join(2, pick(g, "", "/", "-"), func() string {
				return fmt.Sprintf(g.word(`%s %s (%s) (%s)+ (?:/%s)* (a|%s) (%s|-) (?U:%s) (?i)%s /?%s .%s`), run())
			}) + g.word("(.*) ()$")
			shrunk := regex.ShrinkWordRuns(pattern)
			require.NotEqual(t, pattern, shrunk)
			routes = append(routes,
				object{"hosts": []string{fmt.Sprint("written", i)}, "paths": []string{"~" + strings.ReplaceAll(pattern, "//", `/\/`)}, "plugins": echo},
				object{"hosts": []string{fmt.Sprint("shrunk", i)}, "paths": []string{"~" + strings.ReplaceAll(shrunk, "//", `/\/`)}, "plugins": echo})
		}
		require.NoError(t, kong.load(t, lo.Must(json.Marshal(object{"_format_version": "3.0", "routes": routes}))))
		matched := 0
		for i := range patterns * requests {
			path := "/" + g.join(7, "", func() string { return g.word("a a 1 _ é 字 ٣ \u0301 € ／ 😀 - /") })
			want := kong.captures(t, fmt.Sprint("written", i/requests), path)
			assert.Equal(t, want, kong.captures(t, fmt.Sprint("shrunk", i/requests), path), "%s on %s", routes[i/requests*2]["paths"], path)
			if want != nil {
				matched++
			}
		}
		require.True(t, matched > patterns && matched < patterns*(requests-1), "%d requests matched", matched)
	})
}
