package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
)

func newShowCommand(t *target) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "show NAME",
		Short: "Show who holds a lock",
		Long: `Show a lock's kind, holders and waiters. Java's locks are shown too.

Exits with 0 if it is held, 1 if it is not, and 65 if the name holds other data.`,
		Example: `  relock show order:42
  relock show --json deploy | jq -r '.holders[].host'`,
		Args:              oneName,
		ValidArgsFunction: t.completeName,
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return t.with(cmd.Context(), func(s *session) error {
			view, err := s.inspect(cmd.Context(), args[0])
			switch {
			case err != nil:
			case *asJSON:
				err = printJSON(view)
			default:
				err = view.print()
			}
			if err == nil && len(view.Holders) == 0 {
				return failure{code: exitNo}
			}
			return err
		})
	}
	return cmd
}

func (s *session) inspect(ctx context.Context, name string) (lockView, error) {
	info, err := s.locks.Inspect(ctx, name)
	return viewOf(name, info), err
}

func oneName(cmd *cobra.Command, args []string) error {
	if len(args) != 1 || args[0] == "" {
		return fmt.Errorf("%s takes one lock name", cmd.Name())
	}
	return nil
}
