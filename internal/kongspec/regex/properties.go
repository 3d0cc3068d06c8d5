package regex

import (
	"strings"
	"sync"
	"unicode"
)

// property is a Unicode class that \p can name.
type property struct {
	// ranges counts its runs of characters, on which its size depends.
	ranges int64
	// key is what may precede the name, as in \p{sc=Greek}.
	key string
	// isLong marks a category's long name, such as Letter, which PCRE lacks.
	isLong bool
}

var ignoredInNames = strings.NewReplacer(" ", "", "_", "", "-", "")

func looseName(name string) string { return strings.ToLower(ignoredInNames.Replace(name)) }

// properties holds what both engines know of Go's tables, by loose name.
var properties = sync.OnceValue(func() map[string]property {
	all := map[string]property{"any": {}, "ascii": {}}
	for name, table := range unicode.Categories {
		all[looseName(name)] = property{ranges: countRanges(table), key: "gc"}
	}
	for long, name := range unicode.CategoryAliases {
		all[looseName(long)] = property{ranges: all[looseName(name)].ranges, key: "gc", isLong: true}
	}
	for name, table := range unicode.Scripts {
		all[looseName(name)] = property{ranges: countRanges(table), key: "sc"}
	}
	for name, table := range unicode.Properties {
		if !strings.HasPrefix(name, "Other_") && name != "Hyphen" {
			all[looseName(name)] = property{ranges: countRanges(table)}
		}
	}
	for _, derived := range []string{"alphabetic", "alpha", "lowercase", "lower", "uppercase", "upper"} {
		all[derived] = property{ranges: wordRanges}
	}
	return all
})

func countRanges(table *unicode.RangeTable) (count int64) {
	add := func(lo, hi, stride uint32) {
		if count++; stride > 1 {
			count += int64((hi - lo) / stride)
		}
	}
	for _, r := range table.R16 {
		add(uint32(r.Lo), uint32(r.Hi), uint32(r.Stride))
	}
	for _, r := range table.R32 {
		add(r.Lo, r.Hi, r.Stride)
	}
	return count
}

var propertyKeys = map[string]string{"gc": "gc", "generalcategory": "gc", "sc": "sc", "script": "sc", "scx": "sc", "scriptextensions": "sc"}

// findProperty reads NAME, KEY=NAME or KEY:NAME.
func findProperty(text string) (found property, hasKey, known bool) {
	name := looseName(text)
	key, value, hasKey := strings.Cut(strings.Replace(name, ":", "=", 1), "=")
	if !hasKey {
		found, known = properties()[name]
		return found, false, known
	}
	found = properties()[value]
	return found, true, found.key != "" && found.key == propertyKeys[key]
}
