package manifest_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/kongrant/kongrant/pkg/findings"
)

func TestLocate(t *testing.T) {
	const other = "apiVersion: apps/v1\nkind: Deployment\n"
	for name, c := range map[string]struct {
		text      string
		firstLine int
	}{
		"alone":            {service, 1},
		"in a later chunk": {plugin + strings.Repeat("#\r\n", 20_000) + "---\n---\n" + other + "---\n" + service, 20_017},
		"in a List":        {asList("List", other, plugin, service), 17},
		"in a large List":  {asList("List", append(slices.Repeat([]string{other}, 10_000), service, plugin)...), 20_004},
		"beside its twin":  {strings.Replace(service, "v1", "v2", 1) + "---\n" + service, 12},
	} {
		for field, offset := range map[string]int{
			"": 0, "absent": 0, "metadata.annotations[konghq.com/plugins]": 5, "metadata.annotations[absent]": 4,
			"spec.ports[0].targetPort": 9, "spec.ports[0].name": 8, "spec.ports[7].port": 7, "kind.deeper[": 1,
		} {
			list := []findings.Finding{{Kind: "Service", Namespace: "home", Name: "api", Field: field}, {Kind: "Service", Name: "absent"}}
			mustRead(t, c.text).Locate(list)
			if list[0].File != "<stdin>" || list[0].Line != c.firstLine+offset || list[1].File != "" {
				t.Errorf("%s: got %+v, want line %d", name, list, c.firstLine+offset)
			}
		}
	}
}

func TestLocateAmongObjectsOnOneLine(t *testing.T) {
	list := []findings.Finding{
		{Kind: "KongPlugin", Namespace: "shop", Name: "limit", Field: "metadata.name"},
		{Kind: "Service", Namespace: "home", Name: "api", Field: "metadata.name"},
	}
	mustRead(t, "["+asJSON(plugin)+","+strings.Replace(asJSON(service), `"name"`, "\n"+`"name"`, 1)+"]").Locate(list)
	if list[0].Line != 1 || list[1].Line != 2 {
		t.Errorf("got %+v", list)
	}
}

func TestLocateInALargeJSONList(t *testing.T) {
	list := []findings.Finding{{Kind: "Service", Namespace: "home", Name: "api", Field: "metadata.name"}}
	others := strings.Repeat(`{"metadata": {"name": "other"}},`+"\n", 10_000)
	mustRead(t, `{"apiVersion": "v1", "items": [`+others+"{\"metadata\": {\n\"name\": \"api\"}}], \"kind\": \"ServiceList\"}").Locate(list)
	if list[0].Line != 10_002 {
		t.Errorf("got %+v", list)
	}
}

func TestLocateInJSON(t *testing.T) {
	list := []findings.Finding{{Kind: "Service", Namespace: "home", Name: "api", Field: "metadata.name"}}
	mustRead(t, "{\n\"apiVersion\": \"v1\", \"kind\": \"Service\",\n\"metadata\": {\n\n\"name\": \"api\"}}").Locate(list)
	if list[0].Line != 5 {
		t.Errorf("got %+v", list)
	}
}
