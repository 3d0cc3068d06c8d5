package testenv

import (
	"io"
	"math/rand/v2"
	"net"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

const (
	loopback = "127.0.0.1"

	// Ports lie below the ephemeral range, so that no outgoing connection takes one while its
	// server restarts. The range that follows holds their locks.
	firstPort = 10000
	portCount = 10000
)

// FreePort returns a loopback port that is free for TCP and UDP. No other test, in this process
// or another, is given the same port until this one ends.
func FreePort(t testing.TB) int {
	t.Helper()
	port, lock, err := reservePort()
	require.NoError(t, err, "find a free port")
	t.Cleanup(func() { _ = lock.Close() })
	return port
}

// FreeAddr returns host:port for a FreePort.
func FreeAddr(t testing.TB) string {
	t.Helper()
	return loopbackAddr(FreePort(t))
}

func loopbackAddr(port int) string {
	return net.JoinHostPort(loopback, strconv.Itoa(port))
}

// reservePort claims a port by listening on its twin, a lock that the kernel drops if the process dies.
func reservePort() (port int, lock io.Closer, err error) {
	for range 100 {
		port = firstPort + rand.IntN(portCount)
		if lock, err = net.Listen("tcp", loopbackAddr(port+portCount)); err != nil {
			continue
		}
		if err = tryBind(loopbackAddr(port)); err == nil {
			return port, lock, nil
		}
		_ = lock.Close()
	}
	return 0, nil, err
}

func tryBind(addr string) error {
	tcp, err := net.Listen("tcp", addr)
	if err != nil {
		return err
	}
	defer tcp.Close()
	udp, err := net.ListenPacket("udp", addr)
	if err != nil {
		return err
	}
	return udp.Close()
}
