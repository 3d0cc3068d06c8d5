package conformance

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/test/kubelet"
)

// joinBridge runs the program $3 with the address $2, linked by the name $1 to the bridge of ./isolate.
const joinBridge = `
ip link add eth0 up type veth peer name "$1" netns "$PPID"
ip address add "$2/24" dev eth0
nsenter --net="/proc/$PPID/ns/net" ip link set "$1" up master pods
exec "$3"`

const asDNS = "KONGRANT_TEST_AS_DNS"

// With asDNS set, the test binary gives every DNS query an empty answer. The suite asks only that one comes.
func init() {
	if os.Getenv(asDNS) == "" {
		return
	}
	const flags, isResponse = 2, 0x80
	socket, message := lo.Must(net.ListenPacket("udp", ":53")), make([]byte, 512) //nolint:gosec // It has the pod's network namespace to itself.
	for {
		size, caller := lo.Must2(socket.ReadFrom(message))
		message[flags] |= isResponse
		_, _ = socket.WriteTo(message[:size], caller)
	}
}

// echoServers builds the program in the suite's image echo-basic, and runs that for each pod in a
// network namespace of its own. CoreDNS has a stand-in, and any other image runs nothing.
func echoServers(t *testing.T) kubelet.Program {
	program := filepath.Join(t.TempDir(), "echo-basic")
	output, err := exec.Command("go", "build", "-o", program, "sigs.k8s.io/gateway-api/conformance/echo-basic").CombinedOutput()
	require.NoError(t, err, "%s", output)
	return func(ctx context.Context, c kubelet.Container) error {
		program, isDNS := program, strings.Contains(c.Image, "/coredns:")
		if isDNS {
			program, c.Variables[asDNS] = lo.Must(os.Executable()), "1"
		}
		if isDNS || strings.Contains(c.Image, "/echo-basic:") {
			cmd := exec.Command("unshare", "--net", "sh", "-ec", joinBridge, "pod", fmt.Sprint("pod", c.IP.As4()[3]), c.IP.String(), program)
			cmd.Env = append(lo.MapToSlice(c.Variables, func(name, value string) string { return name + "=" + value }), "PATH="+os.Getenv("PATH"))
			cmd.Stderr = os.Stderr
			if err := cmd.Start(); err != nil {
				return err
			}
			defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }()
		}
		select {
		case <-ctx.Done():
		case <-c.Draining:
		}
		return nil
	}
}
