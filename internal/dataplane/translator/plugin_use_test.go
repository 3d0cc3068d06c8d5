package translator_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

var limitRef = store.KongPlugins.Ref("shop", "limit")

func TestOnlyAVersionThatKongSawIsFallenBackOn(t *testing.T) {
	app, five, six, broken := limitedApp("api"), limitPlugin("one", "{minute: 5}"), limitPlugin("one", "{minute: 6}"), limitPlugin("one", "[]")
	for name, c := range map[string]struct {
		history [][]string
		served  bool
	}{
		"never used":              {[][]string{{five}}, false},
		"used":                    {[][]string{{app, five}}, true},
		"unused for a while":      {[][]string{{app, five}, {five}, {broken}}, true},
		"edited while not in use": {[][]string{{app, five}, {six}}, false},
	} {
		var options translator.Options
		for _, documents := range c.history {
			options.Accepted = translateYAML(t, options, documents...).Memory
		}
		assert.Equal(t, c.served, translateYAML(t, options, app, broken).State.Routes[0].Proxies(), name)
	}
}

func TestOnlyPluginsInUseAreOurs(t *testing.T) {
	broken := limitPlugin("one", "[]")
	theirs := strings.Replace(broken, "uid:", "annotations: {kubernetes.io/ingress.class: other}, uid:", 1)
	stranger := strings.NewReplacer("plugins: limit", "plugins: 'shop:limit'", "{name: api", "{namespace: blog, name: api").
		Replace(limitedConsumer("api", "api", 2020))
	for name, c := range map[string]struct {
		documents     []string
		ours, checked bool
	}{
		"used":                       {[]string{broken, limitedApp("api")}, true, true},
		"used by a consumer":         {[]string{broken, limitedConsumer("a", "a", 2020)}, true, true},
		"unused":                     {[]string{broken}, false, true},
		"named without a grant":      {[]string{broken, stranger}, false, true},
		"used by another class":      {[]string{broken, strings.Replace(limitedApp("api"), "Name: kong", "Name: other", 1)}, false, true},
		"of another class":           {[]string{theirs}, false, false},
		"of another class, and used": {[]string{theirs, limitedApp("api")}, false, true},
	} {
		result := translateYAML(t, translator.Options{}, c.documents...)
		assert.Equal(t, c.ours, len(result.Foreign) == 0, name)
		assert.Equal(t, c.checked, slices.ContainsFunc(result.Findings, func(f findings.Finding) bool { return f.Kind == limitRef.Kind }), name)
	}
}

// Consumers are translated in a goroutine of their own, which asks Unread about a missing Secret.
func TestPanicInTranslationReachesTheCaller(t *testing.T) {
	options := translator.Options{Unread: func(ref store.Ref) bool {
		if ref.Kind == "Secret" {
			panic("a fault")
		}
		return false
	}}
	consumer := strings.Replace(limitedConsumer("a", "a", 2020), "username:", "credentials: [absent], username:", 1)
	assert.PanicsWithValue(t, "a fault", func() { translateYAML(t, options, consumer) })
}
