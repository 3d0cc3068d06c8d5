package kongfake

import (
	"encoding/json"
	"maps"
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

// Konnect stands in for the entity API of one control plane. It follows the requests that
// go-database-reconciler makes in its Konnect mode, and not Konnect itself: it validates nothing
// and has no defaults.
type Konnect struct {
	URL string

	mu       sync.Mutex
	entities map[string]map[string]Entity
	requests []string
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
		if !found {
			status = http.StatusNotFound
		} else if r.Header.Get("Authorization") == "Bearer "+token {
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
	case strings.HasPrefix(path, "v1/schemas/json/"):
		return http.StatusOK, Entity{"properties": Entity{}}
	case strings.HasPrefix(path, "schemas/plugins/") && r.Method == http.MethodGet:
		return http.StatusOK, Entity{"fields": []Entity{{"config": Entity{"type": "record", "fields": []Entity{}}}}}
	case strings.HasPrefix(path, "schemas/"):
		return http.StatusNotFound, nil
	}
	parts, body := strings.Split(path, "/"), Entity{}
	_ = json.NewDecoder(r.Body).Decode(&body) // Some requests have none.
	isListed := func(Entity) bool { return true }
	if len(parts) > 2 {
		field, parent := strings.TrimSuffix(parts[0], "s"), parts[1]
		if named := k.find(parts[0], parent); named != nil {
			parent, _ = named["id"].(string)
		}
		body[field], parts = map[string]any{"id": parent}, parts[2:]
		isListed = func(e Entity) bool { return reflect.DeepEqual(e[field], body[field]) }
	}
	collection, id := lo.ValueOr(nested, parts[0], parts[0]), lo.NthOrEmpty(parts, 1)
	stored := k.find(collection, id)
	switch {
	case r.Method == http.MethodGet && id == "":
		wanted := lo.Compact(strings.Split(r.URL.Query().Get("tags"), ","))
		listed := lo.Filter(lo.Values(k.entities[collection]), func(e Entity, _ int) bool { return isListed(e) && lo.Every(e.Tags(), wanted) })
		return http.StatusOK, Entity{"data": listed}
	case r.Method == http.MethodPost || r.Method == http.MethodPut:
		given, _ := body["id"].(string)
		body["id"] = lo.CoalesceOrEmpty(id, given, uuid.NewString())
		k.put(collection, body)
		return http.StatusOK, body
	case stored == nil:
		return http.StatusNotFound, Entity{"message": "Not found"}
	case r.Method == http.MethodDelete:
		delete(k.entities[collection], id)
		return http.StatusNoContent, nil
	case r.Method == http.MethodGet && collection == "consumer_groups":
		return http.StatusOK, Entity{"consumer_group": stored}
	case r.Method == http.MethodPatch:
		maps.Copy(stored, body)
	}
	return http.StatusOK, stored
}

func (k *Konnect) find(collection, nameOrID string) Entity {
	entity, _ := lo.Find(lo.Values(k.entities[collection]), func(e Entity) bool { return e["id"] == nameOrID || e["name"] == nameOrID })
	return entity
}

func (k *Konnect) put(collection string, entity Entity) {
	if k.entities[collection] == nil {
		k.entities[collection] = map[string]Entity{}
	}
	id, _ := entity["id"].(string)
	k.entities[collection][id] = entity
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

// Entities returns a collection, in no order.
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
