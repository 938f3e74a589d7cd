package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/redis/go-redis/v9"
	"github.com/spf13/cobra"
)

type status string

const (
	statusOK   status = "ok"
	statusWarn status = "warn"
	statusFail status = "fail"
)

// finding is the result of one check.
type finding struct {
	Check  string `json:"check"`
	Node   string `json:"node,omitempty"` // on a cluster
	Status status `json:"status"`
	Detail string `json:"detail"`
	Advice string `json:"advice,omitempty"`
}

func fine(format string, args ...any) finding {
	return finding{Status: statusOK, Detail: fmt.Sprintf(format, args...)}
}

func warning(detail, advice string) finding {
	return finding{Status: statusWarn, Detail: detail, Advice: advice}
}

func fault(detail, advice string) finding {
	return finding{Status: statusFail, Detail: detail, Advice: advice}
}

func (f finding) of(check string) finding {
	f.Check = check
	return f
}

func newDoctorCommand(t *target) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check that a Redis is fit for locks",
		Long: `Check every master's version, eviction policy, replicas and round-trip time, then
take each kind of lock and pass a message on its channel, and say what to change.

It uses names that start with the prefix and "relock-doctor:", and removes them.
Exits with 1 if a check fails. Warnings do not change the exit code.`,
		Example: `  relock doctor --redis rediss://app@cache:6380 --prefix app:
  relock doctor --json | jq '.checks[] | select(.status != "ok")'`,
		Args: cobra.NoArgs,
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return t.with(cmd.Context(), func(s *session) error {
			findings, err := s.examine(cmd.Context())
			if err != nil {
				return err
			}
			healthy := !slices.ContainsFunc(findings, func(f finding) bool { return f.Status == statusFail })
			if *asJSON {
				err = printJSON(struct {
					Server string    `json:"server"`
					OK     bool      `json:"ok"`
					Checks []finding `json:"checks"`
				}{s.Description, healthy, findings})
			} else {
				err = printFindings(s.Description, findings)
			}
			if err == nil && !healthy {
				return failure{code: exitNo}
			}
			return err
		})
	}
	return cmd
}

func (s *session) examine(ctx context.Context) ([]finding, error) {
	var mu sync.Mutex
	var findings []finding
	err := s.EachMaster(ctx, func(ctx context.Context, master *redis.Client) error {
		mu.Lock() // one at a time, which also keeps the round-trip times apart
		defer mu.Unlock()
		for _, f := range examineMaster(ctx, master) {
			if s.isCluster() {
				f.Node = master.Options().Addr
			}
			findings = append(findings, f)
		}
		return nil
	})
	slices.SortStableFunc(findings, func(a, b finding) int { return strings.Compare(a.Node, b.Node) })
	findings = append(findings, s.checkLocks(ctx).of("locks"), s.checkChannels(ctx).of("pub/sub"))
	return findings, cmp.Or(ctx.Err(), err)
}

func (s *session) isCluster() bool {
	_, ok := s.Redis.(*redis.ClusterClient)
	return ok
}

func printFindings(server string, findings []finding) error {
	fmt.Println(printable(server))
	var rows [][]string
	for _, f := range findings {
		rows = append(rows, []string{string(f.Status), strings.TrimSpace(f.Node + " " + f.Check), printable(f.Detail)})
		if f.Advice != "" {
			rows = append(rows, []string{"", "", "-> " + printable(f.Advice)})
		}
	}
	return printTable(rows)
}
