package testbed

import (
	"bufio"
	"bytes"
	"context"
	"net"
	"strings"
	"time"
)

const bufferSize = 32 << 10

// relay carries one client's connection.
type relay struct {
	proxy          *Proxy
	client, server net.Conn
	ended          chan struct{} // closed when the server's side has ended

	// Guarded by proxy.mu.
	subscriber bool
	silent     bool // has lost traffic, and so loses all that follows
	// answer, if set, is lent the next reply, and lets it go on by sending back.
	answer chan []byte
}

// reply is bytes from the server on their way to the client.
type reply struct {
	data []byte
	due  time.Time
}

func (p *Proxy) serve(client net.Conn, target string) {
	defer client.Close()
	server, err := new(net.Dialer).DialContext(p.closed, "tcp", target)
	if err != nil {
		return
	}
	defer server.Close()
	r := &relay{proxy: p, client: client, server: server, ended: make(chan struct{})}
	if !p.admit(r) {
		return
	}
	defer p.forget(r)
	defer context.AfterFunc(p.closed, func() { client.Close(); server.Close() })()

	replies := make(chan reply, 1024)
	p.workers.Go(func() { r.readReplies(replies) })
	p.workers.Go(func() { r.writeReplies(replies) })
	r.forwardRequests()
}

func (p *Proxy) admit(r *relay) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.weather.refusing {
		p.relays[r] = struct{}{}
	}
	return !p.weather.refusing
}

func (p *Proxy) forget(r *relay) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.relays, r)
}

// swallows is called with proxy.mu held, for traffic in either direction.
func (r *relay) swallows() bool {
	w := r.proxy.weather
	r.silent = r.silent || w.blackHole || w.blackHoleSubscribers && r.subscriber
	return r.silent
}

func (r *relay) forwardRequests() {
	in := bufio.NewReaderSize(r.client, bufferSize)
	for {
		data, text, err := readRequest(in)
		if err != nil {
			return
		}
		trap, swallowed := r.judgeRequest(text)
		switch {
		case swallowed:
		case trap != nil:
			r.forwardTrapped(data, trap)
		default:
			_, _ = r.server.Write(data) // a failure also ends readReplies, which closes the client
		}
	}
}

func (r *relay) judgeRequest(text string) (trap *Trap, swallowed bool) {
	p := r.proxy
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, tally := range p.tallies {
		tally.add(text)
	}
	r.subscriber = r.subscriber || strings.Contains(text, "subscribe ")
	if r.swallows() {
		return nil, true
	}
	return p.takeTrap(text), false
}

// forwardTrapped returns once the server has answered, so that the connection
// to it outlasts a client that has left.
func (r *relay) forwardTrapped(data []byte, trap *Trap) {
	if trap.fault == holdRequest && !r.proxy.hold(trap) {
		close(trap.finished)
		return
	}
	answer := make(chan []byte)
	r.expect(answer)
	_, _ = r.server.Write(data)
	var first []byte
	select {
	case first = <-answer:
		defer func() { answer <- nil }()
	case <-r.ended:
	}
	switch {
	case trap.fault == holdRequest:
	case first == nil || bytes.Contains(first, []byte("-NOSCRIPT")):
		r.proxy.arm(trap)
		return
	case trap.fault == holdReply:
		r.proxy.hold(trap)
	default:
		r.client.Close()
		close(trap.caught)
	}
	close(trap.finished)
}

func (r *relay) expect(answer chan []byte) {
	r.proxy.mu.Lock()
	defer r.proxy.mu.Unlock()
	r.answer = answer
}

func (r *relay) readReplies(replies chan<- reply) {
	defer close(replies)
	defer close(r.ended)
	buffer := make([]byte, bufferSize)
	for {
		n, err := r.server.Read(buffer)
		if err != nil {
			return
		}
		data := bytes.Clone(buffer[:n])
		r.proxy.mu.Lock()
		answer, swallowed, delay := r.answer, r.swallows(), r.proxy.weather.delay
		r.answer = nil
		r.proxy.mu.Unlock()
		if answer != nil {
			answer <- data
			<-answer
		}
		if !swallowed {
			replies <- reply{data, time.Now().Add(delay)}
		}
	}
}

func (r *relay) writeReplies(replies <-chan reply) {
	defer r.client.Close()
	for next := range replies {
		if wait := time.Until(next.due); wait > 0 {
			select {
			case <-time.After(wait):
			case <-r.proxy.closed.Done():
			}
		}
		_, _ = r.client.Write(next.data) // a failure also ends forwardRequests, which closes the server
	}
}
