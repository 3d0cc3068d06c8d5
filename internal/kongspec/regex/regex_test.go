package regex_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/internal/kongspec/regex"
)

// The verdicts are those of regex 1.10.4 and of PCRE2 10.44. test/validation asks a real Kong.
var verdicts = []struct {
	inRust, inPCRE bool
	patterns       string
}{
	{true, true, `a|(b|) [\w.-] []a] [^]a] [[:alpha:]] [a-] a{2,} a+? a++ (?P<n>a) (?<n>a) (?i-s:a) \< \x41 \pL \p{sc=Greek} \_ a} a{1001} (?x)a#(`},
	{false, false, `( ) [a [] [z-a] [\w-.] [a-\d] * (?i)* a{3,2} \ \y \p{Nope} (?<n>a)(?<n>b) (?<1>a) (?z) \x{110000} (?<=a+) \2 [\B]`},
	{true, false, `a** ^* \b+ \u0041 \x{100} \p{Letter} [\w--\d] [:alpha:] [[:nope:]] (?<é>a) (?-u:\w) a{70000}`},
	{false, true, `{id} a{,3} v{1 [[] \0 (a)\1 (?=a) (?<!a{1,9}) (?>a) \Q(\E \h \K \Z \é [\b] (?#c) (?) (?ii) (?'n'a)\k<n> (?|(?<n>a)|(?<n>b)) \p{Cs}`},
}

func TestSyntax(t *testing.T) {
	for _, v := range verdicts {
		for pattern := range strings.FieldsSeq(v.patterns) {
			_, err := regex.RustCost(pattern)
			assert.Equal(t, v.inRust, err == nil, "Rust, %s: %v", pattern, err)
			_, err = regex.PCRECost(pattern)
			assert.Equal(t, v.inPCRE, err == nil, "PCRE, %s: %v", pattern, err)
		}
	}
}

func TestOnlyPCREsOwnRefusalsAreCertain(t *testing.T) {
	assert.True(t, regex.RefusedByPCRE(`*.a.test`))
	assert.False(t, regex.RefusedByPCRE(`(a(?1)?)`))
}

func TestRustCostIsNearWhatTheCrateAllocates(t *testing.T) {
	for pattern, allocated := range map[string]float64{
		`^/f/([^/]+)`: 18_430, `^/f/(\d+)`: 63_198, `^/f/(\w+)`: 669_270, `^/f/\w{1,40}`: 4_200_790, `^/f/[\w.-]{1,40}`: 4_201_670,
		`^/f/.{1,100}`: 250_406, `^/f/[a-z]{1,1000}`: 266_318, `^/f/\b.(?:\B.){0,39}`: 251_518, `^/f/\w(?:\B.){0,39}`: 1_289_254,
	} {
		cost, err := regex.RustCost(pattern)
		require.NoError(t, err)
		assert.True(t, float64(cost) > 0.9*allocated && float64(cost) < 3*allocated, "%s: %d", pattern, cost)
	}
}

func TestShrinkWordRuns(t *testing.T) {
	for pattern, want := range map[string]string{
		`/(\w{1,40})$`:  `/((?:\b.(?:\B.){0,39}))$`,
		`/a\w{8}`:       `/a(?:\w(?:\B.){7,7})`,
		`/?\w{8,}?`:     `/?(?:\w(?:\B.){7,}?)`,
		`/(\w{0,8})+`:   `/((?:\w(?:\B.){0,7})?)+`,
		`/\w+[\w]{8}`:   `/\w+[\w]{8}`,
		`/\\w{8}[\w{8]`: `/\\w{8}[\w{8]`,
	} {
		assert.Equal(t, want, regex.ShrinkWordRuns(pattern))
	}
}

// No pattern may crash or hang a parser, overflow a cost, or be spoilt by shrinking.
func FuzzPatterns(f *testing.F) {
	for _, v := range verdicts {
		for pattern := range strings.FieldsSeq(v.patterns) {
			f.Add(pattern)
		}
	}
	f.Add(`((((\w{2147483647}){2147483647}){9999999999}){65535})`)
	f.Fuzz(func(t *testing.T, pattern string) {
		cost, err := regex.PCRECost(pattern)
		require.True(t, err != nil || cost > 0)
		if err == nil {
			require.NotPanics(t, func() { _ = regex.CheckBacktracking(pattern) })
		}
		cost, err = regex.RustCost(pattern)
		require.True(t, err != nil || cost > 0)
		if _, shrunkErr := regex.RustCost(regex.ShrinkWordRuns(pattern)); err == nil && shrunkErr != nil {
			require.ErrorContains(t, shrunkErr, "nested deeper")
		}
	})
}
