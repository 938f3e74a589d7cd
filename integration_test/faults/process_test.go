//go:build linux || darwin

package faults

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"go.uber.org/goleak"

	"github.com/relock-go/relock/integration_test/faults/history"
	"github.com/relock-go/relock/rlock"
)

// jobVariable makes the test binary a client process, and holds its job.
const jobVariable = "RELOCK_FAULTS_JOB"

// deployment is how to reach one server, Sentinel group or cluster.
type deployment struct {
	Addrs      []string
	MasterName string
	Cluster    bool
}

// settings are the same for all the client processes of a run.
type settings struct {
	Deployments []deployment
	Roles       []role
	Pace        time.Duration
	Watchdog    time.Duration
	Replicas    *int
}

// job is what one client process does.
type job struct {
	settings
	ID      string
	Seed    uint64
	Journal string
	Routes  map[string]string // from a server's address to that of this process's proxy for it
}

func (j job) actorID(index int) string {
	return fmt.Sprintf("%s/%s/%d", j.ID, j.Roles[index].Workload, index)
}

// process is a client process, seen from inside.
type process struct {
	job
	servers []redis.UniversalClient
	clients []*rlock.Client
	journal *history.Journal
	calm    atomic.Bool
}

// runProcess works until a line of input says that the faults have stopped. It prints a line once
// its actors have finished, and keeps its Clients open until the input ends: whatever they
// wrongly go on renewing is then still there to be found.
func runProcess(encodedJob string) error {
	logging.Disable()
	var p process
	if err := json.Unmarshal([]byte(encodedJob), &p.job); err != nil {
		return err
	}
	file, err := os.OpenFile(p.Journal, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	p.journal = history.NewJournal(file)
	if err := p.connect(); err != nil {
		return err
	}

	var actors sync.WaitGroup
	for i, role := range p.Roles {
		a := &actor{process: &p, role: role, id: p.actorID(i), dice: newDice(p.Seed, i)}
		actors.Go(func() { a.run(workloads[role.Workload]) })
	}
	input := bufio.NewReader(os.Stdin)
	if _, err := input.ReadString('\n'); err != nil {
		return err
	}
	p.calm.Store(true)
	actors.Wait()
	fmt.Println("idle")
	_, err = io.Copy(io.Discard, input)
	return errors.Join(err, p.close(), goleak.Find())
}

func (p *process) connect() error {
	options := []rlock.ClientOption{rlock.WithWatchdog(p.Watchdog), rlock.WithLogger(slog.New(slog.DiscardHandler))}
	if p.Replicas != nil {
		options = append(options, rlock.WithReplicas(*p.Replicas))
	}
	for _, d := range p.Deployments {
		rdb := d.connect(p.dial)
		client, err := rlock.NewClient(rdb, options...)
		if err != nil {
			return err
		}
		p.servers, p.clients = append(p.servers, rdb), append(p.clients, client)
	}
	return nil
}

func (d deployment) connect(dial func(ctx context.Context, network, addr string) (net.Conn, error)) redis.UniversalClient {
	return redis.NewUniversalClient(&redis.UniversalOptions{
		Addrs: d.Addrs, MasterName: d.MasterName, IsClusterMode: d.Cluster, Dialer: dial,
	})
}

// dial puts a proxy in front of each server, also when Sentinel or the cluster has named it.
func (p *process) dial(ctx context.Context, network, addr string) (net.Conn, error) {
	route, known := p.Routes[addr]
	if !known {
		return nil, fmt.Errorf("%s is not one of this run's servers", addr)
	}
	return new(net.Dialer).DialContext(ctx, network, route)
}

func (p *process) close() (err error) {
	for i, client := range p.clients {
		if holds, waiters := client.Holds(), client.Waiters(); len(holds)+len(waiters) > 0 {
			err = errors.Join(err, fmt.Errorf("an idle Client has the holds %v and the waiters %v", holds, waiters))
		}
		err = errors.Join(err, client.Close(), p.servers[i].Close())
	}
	return err
}
