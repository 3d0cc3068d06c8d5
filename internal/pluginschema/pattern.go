package pluginschema

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
)

// pattern is a Lua pattern. regexp is nil if it uses what a regular expression cannot say.
type pattern struct {
	source string
	regexp *regexp.Regexp
}

func (p *pattern) UnmarshalJSON(text []byte) error {
	err := json.Unmarshal(text, &p.source)
	if expression, ok := luaToRegexp(p.source); ok {
		p.regexp, _ = regexp.Compile(expression)
	}
	return err
}

// Lua matches bytes, so both the pattern and the text get one rune for each byte.
func (p *pattern) matches(text string) bool {
	runes := make([]rune, len(text))
	for i := range len(text) {
		runes[i] = rune(text[i])
	}
	return p.regexp.MatchString(string(runes))
}

var luaClasses = map[byte]string{
	'a': "alpha", 'c': "cntrl", 'd': "digit", 'g': "graph", 'l': "lower", 'p': "punct", 's': "space", 'u': "upper", 'w': "alnum", 'x': "xdigit",
}

func luaToRegexp(lua string) (expression string, ok bool) {
	var out strings.Builder
	out.WriteString("(?s)")
	if rest, anchored := strings.CutPrefix(lua, "^"); anchored {
		out.WriteString(`\A`)
		lua = rest
	}
	for lua != "" {
		var item string
		switch lua[0] {
		case '(', ')': // Captures cannot be repeated, so they change no match.
			lua = lua[1:]
			continue
		case '.':
			item, lua, ok = ".", lua[1:], true
		case '[':
			item, lua, ok = luaSet(lua[1:])
		default:
			if lua == "$" {
				return out.String() + `\z`, true
			}
			item, lua, ok = luaMember(lua)
			item = "[" + item + "]"
		}
		if !ok {
			return "", false
		}
		out.WriteString(item)
		if lua != "" && strings.IndexByte("*+?-", lua[0]) >= 0 {
			out.WriteString(strings.Replace(lua[:1], "-", "*", 1))
			lua = lua[1:]
		}
	}
	return out.String(), true
}

// luaSet translates what follows a "[".
func luaSet(lua string) (set, rest string, ok bool) {
	set = "["
	if after, negated := strings.CutPrefix(lua, "^"); negated {
		set, lua = "[^", after
	}
	for first := true; lua != ""; first = false {
		var member string
		switch {
		case lua[0] == ']' && !first:
			return set + "]", lua[1:], true
		case lua[0] != '%' && len(lua) > 2 && lua[1] == '-' && lua[2] != ']':
			member, lua, ok = escaped(lua[0])+"-"+escaped(lua[2]), lua[3:], lua[2] != '%'
		default:
			member, lua, ok = luaMember(lua)
		}
		if !ok {
			break
		}
		set += member
	}
	return "", "", false
}

// luaMember translates one character or class, into a form that is fit for the inside of brackets.
func luaMember(lua string) (member, rest string, ok bool) {
	if lua[0] != '%' {
		return escaped(lua[0]), lua[1:], true
	}
	if len(lua) == 1 {
		return "", "", false
	}
	c, rest := lua[1], lua[2:]
	const caseBit = 'a' - 'A'
	switch {
	case luaClasses[c] != "":
		return "[:" + luaClasses[c] + ":]", rest, true
	case c >= 'A' && c <= 'Z' && luaClasses[c+caseBit] != "":
		return "[:^" + luaClasses[c+caseBit] + ":]", rest, true
	}
	// The rest are %b, %f, %z and back references.
	return escaped(c), rest, strings.IndexByte("bfzZ0123456789", c) < 0
}

func escaped(c byte) string { return fmt.Sprintf(`\x%02x`, c) }
