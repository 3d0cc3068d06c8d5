package kubelet

import (
	"context"
	"io"
	"net"
	"net/netip"
	"sync/atomic"
	"time"

	"github.com/samber/lo"
)

type socket struct {
	address netip.AddrPort
	udp     bool
}

// forwarder is one port of a load balancer.
type forwarder struct {
	io.Closer
	backends atomic.Pointer[[]netip.AddrPort]
}

// forward opens and closes ports to match, and gives each its backends.
func (s *service) forward(ctx context.Context, backends map[socket][]netip.AddrPort) error {
	for at, f := range s.forwarders {
		if !lo.HasKey(backends, at) {
			_ = f.Close()
			delete(s.forwarders, at)
		}
	}
	for at, list := range backends {
		if f := s.forwarders[at]; f != nil {
			f.backends.Store(&list)
			continue
		}
		f := &forwarder{}
		f.backends.Store(&list)
		if err := f.listen(at); err != nil {
			return err
		}
		s.forwarders[at] = f
		context.AfterFunc(ctx, func() { _ = f.Close() })
	}
	return nil
}

func (f *forwarder) listen(at socket) error {
	if at.udp {
		listener, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(at.address))
		if f.Closer = listener; err == nil {
			go f.serveUDP(listener)
		}
		return err
	}
	listener, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(at.address))
	if f.Closer = listener; err == nil {
		go f.serveTCP(listener)
	}
	return err
}

// backend returns the zero address if there is none.
func (f *forwarder) backend() netip.AddrPort { return lo.Sample(*f.backends.Load()) }

func (f *forwarder) serveTCP(listener *net.TCPListener) {
	for {
		caller, err := listener.AcceptTCP()
		if err != nil {
			return
		}
		go func() {
			defer caller.Close()
			backend := f.backend()
			if !backend.IsValid() {
				return
			}
			pod, err := net.DialTCP("tcp", nil, net.TCPAddrFromAddrPort(backend))
			if err != nil {
				return
			}
			defer pod.Close()
			go func() {
				_, _ = io.Copy(pod, caller)
				_ = pod.CloseWrite()
			}()
			_, _ = io.Copy(caller, pod)
		}()
	}
}

// serveUDP takes each datagram for a request that has one reply.
func (f *forwarder) serveUDP(listener *net.UDPConn) {
	for {
		datagram := make([]byte, 4096)
		size, caller, err := listener.ReadFromUDP(datagram)
		if err != nil {
			return
		}
		backend := f.backend()
		if !backend.IsValid() {
			continue
		}
		go func() {
			pod, err := net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(backend))
			if err != nil {
				return
			}
			defer pod.Close()
			_ = pod.SetDeadline(time.Now().Add(10 * time.Second))
			_, _ = pod.Write(datagram[:size])
			if size, err := pod.Read(datagram); err == nil {
				_, _ = listener.WriteToUDP(datagram[:size], caller)
			}
		}()
	}
}
