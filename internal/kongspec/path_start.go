package kongspec

import (
	"cmp"
	"regexp"
	"strings"
)

var plainStart = regexp.MustCompile(`^(/[\w~-]+)*/?`)

// LiteralStart returns the plain path with which a regular expression begins.
func LiteralStart(pattern string) string {
	start := plainStart.FindString(pattern)
	if rest := pattern[len(start):]; start != "" && strings.IndexAny(rest, "?*{") == 0 {
		return start[:len(start)-1] // Its last character is optional.
	}
	return start
}

// WidestStart returns the start of all that may have been meant by a path that Kong cannot match.
func WidestStart(text string) string {
	if HasTopLevelAlternative(text) || strings.Contains(text, "/..") {
		return "/"
	}
	return cmp.Or(LiteralStart(text), "/")
}

var escapesAndClasses = regexp.MustCompile(`\\.|\[(\\.|[^\]])*\]`)

// HasTopLevelAlternative reports whether a regular expression has a "|" outside all groups.
func HasTopLevelAlternative(pattern string) bool {
	depth := 0
	for _, c := range escapesAndClasses.ReplaceAllString(pattern, "") {
		switch {
		case c == '(':
			depth++
		case c == ')':
			depth--
		case c == '|' && depth == 0:
			return true
		}
	}
	return false
}

// RegexStart returns text with which every path starts that a regular expression matches.
func RegexStart(pattern string) string {
	if strings.Contains(pattern, "|") && HasTopLevelAlternative(pattern) {
		return "/"
	}
	end := strings.IndexAny(pattern, `\.+*?()[]{}^$`)
	if end < 0 {
		return pattern
	}
	if strings.IndexByte("*?{", pattern[end]) >= 0 {
		end = max(end-1, 0) // The quantifier can make the character before it optional.
	}
	return strings.ToValidUTF8(pattern[:end], "")
}
