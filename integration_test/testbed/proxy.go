package testbed

import (
	"context"
	"net"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Proxy relays connections to Redis and injects faults.
//
// A request is the commands that a client wrote together, so a pipeline is one
// request. Methods that take a text look for it in the commands' arguments,
// each followed by a space, as in "subscribe name ". Script bodies are left out.
type Proxy struct {
	listener net.Listener
	target   string
	closed   context.Context
	stop     context.CancelFunc
	workers  sync.WaitGroup

	mu      sync.Mutex // guards the fields below, and those of each relay that say so
	relays  map[*relay]struct{}
	traps   []*Trap
	tallies []*Tally
	weather weather
}

// weather is the faults that last until Restore.
type weather struct {
	delay                                     time.Duration
	refusing, blackHole, blackHoleSubscribers bool
}

// NewProxy is ListenProxy for a test, closed when the test ends.
func NewProxy(t testing.TB, target string) *Proxy {
	t.Helper()
	p, err := ListenProxy(target)
	require.NoError(t, err)
	t.Cleanup(p.Close)
	return p
}

// ListenProxy starts a proxy on loopback in front of target, which may be
// empty if clients only use Dial.
func ListenProxy(target string) (*Proxy, error) {
	listener, err := net.Listen("tcp", loopbackAddr(0))
	if err != nil {
		return nil, err
	}
	p := &Proxy{listener: listener, target: target, relays: map[*relay]struct{}{}}
	p.closed, p.stop = context.WithCancel(context.Background())
	p.workers.Go(p.accept)
	return p, nil
}

func (p *Proxy) accept() {
	for {
		client, err := p.listener.Accept()
		if err != nil {
			return
		}
		p.workers.Go(func() { p.serve(client, p.target) })
	}
}

// Dial is a go-redis Dialer that reaches any server through the proxy. It suits
// Sentinel and Cluster clients, which learn their servers' addresses from Redis.
func (p *Proxy) Dial(ctx context.Context, network, addr string) (net.Conn, error) {
	door, err := net.Listen(network, loopbackAddr(0))
	if err != nil {
		return nil, err
	}
	defer door.Close()
	near, err := new(net.Dialer).DialContext(ctx, network, door.Addr().String())
	if err != nil {
		return nil, err
	}
	far, err := door.Accept()
	if err != nil {
		near.Close()
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed.Err() == nil {
		p.workers.Go(func() { p.serve(far, addr) })
	} else {
		far.Close()
	}
	return near, nil
}

// Addr returns the address for clients to connect to.
func (p *Proxy) Addr() string { return p.listener.Addr().String() }

// Close ends every connection, drops held requests and stops listening.
func (p *Proxy) Close() {
	p.mu.Lock()
	p.stop()
	p.mu.Unlock()
	p.listener.Close()
	p.workers.Wait()
}

// Delay makes every reply and message arrive d late. Requests still run at once.
func (p *Proxy) Delay(d time.Duration) { p.change(func(w *weather) { w.delay = d }) }

// BlackHole swallows all traffic, on new connections too, and closes nothing.
func (p *Proxy) BlackHole() { p.change(func(w *weather) { w.blackHole = true }) }

// BlackHoleSubscribers is BlackHole for connections that subscribe or have done so.
func (p *Proxy) BlackHoleSubscribers() {
	p.change(func(w *weather) { w.blackHoleSubscribers = true })
}

// Refuse closes every connection, and each new one at once.
func (p *Proxy) Refuse() {
	p.change(func(w *weather) { w.refusing = true })
	p.Cut()
}

// Restore ends Delay, Refuse and the black holes. It closes the connections that
// lost traffic, because their replies would no longer match their requests.
func (p *Proxy) Restore() {
	p.change(func(w *weather) { *w = weather{} })
	p.eachRelay(func(r *relay) {
		if r.silent {
			r.client.Close()
		}
	})
}

// Cut closes the connections that are open now. A held request survives it.
func (p *Proxy) Cut() { p.eachRelay(func(r *relay) { r.client.Close() }) }

// SilenceSubscribers makes the present subscribers' connections swallow all
// traffic, as a firewall that forgot them would. New connections work.
func (p *Proxy) SilenceSubscribers() {
	p.eachRelay(func(r *relay) { r.silent = r.silent || r.subscriber })
}

// Connections returns how many connections are open.
func (p *Proxy) Connections() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.relays)
}

func (p *Proxy) change(edit func(*weather)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	edit(&p.weather)
}

func (p *Proxy) eachRelay(visit func(*relay)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for r := range p.relays {
		visit(r)
	}
}
