package pluginschema

import (
	_ "embed"
	"sync"

	"github.com/samber/lo"
)

// bundledFields holds the names, types, defaults, choices and ranges of fields, as a running Kong served them.
// "make plugin-fields" writes it.
//
//go:embed bundled.json
var bundledFields []byte

// Bundled returns the schemas of the plugins that come with one version of open-source Kong. Another Kong
// may accept what they refuse, so they are fit for warnings only.
var Bundled = sync.OnceValues(func() (schemas Set, kongVersion string) {
	catalog := lo.Must(ReadCatalog(bundledFields))
	return ParseAll(catalog.Plugins), catalog.KongVersion
})
