package testbed

import (
	"errors"
	"math/rand/v2"
	"net"
	"strconv"
	"sync"
)

// A port and its cluster bus both lie below the range that the kernel hands to
// outgoing connections, so none of those takes the port of a stopped server.
const (
	firstPort = 12000
	busOffset = 10000
)

// Port is a free TCP port on loopback that no other user of this package, in
// any process, is given until Release.
type Port struct {
	Number int

	// claim is the UDP port of that number. It is exclusive, leaves the TCP
	// port to the server, and ends with this process.
	claim net.PacketConn
}

// ReservePort finds a port whose cluster bus port is free too.
func ReservePort() (*Port, error) {
	for range 1000 {
		port := &Port{Number: firstPort + rand.IntN(busOffset)}
		var err error
		if port.claim, err = net.ListenPacket("udp", port.Addr()); err != nil {
			continue
		}
		if !listening(port.Number) && !listening(port.Number+busOffset) {
			return port, nil
		}
		port.Release()
	}
	return nil, errors.New("no free port on loopback")
}

// Addr returns the host and port.
func (p *Port) Addr() string { return loopbackAddr(p.Number) }

// Release gives the port back.
func (p *Port) Release() { p.claim.Close() }

func loopbackAddr(port int) string { return net.JoinHostPort(loopback, strconv.Itoa(port)) }

func listening(port int) bool {
	// A child forked while the trial listener is open would keep the port busy until its exec.
	forks.Lock()
	defer forks.Unlock()
	listener, err := net.Listen("tcp", loopbackAddr(port))
	if err == nil {
		listener.Close()
	}
	return err != nil
}

// forks is held while StartChild starts a process.
var forks sync.Mutex
