package kongfake

import (
	"cmp"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/uuid"
	"github.com/samber/lo"
)

// Konnect stands in for the entity API of one control plane. It keeps to the paths, methods and pages of the
// published API, to the limits on tags, and to unique ids. It is not Konnect: it checks no other field, and fills in no default.
type Konnect struct {
	URL string

	mu       sync.Mutex
	entities map[string]map[string]Entity
	requests []string
	// throttled counts the requests that are yet to get 429.
	throttled int
}

// Entity is an entity as it was written.
type Entity map[string]any

// nested gives the collection behind each path under a parent, where their names differ.
var nested = map[string]string{"key-auth": "key-auths", "basic-auth": "basic-auths", "hmac-auth": "hmac-auths", "jwt": "jwts", "mtls-auth": "mtls-auths"}

// StartKonnect serves a control plane on loopback, to those who have the token, until the test ends.
func StartKonnect(t testing.TB, id, token string) *Konnect {
	t.Helper()
	k := &Konnect{entities: map[string]map[string]Entity{}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		k.mu.Lock()
		defer k.mu.Unlock()
		path, found := strings.CutPrefix(r.URL.Path, "/v2/control-planes/"+id+"/core-entities/")
		k.requests = append(k.requests, r.Method+" "+path)
		status, answer := http.StatusUnauthorized, Entity{"message": "Unauthorized"}
		switch {
		case !found:
			status = http.StatusNotFound
		case k.throttled > 0:
			k.throttled--
			w.Header().Set("Retry-After", "1")
			status, answer = http.StatusTooManyRequests, Entity{"message": "API rate limit exceeded"}
		case r.Header.Get("Authorization") == "Bearer "+token:
			status, answer = k.serve(r, path)
		}
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(answer) // The client notices a broken reply.
	}))
	t.Cleanup(server.Close)
	k.URL = server.URL
	return k
}

func (k *Konnect) serve(r *http.Request, path string) (int, Entity) {
	switch {
	case path == "v1/schemas/json/target":
		return http.StatusOK, Entity{"properties": Entity{"weight": Entity{"type": "integer", "default": 100}}}
	case strings.HasPrefix(path, "v1/schemas/json/"):
		return http.StatusOK, Entity{"properties": Entity{}}
	case strings.HasPrefix(path, "schemas/plugins/") && r.Method == http.MethodGet:
		return http.StatusOK, Entity{"fields": []Entity{{"config": Entity{"type": "record", "fields": []Entity{}}}}}
	case strings.HasPrefix(path, "schemas/") && strings.HasSuffix(path, "/validate") && r.Method == http.MethodPost:
		return http.StatusOK, Entity{"message": "schema validation successful"}
	case strings.HasPrefix(path, "schemas/"):
		return http.StatusNotFound, nil
	}
	return k.serveEntities(r, strings.Split(path, "/"))
}

func (k *Konnect) serveEntities(r *http.Request, parts []string) (int, Entity) {
	body := Entity{}
	if status := refusePath(r.Method, parts); status != 0 {
		return status, Entity{"message": http.StatusText(status)}
	}
	_ = json.NewDecoder(r.Body).Decode(&body) // Some requests have none.
	isListed := func(Entity) bool { return true }
	if len(parts) > 2 {
		parent := k.find(parts[0], parts[1])
		if parent == nil {
			return http.StatusNotFound, Entity{"message": "Not found"}
		} else if parts[0] == "consumer_groups" {
			return k.serveMembers(r, parent, cmp.Or(lo.NthOrEmpty(parts, 3), body.text("consumer")))
		}
		field := strings.TrimSuffix(parts[0], "s")
		body[field], parts = map[string]any{"id": parent.id()}, parts[2:]
		isListed = func(e Entity) bool { return reflect.DeepEqual(e[field], body[field]) }
	}
	collection, id := lo.ValueOr(nested, parts[0], parts[0]), lo.NthOrEmpty(parts, 1)
	stored := k.find(collection, id)
	switch {
	case r.Method == http.MethodGet && id == "":
		wanted := lo.Compact(strings.Split(r.FormValue("tags"), ","))
		return pageOf(r, lo.Filter(lo.Values(k.entities[collection]), func(e Entity, _ int) bool { return isListed(e) && lo.Every(e.Tags(), wanted) }))
	case r.Method == http.MethodPost || r.Method == http.MethodPut:
		return k.write(r.Method, collection, id, body)
	case r.Method == http.MethodDelete:
		delete(k.entities[collection], id)
		return http.StatusNoContent, nil
	case stored == nil:
		return http.StatusNotFound, Entity{"message": "Not found"}
	case collection == "consumer_groups":
		return http.StatusOK, Entity{"consumer_group": stored, "consumers": k.members(stored)}
	}
	return http.StatusOK, stored
}

func (k *Konnect) write(method, collection, id string, body Entity) (int, Entity) {
	body["id"] = cmp.Or(id, body.id(), uuid.NewString())
	if refuseTags(body) || method == http.MethodPost && k.entities[collection][body.id()] != nil {
		return http.StatusBadRequest, Entity{"message": "validation error"}
	}
	if collection == "basic-auths" {
		// A stored password is hashed, and the description does not say how.
		body["password"] = uuid.NewString()
	}
	k.put(collection, body)
	return lo.Ternary(method == http.MethodPost, http.StatusCreated, http.StatusOK), body
}

func (k *Konnect) serveMembers(r *http.Request, group Entity, consumerID string) (int, Entity) {
	id := group.id() + " " + consumerID
	switch r.Method {
	case http.MethodPost:
		k.put("members", Entity{"id": id, "group": group.id(), "consumer": consumerID})
		return http.StatusCreated, Entity{"consumer_group": group, "consumers": k.members(group)}
	case http.MethodDelete:
		delete(k.entities["members"], id)
		return http.StatusNoContent, nil
	}
	return pageOf(r, k.members(group))
}

func (k *Konnect) members(group Entity) []Entity {
	return lo.Filter(lo.Values(k.entities["consumers"]), func(e Entity, _ int) bool { return k.entities["members"][group.id()+" "+e.id()] != nil })
}

func (k *Konnect) find(collection, nameOrID string) Entity {
	if entity := k.entities[collection][nameOrID]; entity != nil || nameOrID == "" {
		return entity
	}
	entity, _ := lo.Find(lo.Values(k.entities[collection]), func(e Entity) bool { return e["name"] == nameOrID })
	return entity
}

func (k *Konnect) put(collection string, entity Entity) {
	if k.entities[collection] == nil {
		k.entities[collection] = map[string]Entity{}
	}
	k.entities[collection][entity.id()] = entity
}

func (e Entity) text(field string) string { return entity(e).text(field) }

func (e Entity) id() string { return e.text("id") }

// Throttle answers the next requests with 429, and asks for a pause of a second.
func (k *Konnect) Throttle(requests int) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.throttled = requests
}

// Tags returns the entity's tags.
func (e Entity) Tags() []string {
	list, _ := e["tags"].([]any)
	tags, _ := lo.FromAnySlice[string](list)
	return tags
}

// Put stores an entity as someone else would have.
func (k *Konnect) Put(collection string, entity Entity) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.put(collection, entity)
}

// Entities returns a collection, in no order. The members of consumer groups are in "members".
func (k *Konnect) Entities(collection string) []Entity {
	k.mu.Lock()
	defer k.mu.Unlock()
	return lo.Values(k.entities[collection])
}

// Requests returns the method and path of each request so far.
func (k *Konnect) Requests() []string {
	k.mu.Lock()
	defer k.mu.Unlock()
	return slices.Clone(k.requests)
}
