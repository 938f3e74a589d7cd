package cli

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/relock-go/relock/integration_test/testbed"
)

const ctrlC, ctrlZ = "\x03", "\x1a"

// console is an interactive bash on a pseudo-terminal that does not echo.
type console struct {
	t        *testing.T
	keyboard *os.File
	screen   *stream
}

func (f fixture) console() console {
	if _, err := exec.LookPath("bash"); err != nil {
		testbed.Skip(f.T, "bash")
	}
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	require.NoError(f, err)
	require.NoError(f, unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetUint32(int(keyboard.Fd()), unix.TIOCGPTN)
	require.NoError(f, err)
	tty, err := os.OpenFile(fmt.Sprintf("/dev/pts/%d", number), os.O_RDWR|syscall.O_NOCTTY, 0)
	require.NoError(f, err)
	defer tty.Close()

	shell := f.with("PS1=", "HISTFILE=").command("bash", "--norc", "--noediting", "-i", "-b")
	shell.Stdin, shell.Stdout, shell.Stderr = tty, tty, tty
	shell.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	require.NoError(f, shell.Start())
	c := console{f.T, keyboard, collect(keyboard)}
	f.Cleanup(func() {
		_ = shell.Process.Kill()
		_ = shell.Wait()
		eventually(f.T, "the terminal to close", c.screen.isClosed)
	})
	c.enter("stty -echo; echo started $((1+1))\n", "started 2")
	return c
}

// enter types some keys and waits for their effect.
func (c console) enter(keys, effect string) {
	c.t.Helper()
	_, err := c.keyboard.WriteString(keys)
	require.NoError(c.t, err)
	c.screen.await(c.t, effect)
}

const greeter = `sh -c 'echo name?; read name; echo hello $name'`

func TestCommandReadsTheTerminalAndItsCallerGetsItBack(t *testing.T) {
	parallel(t)
	for name, line := range map[string]string{
		"plain":              `relock run job -- ` + greeter,
		"in a pipeline":      `relock run job -- ` + greeter + ` | cat`,
		"nested":             `relock run job -- relock run job -- ` + greeter,
		"nested in pipeline": `relock run job -- relock run job -- ` + greeter + ` | cat`,
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			c := f.with("LINE=" + line + "; echo status $?; read more; echo then $more").console()
			c.enter(`sh -c "$LINE"`+"\n", "name?")
			c.enter("Ada\n", "hello Ada\r\nstatus 0")
			c.enter("again\n", "then again")
		})
	}
}

func TestPagerAfterARunKeepsTheTerminal(t *testing.T) {
	c := newFixture(t).console()
	c.enter(`relock run job -- sh -c 'echo page; until [ -e quit ]; do sleep 0.05; done' |`+
		` sh -c 'head -n 1; read key </dev/tty; echo pressed $key; touch quit'; echo status $?`+"\n", "page")
	c.enter("q\n", "pressed q\r\nstatus 0")
}

func TestCtrlCEndsTheCommandAndTheScriptThatCalledIt(t *testing.T) {
	parallel(t)
	for name, redirect := range map[string]string{"terminal lent": "", "terminal kept": "</dev/null"} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			c := f.with(`LINE=relock run --no-token job -- sh -c 'echo ready; exec sleep 300' ` + redirect + `; echo carried on`).console()
			c.enter(`bash -c "$LINE"`+"\n", "ready")
			c.enter(ctrlC, "")
			c.enter("echo status $?\n", "status 130")
			require.NotContains(t, c.screen.String(), "carried on")
			require.Empty(t, f.keys())
		})
	}
}

func TestCtrlZDoesNotSuspendAHolder(t *testing.T) {
	c := newFixture(t).console()
	c.enter("relock run job -- "+greeter+"\n", "name?")
	c.enter(ctrlZ, "not suspended")
	c.enter("Ada\n", "hello Ada")
}

func TestCtrlZDoesNotLeaveHalfAPipelineStopped(t *testing.T) {
	f := newFixture(t)
	c := f.console()
	c.enter(`relock run job -- sh -c 'echo page; until [ -e quit ]; do sleep 0.05; done; echo end; read line' | cat`+"\n", "page")
	c.enter(ctrlZ, "not suspended")
	require.NoError(t, os.WriteFile(filepath.Join(f.dir, "quit"), nil, 0o600))
	c.screen.await(t, "\nend")
	c.enter("\necho status $?\n", "status 0")
}

func TestBackgroundRunThatReadsWaitsForFg(t *testing.T) {
	c := newFixture(t).console()
	c.enter("relock run --watchdog 5m job -- "+greeter+" &\n", "Stopped")
	c.enter("fg\nAda\n", "hello Ada")
}

func TestWaitingRunSaysWhoHoldsTheLock(t *testing.T) {
	f := newFixture(t)
	holder := f.holder("job")
	c := f.console()
	c.enter("relock run job -- echo entered\n", "pid "+strconv.Itoa(holder.cmd.Process.Pid))
	holder.finish().ok(t)
	c.screen.await(t, "entered")
}

func TestBreakAsksAndFreesOnlyTheHolderItShowed(t *testing.T) {
	f := newFixture(t)
	c := f.console()
	ask := func(holder *process) {
		c.enter(fmt.Sprintf("relock break job; echo status $? for %d\n", holder.cmd.Process.Pid), f.show("job").Holders[0].ID)
	}
	answer := func(holder *process, reply string, code int) {
		c.enter(reply+"\n", fmt.Sprintf("status %d for %d", code, holder.cmd.Process.Pid))
	}

	declined := f.holder("job")
	ask(declined)
	answer(declined, "", exitNo)
	declined.finish().ok(t)

	shown := f.holder("job")
	ask(shown)
	shown.finish().ok(t)
	successor := f.holder("job")
	answer(shown, "y", exitNo)
	require.Equal(t, exitBusy, f.try("job"))

	ask(successor)
	answer(successor, "yes", 0)
	successor.wait().fails(t, exitLost)
}

func TestSlowScanShowsProgress(t *testing.T) {
	f := newFixture(t)
	f.javaLock("job", javaOwner, 1)
	proxy := testbed.NewProxy(t, f.server.Addr())
	held := proxy.HoldRequest("scan")
	c := f.with("REDIS_URL=" + proxy.Addr() + "?read_timeout=1m").console()
	c.enter("relock ls\n", "scanned about 0 keys")
	held.Deliver()
	c.screen.await(t, javaOwner)
}
