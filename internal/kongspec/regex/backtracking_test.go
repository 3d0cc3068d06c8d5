package regex_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/internal/kongspec/regex"
)

func TestOrdinaryPatternsDoNotBacktrack(t *testing.T) {
	for _, pattern := range []string{
		`/api/(.*)`, `/v\d+/([^/]+)/(.*)`, `/api(/|$)(.*)`, `/([^/]+)(.*)`, `/(\w+)/?(.*)$`, `/(.*)/(.*)/(.*)/edit$`, `/.*\.(png|jpe?g|gif)$`,
		`/files(/[^/]+)*`, `/files(/[^/]+)*\.txt$`, `/(?:[a-z0-9]+-)*[a-z0-9]+$`, `/(users|uploads|updates)+/x`, `/(\d{1,3}\.){3}\d{1,3}$`,
		`/[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`, `/(?!public)(.*)`, `/(?i)shop/(?<id>\d+)`, `/(.*)-\d+$`, `/(.+)/(.+)`, `/{0}(?:/a$|^/b)`,
		`/(en|de|fr)?/?(v1|v2)?/?docs/(.*)`, `/(?:.*)/(?:.*)$`,
	} {
		// An Ingress's Prefix path gets this end.
		for _, pattern := range []string{pattern, pattern + "(?:/|$)"} {
			_, err := regex.PCRECost(pattern)
			require.NoError(t, err, pattern)
			assert.NoError(t, regex.CheckBacktracking(pattern), pattern)
		}
	}
}

func TestCatastrophicPatternsAreRefused(t *testing.T) {
	for _, pattern := range []string{
		`/(.*)*(.*)*\d$`, `/(a+)+b`, `/([a-z]+-?)+$`, `/(.*/)*x`, `/(a|a)*b`, `/(a|ab|b)*c`, `/(\w|\d)+!`, `/(?i)(a|A)+b`, `/(.|.){30}!`,
		`/(.*)(.*)x`, `/(.*)\d+$`, `/a+a{2,9}(a)+!`, `/\w+\w+\w+!`,
		`/.*/.*/.*/.*/x`, `/(.*a){20}`, `/.{0,50}.{0,50}.{0,50}.{0,50}!`, `/(.?){30}!`, `/(?=(.*)*!)`, `/(.*)*(?!)`,
		`/(.*)(\1|.)*!`, `/(|){30}!`, "/" + strings.Repeat(".?", 30) + "!", "/" + strings.Repeat("(|)", 30) + "!", `/(?x) ( \w+ ) + !`,
		"/" + strings.Repeat("(?:()?)", 30) + "!", "/" + strings.Repeat("(?:.|.)", 30) + "!", "/" + strings.Repeat("(|)", 30) + "(?!)",
		"/(?:" + strings.Repeat("()", 500) + ".)*!", "/" + strings.Repeat("()", 3000),
		"/" + strings.Repeat("(", 29) + ".*" + strings.Repeat(")*", 29) + "!", "/" + strings.Repeat("(", 29) + ".?" + strings.Repeat(")?", 29) + "(.*)*!",
	} {
		_, err := regex.PCRECost(pattern)
		require.NoError(t, err, "%.80s", pattern)
		assert.Error(t, regex.CheckBacktracking(pattern), "%.80s", pattern)
	}
}
