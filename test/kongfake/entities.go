package kongfake

import (
	"cmp"

	"github.com/google/uuid"
	"github.com/samber/lo"
)

// entity is any Kong entity, as JSON.
type entity map[string]any

func (e entity) text(field string) string {
	text, _ := e[field].(string)
	return text
}

func (e entity) children(field string) []entity {
	list, _ := e[field].([]any)
	return lo.FilterMap(list, func(item any, _ int) (entity, bool) {
		child, ok := item.(map[string]any)
		return child, ok
	})
}

// collections maps each listing endpoint to its name in a configuration.
var collections = map[string]string{
	"services": "services", "routes": "routes", "upstreams": "upstreams", "consumers": "consumers", "consumer_groups": "consumer_groups",
	"plugins": "plugins", "certificates": "certificates", "snis": "snis", "ca_certificates": "ca_certificates", "vaults": "vaults",
	"acls": "acls", "key-auths": "keyauth_credentials", "basic-auths": "basicauth_credentials", "hmac-auths": "hmacauth_credentials",
	"jwts": "jwt_secrets", "oauth2": "oauth2_credentials", "mtls-auths": "mtls_auth_credentials", "licenses": "licenses",
}

// references maps each field that refers to another entity to that entity's collection.
var references = map[string]string{
	"service": "services", "route": "routes", "consumer": "consumers", "consumer_group": "consumer_groups",
	"certificate": "certificates", "client_certificate": "certificates",
}

// flatten lists a document's entities by collection, nested ones too.
func flatten(document entity) map[string][]entity {
	entities := map[string][]entity{}
	var collect func(parent entity, parentField string)
	collect = func(parent entity, parentField string) {
		for _, collection := range collections {
			for _, child := range parent.children(collection) {
				child["id"] = cmp.Or(child.text("id"), uuid.NewString())
				if parentField != "" {
					child[parentField] = parent["id"]
				}
				entities[collection] = append(entities[collection], child)
				if collection == "services" || collection == "consumers" {
					collect(child, collection[:len(collection)-1])
				}
			}
			if parentField != "" {
				delete(parent, collection)
			}
		}
	}
	collect(document, "")
	return entities
}

type handle struct{ collection, nameOrID string }

func idsByHandle(entities map[string][]entity) map[handle]string {
	ids := map[handle]string{}
	for _, collection := range references {
		for _, e := range entities[collection] {
			ids[handle{collection, e.text("id")}] = e.text("id")
			ids[handle{collection, cmp.Or(e.text("name"), e.text("username"))}] = e.text("id")
		}
	}
	return ids
}

// link gives references the form in which the Admin API lists them.
func link(entities map[string][]entity) {
	ids := idsByHandle(entities)
	for _, list := range entities {
		for _, e := range list {
			for field, collection := range references {
				if name := e.text(field); name != "" {
					e[field] = object{"id": ids[handle{collection, name}]}
				}
			}
		}
	}
}
