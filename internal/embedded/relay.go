package embedded

import (
	"bytes"
	"io"
	"net"
	"sync"
)

// relay joins two connections until either ends, and then closes both.
//
// It stands in for a socket's buffer. Over a bare net.Pipe a long pipeline deadlocks: the client
// reads nothing until it has written everything, and the server reads no more until its first
// reply has been read.
func relay(client, server net.Conn) {
	replies := newBacklog()
	var copies sync.WaitGroup
	forward := func(to io.WriteCloser, from io.Reader) {
		copies.Go(func() {
			_, _ = io.Copy(to, from) // the peers learn of a failure by the close
			to.Close()
		})
	}
	forward(server, client)
	forward(replies, server)
	forward(client, replies)
	copies.Wait()
}

// backlog is a pipe whose writer never waits.
type backlog struct {
	changed *sync.Cond // its lock guards the other fields
	unread  bytes.Buffer
	closed  bool
}

func newBacklog() *backlog { return &backlog{changed: sync.NewCond(new(sync.Mutex))} }

func (b *backlog) Write(p []byte) (int, error) {
	b.changed.L.Lock()
	defer b.changed.L.Unlock()
	b.changed.Signal()
	return b.unread.Write(p)
}

func (b *backlog) Read(p []byte) (int, error) {
	b.changed.L.Lock()
	defer b.changed.L.Unlock()
	for b.unread.Len() == 0 && !b.closed {
		b.changed.Wait()
	}
	return b.unread.Read(p)
}

func (b *backlog) Close() error {
	b.changed.L.Lock()
	defer b.changed.L.Unlock()
	b.changed.Signal()
	b.closed = true
	return nil
}
