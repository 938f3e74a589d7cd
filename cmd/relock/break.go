package main

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/relock-go/relock/rlock"
)

// breakReport is what --json prints.
type breakReport struct {
	Name  string       `json:"name"`
	Freed []holderView `json:"freed"`
	Gone  []string     `json:"gone"`
}

func newBreakCommand(t *target) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "break NAME",
		Short: "Free a lock from a holder that you have been shown",
		Long: `End a hold and wake the waiters. On a terminal it shows the holders and asks.
A script names the holder instead, by the id that show or ls --json gave it.
If that holder has gone meanwhile, whoever holds the lock now is left alone.

A holder that is still alive keeps working until it notices, so stop it first
if you can. A dead holder's lock frees itself when its TTL ends.

Exits with 0 if every chosen holder was freed, 1 if not, and 65 if the name is not a lock.`,
		Example: `  relock break deploy
  id=$(relock show --json deploy | jq -r '.holders[] | select(.host == "web-3") | .id')
  relock break deploy --holder "$id"`,
		Args:              oneName,
		ValidArgsFunction: t.completeName,
	}
	asJSON := jsonFlag(cmd)
	ids := cmd.Flags().StringSlice("holder", nil, "free the holder with this `id` without asking; may be repeated")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, asking := cmd.Context(), !cmd.Flags().Changed("holder")
		if !asking && (len(*ids) == 0 || slices.Contains(*ids, "")) {
			return failf(exitUsage, "--holder is empty")
		}
		return t.with(ctx, func(s *session) error {
			view, err := s.inspect(ctx, args[0])
			if err != nil {
				return err
			}
			if view.Kind == rlock.KindNumber {
				return failf(exitInvalid, "%q holds a number, not a lock", view.Name)
			}
			if asking {
				if *ids, err = askWhomToBreak(ctx, view, *asJSON); err != nil {
					return err
				}
			}
			report, err := s.breakHolders(ctx, view, slices.Compact(slices.Sorted(slices.Values(*ids))))
			return report.print(*asJSON, err)
		})
	}
	return cmd
}

func askWhomToBreak(ctx context.Context, view lockView, asJSON bool) ([]string, error) {
	if len(view.Holders) == 0 {
		return nil, failf(exitNo, "%q is not held", view.Name)
	}
	if asJSON || !isTerminal(os.Stdin) || !isTerminal(os.Stdout) {
		return nil, failf(exitUsage, "cannot ask here: pass --holder with an id from relock show")
	}
	if err := view.print(); err != nil {
		return nil, err
	}
	question := "Break this hold?"
	if n := len(view.Holders); n > 1 {
		question = fmt.Sprintf("Break all %d holds? (--holder ID breaks one.)", n)
	}
	fmt.Printf("\n%s [y/N] ", question)

	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n')
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case answer := <-answers:
		if answer != "y" && answer != "yes" {
			return nil, failf(exitNo, "nothing was broken")
		}
	}

	var ids []string
	for _, h := range view.Holders {
		ids = append(ids, h.ID)
	}
	return ids, nil
}

// breakHolders relies on Break to check, atomically, that each holder is still the one in view.
func (s *session) breakHolders(ctx context.Context, view lockView, ids []string) (breakReport, error) {
	report := breakReport{Name: view.Name, Freed: []holderView{}, Gone: []string{}}
	for _, id := range ids {
		i := slices.IndexFunc(view.Holders, func(h holderView) bool { return h.ID == id })
		freed := false
		if i >= 0 {
			var err error
			if freed, err = s.locks.Break(ctx, view.Name, view.Holders[i].holder); err != nil {
				return report, err
			}
		}
		if freed {
			report.Freed = append(report.Freed, view.Holders[i])
		} else {
			report.Gone = append(report.Gone, id)
		}
	}
	return report, nil
}

// print reports what was freed even if breakErr cut the work short.
func (r breakReport) print(asJSON bool, breakErr error) error {
	if !asJSON {
		for _, h := range r.Freed {
			fmt.Printf("freed %s from %s\n", cell(r.Name), h.who())
		}
	} else if err := printJSON(r); err != nil {
		return err
	}
	if breakErr == nil && len(r.Gone) > 0 {
		return failf(exitNo, "%q is not held by %s; any other holder was left alone", r.Name, strings.Join(r.Gone, ", "))
	}
	return breakErr
}
