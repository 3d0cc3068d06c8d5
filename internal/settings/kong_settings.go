package settings

import (
	"regexp"
	"slices"
	"strings"
)

// kongSettings has the settings of Kong 3.9, less those that only a database or hybrid mode reads and those of openSetting.
var kongSettings = strings.Fields(`
	admin_access_log admin_error_log admin_gui_access_log admin_gui_api_url admin_gui_error_log admin_gui_path admin_gui_ssl_cert
	admin_gui_ssl_cert_key admin_gui_url allow_debug_header anonymous_reports client_body_buffer_size client_ssl client_ssl_cert
	client_ssl_cert_key db_cache_neg_ttl db_cache_ttl db_cache_warmup_entities db_resurrect_ttl dns_cache_size dns_error_ttl
	dns_hostsfile dns_no_sync dns_not_found_ttl dns_order dns_resolver dns_stale_ttl dns_valid_ttl error_default_type
	error_template_html error_template_json error_template_plain error_template_xml headers headers_upstream host_ports kic
	lmdb_environment_path lmdb_map_size log_level lua_max_post_args lua_max_req_headers lua_max_resp_headers lua_max_uri_args
	lua_package_cpath lua_package_path lua_socket_pool_size lua_ssl_protocols lua_ssl_trusted_certificate lua_ssl_verify_depth
	mem_cache_size new_dns_client nginx_daemon nginx_user nginx_worker_processes node_id openresty_path opentelemetry_tracing
	opentelemetry_tracing_sampling_rate plugins proxy_access_log proxy_error_log proxy_server proxy_server_ssl_verify
	proxy_stream_access_log proxy_stream_error_log real_ip_header real_ip_recursive request_debug request_debug_token
	resolver_address resolver_error_ttl resolver_family resolver_hosts_file resolver_lru_cache_size resolver_mem_cache_size
	resolver_stale_ttl resolver_valid_ttl ssl_cert ssl_cert_key ssl_cipher_suite ssl_ciphers ssl_dhparam ssl_prefer_server_ciphers
	ssl_protocols ssl_session_cache_size ssl_session_tickets ssl_session_timeout status_access_log status_error_log status_ssl_cert
	status_ssl_cert_key tracing_instrumentations tracing_sampling_rate trusted_ips untrusted_lua untrusted_lua_sandbox_environment
	untrusted_lua_sandbox_requires upstream_keepalive_idle_timeout upstream_keepalive_max_requests upstream_keepalive_pool_size
	vaults wasm wasm_dynamic_module wasm_filters wasm_filters_path worker_consistency worker_events_max_payload
	worker_state_update_frequency`)

// openSetting matches the names whose end Kong hands on, to nginx, a plugin server or a vault.
var openSetting = regexp.MustCompile(`^(nginx_(main|events|http|upstream|proxy|location|status|admin|stream|supstream|sproxy|wasm)|pluginserver|vault)_[a-z0-9_]+$`)

func isKongSetting(name string) bool {
	return slices.Contains(kongSettings, name) || openSetting.MatchString(name)
}
