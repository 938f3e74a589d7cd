package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
)

func newListCommand(t *target) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "ls [PATTERN]",
		Aliases: []string{"list"},
		Short:   "List the locks that are held",
		Long: `List the held locks and semaphores whose names match PATTERN, a Redis glob.

It walks every master with SCAN and changes nothing. A pattern makes it much
faster on a large database. Counters and latches look like any other number,
so they are left out.`,
		Example: `  relock ls
  relock ls 'order:*'
  relock ls --json | jq '.[] | select(.holders[0].age_ms > 60000) | .name'`,
		Args: cobra.MaximumNArgs(1),
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return t.with(cmd.Context(), func(s *session) error {
			scan := &scan{session: s}
			stop := scan.showProgress()
			locks, err := scan.run(cmd.Context(), cmp.Or(strings.Join(args, ""), "*"))
			stop()
			if err != nil {
				return err
			}
			if denied := scan.denied.Load(); denied > 0 {
				tell(fmt.Sprintf("skipped %d keys that this user's ACL does not allow", denied))
			}
			if *asJSON {
				return printJSON(locks)
			}
			return printList(locks)
		})
	}
	return cmd
}

func printList(locks []lockView) error {
	rows := [][]string{{"NAME", "KIND", "HOLDER", "DEPTH", "AGE", "TTL", "WAITING", "LABEL"}}
	for _, lock := range locks {
		first := lock.Holders[0]
		who := first.who()
		if lock.Truncated {
			who += " and many more"
		} else if others := len(lock.Holders) - 1; others > 0 {
			who += fmt.Sprintf(" and %d more", others)
		}
		rows = append(rows, []string{
			cell(lock.Name), string(lock.Kind), who, strconv.Itoa(first.Depth),
			briefly(first.Age), briefly(first.TTL), strconv.Itoa(lock.waiting()), cell(first.Label),
		})
	}
	return printTable(rows)
}

// showProgress reports on standard error until stopped: on a terminal in one line that it
// then wipes, and elsewhere in a line now and then.
func (s *scan) showProgress() (stop func()) {
	interval, start, end := 5*time.Second, "", "\n"
	if isTerminal(os.Stderr) {
		interval, start, end = 300*time.Millisecond, "\r", ""
	}
	stopping, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		line := ""
		for {
			select {
			case <-time.After(interval):
				line = fmt.Sprintf("relock: scanned about %d keys, found %d locks", s.walked.Load(), s.found.Load())
				fmt.Fprint(os.Stderr, start, line, end)
			case <-stopping:
				if start != "" && line != "" {
					fmt.Fprint(os.Stderr, start, strings.Repeat(" ", len(line)), start)
				}
				return
			}
		}
	}()
	return func() {
		close(stopping)
		<-stopped
	}
}

// completeName offers the held locks that it can find before a shell's user grows impatient.
func (t *target) completeName(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), 2*time.Second)
	defer cancel()

	var names []string
	_ = t.with(ctx, func(s *session) error {
		locks, err := (&scan{session: s}).run(ctx, globEscaper.Replace(typed)+"*")
		for _, lock := range locks {
			if printable(lock.Name) == lock.Name {
				names = append(names, lock.Name)
			}
		}
		return err
	})
	return names, cobra.ShellCompDirectiveNoFileComp
}
