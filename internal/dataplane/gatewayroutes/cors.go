package gatewayroutes

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kongrant/kongrant/internal/kongspec"
)

// corsConfig is the configuration of the cors plugin. To it, an empty list of origins or headers allows all.
type corsConfig struct {
	Credentials    bool     `json:"credentials"`
	ExposedHeaders []string `json:"exposed_headers,omitempty"`
	Headers        []string `json:"headers,omitempty"`
	MaxAge         int32    `json:"max_age"`
	Methods        []string `json:"methods"`
	Origins        []string `json:"origins"`
}

var (
	corsOrigin  = regexp.MustCompile(`^https?://((\*\.)?([a-z0-9-]+\.)*[a-z0-9-]+|\*)(:[0-9]{1,5})?$`)
	defaultPort = regexp.MustCompile(`^(http://.*):80$|^(https://.*):443$`)
)

func (r *filterReader) readCORS(filter *gatewayv1.HTTPCORSFilter) (err error) {
	const defaultMaxAge = 5
	if r.cors != nil {
		return errors.New("a rule can have only one CORS filter")
	}
	methods, headers := texts(filter.AllowMethods), texts(filter.AllowHeaders)
	config := &corsConfig{
		Credentials: lo.FromPtr(filter.AllowCredentials), MaxAge: cmp.Or(filter.MaxAge, defaultMaxAge), ExposedHeaders: texts(filter.ExposeHeaders),
		// Browsers allow these anyway, so they stand for none.
		Methods: lo.CoalesceSliceOrEmpty(methods, []string{"GET", "HEAD", "POST"}), Headers: lo.CoalesceSliceOrEmpty(headers, []string{"Accept"}),
	}
	names := slices.Concat(headers, config.ExposedHeaders)
	if name, found := lo.Find(names, func(name string) bool { return name != "*" && !kongspec.IsHeaderName(name) }); found {
		return fmt.Errorf("%q is not a header name that Kong takes", name)
	}
	if unknown := lo.Without(lo.Without(methods, kongspec.CommonMethods...), "*"); len(unknown) > 0 {
		return fmt.Errorf("%q is not an HTTP method", unknown[0])
	}
	if config.Origins, err = originPatterns(texts(filter.AllowOrigins)); err != nil {
		return err
	}
	if slices.Contains(headers, "*") {
		config.Headers = nil // The plugin then echoes the request's.
	}
	if config.Credentials {
		config.ExposedHeaders = lo.Without(config.ExposedHeaders, "*")
	}
	anyMethod := slices.Contains(methods, "*")
	if anyMethod {
		config.Methods = kongspec.CommonMethods
	}
	r.cors, r.onResponse = config, completePreflight(anyMethod, config.ExposedHeaders)
	return nil
}

func texts[T ~string](list []T) []string {
	return lo.Map(list, func(item T, _ int) string { return string(item) })
}

// originPatterns returns regular expressions, for the plugin would send a single plain origin to every caller.
func originPatterns(origins []string) (patterns []string, err error) {
	if slices.Contains(origins, "*") {
		return []string{"*"}, nil
	}
	for _, origin := range origins {
		if origin = strings.ToLower(origin); !corsOrigin.MatchString(origin) {
			return nil, fmt.Errorf("%q is not an origin such as https://shop.example.com", origin)
		}
		pattern := regexp.QuoteMeta(defaultPort.ReplaceAllString(origin, "$1$2"))
		patterns = append(patterns, strings.Replace(pattern, `\*`, `[A-Za-z0-9_.-]+`, 1)+"$")
	}
	const nothing = `[^\s\S]`
	return lo.CoalesceSliceOrEmpty(patterns, []string{nothing}), nil
}

// completePreflight returns Lua for what Gateway API wants in the answer to a preflight, and the plugin does not
// put there. Browsers need neither.
func completePreflight(echoesMethod bool, exposed []string) string {
	var steps string
	if echoesMethod {
		steps += `kong.response.set_header("Access-Control-Allow-Methods", method)` + "\n"
	}
	if len(exposed) > 0 {
		steps += fmt.Sprintf("kong.response.set_header(%q, %q)\n", "Access-Control-Expose-Headers", strings.Join(exposed, ","))
	}
	if steps == "" {
		return ""
	}
	return `local method = kong.request.get_method() == "OPTIONS" and kong.request.get_header("Access-Control-Request-Method")` + "\n" +
		`if method and kong.response.get_header("Access-Control-Allow-Origin") then` + "\n" + steps + "end"
}
