//go:build unix

package cli

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/semaphore"
)

func TestRunPassesStreamsArgumentsAndExitCode(t *testing.T) {
	f := newFixture(t)
	p := f.start("run", "--no-token", "job", "--", "sh", "-c", `cat; echo "$1" >&2; exit 42`, "sh", "--wait two words")
	_, err := io.WriteString(p.stdin, "input")
	require.NoError(t, err)
	require.Equal(t, result{42, "input", "--wait two words\n"}, p.finish())
	require.Empty(t, f.keys())

	require.Equal(t, result{code: 128 + 9}, f.script("job", "kill -9 $$").finish())
	require.Zero(t, f.try("job"))
}

func TestRunRefusesACommandThatCannotStartBeforeLocking(t *testing.T) {
	f := newFixture(t)
	require.NoError(t, os.WriteFile(filepath.Join(f.dir, "text"), []byte("words"), 0o644))
	f.relock("run", "--min-hold", "1h", "job", "--", "no-such-program").fails(t, 127, "no-such-program")
	f.relock("run", "--min-hold", "1h", "job", "--", "./text").fails(t, 126, "permission denied")
	require.Empty(t, f.keys())

	require.NoError(t, os.Chmod(filepath.Join(f.dir, "text"), 0o755))
	f.relock("run", "--no-token", "job", "--", "./text").fails(t, 126, "exec format error")
	require.Empty(t, f.keys())
}

func TestCompetingRunsTakeTurnsWithRisingTokens(t *testing.T) {
	parallel(t)
	for _, args := range []string{"job", "--fair job", "--write job"} {
		t.Run(args, func(t *testing.T) {
			f := newFixture(t)
			var runs []*process
			for range 4 {
				runs = append(runs, f.script(args, `mkdir inside && echo $RELOCK_TOKEN >>tokens && sleep 0.1 && rmdir inside`))
			}
			for _, p := range runs {
				p.finish().ok(t)
			}
			tokens := f.lines("tokens")
			require.Len(t, slices.Compact(tokens), len(runs))
			require.IsIncreasing(t, tokens)
		})
	}
}

func TestFairRunsEnterInOrderOfArrival(t *testing.T) {
	f := newFixture(t)
	runs := []*process{f.holder("--fair job")}
	for place := 1; place <= 3; place++ {
		runs = append(runs, f.script("--fair job", fmt.Sprintf("echo %d >>order", place)))
		f.awaitWaiters("job", place)
	}
	for _, p := range runs {
		p.finish().ok(t)
	}
	require.Equal(t, []string{"1", "2", "3"}, f.lines("order"))
}

func TestReadersShareAndKeepWritersOut(t *testing.T) {
	f := newFixture(t)
	reader := f.holder("--read db")
	require.Zero(t, f.try("--read db"))
	require.Equal(t, exitBusy, f.try("--write db"))
	require.Equal(t, exitInvalid, f.try("db"))
	reader.finish().ok(t)
	require.Zero(t, f.try("--write db"))
}

func TestPermitsCapTheRuns(t *testing.T) {
	f := newFixture(t)
	f.holder("--limit 3 --permits 2 api")
	require.Zero(t, f.try("--limit 3 api"))
	require.Equal(t, exitBusy, f.try("--limit 3 --permits 2 api"))

	require.Equal(t, exitInvalid, f.try("--permits 1 stored"))
	require.NoError(t, semaphore.Open(f.client(), "stored").SetLimit(t.Context(), 1))
	f.holder("--permits 1 stored")
	require.Equal(t, exitBusy, f.try("--permits 1 stored"))
}

func TestBusyRunNamesTheHolderAndRunsNothing(t *testing.T) {
	f := newFixture(t)
	const name = "user:ada@example.com"
	holder := f.holder(name)

	began := time.Now()
	f.script("--wait 2s "+name, "touch ran").finish().fails(t, exitBusy, name, strconv.Itoa(holder.cmd.Process.Pid))
	require.GreaterOrEqual(t, time.Since(began), 2*time.Second)
	f.script("-w 0 -E 9 "+name, "touch ran").finish().fails(t, 9, "busy")
	require.Empty(t, f.script("--wait 0 --busy-exit 0 "+name, "touch ran").finish().ok(t))
	require.NoFileExists(t, filepath.Join(f.dir, "ran"))
}

func TestMinHoldRunsACronJobOnOneHost(t *testing.T) {
	f := newFixture(t)
	for range 3 {
		f.script("--wait 0 --min-hold 10m --busy-exit 0 report", "echo ran >>log").finish().ok(t)
	}
	require.Len(t, f.lines("log"), 1)
	require.Contains(t, f.relock("show", "report").ok(t), "shut by min-hold")

	f.relock("break", "report", "--holder", f.show("report").Holders[0].ID).ok(t)
	require.Zero(t, f.try("report"))
}

func TestInterruptedWaiterLeavesTheQueue(t *testing.T) {
	f := newFixture(t)
	f.holder("--fair job")
	for _, sig := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT} {
		waiter := f.script("--fair job", "echo ran")
		f.awaitWaiters("job", 1)
		waiter.signal(sig)
		require.Equal(t, result{code: 128 + int(sig)}, waiter.wait())
		require.Zero(t, f.show("job").Waiters)
	}
}

func TestNestedRunReentersOnTheSameServer(t *testing.T) {
	parallel(t)
	for _, kind := range []string{"", "--fair", "--write", "--read", "--no-token"} {
		t.Run(kind, func(t *testing.T) {
			f := newFixture(t)
			const report = `echo $RELOCK_NAME,$RELOCK_OWNER,$RELOCK_TOKEN >>seen`
			inner := strings.TrimPrefix(kind, "--no-token")
			// The flags must reach the inner runs, which would otherwise use database 0 and no prefix.
			f.script("--redis "+f.server.Addr()+"/3 --prefix app: job "+kind,
				report+`; relock run other -- relock run -w 0 `+inner+` job -- sh -c '`+report+`; relock show --json job >shown'`,
			).finish().ok(t)

			seen := f.lines("seen")
			require.Regexp(t, `^job,.+,\d*$`, seen[0])
			require.Equal(t, []string{seen[0], seen[0]}, seen)
			require.Equal(t, 2, decode[lockJSON](t, strings.Join(f.lines("shown"), "")).Holders[0].Depth)
			require.Empty(t, f.keys())
		})
	}
}

func TestChildrenOfOneRunExcludeEachOtherOnAnotherLock(t *testing.T) {
	f := newFixture(t)
	f.script("outer", `
		for i in 1 2 3; do relock run inner -- sh -c 'mkdir inside && sleep 0.1 && rmdir inside && echo ran >>log' & done
		wait`).finish().ok(t)
	require.Len(t, f.lines("log"), 3)
}

func TestEnvironmentOfAFinishedRunGivesNoEntry(t *testing.T) {
	f := newFixture(t)
	stale := f.with("RELOCK_HELD=" + f.script("job", `printf %s "$RELOCK_HELD"`).finish().ok(t))
	stale.holder("job")
	require.Equal(t, exitBusy, stale.try("job"))
}

func TestNestedUpgradeFailsInsteadOfHanging(t *testing.T) {
	f := newFixture(t)
	f.script("--read db", "relock run --write db -- true").finish().fails(t, exitInvalid, "deadlock")
}
