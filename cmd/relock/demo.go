package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/relock-go/relock/cmd/relock/internal/demo"
	"github.com/relock-go/relock/cmd/relock/internal/server"
	"github.com/relock-go/relock/internal/embedded"
)

func newDemoCommand(t *target) *cobra.Command {
	return &cobra.Command{
		Use:   "demo",
		Short: "Show each primitive at work, with no Redis needed",
		Long: `Show each primitive at work, and check the results.

It runs on embedded miniredis unless --redis is given; it ignores REDIS_URL. On a
real server it uses only names that start with "relock-demo:", and leaves none.`,
		Example: `  relock demo
  relock demo --redis localhost:6379`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx := cmd.Context()
			play := func(s *session) error { return s.demo(ctx) }
			if t.given("redis") {
				return t.with(ctx, play)
			}
			rdb, stop := embedded.Start()
			defer stop()
			return t.on(&server.Server{Redis: rdb, Description: "embedded miniredis (pass --redis ADDRESS to use a real server)"}, play)
		},
	}
}

func (s *session) demo(ctx context.Context) error {
	prefix := s.prefix + "relock-demo:" + strings.ToLower(rand.Text()[:8]) + ":"
	fmt.Printf("Relock demo on %s.\nIts names start with %s\n", printable(s.Description), printable(prefix))
	if err := demo.Run(ctx, s.Redis, prefix); err != nil {
		return failure{exitNo, err}
	}
	return nil
}
