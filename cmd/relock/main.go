// Relock runs commands under Redis locks, and lists, shows and breaks those locks.
// See "relock help".
package main

import (
	"context"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/redis/go-redis/v9/logging"
	"github.com/spf13/cobra"
)

func main() {
	logging.Disable() // each failure is reported once, by exit

	ctx := interruptible()
	err := newRootCommand().ExecuteContext(ctx)
	exit(ctx, err)
}

// interruptible returns a context that ends with a killedBy when the user asks to stop.
func interruptible() context.Context {
	signals := make(chan os.Signal, 1)
	for _, sig := range []os.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGTERM} {
		if !signal.Ignored(sig) {
			signal.Notify(signals, sig)
		}
	}
	ctx, cancel := context.WithCancelCause(context.Background())
	go func() { cancel(killedBy{signal: (<-signals).(syscall.Signal)}) }()
	return ctx
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "relock",
		Short: "Run commands under Redis locks, and see who holds them",
		Long: `Run commands under Redis locks, and see who holds them.

The address is --redis, else $RELOCK_REDIS, else $REDIS_URL, else localhost:6379.

  host:port                               one server, or any node of a cluster
  redis://user:password@host:port/db      rediss:// for TLS
  redis://host1:26379?master_name=NAME&addr=host2:26379&password=PASSWORD
  unix:///path/to/redis.sock

` + exitCodeHelp,
		Example: `  relock demo
  relock run deploy -- ./deploy.sh
  relock --redis redis://cache:6379/1 ls 'order:*'
  relock break deploy`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
		// A suggestion would make the error several lines long.
		DisableSuggestions: true,
	}
	root.CompletionOptions.SetDefaultShellCompDirective(cobra.ShellCompDirectiveNoFileComp)

	target := newTarget(root)
	root.AddCommand(
		newRunCommand(target),
		newListCommand(target),
		newShowCommand(target),
		newBreakCommand(target),
		newDoctorCommand(target),
		newDemoCommand(target),
		newGuardCommand(),
	)

	// An unknown help topic is a usage error like any other.
	root.InitDefaultHelpCmd()
	help, _, _ := root.Find([]string{"help"})
	help.Args = func(_ *cobra.Command, topic []string) error {
		_, _, err := root.Find(topic)
		return err
	}
	return root
}

func version() string {
	if build, ok := debug.ReadBuildInfo(); ok {
		return build.Main.Version
	}
	return "unknown"
}
