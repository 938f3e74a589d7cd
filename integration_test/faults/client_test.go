//go:build linux || darwin

package faults

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/relock-go/relock/integration_test/faults/history"
	"github.com/relock-go/relock/integration_test/testbed"
)

// client is a client process, seen from the test.
type client struct {
	job
	cmd    *exec.Cmd
	input  io.WriteCloser
	idle   chan struct{}
	exited chan struct{}
	stderr bytes.Buffer // read only after it has exited
}

func startClient(j job) (*client, error) {
	encoded, err := json.Marshal(j)
	if err != nil {
		return nil, err
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	if err := os.WriteFile(j.Journal, nil, 0o600); err != nil {
		return nil, err
	}
	c := &client{job: j, cmd: exec.Command(self), idle: make(chan struct{})}
	c.cmd.Env, c.cmd.Stderr = append(os.Environ(), jobVariable+"="+string(encoded)), &c.stderr
	if c.input, err = c.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	output, err := c.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if c.exited, err = testbed.StartChild(c.cmd); err != nil {
		return nil, err
	}
	go func() {
		if bufio.NewScanner(output).Scan() {
			close(c.idle)
		}
	}()
	return c, nil
}

// signal ignores a process that has exited: end reports that.
func (c *client) signal(sig syscall.Signal) { _ = c.cmd.Process.Signal(sig) }

func (c *client) announceCalm() error {
	_, err := fmt.Fprintln(c.input)
	return err
}

// awaitIdle reports whether every actor finished by the deadline.
func (c *client) awaitIdle(deadline time.Time) bool {
	select {
	case <-c.idle:
		return true
	case <-c.exited:
	case <-time.After(time.Until(deadline)):
	}
	return false
}

// stop has an idle process close its Clients. One that hangs is made to show its goroutines.
func (c *client) stop() error {
	defer time.AfterFunc(patience, func() { c.signal(syscall.SIGQUIT) }).Stop()
	return errors.Join(c.input.Close(), c.end())
}

func (c *client) kill() error {
	c.signal(syscall.SIGKILL)
	return c.end()
}

// end returns whatever the process complained of: a panic, a data race or a leak.
func (c *client) end() error {
	<-c.exited
	if c.stderr.Len() > 0 {
		return fmt.Errorf("%s: %s", c.ID, &c.stderr)
	}
	return nil
}

func (c *client) ops() ([]history.Op, error) {
	file, err := os.Open(c.Journal)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return history.Read(file)
}
