package swap

import "github.com/kongrant/kongrant/internal/store"

func get(url string, status int) request          { return request{"GET", url, "", status} }
func with(header, url string, status int) request { return request{"GET", url, header, status} }

// tiedHost has two routes of one rank under the peer, so its answers differ only if chance has favoured the wrong one.
const tiedHost = "upgrade.differs.test"

// stranger is a consumer that shop does not admit. Its requests differ even on the hosts that are otherwise alike.
var stranger = store.KongConsumers.Ref("blog", "carol")

const strangersKey = "apikey: carol"

var requests = []request{
	get("http://paths.same.test/", 200),
	get("https://paths.same.test/docs/a?b=c", 200),
	get("http://paths.same.test/docs", 200),
	get("http://paths.same.test/docsx", 200),
	get("http://paths.same.test/exact", 200),
	get("http://paths.same.test/exact/a", 200),
	get("http://paths.same.test/startx", 200),
	get("http://paths.same.test/items/12", 200),
	get("http://strip.same.test/api", 200),
	get("http://strip.same.test/api/a", 200),
	get("http://strip.same.test/other", 404),
	get("http://tiers.same.test/", 401),
	with("apikey: alice", "http://tiers.same.test/", 200),
	with("apikey: bob", "http://tiers.same.test/", 200),
	with("apikey: acme", "http://tiers.same.test/", 200),
	get("http://staff.same.test/", 401),
	with("apikey: alice", "http://staff.same.test/", 200),
	with("apikey: bob", "http://staff.same.test/", 403),
	get("http://shared.same.test/", 200),
	get("http://secure.same.test/a", 308),
	get("https://secure.same.test/a", 200),
	get("http://methods.same.test/", 404),
	{"POST", "http://methods.same.test/", "", 200},
	get("http://rules.same.test/", 200),
	get("https://rules.same.test/docs/a", 200),
	get("http://rules.same.test/private", 401),
	with("apikey: bob", "http://rules.same.test/private", 200),
	get("http://split.same.test/", 200),
	get("http://filters.same.test/old", 200),
	with("X-Test: sent", "http://filters.same.test/old/a?b=c", 200),
	get("http://filters.same.test/root", 200),
	get("http://filters.same.test/root/a", 200),
	get("http://filters.same.test/key", 401),
	with("apikey: bob", "http://filters.same.test/key", 200),
	get("http://moved.same.test/a?b=c", 301),
	get("http://one.same.test/a", 401),
	get("http://two.same.test/b", 401),
	with("apikey: bob", "http://two.same.test/b", 200),
	get("http://any.wild.same.test/a", 401),
	with("apikey: bob", "http://any.wild.same.test/b", 200),
	get("http://pair.same.test/a", 401),
	get("http://pair.same.test/b", 401),
	with("apikey: bob", "http://pair.same.test/a", 200),

	get("http://rewrite.differs.test/docs", 0),
	get("http://stale-plugin.differs.test/", 200),
	get("http://regexish.differs.test/img/1", 0),
	get("http://dotted.differs.test/a.b", 200),
	get("http://dotted.differs.test/axb", 0),
	get("http://no-service.differs.test/", 503),
	get("http://bad-annotation.differs.test/", 200),
	get("http://force-ssl.differs.test/", 0),
	get("http://boundary.differs.test/", 401),
	with("apikey: bob", "http://boundary.differs.test/", 200),
	with(strangersKey, "http://boundary.differs.test/", 200),
	with(strangersKey, "http://tiers.same.test/", 200),
	with(strangersKey, "http://staff.same.test/", 403),
	with(strangersKey, "http://rules.same.test/private", 200),
	get("http://host.differs.test/", 200),
	get("http://host.differs.test/login", 200),
	// The paths differ because the expressions router, as the peer configures it, caches a match for both schemes.
	get("http://upgrade.differs.test/a", 0),
	get("https://upgrade.differs.test/b", 0),
	get("http://only-http.differs.test/", 200),
	get("https://only-http.differs.test/b", 0),
	get("http://only-https.differs.test/", 0),
	get("https://only-https.differs.test/b", 200),
	with("version: two", "http://order.differs.test/docs", 200),
	with("version: two", "http://order.differs.test/docs/a", 200),
	with("version: two", "http://order.differs.test/", 200),
	with("version: TWO", "http://order.differs.test/", 0),
	get("http://query.differs.test/?v=two", 0),
	get("http://query.differs.test/open", 0),
	get("http://prefix-redirect.differs.test/old/a", 0),
	get("http://no-backend.differs.test/", 0),
	get("http://mixed-backends.differs.test/", 0),
	get("http://parameters.differs.test/", 0),
	get("http://own.isolated.test/", 0),
	get("http://mirror.differs.test/", 0),
}
