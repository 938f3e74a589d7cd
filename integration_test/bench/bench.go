package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"slices"
	"time"

	"github.com/relock-go/relock/integration_test/bench/worker"
)

const (
	// checkedInside is the critical section of a contended row's untimed first round: an empty one
	// is too short for two holders to be caught in it together.
	checkedInside = 200 * time.Microsecond
	// quietCompiler is the share of a warm-up round below which a JVM's compiler counts as done.
	quietCompiler = 0.05
	warmUpRound   = 500 * time.Millisecond
)

// bench owns the servers and the workers, and starts each on first need.
type bench struct {
	settings
	ctx        context.Context
	started    time.Time
	section    string
	servers    map[worker.Topology]*servers
	teams      map[worker.Library]team
	latency    *latency
	roundTrips map[network]time.Duration
	compiling  series // the compiler's share of each of Redisson's timed rounds
	jobs       int
}

func newBench(ctx context.Context, s settings) (*bench, error) {
	section, err := os.CreateTemp("", "relock-bench-")
	if err != nil {
		return nil, err
	}
	return &bench{
		settings: s, ctx: ctx, started: time.Now(), section: section.Name(),
		servers: map[worker.Topology]*servers{}, teams: map[worker.Library]team{}, roundTrips: map[network]time.Duration{},
	}, section.Close()
}

func (b *bench) close() {
	for _, t := range b.teams {
		t.stop()
	}
	for _, s := range b.servers {
		s.close()
	}
	_ = os.Remove(b.section) // a few bytes in the temporary directory
}

// measure warms every entrant up, then times them in turn, starting each round with the next.
func (b *bench) measure(r row) *outcome {
	o := &outcome{row: r, samples: map[entrant][]sample{}}
	entrants, rounds := r.entrants(), b.rounds
	if r.group == keeping {
		rounds = 1
	}
	for _, e := range entrants {
		if o.err = b.warm(r, e); o.err != nil {
			return o
		}
	}
	for round := range rounds {
		for i := range entrants {
			e := entrants[(round+i)%len(entrants)]
			job := b.jobFor(r, e)
			results, used, err := b.run(r, e.library, job)
			if o.err = err; err != nil {
				return o
			}
			s := newSample(r.sizeOf(e), job.Duration, results, used)
			o.samples[e] = append(o.samples[e], s)
			if e.library == worker.Redisson {
				b.compiling = append(b.compiling, compilerShare(results))
			}
			if b.verbose {
				log.Printf("  round %d, %s %s: %s/s, Redis CPU %s, %s round trips, worst wait %s, longest script %s", round+1, e.library,
					r.sizeOf(e).label, count(s.rate), seconds(s.redisCPU), decimal(s.roundTrips), seconds(s.worstWait), scriptSeconds(s.longestScript))
			}
		}
	}
	return o
}

func (b *bench) jobFor(r row, e entrant) worker.Job {
	length := r.length
	if e.library == worker.Floor {
		length = 0.5
	}
	job := r.sizeOf(e).job
	job.Duration = cmp.Or(job.Duration, time.Duration(length*float64(b.duration)))
	job.Processes = max(job.Processes, 1)
	return job
}

// warm opens an entrant's connections and loads its scripts, and lets a JVM finish compiling.
func (b *bench) warm(r row, e entrant) error {
	job := b.jobFor(r, e)
	if job.Mode == worker.Keep || r.group == scaling && e.size > 0 {
		return nil
	}
	if e.library == worker.Redisson {
		if err := b.warmJVMs(r, job); err != nil {
			return err
		}
	}
	job.Duration = min(job.Duration, b.duration/4)
	if job.Naming == worker.OneName {
		job.Inside = max(job.Inside, checkedInside)
	}
	_, _, err := b.run(r, e.library, job)
	return err
}

func (b *bench) warmJVMs(r row, job worker.Job) error {
	jvms, err := b.team(worker.Redisson, job.Processes)
	if err != nil {
		return err
	}
	// A contended lock makes too few calls to warm a new JVM up, so that begins on names of its own.
	if slices.ContainsFunc(jvms, func(p *process) bool { return !p.warm }) {
		first := ownNames(worker.Lock, 64)
		first.Processes = job.Processes
		if err := b.runUntilCompiled(row{network: loopback}, first, b.warmUp); err != nil {
			return err
		}
		for _, p := range jvms {
			p.warm = true
		}
	}
	return b.runUntilCompiled(r, job, b.warmUp/10)
}

func (b *bench) runUntilCompiled(r row, job worker.Job, limit time.Duration) error {
	job.Duration = min(warmUpRound, limit/8)
	for start := time.Now(); time.Since(start) < limit; {
		results, _, err := b.run(r, worker.Redisson, job)
		if err != nil || compilerShare(results) < quietCompiler {
			return err
		}
	}
	return nil
}

func compilerShare(results []worker.Result) float64 {
	total := worker.Sum(results)
	return total.Compiling.Seconds() / total.Elapsed.Seconds()
}

// run does one job, and meters Redis over its timed step alone. Scripts count from set-up to clean-up.
func (b *bench) run(r row, library worker.Library, job worker.Job) (results []worker.Result, used usage, err error) {
	defer func() {
		if err != nil {
			// The workers may be anywhere in the job, so the next row gets new ones.
			b.teams[library].stop()
			delete(b.teams, library)
			err = fmt.Errorf("%s: %w", library, err)
		}
	}()
	workers, err := b.team(library, job.Processes)
	if err != nil {
		return nil, used, err
	}
	s, target, err := b.reach(r)
	if err != nil {
		return nil, used, err
	}
	b.jobs++
	job.Target, job.Section, job.Name = target, b.section, fmt.Sprint("bench:", b.jobs)
	// A Go worker gives up first, and can say why.
	ctx, cancel := context.WithTimeout(b.ctx, job.Duration+worker.Patience+exitGrace)
	defer cancel()

	if err := errors.Join(s.reset(ctx), os.WriteFile(b.section, make([]byte, worker.SectionSize), 0o600)); err != nil {
		return nil, used, err
	}
	if _, err := workers.step(ctx, job); err != nil {
		return nil, used, err
	}
	subscribers, subscribersErr := s.subscribers(ctx, library)
	before, beforeErr := s.counters(ctx)
	if results, err = workers.step(ctx, job); err != nil {
		return nil, used, err
	}
	used, usedErr := s.since(ctx, before)
	_, endErr := workers.step(ctx, job)
	used.subscribers = subscribers
	used.longestScript, err = s.longestScript(ctx)
	if r.topology == worker.Replicated && library != worker.Floor && used.waits == 0 {
		err = errors.New("it never waited for the replica")
	}
	return results, used, errors.Join(subscribersErr, beforeErr, usedErr, endErr, err)
}

func (b *bench) team(library worker.Library, processes int) (team, error) {
	for len(b.teams[library]) < processes {
		profile := ""
		if library == worker.Relock && len(b.teams[library]) == 0 {
			profile = b.profile
		}
		p, err := startProcess(library, profile)
		if err != nil {
			return nil, err
		}
		b.teams[library] = append(b.teams[library], p)
	}
	return b.teams[library][:processes], nil
}
