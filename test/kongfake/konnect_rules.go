package kongfake

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/samber/lo"
)

// The paths and methods are those of Konnect's published OpenAPI description, with * for an id. It has no
// PATCH, no OAuth 2.0 credentials, and no way to write a credential or a target but through its parent.
var konnectMethods = func() map[string]string {
	methods := map[string]string{
		"targets": "GET", "consumer_groups/*/consumers": "GET POST DELETE", "consumer_groups/*/consumers/*": "DELETE",
	}
	for _, collection := range strings.Fields("acls basic-auths hmac-auths jwts key-auths mtls-auths") {
		methods[collection], methods[collection+"/*"] = "GET", "GET"
	}
	for _, collection := range strings.Fields(`ca_certificates certificates certificates/*/snis consumer_groups consumers
		consumers/*/acls consumers/*/basic-auth consumers/*/hmac-auth consumers/*/jwt consumers/*/key-auth consumers/*/mtls-auth
		key-sets keys partials plugins routes services snis upstreams upstreams/*/targets vaults`) {
		methods[collection], methods[collection+"/*"] = "GET POST", "GET PUT DELETE"
	}
	return methods
}()

// refusePath returns the status for a request that the published API lacks, or 0.
func refusePath(method string, parts []string) int {
	pattern := lo.Map(parts, func(part string, i int) string { return lo.Ternary(i%2 == 1, "*", part) })
	switch methods, exists := konnectMethods[strings.Join(pattern, "/")]; {
	case !exists:
		return http.StatusNotFound
	case !slices.Contains(strings.Fields(methods), method):
		return http.StatusMethodNotAllowed
	}
	return 0
}

// The description gives the page sizes. The limits on tags are those to which Kong Operator holds its entities.
const (
	defaultPageSize, largestPage = 100, 1000
	mostTags, longestTag         = 20, 128
)

func refuseTags(e Entity) bool {
	return len(e.Tags()) > mostTags || slices.ContainsFunc(e.Tags(), func(tag string) bool { return utf8.RuneCountInString(tag) > longestTag })
}

// pageOf answers a request for a list.
func pageOf(r *http.Request, all []Entity) (int, Entity) {
	size, err := strconv.Atoi(lo.CoalesceOrEmpty(r.FormValue("size"), strconv.Itoa(defaultPageSize)))
	if err != nil || size < 1 || size > largestPage {
		return http.StatusBadRequest, Entity{"message": "size must be between 1 and 1000"}
	}
	slices.SortFunc(all, func(a, b Entity) int { return strings.Compare(a.id(), b.id()) })
	offset, _ := strconv.Atoi(r.FormValue("offset")) // The first page has none.
	page := Entity{"data": lo.Slice(all, offset, offset+size)}
	if next := strconv.Itoa(offset + size); offset+size < len(all) {
		page["offset"], page["next"] = next, r.URL.Path+"?offset="+next
	}
	return http.StatusOK, page
}
