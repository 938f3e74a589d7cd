package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/relock-go/relock/cmd/relock/internal/job"
	"github.com/relock-go/relock/rlock"
)

// runner is one "relock run".
type runner struct {
	*target
	request
	watchdog, grace time.Duration
	busyExit        int
}

func newRunCommand(t *target) *cobra.Command {
	r := &runner{target: t}
	cmd := &cobra.Command{
		Use:   "run [flags] NAME -- COMMAND [ARG...]",
		Short: "Run a command while holding a lock",
		Long: `Run a command while holding a lock: flock across hosts. It waits for the lock,
renews it until the command and its process group have ended, forwards signals,
and exits with the command's code.

If Redis stops confirming the lock, the group gets SIGTERM and then SIGKILL, both
before anyone else can be granted it. If relock is killed, so is the group.

The command gets RELOCK_NAME, RELOCK_OWNER and RELOCK_TOKEN (the fencing token).
A nested run on the same lock re-enters it.

` + exitCodeHelp,
		Example: `  # One deploy at a time, in order of arrival
  relock run --fair deploy -- ./deploy.sh

  # In every host's crontab: runs on one of them, and the others stay silent
  relock run --wait 0 --min-hold 5m --busy-exit 0 report -- ./report.sh

  # At most four at once
  relock run --limit 4 exports -- pg_dump sales

  # Backups overlap; a migration runs alone
  relock run --read db -- ./backup.sh
  relock run --write db -- ./migrate.sh`,
		Args: func(cmd *cobra.Command, args []string) error {
			if cmd.ArgsLenAtDash() != 1 || len(args) < 2 || args[0] == "" {
				return errors.New("run takes a lock name, then --, then a command")
			}
			return nil
		},
		ValidArgsFunction: func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			if len(args) > 0 {
				return nil, cobra.ShellCompDirectiveDefault
			}
			return t.completeName(cmd, args, typed)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			r.name = args[0]
			if err := r.settle(cmd, args[1]); err != nil {
				return err
			}
			return r.run(cmd.Context(), args[1:])
		},
	}

	flags := cmd.Flags()
	flags.SortFlags = false
	flags.DurationVarP(&r.wait, "wait", "w", 0, "give up after this long; 0 tries once (default: wait for ever)")
	flags.IntVarP(&r.busyExit, "busy-exit", "E", exitBusy, "exit `code` when the lock is busy; 0 also silences the message")
	flags.DurationVar(&r.minHold, "min-hold", 0, "keep the lock shut this long from the grant, however soon the command ends")
	flags.BoolVar(&r.fair, "fair", false, "take the first-come, first-served lock")
	flags.BoolVar(&r.read, "read", false, "take the read side of a read-write lock")
	flags.BoolVar(&r.write, "write", false, "take the write side of a read-write lock")
	flags.IntVar(&r.limit, "limit", 0, "take a permit of a semaphore that has `N`")
	flags.IntVar(&r.permits, "permits", 0, "take `N` permits; without --limit, under the limit stored in Redis")
	flags.StringVar(&r.label, "label", "", "`text` that ls and show print (default: the command's name)")
	flags.BoolVar(&r.noToken, "no-token", false, "take no fencing token, and so leave no counter in Redis")
	flags.DurationVar(&r.watchdog, "watchdog", 30*time.Second, "how long the lock outlives a crash of this host")
	flags.DurationVar(&r.grace, "grace", 0, "time from SIGTERM to SIGKILL on loss (default: a third of --watchdog)")
	return cmd
}

// settle checks the flags and fills in the defaults that depend on others.
func (r *runner) settle(cmd *cobra.Command, program string) error {
	given := cmd.Flags().Changed
	r.bounded = given("wait")
	if !given("grace") {
		r.grace = r.watchdog / 3
	}
	if !given("label") {
		r.label = filepath.Base(program) // not its arguments, which may hold secrets
	}
	switch {
	case (given("limit") && r.limit < 1) || (given("permits") && r.permits < 1):
		return errors.New("--limit and --permits must be at least 1")
	case r.watchdog < time.Second:
		return errors.New("--watchdog must be at least 1s")
	case r.grace < 0 || r.grace > r.watchdog/2:
		return errors.New("--grace must be from 0 to half of --watchdog")
	case r.busyExit < 0 || r.busyExit > 255:
		return errors.New("--busy-exit must be from 0 to 255")
	}
	return r.check()
}

func (r *runner) run(ctx context.Context, argv []string) error {
	if job.ErrPlatform != nil {
		return failure{exitCannotRun, job.ErrPlatform}
	}
	// A misspelt command must not wait its turn, or use up a --min-hold.
	if _, err := exec.LookPath(argv[0]); err != nil {
		return classify(fmt.Errorf("%w: %w", job.ErrStart, err))
	}
	command := exec.Command(argv[0], argv[1:]...)
	command.Stdin, command.Stdout, command.Stderr = os.Stdin, os.Stdout, os.Stderr

	return r.with(ctx, func(s *session) error {
		hold, err := r.acquire(ctx, s)
		switch {
		case errors.Is(err, rlock.ErrBusy) && r.busyExit == 0:
			return nil
		case errors.Is(err, rlock.ErrBusy):
			return failure{r.busyExit, err}
		case err != nil:
			return err
		}
		command.Env = r.environment(hold)
		result, err := job.Job{Command: command, Hold: hold, Watchdog: r.watchdog, Grace: r.grace, Tell: tell}.Run(ctx)
		return r.finish(hold, result, err)
	}, rlock.WithWatchdog(r.watchdog))
}

// finish releases the hold and decides how to exit.
func (r *runner) finish(hold *rlock.Hold, result job.Result, runErr error) error {
	releaseErr := hold.Release()
	switch {
	case errors.Is(runErr, rlock.ErrLost):
		return fmt.Errorf("stopped the command under %q: %w", r.name, runErr)
	case runErr != nil:
		return runErr
	case errors.Is(releaseErr, rlock.ErrLost):
		return fmt.Errorf("the lock was lost before the command ended: %w", releaseErr)
	case releaseErr != nil:
		tell(fmt.Sprintf("the lock will expire by itself: %v", releaseErr))
	}
	switch {
	case result.Signal != 0:
		return killedBy{result.Signal, result.HadTerminal}
	case result.Code != 0:
		return failure{code: result.Code}
	}
	return nil
}

func newGuardCommand() *cobra.Command {
	return &cobra.Command{
		Use:    job.GuardCommand,
		Short:  "Kill a command whose run has died (started by run)",
		Hidden: true,
		Args:   cobra.NoArgs,
		Run:    func(*cobra.Command, []string) { job.Guard(os.Stdin) },
	}
}
