//go:build unix

package cli

import (
	"bytes"
	"errors"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// patience bounds every wait. No test passes or fails by being quick.
const patience = time.Minute

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(10 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "gave up waiting for %s", what)
	}
}

// stream collects what processes write.
type stream struct {
	mu     sync.Mutex
	text   bytes.Buffer
	closed chan struct{} // every writer has exited
}

func collect(from io.ReadCloser) *stream {
	s := &stream{closed: make(chan struct{})}
	go func() {
		defer close(s.closed)
		defer from.Close()
		_, _ = io.Copy(s, from)
	}()
	return s
}

func (s *stream) Write(data []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(data)
}

func (s *stream) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.String()
}

func (s *stream) await(t *testing.T, text string) {
	t.Helper()
	defer func() {
		if t.Failed() {
			t.Logf("output so far:\n%s", s)
		}
	}()
	eventually(t, "the output "+text, func() bool { return strings.Contains(s.String(), text) })
}

func (s *stream) isClosed() bool {
	select {
	case <-s.closed:
		return true
	default:
		return false
	}
}

// process is a running relock. Its command inherits the pipes, so they close only when
// everything that it started has gone.
type process struct {
	t              *testing.T
	cmd            *exec.Cmd
	stdin          io.WriteCloser
	stdout, stderr *stream
}

type result struct {
	code           int // as a shell reports it
	stdout, stderr string
}

func start(t *testing.T, cmd *exec.Cmd) *process {
	t.Helper()
	p := &process{t: t, cmd: cmd}
	pipe := func() (*os.File, *stream) {
		r, w, err := os.Pipe()
		require.NoError(t, err)
		return w, collect(r)
	}
	stdout, fromStdout := pipe()
	stderr, fromStderr := pipe()
	defer stdout.Close()
	defer stderr.Close()
	cmd.Stdout, cmd.Stderr, p.stdout, p.stderr = stdout, stderr, fromStdout, fromStderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // away from the terminal that runs the tests

	var err error
	p.stdin, err = cmd.StdinPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	return p
}

func (p *process) signal(sig syscall.Signal) {
	require.NoError(p.t, p.cmd.Process.Signal(sig))
}

// wait returns once relock and all that it started have exited.
func (p *process) wait() result {
	p.t.Helper()
	eventually(p.t, "the end of "+p.cmd.String(), func() bool { return p.stdout.isClosed() && p.stderr.isClosed() })
	err := p.cmd.Wait()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		require.NoError(p.t, err)
	}
	code := p.cmd.ProcessState.ExitCode()
	if status := p.cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		code = 128 + int(status.Signal())
	}
	return result{code, p.stdout.String(), p.stderr.String()}
}

// finish ends a command that is reading its input.
func (p *process) finish() result {
	p.t.Helper()
	p.stdin.Close()
	return p.wait()
}

// ok requires a silent success and returns the output.
func (r result) ok(t *testing.T) string {
	t.Helper()
	require.Equal(t, result{stdout: r.stdout}, r)
	return r.stdout
}

// fails requires an exit code, and one line of error that has all the given texts.
func (r result) fails(t *testing.T, code int, texts ...string) {
	t.Helper()
	require.Equal(t, code, r.code, "%+v", r)
	require.Regexp(t, `^relock: [^\n]+\n$`, r.stderr)
	require.False(t, slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(r.stderr, text) }),
		"%q lacks one of %q", r.stderr, texts)
}
