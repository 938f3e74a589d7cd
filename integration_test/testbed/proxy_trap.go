package testbed

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

type fault int

const (
	loseReply fault = iota
	holdReply
	holdRequest
)

// Trap is a fault that strikes one request: the next that contains its text.
type Trap struct {
	text     string
	fault    fault
	caught   chan struct{}
	released chan struct{}
	release  func()
	finished chan struct{}
}

// LoseReply lets the request run, then closes the connection in place of the
// reply. A NOSCRIPT reply passes and leaves the trap set, since nothing ran.
func (p *Proxy) LoseReply(text string) *Trap { return p.setTrap(text, loseReply) }

// HoldReply lets the request run and keeps its reply until Deliver. NOSCRIPT
// passes as for LoseReply.
func (p *Proxy) HoldReply(text string) *Trap { return p.setTrap(text, holdReply) }

// HoldRequest keeps the request from the server until Deliver, which works even
// after the client has given up and closed the connection.
func (p *Proxy) HoldRequest(text string) *Trap { return p.setTrap(text, holdRequest) }

// Caught is closed once the request or reply has been lost or held.
func (t *Trap) Caught() <-chan struct{} { return t.caught }

// Deliver lets go of what is held. If that is a request, it returns once the
// server has answered it. Before the trap has caught anything, it disarms it.
func (t *Trap) Deliver() {
	t.release()
	select {
	case <-t.caught:
		<-t.finished
	default:
	}
}

func (p *Proxy) setTrap(text string, f fault) *Trap {
	t := &Trap{
		text: text, fault: f,
		caught: make(chan struct{}), released: make(chan struct{}), finished: make(chan struct{}),
	}
	t.release = sync.OnceFunc(func() { close(t.released) })
	p.arm(t)
	return t
}

func (p *Proxy) arm(t *Trap) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.traps = append(p.traps, t)
}

// takeTrap removes the first trap set for a request. The caller holds p.mu.
func (p *Proxy) takeTrap(request string) *Trap {
	i := slices.IndexFunc(p.traps, func(t *Trap) bool { return strings.Contains(request, t.text) })
	if i < 0 {
		return nil
	}
	t := p.traps[i]
	p.traps = slices.Delete(p.traps, i, i+1)
	return t
}

// hold reports whether Deliver came before the proxy closed.
func (p *Proxy) hold(t *Trap) bool {
	close(t.caught)
	select {
	case <-t.released:
		return true
	case <-p.closed.Done():
		return false
	}
}

// Tally counts a text in what clients send, whether or not it reaches the server.
type Tally struct {
	text                  string
	requests, occurrences atomic.Int64
}

// Count starts a tally from now. The empty text is in every request.
func (p *Proxy) Count(text string) *Tally {
	p.mu.Lock()
	defer p.mu.Unlock()
	tally := &Tally{text: text}
	p.tallies = append(p.tallies, tally)
	return tally
}

// Requests returns how many round trips contained the text.
func (t *Tally) Requests() int { return int(t.requests.Load()) }

// Occurrences returns how often the text appeared in them.
func (t *Tally) Occurrences() int { return int(t.occurrences.Load()) }

func (t *Tally) add(request string) {
	if n := strings.Count(request, t.text); n > 0 {
		t.requests.Add(1)
		t.occurrences.Add(int64(n))
	}
}
