package diff

import (
	"math"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/kongrant/kongrant/internal/analysis/effect"
	"github.com/kongrant/kongrant/internal/kongspec"
)

// Direction is which way an edit moves a protection. It is "" where that is not plain.
type Direction string

// A Weaker protection refuses fewer requests, and a Stronger one more.
const (
	Weaker   Direction = "weaker"
	Stronger Direction = "stronger"
)

// directionOf is Weaker if any edit plainly is, and Stronger only if all plainly are.
func directionOf(pluginType string, edits []effect.Edit) Direction {
	directions := make([]Direction, len(edits))
	for i, edit := range edits {
		if edit.From != effect.Hidden && edit.To != effect.Hidden {
			directions[i] = judge(pluginType, edit, edits)
		}
	}
	if slices.Contains(directions, Weaker) {
		return Weaker
	}
	if len(edits) > 0 && !slices.Contains(directions, "") {
		return Stronger
	}
	return ""
}

var rateWindow = regexp.MustCompile(`^(limits\..+\.)?(second|minute|hour|day|month|year)$`)

func judge(pluginType string, edit effect.Edit, all []effect.Edit) Direction {
	switch {
	case (pluginType == "rate-limiting" || pluginType == "response-ratelimiting") && rateWindow.MatchString(edit.Field):
		// A limit that moves to another window may allow more or less.
		moves := slices.ContainsFunc(all, func(other effect.Edit) bool { return rateWindow.MatchString(other.Field) && isUnset(other.From) })
		if isUnset(edit.To) && moves {
			return ""
		}
		return compareLimits(edit, math.Inf(1))
	case pluginType == "request-size-limiting" && edit.Field == "allowed_payload_size":
		const defaultSize = 128
		if !slices.ContainsFunc(all, func(other effect.Edit) bool { return other.Field == "size_unit" }) {
			return compareLimits(edit, defaultSize)
		}
	case (pluginType == "acl" || pluginType == "ip-restriction") && (edit.Field == "allow" || edit.Field == "deny"):
		return compareLists(edit, pluginType == "ip-restriction")
	case kongspec.Authenticates(pluginType) && edit.Field == "anonymous":
		return toward(!isUnset(edit.To), !isUnset(edit.From))
	}
	return ""
}

func isUnset(value string) bool { return value == "" || value == "null" || value == `""` }

// toward gives no direction to an edit that goes both ways, or neither.
func toward(weaker, stronger bool) Direction {
	switch {
	case weaker == stronger:
		return ""
	case weaker:
		return Weaker
	}
	return Stronger
}

func compareLimits(edit effect.Edit, unset float64) Direction {
	limit := func(value string) float64 {
		if isUnset(value) {
			return unset
		}
		if number, err := strconv.ParseFloat(value, 64); err == nil {
			return number
		}
		return math.NaN() // It is neither higher nor lower than any other.
	}
	return toward(limit(edit.To) > limit(edit.From), limit(edit.To) < limit(edit.From))
}

func compareLists(edit effect.Edit, ofAddresses bool) Direction {
	var from, to []string
	if !isUnset(edit.From) && json.Unmarshal([]byte(edit.From), &from) != nil || !isUnset(edit.To) && json.Unmarshal([]byte(edit.To), &to) != nil {
		return ""
	}
	grows, shrinks := exceeds(to, from, ofAddresses), exceeds(from, to, ofAddresses)
	switch {
	case edit.Field == "deny":
		return toward(shrinks, grows)
	case len(from) == 0 || len(to) == 0: // With no allow list, everyone is allowed.
		return toward(len(to) == 0, len(from) == 0)
	}
	return toward(grows, shrinks)
}

// exceeds reports whether a list has an entry that no entry of another list covers.
func exceeds(list, other []string, ofAddresses bool) bool {
	names, ranges := map[string]bool{}, map[netip.Prefix]bool{}
	for _, entry := range other {
		names[entry], ranges[rangeOf(entry)] = true, true
	}
	return slices.ContainsFunc(list, func(entry string) bool {
		own := rangeOf(entry)
		for bits := own.Bits(); ofAddresses && bits >= 0; bits-- {
			if ranges[netip.PrefixFrom(own.Addr(), bits).Masked()] {
				return false
			}
		}
		return !names[entry]
	})
}

// rangeOf reads an address or a CIDR block. For other text, the result's Bits is -1.
func rangeOf(entry string) netip.Prefix {
	if address, err := netip.ParseAddr(entry); err == nil {
		return netip.PrefixFrom(address, address.BitLen())
	}
	block, _ := netip.ParsePrefix(strings.TrimSpace(entry))
	return block.Masked()
}
