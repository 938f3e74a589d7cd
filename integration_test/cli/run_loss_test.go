//go:build unix

package cli

import (
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/integration_test/testbed"
)

const (
	// scribble writes to the log for as long as it lives, up to a few minutes.
	scribble = `i=0; while [ $((i+=1)) -lt 6000 ]; do echo holder >>log; sleep 0.03; done 2>/dev/null`
	// stubborn is a command with a child that notes SIGTERM and carries on.
	stubborn = `(trap 'echo term >>log' TERM; echo ready; ` + scribble + `) & wait`
	// rivalEntry stays long enough for a surviving scribble to show.
	rivalEntry = `echo rival >>log; sleep 0.2`

	shortWatchdog = "--watchdog 4s "
)

func (f fixture) requireRivalWasAlone(rival *process) {
	f.Helper()
	rival.finish().ok(f.T)
	log := f.lines("log")
	require.Equal(f, []string{"rival"}, log[slices.Index(log, "rival"):])
}

func TestRunOutlivesItsWatchdogPeriod(t *testing.T) {
	f := newFixture(t)
	holder := f.holder(shortWatchdog + "job")
	require.Equal(t, exitBusy, f.script("--wait 5s job", "true").finish().code)
	holder.finish().ok(t)
}

func TestKilledRunTakesItsCommandWithItAndTheLockRecovers(t *testing.T) {
	parallel(t)
	for name, script := range map[string]string{
		"direct": stubborn,
		"nested": `relock run ` + shortWatchdog + `job -- sh -c "$STUBBORN"; true`,
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t).with("STUBBORN=" + stubborn)
			holder := f.ready(shortWatchdog+"job", script)
			rival := f.script("job", rivalEntry)
			f.awaitWaiters("job", 1)

			holder.signal(syscall.SIGKILL)
			holder.wait()
			f.requireRivalWasAlone(rival)
		})
	}
}

func TestFrozenRunHasItsCommandKilledBeforeARivalEnters(t *testing.T) {
	f := newFixture(t)
	holder := f.ready(shortWatchdog+"job", stubborn)
	holder.signal(syscall.SIGSTOP)
	f.requireRivalWasAlone(f.script("job", rivalEntry))

	holder.signal(syscall.SIGCONT)
	holder.wait().fails(t, exitLost, "lost")
}

func TestCutOffRunStopsItsGroupBeforeARivalEnters(t *testing.T) {
	parallel(t)
	for _, kind := range []string{"", "--fair", "--write", "--limit 1"} {
		t.Run(kind, func(t *testing.T) {
			f := newFixture(t)
			proxy := testbed.NewProxy(t, f.server.Addr())
			holder := f.with("REDIS_URL="+proxy.Addr()).ready(shortWatchdog+kind+" job", stubborn)
			rival := f.script(kind+" job", rivalEntry)

			proxy.BlackHole()
			f.requireRivalWasAlone(rival)
			require.Contains(t, f.lines("log"), "term")
			holder.wait().fails(t, exitLost, `"job"`, "lost")
		})
	}
}

func TestRunRidesOutAShortOutage(t *testing.T) {
	f := newFixture(t)
	holder := f.holder("job")
	f.server.Freeze()
	time.Sleep(3 * time.Second) // longer than one attempt may take
	f.server.Thaw()
	require.Equal(t, exitBusy, f.try("job"))
	holder.finish().ok(t)
}

func TestRemovedLockStopsTheCommandAndSparesTheNextHolder(t *testing.T) {
	f := newFixture(t)
	holder := f.ready("job", `trap 'echo cleaned up; exit 0' TERM; echo ready; `+scribble)
	f.do("DEL", "job")
	next := f.holder("job")

	lost := holder.wait()
	lost.fails(t, exitLost, "lost")
	require.Contains(t, lost.stdout, "cleaned up")
	next.finish().ok(t)
}

func TestLossJustBeforeTheCommandEndsIsReported(t *testing.T) {
	f := newFixture(t)
	holder := f.holder("job")
	f.do("DEL", "job")
	holder.finish().fails(t, exitLost, "lost")
}

func TestFailedReleaseKeepsTheCommandsExitCode(t *testing.T) {
	f := newFixture(t)
	holder := f.ready("--watchdog 5m job", "echo ready; cat; exit 3")
	f.server.Kill()
	holder.finish().fails(t, 3, "expire by itself")
}
