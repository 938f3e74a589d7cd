package testbed

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"sync"
)

const binaryVariable = "RELOCK_REDIS_SERVER"

func binary() string { return cmp.Or(os.Getenv(binaryVariable), "redis-server") }

// HasRealServer reports whether servers are processes. A program named by
// RELOCK_REDIS_SERVER counts even if it is missing, so that a mistyped path
// fails and does not quietly test miniredis.
func HasRealServer() bool {
	_, err := exec.LookPath(binary())
	return freezeSignal != nil && (err == nil || os.Getenv(binaryVariable) != "")
}

// process is a redis-server that can be started again on the same port.
type process struct {
	port *Port
	dir  string
	args []string

	mu      sync.Mutex // guards running and exited
	running *os.Process
	exited  chan struct{}
}

func newProcess(args []string) (*process, error) {
	port, err := ReservePort()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "relock-redis-")
	if err != nil {
		port.Release()
		return nil, err
	}
	config := filepath.Join(dir, "redis.conf")
	p := &process{port: port, dir: dir, args: append([]string{
		config, "--port", strconv.Itoa(port.Number), "--bind", loopback, "--dir", dir, "--save", "",
	}, args...)}
	if err := os.WriteFile(config, nil, 0o600); err != nil {
		p.remove()
		return nil, err
	}
	return p, nil
}

func (p *process) start() error {
	log, err := os.Create(filepath.Join(p.dir, "output.log"))
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := exec.Command(binary(), p.args...)
	cmd.Stdout, cmd.Stderr = log, log
	exited, err := StartChild(cmd)
	if err != nil {
		return err
	}
	p.mu.Lock()
	p.running, p.exited = cmd.Process, exited
	p.mu.Unlock()

	if err := awaitAnswer(p.port.Addr(), exited); err != nil {
		output, _ := os.ReadFile(log.Name())
		return fmt.Errorf("start %v: %w\n%s", cmd, err, output)
	}
	return nil
}

// StartChild starts a command that, on Linux, dies with this process however
// that ends. The channel is closed once the command has exited and been waited for.
func StartChild(cmd *exec.Cmd) (chan struct{}, error) {
	dieWithParent(cmd)
	started, exited := make(chan error), make(chan struct{})
	go func() {
		// The kernel ties the child to the thread that started it, not to the process.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(exited)
		forks.Lock()
		err := cmd.Start()
		forks.Unlock()
		started <- err
		if err == nil {
			_ = cmd.Wait() // cmd.ProcessState has the outcome
		}
	}()
	return exited, <-started
}

// signal returns the channel that closes when the signalled process exits.
func (p *process) signal(sig os.Signal) <-chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.running != nil {
		_ = p.running.Signal(sig) // fails only if it has exited
	}
	return p.exited
}

func (p *process) kill() {
	if exited := p.signal(os.Kill); exited != nil {
		<-exited
	}
}

func (p *process) remove() {
	p.kill()
	os.RemoveAll(p.dir)
	p.port.Release()
}
