//go:build unix

package cli

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSignalsReachTheCommandWhichKeepsTheLockWhileItCleansUp(t *testing.T) {
	f := newFixture(t)
	for name, sig := range map[string]syscall.Signal{
		"HUP": syscall.SIGHUP, "INT": syscall.SIGINT, "QUIT": syscall.SIGQUIT, "TERM": syscall.SIGTERM, "USR1": syscall.SIGUSR1,
	} {
		p := f.ready("job", `ulimit -c 0; trap 'echo caught; cat; exit 7' `+name+`; ticks=$(seq 4000); echo ready
			for i in $ticks; do sleep 0.05; done 2>/dev/null`)
		p.signal(sig)
		p.stdout.await(t, "caught")
		require.Equal(t, exitBusy, f.try("job"), name)
		require.Equal(t, 7, p.finish().code, name)
	}
}

func TestTerminatedRunEndsItsWholeGroupBeforeReleasing(t *testing.T) {
	f := newFixture(t)
	p := f.ready("--grace 200ms job", `(trap '' TERM; echo ready; `+scribble+`) & wait`)
	rival := f.script("job", rivalEntry)
	f.awaitWaiters("job", 1)

	p.signal(syscall.SIGTERM)
	require.Equal(t, 128+15, p.wait().code)
	f.requireRivalWasAlone(rival)
}

func TestLockIsKeptForWhatTheCommandLeftRunning(t *testing.T) {
	f := newFixture(t)
	p := f.script("job", `exec 3<&0; cat <&3 & exit 5`)
	p.stderr.await(t, "keeping the lock")
	require.Equal(t, exitBusy, f.try("job"))
	require.Equal(t, 5, p.finish().code)
	require.Zero(t, f.try("job"))
}

func TestRunUnderNohupIgnoresHangUps(t *testing.T) {
	f := newFixture(t)
	p := start(t, f.command("nohup", "relock", "run", "job", "--", "sh", "-c", "kill -HUP $$ $PPID; echo alive"))
	require.Equal(t, "alive\n", p.finish().ok(t))
}
