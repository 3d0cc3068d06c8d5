package untrusted

import (
	"encoding/binary"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

var (
	// localNames are in the hosts files of common images, or name a cloud's metadata service.
	localNames = []string{
		"localhost", "localhost.localdomain", "localhost4", "localhost4.localdomain4", "localhost6", "localhost6.localdomain6",
		"ip6-localhost", "ip6-loopback", "metadata", "metadata.goog", "metadata.google.internal", "metadata.tencentyun.com",
	}
	// metadataNetworks are the metadata services that are not link-local.
	metadataNetworks = []netip.Prefix{
		netip.MustParsePrefix("fd00:ec2::/64"), netip.MustParsePrefix("fd20:ce::254/128"), netip.MustParsePrefix("100.100.100.200/32"),
	}
	// ipv4Carriers hold an IPv4 address in their last four bytes.
	ipv4Carriers = []netip.Prefix{netip.MustParsePrefix("::ffff:0:0/96"), netip.MustParsePrefix("::/96"), netip.MustParsePrefix("64:ff9b::/96")}
)

// canonical returns a host in lower case, without brackets or a final dot.
func canonical(host string) string {
	return strings.TrimRight(strings.ToLower(strings.Trim(strings.TrimSpace(host), "[]")), ".")
}

// isLocal reports whether a canonical host is a loopback, link-local or metadata address or name.
func isLocal(host string) bool {
	isInstanceData := host == "instance-data" || strings.HasPrefix(host, "instance-data.") && strings.HasSuffix(host, ".internal")
	if slices.Contains(localNames, host) || strings.HasSuffix(host, ".localhost") || isInstanceData {
		return true
	}
	return slices.ContainsFunc(addressesOf(host), func(ip netip.Addr) bool {
		return ip.IsLoopback() || ip.IsUnspecified() || ip.IsLinkLocalUnicast() || ip.IsLinkLocalMulticast() || within(metadataNetworks, ip)
	})
}

func within(networks []netip.Prefix, ip netip.Addr) bool {
	return slices.ContainsFunc(networks, func(network netip.Prefix) bool { return network.Contains(ip) })
}

// addressesOf returns each IP address that some resolver would read a canonical host as.
func addressesOf(host string) (addresses []netip.Addr) {
	// Cluster DNS answers A-B-C-D.NAMESPACE.pod with that address, whether or not a pod has it.
	if labels := strings.Split(host, "."); len(labels) >= 3 && labels[2] == "pod" {
		if host = strings.ReplaceAll(labels[0], "-", "."); strings.Count(host, ".") != 3 || strings.Contains(host, "..") {
			host = strings.ReplaceAll(labels[0], "-", ":")
		}
	}
	if ip, err := netip.ParseAddr(host); err == nil {
		ip = ip.WithZone("")
		if within(ipv4Carriers, ip) {
			return []netip.Addr{ip, netip.AddrFrom4([4]byte(ip.AsSlice()[12:]))}
		}
		return []netip.Addr{ip}
	}
	// With base 0 a leading zero means octal, as in the C library. Kong reads such a number as decimal.
	for _, base := range []int{0, 10} {
		if ip, isNumeric := parseNumeric(host, base); isNumeric {
			addresses = append(addresses, ip)
		}
	}
	return addresses
}

// parseNumeric reads an IPv4 address of one to four numbers, of which the last fills the remaining bytes.
func parseNumeric(host string, base int) (ip netip.Addr, isNumeric bool) {
	parts := strings.Split(host, ".")
	if len(parts) > 4 {
		return ip, false
	}
	var sum uint64
	for i, part := range parts {
		bits := 8
		if i == len(parts)-1 {
			bits = 32 - 8*i
		}
		number, err := strconv.ParseUint(part, base, bits)
		if err != nil {
			return ip, false
		}
		sum = sum<<bits | number
	}
	return netip.AddrFrom4([4]byte(binary.BigEndian.AppendUint64(nil, sum)[4:])), true
}
