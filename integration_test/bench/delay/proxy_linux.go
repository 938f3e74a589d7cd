package delay

import (
	"bytes"
	"errors"
	"log"
	"net"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// Proxy holds requests back and passes replies on at once. It lasts as long as the process.
type Proxy struct {
	poller, timer int
	delay         atomic.Int64

	mu   sync.Mutex
	ends map[int32]*end

	held []request // in order of due time; only the relay thread touches it
}

// end is one of the two sockets of a proxied connection.
type end struct {
	fd       int
	other    *end
	isClient bool
	closed   bool // and so fd may now be another connection's
}

type request struct {
	to   *end
	data []byte
	due  time.Time
}

// New starts a proxy with no delay.
func New() (*Proxy, error) {
	poller, pollerErr := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	timer, timerErr := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_CLOEXEC)
	p := &Proxy{poller: poller, timer: timer, ends: map[int32]*end{}}
	// Edge-triggered, the timer needs no read after it fires.
	if err := errors.Join(pollerErr, timerErr, p.watch(timer, unix.EPOLLET)); err != nil {
		return nil, err
	}
	go p.relay()
	return p, nil
}

// SetDelay sets how long each request is held.
func (p *Proxy) SetDelay(d time.Duration) { p.delay.Store(int64(d)) }

// Listen returns a loopback address that leads to the server.
func (p *Proxy) Listen(server string) (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				log.Print("delay proxy: ", errors.Join(err, listener.Close()))
				return
			}
			if err := p.join(client, server); err != nil {
				log.Print("delay proxy: ", err)
			}
		}
	}()
	return listener.Addr().String(), nil
}

func (p *Proxy) join(client net.Conn, addr string) error {
	defer client.Close()
	server, err := net.Dial("tcp", addr)
	if err != nil {
		return err
	}
	defer server.Close()
	clientFD, clientErr := detach(client)
	serverFD, serverErr := detach(server)
	if err := errors.Join(clientErr, serverErr); err != nil {
		return err
	}
	near, far := &end{fd: clientFD, isClient: true}, &end{fd: serverFD}
	near.other, far.other = far, near

	p.mu.Lock()
	defer p.mu.Unlock()
	p.ends[int32(near.fd)], p.ends[int32(far.fd)] = near, far
	return errors.Join(p.watch(near.fd, 0), p.watch(far.fd, 0))
}

// detach returns a blocking copy of a socket, which Go's own poller does not watch.
func detach(conn net.Conn) (fd int, err error) {
	raw, err := conn.(*net.TCPConn).SyscallConn()
	if err != nil {
		return 0, err
	}
	controlErr := raw.Control(func(original uintptr) { fd, err = unix.FcntlInt(original, unix.F_DUPFD_CLOEXEC, 0) })
	return fd, errors.Join(controlErr, err, unix.SetNonblock(fd, false))
}

func (p *Proxy) watch(fd int, flags uint32) error {
	return unix.EpollCtl(p.poller, unix.EPOLL_CTL_ADD, fd, &unix.EpollEvent{Events: unix.EPOLLIN | flags, Fd: int32(fd)})
}

func (p *Proxy) relay() {
	runtime.LockOSThread()
	events, buffer := make([]unix.EpollEvent, 512), make([]byte, 256<<10)
	var armedFor time.Time
	for {
		ready, err := unix.EpollWait(p.poller, events, -1)
		if errors.Is(err, unix.EINTR) {
			continue
		}
		must(err)
		p.mu.Lock()
		for _, event := range events[:ready] {
			if from := p.ends[event.Fd]; from != nil {
				p.receive(from, buffer)
			}
		}
		for len(p.held) > 0 && time.Until(p.held[0].due) <= 0 {
			p.send(p.held[0].to, p.held[0].data)
			p.held = p.held[1:]
		}
		p.mu.Unlock()
		if len(p.held) > 0 && !p.held[0].due.Equal(armedFor) {
			armedFor = p.held[0].due
			wait := max(time.Until(armedFor), 1) // zero would disarm the timer
			must(unix.TimerfdSettime(p.timer, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(wait))}, nil))
		}
	}
}

// must guards calls that fail only if their arguments are wrong.
func must(err error) {
	if err != nil {
		panic(err)
	}
}

func (p *Proxy) receive(from *end, buffer []byte) {
	n, _, err := unix.Recvfrom(from.fd, buffer, unix.MSG_DONTWAIT)
	switch {
	case errors.Is(err, unix.EAGAIN):
	case err != nil || n == 0:
		p.hangUp(from)
	case from.isClient:
		due := time.Now().Add(time.Duration(p.delay.Load()))
		p.held = append(p.held, request{from.other, bytes.Clone(buffer[:n]), due})
	default:
		p.send(from.other, buffer[:n])
	}
}

// send may block: Redis always reads, and the replies to one pipeline fit a socket's buffers.
func (p *Proxy) send(to *end, data []byte) {
	for len(data) > 0 && !to.closed {
		n, err := unix.Write(to.fd, data)
		if err == nil {
			data = data[n:]
		} else if !errors.Is(err, unix.EINTR) {
			p.hangUp(to)
		}
	}
}

func (p *Proxy) hangUp(e *end) {
	for _, e := range []*end{e, e.other} {
		e.closed = true
		delete(p.ends, int32(e.fd))
		must(unix.EpollCtl(p.poller, unix.EPOLL_CTL_DEL, e.fd, nil))
		_ = unix.Close(e.fd) // the descriptor is freed whatever Close reports
	}
}
